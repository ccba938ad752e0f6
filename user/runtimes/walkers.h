/* Loads bpf/runtimes.bpf.c beside a sampler that is already running. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "runtimes/runtime.h"

struct walkers;

/* Each of the sampler's programs gets its walker; they call it once has_runtime_walkers is set. */
struct walkers *walkers_load(struct bpf_object *sampler, uint64_t seed, uint32_t most_codes,
			     GError **error);
void walkers_destroy(struct walkers *walkers);

void walkers_add_interpreter(struct walkers *walkers, uint32_t number,
			     const struct interpreter *interpreter);
/* BPF will describe this code again when it next meets it. */
void walkers_forget_code(struct walkers *walkers, uint64_t id);
