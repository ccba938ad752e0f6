/*
 * How a loop moves through its data, from its instructions alone. An address is traced back to
 * what makes it differ from one turn to the next. The trace goes by the order of the code and does
 * not follow branches, so where the ways through a loop differ, it describes one of them.
 */
#pragma once

#include "arch/function.h"
#include "profile/listing.h"

/* For the instruction's first access, in the innermost loop that moves it. */
struct traversal traversal_of(const struct function_code *function,
			      const struct instruction *instruction, uint32_t line_bytes);
