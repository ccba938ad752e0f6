// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Runs at every sample: read, filter, classify, unwind, sum. It may be in an NMI. */
#include "core/branches.h"
#include "core/stacks.h"
#include "core/throttling.h"
#include "core/tracepoint.h"
#include "memory/estimate.h"
#include "memory/line_watch.h"
#include "memory/objects.h"
#include "waits/hooks.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* What a program can take beside stacks. */
enum extra {
	STACKS_ONLY,
	WITH_MEMORY,
	WITH_BRANCHES,
};

/* Whether the sample is in the target, and in the mode that its event asks for. */
SHARED_INLINE bool accept(struct bpf_perf_event_data *context, uint32_t event,
			  struct sample *sample)
{
	uint32_t cpu = bpf_get_smp_processor_id();
	struct cpu_seen *cpu_seen = bpf_map_lookup_elem(&seen, &cpu);
	uint64_t period = context->sample_period;
	uint64_t ip = arch_sampled_ip(context);
	bool in_kernel = FRAME_IS_KERNEL(ip);
	struct task_ids ids = {};

	if (!cpu_seen)
		return false;
	cpu_seen->events[event].weight += period;
	cpu_seen->events[event].samples++;

	bool in_mode =
		!(in_kernel ? config.events[event].user_only : config.events[event].kernel_only);
	bool estimates = config.estimates && config.events[event].estimates;
	bool in_target =
		(in_mode || estimates) && filter_accepts_cpu() && filter_accepts_task(&ids);

	if (in_target && estimates)
		cpu_seen->events[event].target_weight += period;
	in_target &= in_mode;
	if (config.events[event].may_throttle)
		count_throttling(context, &cpu_seen->events[event], in_target);
	if (!in_target)
		return false;
	cpu_seen->events[event].taken++;
	*sample = (struct sample){
		.key.event = event,
		.key.state = config.events[event].state,
		.value.sums = { .samples = 1, .weight = period },
		.ip = ip,
		.context = CONTEXT_SAMPLE,
		.in_kernel = in_kernel,
		.drains = *(volatile uint32_t *)&control.drains,
	};
	sample->generation = sample->drains % GENERATIONS;
	read_task(sample, &ids);
	return true;
}

/* --level, --op, and --ldlat where the hardware does not apply it. */
VERIFIED_ONCE int access_is_wanted(struct sample *sample)
{
	if (!sample)
		return false;

	const struct count_key *key = &sample->key;

	/* An estimated level is not known yet. */
	if (config.levels && !event_config_of(sample)->estimates &&
	    !(config.levels >> key->level & 1))
		return false;
	if (config.op != OP_UNKNOWN && key->op != config.op && key->object.kind != OBJECT_UNDECODED)
		return false;
	return key->op != OP_LOAD ||
	       sample->value.sums.latency_cycles >= event_config_of(sample)->least_latency;
}

VERIFIED_ONCE int place_sample(struct unwinder *unwinder, struct sample *sample)
{
	if (!unwinder || !sample)
		return 0;
	sample->user_mode = unwinder_enter(unwinder, CONTEXT_SAMPLE);
	take_leaf(unwinder, sample);
	return 0;
}

SHARED_INLINE void describe_access(struct unwinder *unwinder, struct sample *sample)
{
	struct count_key *key = &sample->key;

	count_latency(sample);
	if (config.estimates && event_config_of(sample)->estimates)
		watch_line(sample);
	if (config.objects)
		locate_object(unwinder, sample);
	key->grain = key->address ? config.grain : GRAIN_NONE;
	key->address = address_at_grain(key->address, key->grain, config_sizes());
}

SHARED_INLINE void answer_late_accesses(struct unwinder *unwinder, struct sample *sample)
{
#pragma nounroll
	for (int i = 0; i < LATE_ACCESSES_PER_SAMPLE && late_access_begin(sample); i++) {
		if (config.objects)
			locate_object(unwinder, sample);
		late_access_end(sample);
	}
}

VERIFIED_ONCE int read_memory_sample(struct bpf_perf_event_data *context, struct sample *sample)
{
	if (sample)
		read_access(context, sample);
	return 0;
}

SHARED_INLINE void take_sample(struct bpf_perf_event_data *context, uint32_t event,
			       struct unwinder *unwinder, struct sample *sample, enum extra extra)
{
	struct sample_totals *cpu = accept(context, event, sample) ? totals_of(sample) : NULL;

	if (!cpu)
		return;
	cpu->taken++;
	if (is_guest_sample(sample)) {
		cpu->in_guest++;
		return;
	}

	bool memory = extra == WITH_MEMORY && is_memory_sample(sample);

	if (memory)
		read_memory_sample(context, sample);
	place_sample(unwinder, sample);
	if (memory) {
		if (config.estimates && event_config_of(sample)->estimates) {
			answer_late_accesses(unwinder, sample);
			if (find_sampled_code(context, unwinder, sample))
				estimate_access(sample);
		}
		if (!access_is_wanted(sample)) {
			cpu->filtered++;
			return;
		}
		describe_access(unwinder, sample);
	}
	if (extra == WITH_BRANCHES && !take_branches(context, sample))
		cpu->short_of_branches++;
	if (!config.callers || take_callers(context, &sample_walker, unwinder, sample))
		count_sample(CONTEXT_SAMPLE);
}

SHARED_INLINE int take_samples(struct bpf_perf_event_data *context, enum extra extra)
{
	struct sample *sample = sample_of(CONTEXT_SAMPLE);
	struct unwinder *unwinder = unwinder_of(CONTEXT_SAMPLE);
	uint32_t event = read_event_index(context);

	if (!sample || !unwinder)
		return 0;
	unwinder->has_walked = false;
	take_sample(context, event, unwinder, sample, extra);
	if (extra != WITH_MEMORY || !config.shares_samples)
		return 0;
	event = config.events[event].second_event % MAX_EVENTS;
	if (event)
		take_sample(context, event, unwinder, sample, extra);
	return 0;
}

/* A run loads one of these. The verifier spends time even on code that a setting turns off. */
SEC("?perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
	return take_samples(context, STACKS_ONLY);
}

SEC("?perf_event")
int on_any_sample(struct bpf_perf_event_data *context)
{
	return take_samples(context, WITH_MEMORY);
}

/* With -b it is loaded too, for the events that have branch records. */
SEC("?perf_event")
int on_branch_sample(struct bpf_perf_event_data *context)
{
	return take_samples(context, WITH_BRANCHES);
}

/* It returns 1, so that other tracers still get the event. */
SEC("?tracepoint")
int on_tracepoint(void *context)
{
	take_hit(context, bpf_get_attach_cookie(context) % MAX_EVENTS);
	return 1;
}
