/*
 * The events of a run that are tracepoints. A program at one runs for every task on every CPU,
 * wherever its perf event is and even if that is disabled. So each is opened once, and its program
 * is attached only while the run samples.
 */
#pragma once

#include "capture/skeleton.h"
#include "event/event.h"

struct tracepoints;

/* Before the load. `events` are numbered as BPF numbers them. */
void tracepoints_configure(struct sampler_bpf *bpf, const GPtrArray *events);
struct tracepoints *tracepoints_attach(const struct sampler_bpf *bpf, const GPtrArray *events,
				       GError **error);
void tracepoints_detach(struct tracepoints *tracepoints);
