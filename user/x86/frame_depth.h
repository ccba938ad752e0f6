/* Where rsp and rbp point in a function's stack frame, from its pushes and its arithmetic. */
#pragma once

#include "x86/function.h"

#define X86_FRAME_POINTER 6
#define X86_STACK_POINTER 7

/* How far each lies below the frame's canonical address; 0 if that is not known. */
struct x86_frame_depth {
	int32_t of_stack_pointer;
	int32_t of_frame_pointer;
};

/* A new array with the depths before each instruction. The function must start where it is called.
 */
struct x86_frame_depth *x86_frame_depths(const struct x86_function *function);

static inline int32_t x86_depth_of(struct x86_frame_depth depth, uint8_t number)
{
	if (number == X86_STACK_POINTER)
		return depth.of_stack_pointer;
	return number == X86_FRAME_POINTER ? depth.of_frame_pointer : 0;
}
