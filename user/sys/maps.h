/* The text of /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct maps_entry {
	uint64_t start, end;
	uint64_t file_offset;
	uint64_t device, inode; /* 0 if no file backs it */
	bool readable, writable, executable;
	/* A path, a name such as "[heap]", or "". The process chooses it: never open it. */
	const char *name;
};

/* A new string, which is empty if the process has gone or we may not look. */
char *maps_read(pid_t pid);
/*
 * Takes the next mapping from the text at *rest, which it changes and into which the entry points.
 * Malformed lines are skipped. False at the end.
 */
bool maps_next(char **rest, struct maps_entry *entry);
