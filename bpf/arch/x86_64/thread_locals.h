/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* glibc's layout around the thread pointer: libraries' variables below, its own block above. */
#pragma once

#define THREAD_LOCALS_LIE_ABOVE false
/* The thread pointer, less the address at which the block and the variables meet. */
#define THREAD_POINTER_BIAS 0
#define LIBRARY_THREAD_LOCAL_BYTES 1024
#define THREAD_BLOCK_BYTES 2304
#define THREAD_BLOCK_ALIGNMENT 64
/* Where the block points at the thread's table of each library's variables. */
#define BLOCK_TABLE_OFFSET 8
#define BLOCK_TABLE_ENTRY_BYTES 16
