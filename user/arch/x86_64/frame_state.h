/* For following x86's code. A height is CFA - rsp, and slots are those of a row. */
#pragma once

#include "arch/frame_state.h"

extern const struct frame_reader x86_64_frames, i386_frames;

static inline const struct frame_reader *x86_frames(uint8_t word_bytes)
{
	return word_bytes == 8 ? &x86_64_frames : &i386_frames;
}
