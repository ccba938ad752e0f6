/* Fixes the sampler's settings and the sizes of its maps, before it is loaded. */
#pragma once

#include "capture/budget.h"
#include "capture/options.h"

struct sampler_bpf;

/* `events` are those of all plans; one with `samples_from` comes after that event. */
bool settings_apply(struct sampler_bpf *bpf, const struct capture_options *options,
		    GPtrArray *events, struct budget *budget, GError **error);
/* How many keys the count tables start with room for. */
uint32_t settings_first_entries(const GPtrArray *events);
/* The program for perf events that the settings call for. */
struct bpf_program *settings_sampler(struct sampler_bpf *bpf);
