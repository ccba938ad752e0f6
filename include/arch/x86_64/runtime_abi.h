/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the runtimes' walks need to know of x86-64. Each architecture has this file. */
#pragma once

/* With 0 no walk is built, and the rest is not needed. */
#define ARCH_READS_RUNTIMES 1

/* A pthread_t is one of so many addresses, down from the thread pointer. */
#define PTHREAD_PLACES 1
/* Whether the kernel learns a process's first thread pointer only as that thread leaves its CPU. */
#define THREAD_POINTER_LAGS false

/* Of the instructions that a step looks at. */
#define HOTSPOT_BYTES_BEFORE_PC 48
#define HOTSPOT_BYTES_FROM_PC 16

#define V8_CODE_ALIGNMENT 64
/* From V8's number for one of its interpreter's registers. */
#define V8_WALK_REGISTER(number) ((number) % UNWIND_REGISTERS)
