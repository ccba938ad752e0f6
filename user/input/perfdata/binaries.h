/* The files that a recording names, and their copies here, if they are provably the same. */
#pragma once

#include "input/formats/reader.h"
#include "input/perfdata/recording.h"
#include "unwind/saved_stack.h"

struct recorded_file {
	uint32_t id; /* from 1 */
	char *path;
	char *build_id;	 /* as its mapping gave it, or NULL */
	uint64_t inode;	 /* likewise, or 0 */
	uint64_t device; /* likewise; it is no part of the file's identity */
	/* Private: what is made on first use. */
	const struct module *module;
	struct binary *binary;
	const char *failure;
	struct unwind_table *table;
	bool table_tried;
	GHashTable *trampolines;
};

/* How a live run reaches the files of its processes, wherever those have them. */
struct file_finder {
	/* NULL, with a reason for the accounting, if it cannot be had. */
	struct binary *(*open)(const struct recorded_file *file, const char **failure,
			       void *context);
	struct perf_map *(*find_perf_map)(uint32_t pid, void *context);
	void *context;
};

struct binaries;

struct binaries *binaries_create(const struct recording *recording, struct profile *profile,
				 const struct input_options *options, GError **error);
void binaries_destroy(struct binaries *binaries);

/* The name under which perf has the build ID of the vDSO at this address. */
const char *binaries_vdso_name(const struct binaries *binaries, uint64_t address);
/* The same file each time for the same description. */
struct recorded_file *binaries_file(struct binaries *binaries, const char *path,
				    const char *build_id, uint64_t inode);
/* NULL if there is none. */
struct recorded_file *binaries_file_of_id(const struct binaries *binaries, uint32_t id);
const struct module *binaries_module(struct binaries *binaries, struct recorded_file *file);
const struct module *binaries_jit_module(struct binaries *binaries, uint32_t pid);
struct saved_file binaries_unwind_table(struct binaries *binaries, struct recorded_file *file);
/* Whether code that is returned to, though it follows no call, starts at the file offset. */
bool binaries_has_trampoline(struct binaries *binaries, struct recorded_file *file,
			     uint64_t offset);

/* Notes that a symbol of the recorded kernel lay at this address. */
void binaries_place_kernel(struct binaries *binaries, const char *symbol, uint64_t address);
/* Where names of the recorded kernel are, or NULL. */
const char *binaries_kallsyms(const struct binaries *binaries);

/* Counts the locations whose file was not found, and says what to do about them. */
void binaries_account(const struct binaries *binaries);

/* The rest is for a live run. The finder is borrowed. */
void binaries_use_finder(struct binaries *binaries, const struct file_finder *finder);
/* Goes on with another profile, and closes the files that the last one did not use. */
void binaries_renew(struct binaries *binaries, struct profile *profile);
/* About how much the files that are not in use take. Forget them only when no region has them. */
size_t binaries_unused_bytes(const struct binaries *binaries);
void binaries_forget_unused(struct binaries *binaries);
