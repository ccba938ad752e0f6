/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the runtimes' walks need to know of arm64. x86-64's file explains the names. */
#pragma once

#define ARCH_READS_RUNTIMES 1

/*
 * The C library's record of a thread ends at the thread pointer, and its size differs by library
 * and release. A stack lies between any two of them.
 */
#define PTHREAD_PLACES 4096
/* A program sets it with no system call. */
#define THREAD_POINTER_LAGS true

#define HOTSPOT_BYTES_BEFORE_PC 96
#define HOTSPOT_BYTES_FROM_PC 416

#define V8_CODE_ALIGNMENT 32
/* It keeps the offset in x19, and the bytecode in x20. */
#define V8_WALK_REGISTER(number) ((number) == 19 ? UNWIND_X19 : UNWIND_X20)
