/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Fixed-width integers for code that compiles both for BPF and for the host. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __bpf__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
#else
#include <stdint.h>
#endif

#define SHARED_INLINE static inline __attribute__((always_inline, unused))

SHARED_INLINE uint64_t hash_step(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15UL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93UL;
	return hash ^ hash >> 29;
}
