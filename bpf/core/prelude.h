/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What every BPF source starts with. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "types.h"

/*
 * The verifier checks a global function once, whatever its callers do, which keeps the load fast.
 * In return its pointer arguments may be NULL, and it must return an integer. On 6.1 what they
 * point at cannot be a map's key or value; up to 6.12 calls nest at most eight deep.
 */
#define VERIFIED_ONCE __attribute__((noinline))

#define EEXIST 17

/* Stops the compiler from reasoning about the value, so that a bounds check survives as written. */
#define opaque(value) __asm__ volatile("" : "+r"(value))

#define read_kernel(place, source) bpf_probe_read_kernel(place, sizeof(*(place)), (void *)(source))
