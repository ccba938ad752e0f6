/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* One sample, and the reader that fills it from a perf context. */
#pragma once

#include "core/config.h"
#include "core/filter.h"
#include "data_source.h"

#define SAMPLE_HAS_ADDRESS (1UL << 3)
#define SAMPLE_HAS_WEIGHT (1UL << 14)
#define SAMPLE_HAS_DATA_SOURCE (1UL << 15)

struct sample {
	struct count_key key; /* its address is exact until it is counted */
	struct count_value value;
	uint64_t ip;
	uint32_t drains;
	uint32_t generation;
	uint8_t context;   /* enum context */
	uint8_t user_mode; /* enum user_mode */
	bool in_kernel;
};

PER_CONTEXT(sample)

SHARED_INLINE const volatile struct event_config *event_config_of(const struct sample *sample)
{
	return &config.events[sample->key.event % MAX_EVENTS];
}

SHARED_INLINE bool is_memory_sample(const struct sample *sample)
{
	return config.memory && event_config_of(sample)->memory;
}

/*
 * IBS runs on in a KVM guest, and then reports the guest's addresses. Other events report the
 * host's code that runs the guest.
 */
SHARED_INLINE bool is_guest_sample(const struct sample *sample)
{
	return event_config_of(sample)->ibs && bpf_get_current_task_btf()->flags & PF_VCPU;
}

/* An event's index rides in attr.sig_data, which a child inherits; an attach cookie it does not. */
SHARED_INLINE uint32_t read_event_index(struct bpf_perf_event_data *context)
{
	struct bpf_perf_event_data_kern *kernel = (void *)context;

	if (config.event_count == 1)
		return 0;
	return BPF_CORE_READ(kernel, event, attr.sig_data) % MAX_EVENTS;
}

/* Before 6.3 a field holds junk unless its flag is set. */
SHARED_INLINE void read_access(struct bpf_perf_event_data *context, struct sample *sample)
{
	struct bpf_perf_event_data_kern *kernel = (void *)context;
	struct perf_sample_data *data = BPF_CORE_READ(kernel, data);
	uint64_t valid = BPF_CORE_READ(data, sample_flags);
	struct count_key *key = &sample->key;

	key->op = event_config_of(sample)->op;
	key->level = event_config_of(sample)->level;
	if (event_config_of(sample)->has_data_source && valid & SAMPLE_HAS_DATA_SOURCE) {
		struct access_rule rule = { key->op, key->level, event_config_of(sample)->ibs };
		struct access_class access =
			data_source_classify(BPF_CORE_READ(data, data_src.val), rule);

		key->op = access.op;
		key->level = access.level;
		key->flags = access.flags;
	}
	if (key->op == OP_NONE)
		return;
	if (valid & SAMPLE_HAS_ADDRESS) {
		uint64_t address = BPF_CORE_READ(data, addr);

		key->address = address == SRC_NO_ADDRESS ? 0 : address;
	}
	if (valid & SAMPLE_HAS_WEIGHT) {
		/* The upper half is other latencies, or junk. */
		sample->value.sums.latency_cycles = (uint32_t)BPF_CORE_READ(data, weight.full);
		sample->value.sums.latency_samples = sample->value.sums.latency_cycles != 0;
	}
}

SHARED_INLINE void read_task(struct sample *sample, const struct task_ids *ids)
{
	struct task_struct *task = bpf_get_current_task_btf();

	sample->key.pid = ids->pid;
	sample->key.tid = ids->tid;
	sample->key.cgroup = bpf_get_current_cgroup_id();
	__builtin_memcpy(sample->key.comm, task->comm, COMM_BYTES);
	__builtin_memcpy(sample->value.process, task->group_leader->comm, COMM_BYTES);
	if (config.cpus)
		sample->key.cpu_plus_one = bpf_get_smp_processor_id() + 1;
}
