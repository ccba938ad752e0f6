/* The user-space side of bpf/waits/: its hooks, and the sweeps over all threads. */
#pragma once

#include "capture/decoder.h"
#include "capture/options.h"

struct sampler_bpf;
struct waits;

/* Before the load, once the sampler's settings are filled in. */
bool waits_configure(struct sampler_bpf *bpf, const struct capture_options *options,
		     GError **error);
size_t waits_bytes_per_cpu(void);

/* A sweep can fill BPF's tables many times over, and calls this so that they are emptied. */
typedef bool (*waits_serve)(void *context, GError **error);

/* Attaches the hooks, which watch new threads from now on. A sweep finds those that exist. */
struct waits *waits_create(struct sampler_bpf *bpf, const struct decoder_sources *sources,
			   waits_serve serve, void *context, GError **error);
void waits_destroy(struct waits *waits);

/* Finds the threads that have entered or left the target, with the stacks of those that wait. */
bool waits_find_threads(struct waits *waits, GError **error);
bool waits_threads_have_moved(const struct waits *waits);
/* The same, and has BPF count every thread's time up to now, or up to waits_stop. */
bool waits_charge(struct waits *waits, GError **error);
void waits_stop(struct waits *waits);
