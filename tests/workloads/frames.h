/* For workloads whose stacks must be the calls in their source. */
#pragma once

/* Marks a function that keeps its own name and frame. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* After a call, it keeps that from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
