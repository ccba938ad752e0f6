/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* glibc's layout: the thread pointer lies past the variables' start, and its own block below that.
 */
#pragma once

#define THREAD_LOCALS_LIE_ABOVE true
#define THREAD_POINTER_BIAS 0x7000
#define LIBRARY_THREAD_LOCAL_BYTES 1024
#define THREAD_BLOCK_BYTES 1952
#define THREAD_BLOCK_ALIGNMENT 16
#define BLOCK_TABLE_OFFSET (-THREAD_POINTER_BIAS - 8)
#define BLOCK_TABLE_ENTRY_BYTES 16
/* For a block at a fixed distance, the loader puts 0 and an offset in place of a module's number.
 */
#define MODULE_ZERO_PRECEDES_OFFSET
