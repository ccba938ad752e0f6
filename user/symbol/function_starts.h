/* Where the functions of one binary start, by its unwind data, which stripping leaves. */
#pragma once

#include "unwind/bounds.h"

/* A zeroed one is ready. */
struct function_starts {
	uint64_t last_start, last_end; /* the function that was found last */
	GArray *listed;		       /* all of them, for a file that has no index */
	struct bounds_window window;
};

/* The link-time address of the function that holds this one, or 0. It reads up to limit_bytes. */
uint64_t function_starts_find(struct function_starts *starts, struct binary *binary,
			      uint64_t address, size_t limit_bytes);
size_t function_starts_bytes(const struct function_starts *starts);
void function_starts_deinit(struct function_starts *starts);
