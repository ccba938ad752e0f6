/*
 * The table that the Go runtime keeps of its own functions, in the layouts of Go 1.18 and later.
 * Stripping leaves it. Addresses are link-time ones. All that is returned lasts until binary_trim.
 */
#pragma once

#include "elf/debug_info.h"

struct go_table;

enum go_function_flag {
	GO_TOP_FRAME = 1, /* a stack ends here, as in runtime.goexit */
	GO_WRITES_SP = 2, /* it may switch stacks, so its SP offsets cannot be trusted */
	GO_ASSEMBLY = 4,
};

struct go_function {
	const char *name;
	uint64_t start;
	uint64_t end; /* the next one's start */
	uint8_t flags;
	uint32_t record; /* private: where the table describes it */
};

/* NULL if the binary has no Go in it. */
struct go_table *binary_go_table(struct binary *binary);

size_t go_function_count(const struct go_table *table);
/* They are in the order of their addresses. False if this entry is broken. */
bool go_function_get(const struct go_table *table, size_t index, struct go_function *function);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

/* From start up to end, the return address is at SP + sp_offset. */
typedef void go_sp_visitor(uint64_t start, uint64_t end, int32_t sp_offset, void *context);
/* Visits ranges of the function in rising order. The padding after it is in none. */
void go_function_each_sp_offset(const struct go_table *table, const struct go_function *function,
				go_sp_visitor *visit, void *context);

/* As binary_source_frames. */
size_t go_source_frames(const struct go_table *table, uint64_t address,
			struct source_frame frames[MAX_SOURCE_FRAMES]);
