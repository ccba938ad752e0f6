/* The one binary that a profile for an optimizer is about, and proof that it is the one that ran.
 */
#pragma once

#include "analysis/view.h"
#include "elf/binary.h"

struct program {
	struct binary *binary;
	char *path;
	GHashTable *modules; /* the set of the profile's modules that are this binary */
};

/* Opens the file of --binary. Fails unless it has code that we decode, and symbols. */
struct binary *program_open_named(const char *path, GError **error);

/* view->binary, or else the program that has nearly all the samples that programs have. */
struct program *program_choose(const struct profile *profile, const struct view *view,
			       GError **error);
void program_destroy(struct program *program);
DEFINE_AUTOPTR(program, program_destroy)

/* The location's link-time address; 0 if it is NULL, or lies in another file. */
uint64_t program_address(const struct program *program, const struct location *location);
/* The sampled instruction; NULL for a sample that has none, and for a wait. */
const struct stack *running_stack(const struct sample_key *key);
