/* Loads a runtime's BPF object beside a sampler that is already running. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "runtimes/runtime.h"

struct walkers;

/* Each of the sampler's programs gets its walker; they call it once loaded_runtimes says so. */
struct walkers *walkers_load(struct bpf_object *sampler, enum runtime_kind kind, uint64_t seed,
			     uint32_t most_codes, size_t most_bytes, GError **error);
void walkers_destroy(struct walkers *walkers);
/* Of the maps that are its own. */
size_t walkers_bytes(const struct walkers *walkers);

void walkers_add_interpreter(struct walkers *walkers, uint32_t number,
			     const struct interpreter *interpreter);
/* Only for STEPPING_RUNTIME. */
void walkers_add_process(struct walkers *walkers, uint32_t pid, uint32_t number, uint64_t state);
/* BPF will describe this code again when it next meets it. */
void walkers_forget_code(struct walkers *walkers, uint64_t id);
