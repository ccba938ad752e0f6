/* The locations of pprof and OTLP files, and stacks of them within the limits. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct place {
	const struct location *location; /* NULL for one that is left out of stacks */
	size_t name_bytes;
};

/* A zeroed one is empty. */
struct place_stack {
	const struct stack *stack;
	size_t frames;
	size_t name_bytes;
};

/* The kind of another tool's mapping. The path may be NULL. */
enum module_kind module_kind_of_mapping(const char *path, uint64_t start);
/* Refuses more than INPUT_MOST_INLINED. */
bool place_check_lines(size_t count, GError **error);
/* Interns the location. */
struct place place_of(struct profile *profile, const struct location *location);
/* Makes it the leaf. */
bool place_stack_add(struct place_stack *stack, struct profile *profile, const struct place *place,
		     GError **error);
