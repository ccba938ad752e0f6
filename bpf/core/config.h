/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The variables that the sampler shares with user space, and the place for each job's own state. */
#pragma once

#include "core/address_space.h"
#include "sampler.h"

const volatile struct sampler_config config;
struct sampler_control control;
struct sampler_fill fill;

SHARED_INLINE struct memory_sizes config_sizes(void)
{
	return (struct memory_sizes){ config.sizes.page_bytes, config.sizes.line_bytes };
}

/*
 * Gives each CPU a `struct NAME` for each enum context, and defines NAME_of(context) to find it.
 * It is for what is too big for a program's stack, or is kept from one run to the next. User space
 * knows these maps by their type and length, and shortens them to the contexts that a run uses.
 */
#define PER_CONTEXT(name)                                                                          \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                           \
		__uint(max_entries, CONTEXTS);                                                     \
		__type(key, uint32_t);                                                             \
		__type(value, struct name);                                                        \
	} name##s SEC(".maps");                                                                    \
	SHARED_INLINE struct name *name##_of(uint32_t context)                                     \
	{                                                                                          \
		return bpf_map_lookup_elem(&name##s, &context);                                    \
	}
