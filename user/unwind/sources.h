/* A binary's call frame information, from all the places that it may be in. */
#pragma once

#include "unwind/cfi.h"

struct source {
	GBytes *bytes;
	struct cfi cfi;
	GArray *functions; /* of struct cfi_function, by address */
	size_t next;
};

/* .eh_frame, then .debug_frame. Where both describe a function, the first holds. */
struct sources {
	struct source each[2];
};

/* False if .eh_frame has more than limit_bytes. Either way, sources_deinit must follow. */
bool sources_init(struct sources *sources, struct binary *binary, bool with_debug_frame,
		  size_t limit_bytes);
void sources_deinit(struct sources *sources);

/*
 * The first function that starts at or after the address, or NULL, and its section. The address
 * may only rise from call to call, until a rewind.
 */
const struct cfi_function *sources_next(struct sources *sources, uint64_t address,
					struct cfi **cfi);
void sources_rewind(struct sources *sources);
