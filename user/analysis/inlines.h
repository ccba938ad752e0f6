/*
 * Which function and line a sample is charged to (--inlines).
 *
 * Toolchain code is what comes from a system header or a language's standard library: the STL,
 * Rust's core and std. Whether the compiler inlines it is an accident, so INLINES_OWN hides it both
 * where it was inlined and where the program's own source called it. The C library's functions,
 * such as malloc, stay.
 */
#pragma once

#include "profile/names.h"

/* By its file; by its name if it has no file. Either may be NULL. */
bool code_is_toolchain(const char *function, const char *file);

enum code_origin {
	ORIGIN_OTHER,	  /* no source is known, or it is the C library or the kernel */
	ORIGIN_OWN,	  /* some line is in the program's own source */
	ORIGIN_TOOLCHAIN, /* every line is toolchain code */
};

enum code_origin location_origin(const struct location *location);

/* Follows a stack from its root: whether own code makes the next call, maybe through toolchain
 * code.
 */
static inline bool own_code_calls_next(bool own_code_called, enum code_origin origin)
{
	return origin == ORIGIN_OWN || (origin == ORIGIN_TOOLCHAIN && own_code_called);
}

/* Whether location->lines[line] gives a frame. A location with no lines has the one frame 0. */
bool inlines_show(enum inlines inlines, const struct location *location, uint32_t line,
		  bool own_code_called);

/* The innermost frame that is shown. */
struct charged_line {
	const struct location *location;
	uint32_t line; /* an index into its lines; 0 if it has none */
	/* The outermost of the hidden functions that it calls, or NULL. */
	const char *hidden;
};

/* The stack is not empty. One without callers stays within its leaf. */
struct charged_line inlines_charge(enum inlines inlines, const struct stack *stack);

/* Of the hidden functions whose samples were charged to one row, the heaviest. */
struct hidden_code {
	const char *function; /* NULL if there is none */
	uint64_t weight;
};

/* The weight of each hidden function in each row. */
struct hidden_tally;

struct hidden_tally *hidden_tally_create(void);
void hidden_tally_destroy(struct hidden_tally *tally);
DEFINE_AUTOPTR(hidden_tally, hidden_tally_destroy)
/* Updates `heaviest`, which is the row's. `function` is a profile's string, or NULL for none. */
void hidden_tally_add(struct hidden_tally *tally, const void *row, struct hidden_code *heaviest,
		      const char *function, uint64_t weight);
