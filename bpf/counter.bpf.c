// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Charges each task with what its CPU's counters gained while it ran. One set of counters for each
 * CPU then serves any number of threads and cgroups, and nothing is reprogrammed at a switch.
 */
#include "core/filter.h"

#include "counter.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct counter_config counter_config;

/* At slot * possible_cpus + cpu. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(int));
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, uint32_t);
	__type(value, struct reading);
} last_readings SEC(".maps");

/* One is filled while the other is emptied. Each always has the keys of ROW_OVERFLOW. */
struct sum_table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct sum_key);
	__type(value, struct sum);
} even_sums SEC(".maps"), odd_sums SEC(".maps");

struct cpu_state {
	uint32_t uses_odd;
	uint32_t busy;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

struct charge {
	struct row_key row;
	struct sum first; /* no reading, but the names */
	bool wanted;
	bool uses_odd;
};

SHARED_INLINE void add_to(void *table, struct charge *charge, uint32_t slot,
			  const struct reading *gain)
{
	struct sum_key key = { charge->row, slot };
	struct sum *sum = bpf_map_lookup_elem(table, &key);

	if (!sum) {
		bpf_map_update_elem(table, &key, &charge->first, BPF_NOEXIST);
		sum = bpf_map_lookup_elem(table, &key);
	}
	if (!sum) {
		key.row = (struct row_key){ .kind = ROW_OVERFLOW };
		sum = bpf_map_lookup_elem(table, &key);
	}
	if (!sum)
		return;
	__sync_fetch_and_add(&sum->reading.count, gain->count);
	__sync_fetch_and_add(&sum->reading.enabled_ns, gain->enabled_ns);
	__sync_fetch_and_add(&sum->reading.running_ns, gain->running_ns);
	sum->names = charge->first.names;
}

SHARED_INLINE bool read_counter(uint32_t slot, struct reading *now)
{
	uint32_t index = slot * counter_config.possible_cpus + bpf_get_smp_processor_id();

	if (counter_config.reads_times)
		return !bpf_perf_event_read_value(&counters, index, (void *)now, sizeof(*now));
	now->count = bpf_perf_event_read(&counters, index);
	now->enabled_ns = now->running_ns = bpf_ktime_get_ns();
	return (int64_t)now->count >= 0;
}

static long charge_slot(uint32_t slot, struct charge *charge)
{
	uint32_t index = slot;
	struct reading *last = bpf_map_lookup_elem(&last_readings, &index);
	struct reading now;

	if (!last || !read_counter(slot, &now))
		return 0;
	if (!counter_config.reads_times && !last->enabled_ns)
		last->enabled_ns = last->running_ns = now.enabled_ns - 1;

	struct reading gain = { now.count - last->count, now.enabled_ns - last->enabled_ns,
				now.running_ns - last->running_ns };

	*last = now;
	if (!charge->wanted || !gain.enabled_ns)
		return 0;
	if (charge->uses_odd)
		add_to(&odd_sums, charge, slot, &gain);
	else
		add_to(&even_sums, charge, slot, &gain);
	return 0;
}

SHARED_INLINE struct cpu_state *this_cpu(void)
{
	return bpf_map_lookup_elem(&cpu_states, &(uint32_t){ 0 });
}

/* False if it interrupted itself; what was gained then goes with the next charge. */
VERIFIED_ONCE int charge_current_task(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *state = this_cpu();
	struct task_ids ids = {};
	struct charge charge;

	if (!state || state->busy)
		return false;
	state->busy = true;
	__builtin_memset(&charge, 0, sizeof(charge));
	charge.uses_odd = state->uses_odd;
	charge.wanted = filter_accepts_task(&ids);
	if (counter_config.by_process) {
		charge.row.pid = ids.pid;
		BPF_CORE_READ_STR_INTO(&charge.first.names.process, task, group_leader, comm);
	}
	if (counter_config.by_thread) {
		charge.row.tid = ids.tid;
		bpf_get_current_comm(charge.first.names.thread, sizeof(charge.first.names.thread));
	}
	if (counter_config.by_cgroup)
		charge.row.cgroup_id = bpf_get_current_cgroup_id();
	if (counter_config.by_cpu)
		charge.row.cpu_plus_one = bpf_get_smp_processor_id() + 1;
	bpf_loop(counter_config.slot_count, charge_slot, &charge, 0);
	state->busy = false;
	return true;
}

/* The task that leaves is still the current one. */
SEC("tp_btf/sched_switch")
int charge_at_switch(void *context)
{
	charge_current_task();
	return 0;
}

/* By its last switch, a task may have lost its ids in our PID namespace. */
SEC("tp_btf/sched_process_exit")
int charge_at_exit(void *context)
{
	charge_current_task();
	return 0;
}

/* Attached before the filter's own program, so that a command is charged from its exec on. */
SEC("tp_btf/sched_process_exec")
int charge_at_exec(void *context)
{
	charge_current_task();
	return 0;
}

/* Run on each CPU from user space. Once it returns true there, that CPU uses the other table. */
SEC("raw_tp")
int charge_and_turn(const uint64_t *use_odd)
{
	struct cpu_state *state = this_cpu();

	if (!state || !charge_current_task())
		return false;
	state->uses_odd = *use_odd;
	return true;
}
