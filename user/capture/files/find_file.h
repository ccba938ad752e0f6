/* Opens the very file that BPF saw mapped: in a container, deleted, replaced, or after the exit. */
#pragma once

#include "messages.h"
#include "sys/maps.h"

#define FAILURE_DESCRIPTOR_LIMIT "descriptor-limit"
#define FAILURE_NO_ANSWER "file-system-hung"

struct found_file {
	char *path;	     /* as the process knows it */
	int fd;		     /* -1 if it was not opened */
	int root_fd;	     /* the root directory that the path starts from, or -1 */
	const char *failure; /* why there is no fd: a reason for the accounting */
	bool may_retry;	     /* another process that maps it may lead to it */
	bool is_elf;
};

/*
 * Thread-safe, and returns within CALL_TIMEOUT_US. The sooner after the message, the
 * likelier it is that the process is still there.
 */
struct found_file find_file(const struct file_message *message);
/* The same for a file that only the list of a process's mappings has named. */
struct found_file find_listed_file(const struct process_hint *process,
				   const struct maps_entry *entry);
/* The same for one that the kernel has named, so that its path may be tried too. */
struct found_file find_file_by_inode(const struct process_hint *process,
				     const struct maps_entry *entry);
/* Just its path, for when no descriptor can be spared. */
struct found_file forgo_file(const struct file_message *message);
void found_file_clear(struct found_file *file);

/* An O_PATH descriptor for the process's root directory, or its parent's; else -1. */
int find_root(const struct process_hint *process);
