/* Names memory by the stack that asked for it. */
#pragma once

#include "profile/profile.h"

struct site {
	/* "make_table table.c:42": the first caller outside allocators; NULL if there is none. */
	char *name;
	bool through_allocator;
	bool is_pool; /* the allocator maps memory to share out among later callers too */
};

/* The stack must have been named. The caller frees the name. */
struct site site_describe(const struct stack *stack);
