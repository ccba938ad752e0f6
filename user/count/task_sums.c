#include "count/task_sums.h"

#include <bpf/bpf.h>
#include <sched.h>

#include "counter.skel.h"
#include "sys/bpf_loader.h"
#include "sys/cgroups.h"
#include "sys/cpus.h"

/* The rows that may be active between two drains, and the limit that keeps the tables small. */
#define ROWS_PER_TABLE 8192
#define MOST_SUMS_PER_TABLE 262144
#define BATCH 1024

struct task_sums {
	struct counter_bpf *skeleton;
	GArray *slots; /* of guint: the event that each holds */
	GArray *cpus;
	const struct counters *counters;
	GArray *opened;
	char *cgroup_root;
	bool uses_odd;
};

static guint slot_of(GArray *slots, guint event)
{
	for (guint slot = 0; slot < slots->len; slot++)
		if (g_array_index(slots, guint, slot) == event)
			return slot;
	return g_array_append_val(slots, event)->len - 1;
}

static bool is_of_tasks(const struct counters *counters, const struct open_counter *one)
{
	return !event_is_uncore(counters->events->pdata[one->event]);
}

static void configure(struct task_sums *sums, const struct scope *scope, const struct by_keys *by,
		      bool reads_times)
{
	struct counter_bpf *skeleton = sums->skeleton;
	uint32_t slots = MAX(sums->slots->len, 1), cpus = libbpf_num_possible_cpus();
	uint32_t rows = by->count ? ROWS_PER_TABLE : 2;

	scope_configure(scope, skeleton->obj, (void *)&skeleton->rodata->filter_config);
	*(struct counter_config *)&skeleton->rodata->counter_config = (struct counter_config){
		.slot_count = sums->slots->len,
		.possible_cpus = cpus,
		.by_process = by_keys_has(by, BY_PROCESS),
		.by_thread = by_keys_has(by, BY_THREAD),
		.by_cgroup = by_keys_has(by, BY_CGROUP),
		.by_cpu = by_keys_has(by, BY_CPU),
		.reads_times = reads_times,
	};
	bpf_map__set_max_entries(skeleton->maps.counters, slots * cpus);
	bpf_map__set_max_entries(skeleton->maps.last_readings, slots);
	bpf_map__set_max_entries(skeleton->maps.even_sums, MIN(slots * rows, MOST_SUMS_PER_TABLE));
	bpf_map__set_max_entries(skeleton->maps.odd_sums, MIN(slots * rows, MOST_SUMS_PER_TABLE));
}

static int table_fd(const struct task_sums *sums, bool odd)
{
	return bpf_map__fd(odd ? sums->skeleton->maps.odd_sums : sums->skeleton->maps.even_sums);
}

/* They are there before a table can fill, so that totals stay whole when it does. */
static bool add_overflow_rows(const struct task_sums *sums, bool odd, GError **error)
{
	for (guint slot = 0; slot < sums->slots->len; slot++)
		if (bpf_map_update_elem(table_fd(sums, odd),
					&(struct sum_key){ { .kind = ROW_OVERFLOW }, slot },
					&(struct sum){}, BPF_ANY) < 0)
			return error_errno(error, "cannot prepare the table of counts");
	return true;
}

static bool hand_over_events(struct task_sums *sums, const struct counters *counters,
			     const GArray *opened, GError **error)
{
	for (guint i = 0; i < opened->len; i++) {
		const struct open_counter *one = &g_array_index(opened, struct open_counter, i);

		if (!is_of_tasks(counters, one))
			continue;

		uint32_t index =
			slot_of(sums->slots, one->event) * libbpf_num_possible_cpus() + one->cpu;

		if (bpf_map_update_elem(bpf_map__fd(sums->skeleton->maps.counters), &index,
					&one->fd, BPF_ANY) < 0)
			return error_errno(
				error, "BPF cannot read the event %s",
				((struct event *)counters->events->pdata[one->event])->name);
	}
	return true;
}

static bool attach(struct counter_bpf *skeleton, GError **error)
{
	return ((skeleton->links.charge_at_switch =
			 bpf_program__attach(skeleton->progs.charge_at_switch)) &&
		(skeleton->links.charge_at_exit =
			 bpf_program__attach(skeleton->progs.charge_at_exit)) &&
		(skeleton->links.charge_at_exec =
			 bpf_program__attach(skeleton->progs.charge_at_exec))) ||
	       error_errno(error, "cannot attach BPF to the scheduler's tracepoints");
}

/* Some stable kernels, such as 6.12.122, refuse the helper that reads a counter with its times. */
static bool load(struct task_sums *sums, const struct scope *scope, const struct by_keys *by,
		 GError **error)
{
	for (bool reads_times = true;; reads_times = false) {
		counter_bpf__destroy(sums->skeleton);
		sums->skeleton = counter_bpf__open_opts(bpf_loader_open_options());
		if (!sums->skeleton)
			return error_errno(error, "cannot open the BPF programs that count");
		configure(sums, scope, by, reads_times);
		if (!reads_times)
			return bpf_loader_load(sums->skeleton->skeleton, error);
		if (bpf_loader_load(sums->skeleton->skeleton, NULL))
			return true;
	}
}

struct task_sums *task_sums_create(const struct counters *counters, GArray *opened,
				   struct scope *scope, const struct by_keys *by, GError **error)
{
	g_autoptr(task_sums) sums = g_new0(struct task_sums, 1);

	sums->slots = g_array_new(false, false, sizeof(guint));
	sums->cpus = cpus_create();
	sums->counters = counters;
	sums->opened = opened;
	sums->cgroup_root = by_keys_has(by, BY_CGROUP) ? cgroup_mount_point() : NULL;
	for (guint i = 0; i < opened->len; i++) {
		const struct open_counter *one = &g_array_index(opened, struct open_counter, i);

		if (!is_of_tasks(counters, one))
			continue;
		slot_of(sums->slots, one->event);
		if (!cpus_contain(sums->cpus, one->cpu))
			g_array_append_val(sums->cpus, one->cpu);
	}
	if (!load(sums, scope, by, error) || !hand_over_events(sums, counters, opened, error) ||
	    !add_overflow_rows(sums, false, error) || !add_overflow_rows(sums, true, error) ||
	    !attach(sums->skeleton, error) || !scope_apply(scope, sums->skeleton->obj, error))
		return NULL;
	return g_steal_pointer(&sums);
}

void task_sums_destroy(struct task_sums *sums)
{
	counter_bpf__destroy(sums->skeleton);
	g_array_unref(sums->slots);
	g_array_unref(sums->cpus);
	g_free(sums->cgroup_root);
	g_free(sums);
}

/* Charges the task that runs there, and turns the CPU to the present table. */
static bool turn_cpu(const struct task_sums *sums, int cpu, GError **error)
{
	uint64_t use_odd = sums->uses_odd;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &use_odd, .ctx_size_in = sizeof(use_odd),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	while (bpf_prog_test_run_opts(bpf_program__fd(sums->skeleton->progs.charge_and_turn),
				      &run) == 0) {
		if (run.retval)
			return true;
		sched_yield();
	}
	/* A CPU that went offline has nothing to give. */
	return errno == ENXIO || error_errno(error, "cannot collect the counts of CPU %d", cpu);
}

/* What each event gained on all CPUs, if BPF cannot tell how long it ran for each task. */
static struct reading *read_overall(const struct task_sums *sums)
{
	if (sums->skeleton->rodata->counter_config.reads_times)
		return NULL;

	struct reading *overall = g_new0(struct reading, sums->counters->events->len);

	for (guint i = 0; i < sums->opened->len; i++) {
		struct open_counter *one = &g_array_index(sums->opened, struct open_counter, i);

		if (is_of_tasks(sums->counters, one)) {
			struct reading gain = open_counter_take_gain(one);

			reading_add(&overall[one->event], &gain);
		}
	}
	return overall;
}

static void add_sum(const struct task_sums *sums, const struct sum_key *key, struct sum *sum,
		    const struct reading *overall, struct count_rows *counts)
{
	guint event = g_array_index(sums->slots, guint, key->slot);

	if (overall && overall[event].running_ns < overall[event].enabled_ns)
		sum->reading.running_ns = (long double)sum->reading.enabled_ns *
					  overall[event].running_ns / overall[event].enabled_ns;
	if (!sum->reading.enabled_ns)
		return;

	struct count_row *row = count_rows_get(counts, &key->row);

	reading_add(&row->readings[event], &sum->reading);
	row->names = sum->names;
	if (row->key.cgroup_id && !row->cgroup)
		row->cgroup = (sums->cgroup_root
				       ? cgroup_path_of_id(sums->cgroup_root, row->key.cgroup_id)
				       : NULL)
				      ?: g_strdup_printf("[cgroup %lu]", row->key.cgroup_id);
}

static bool empty_table(const struct task_sums *sums, bool odd, struct count_rows *counts,
			GError **error)
{
	g_autofree struct sum_key *keys = g_new(struct sum_key, BATCH);
	g_autofree struct sum *values = g_new(struct sum, BATCH);
	g_autofree struct reading *overall = read_overall(sums);
	uint32_t position;

	for (void *from = NULL;; from = &position) {
		uint32_t count = BATCH;
		int result = bpf_map_lookup_and_delete_batch(table_fd(sums, odd), from, &position,
							     keys, values, &count, NULL);

		if (result < 0 && result != -ENOENT)
			return error_errno(error, "cannot read the table of counts");
		for (uint32_t i = 0; i < count; i++)
			add_sum(sums, &keys[i], &values[i], overall, counts);
		if (result < 0)
			return add_overflow_rows(sums, odd, error);
	}
}

bool task_sums_drain(struct task_sums *sums, struct count_rows *counts, GError **error)
{
	sums->uses_odd = !sums->uses_odd;
	for (guint i = 0; i < sums->cpus->len; i++)
		if (!turn_cpu(sums, g_array_index(sums->cpus, int, i), error))
			return false;
	return empty_table(sums, !sums->uses_odd, counts, error);
}
