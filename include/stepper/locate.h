/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* From an address in a mapping to its frame, and to what its file's state means for the walk. */
#pragma once

#include "files.h"
#include "stack.h"

#define JIT_ROW UNWIND_RULE(UNWIND_FRAME_POINTER, 0, 0, 0, 0)

SHARED_INLINE uint64_t locate_frame(const struct code_mapping *mapping, enum file_state state,
				    uint64_t address)
{
	uint64_t offset = address - mapping->start + mapping->file_offset;

	if (state == FILE_NOT_ELF)
		return address;
	if (!mapping->file_id || offset >> 32)
		return FRAME_OF_UNMAPPED(address);
	return FRAME_OF_FILE(mapping->file_id, offset);
}

/* Anonymous memory has the state FILE_NOT_ELF. */
SHARED_INLINE enum stack_end locate_end(enum file_state state)
{
	switch (state) {
	case FILE_HAS_TABLE:
	case FILE_NOT_ELF:
		return STACK_GOES_ON;
	case FILE_UNANNOUNCED:
	case FILE_AWAITS_TABLE:
		return STACK_TABLE_NOT_READY;
	case FILE_NO_MEMORY:
		return STACK_NO_MEMORY;
	default:
		return STACK_FILE_UNREADABLE;
	}
}
