/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* glibc's layout around the thread pointer: its own block below, all variables above. */
#pragma once

#define THREAD_LOCALS_LIE_ABOVE true
#define THREAD_POINTER_BIAS (-16)
#define LIBRARY_THREAD_LOCAL_BYTES 1024
#define THREAD_BLOCK_BYTES 1872
#define THREAD_BLOCK_ALIGNMENT 16
#define BLOCK_TABLE_OFFSET 0
#define BLOCK_TABLE_ENTRY_BYTES 16
