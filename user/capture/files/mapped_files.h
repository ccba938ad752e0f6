/*
 * The files that BPF has seen mapped, by their ids: each open, with its unwind table once needed.
 * docs/architecture.md has a file's states.
 */
#pragma once

#include "capture/files/find_file.h"
#include "elf/binary.h"
#include "runtimes/runtimes.h"
#include "sampler.h"
#include "unwind/saved_stack.h"

struct mapped_file {
	char *path;
	struct binary *binary; /* NULL if it could not be opened */
	const char *failure;   /* then why, as a reason for the accounting */
	/* The rest is private. */
	struct file_identity identity;
	struct file_entry entry;
	uint32_t table_words;
	uint32_t failed_opens;
	int64_t retry_at_us; /* 0 if no other try at opening it is planned */
	int64_t used_at_us;  /* the start of the last window that it was used in */
	uint64_t last_use;   /* orders the uses within a window too */
	bool is_ours;	     /* BPF never had its id */
	bool retired;	     /* BPF no longer has its id */
	uint64_t retired_at_drain;
};

struct mapped_files;

struct mapped_files *mapped_files_create(int files_map_fd, int chunks_map_fd,
					 struct sampler_control *control,
					 const struct sampler_fill *fill, uint32_t map_entries,
					 size_t table_bytes);
void mapped_files_destroy(struct mapped_files *files);
/* From now on each file that is opened is shown to these, which it borrows. */
void mapped_files_look_for_runtimes(struct mapped_files *files, struct runtimes *runtimes);

/* Takes what it needs out of `found`. */
void mapped_files_add(struct mapped_files *files, const struct file_message *message,
		      struct found_file *found);
/* Gives an id to a file that we found without BPF. */
uint32_t mapped_files_add_own(struct mapped_files *files, uint64_t device,
			      struct found_file *found);
/* NULL if BPF could not announce it. It counts as a use, so the file stays. */
struct mapped_file *mapped_files_get(struct mapped_files *files, uint32_t id);
/* The number of the interpreter in the frame's file, or 0. */
uint32_t mapped_files_interpreter_at(const struct mapped_files *files, uint64_t frame);
/* The file's unwind table, built and given to BPF if that has not been tried. */
struct saved_file mapped_files_table(struct mapped_files *files, uint32_t id);
/* BPF says that it waits for this file's table. After this call it has that, or a reason why not.
 */
void mapped_files_serve_wait(struct mapped_files *files, uint32_t id);
/* Tells BPF whether the anonymous code is a copy of the file's. */
void mapped_files_check_copy(struct mapped_files *files, const struct code_copy_message *message);
/* Whether BPF may still give samples this id. It does not count as a use. */
bool mapped_files_is_current(const struct mapped_files *files, uint32_t id);

/* Call a few times a second, to give files that could not be opened another try. */
void mapped_files_tick(struct mapped_files *files);
/* Call after each drain: what was retired two drains ago is named by no sample in BPF's tables. */
void mapped_files_drained(struct mapped_files *files);
/* Call before names are read. A file whose file system has stopped answering then reads as empty.
 */
void mapped_files_check_answers(struct mapped_files *files);

size_t mapped_files_table_bytes(const struct mapped_files *files);
/* Gives up our own view of the tables; call it when no stack copies are coming. */
void mapped_files_rest(struct mapped_files *files);
/*
 * Lets go of files that have not been sampled lately. Call it between two profiles: samples may
 * still name a file until the next call, which frees it.
 */
void mapped_files_prune(struct mapped_files *files);
