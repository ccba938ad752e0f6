#include "agent/metrics.h"

#include <stdlib.h>
#include <time.h>

#include "profile/cgroup_labels.h"
#include "profile/names.h"

/* Further cgroups share one series. One that has had no sample for a while makes room. */
#define MAX_CGROUPS 200
#define CGROUP_IDLE_US (3600L * G_USEC_PER_SEC)
#define OTHER_CGROUPS "[other]"
#define BUCKETS_PER_DOUBLING 8

const char *const profile_kind_names[PROFILE_KINDS] = {
	[PROFILE_STACKS] = "stacks",
	[PROFILE_MEMORY] = "memory",
};

struct cgroup_series {
	uint64_t samples[PROFILE_KINDS];
	uint64_t runnable_ns, throttled_ns;
	bool has_waits;
	int64_t sampled_at_us;
	char *pod_namespace, *pod, *container; /* NULL until they are known */
};

struct latency_series {
	uint64_t cycles;
	uint64_t buckets[LATENCY_BUCKETS];
};

struct metrics {
	GMutex lock;
	GHashTable *labels;
	struct store *stores[PROFILE_KINDS];
	GHashTable *cgroups; /* struct cgroup_series, by path */
	struct accounting accounting[PROFILE_KINDS];
	uint64_t accesses[SOURCE_COUNT][OP_COUNT][LEVEL_COUNT];
	struct latency_series latency[OP_COUNT][LEVEL_COUNT];
	GTree *windows, *pushes;
};

static void destroy_series(void *item)
{
	struct cgroup_series *series = item;

	g_free(series->pod_namespace);
	g_free(series->pod);
	g_free(series->container);
	g_free(series);
}

struct metrics *metrics_create(GHashTable *labels, struct store *const stores[PROFILE_KINDS])
{
	struct metrics *metrics = g_new0(struct metrics, 1);

	metrics->labels = labels;
	metrics->cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_series);
	metrics->windows = tally_create();
	metrics->pushes = tally_create();
	for (int kind = 0; kind < PROFILE_KINDS; kind++) {
		metrics->stores[kind] = stores[kind];
		accounting_init(&metrics->accounting[kind]);
	}
	return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
	for (int kind = 0; kind < PROFILE_KINDS; kind++)
		accounting_deinit(&metrics->accounting[kind]);
	g_tree_unref(metrics->pushes);
	g_tree_unref(metrics->windows);
	g_hash_table_unref(metrics->cgroups);
	g_free(metrics);
}

static struct cgroup_series *series_of(struct metrics *metrics, const struct task *task)
{
	bool has_own = task->cgroup && (g_hash_table_contains(metrics->cgroups, task->cgroup) ||
					g_hash_table_size(metrics->cgroups) < MAX_CGROUPS);
	const char *cgroup = has_own ? task->cgroup : OTHER_CGROUPS;

	if (!g_hash_table_contains(metrics->cgroups, cgroup))
		g_hash_table_insert(metrics->cgroups, g_strdup(cgroup),
				    g_new0(struct cgroup_series, 1));

	struct cgroup_series *series = g_hash_table_lookup(metrics->cgroups, cgroup);

	if (has_own) {
		series->pod_namespace = series->pod_namespace ?: g_strdup(task->pod_namespace);
		series->pod = series->pod ?: g_strdup(task->pod);
		series->container = series->container ?: g_strdup(task->container);
	}
	return series;
}

static gboolean is_idle(void *cgroup, void *series, void *now_us)
{
	return *(int64_t *)now_us - ((struct cgroup_series *)series)->sampled_at_us >
	       CGROUP_IDLE_US;
}

void metrics_add_samples(struct metrics *metrics, const struct profile *profile)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&metrics->lock);
	int64_t now_us = g_get_monotonic_time();

	g_hash_table_foreach_remove(metrics->cgroups, is_idle, &now_us);
	accounting_add(&metrics->accounting[profile->kind], &profile->accounting, true);
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct sample_key *key = &sample->key;
		struct cgroup_series *series = series_of(metrics, key->task);

		series->samples[profile->kind] += key->state ? 0 : sample->values.samples;
		series->runnable_ns += key->state == STATE_RUNNABLE ? sample->values.weight : 0;
		series->throttled_ns += key->state == STATE_THROTTLED ? sample->values.weight : 0;
		series->has_waits |= key->state != STATE_NONE;
		series->sampled_at_us = now_us;
		if (profile->kind != PROFILE_MEMORY)
			continue;
		metrics->accesses[profile_event(profile, key->event)->source][key->op]
				 [key->level] += sample->values.samples;
		metrics->latency[key->op][key->level].cycles += sample->values.latency_cycles;
	}
	for (int op = 0; op < OP_COUNT; op++)
		for (int level = 0; level < LEVEL_COUNT; level++)
			for (int i = 0; profile->histograms[op][level] && i < LATENCY_BUCKETS; i++)
				metrics->latency[op][level].buckets[i] +=
					profile->histograms[op][level][i];
}

void metrics_count_window(struct metrics *metrics, const char *outcome)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&metrics->lock);

	tally_add(metrics->windows, outcome, 1);
}

void metrics_count_push(struct metrics *metrics, const char *outcome)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&metrics->lock);

	tally_add(metrics->pushes, outcome, 1);
}

/* A text being written, and the name of the metric that its next lines belong to. */
struct page {
	GString *text;
	const char *name;
};

static void begin(struct page *page, const char *name, const char *type, const char *help)
{
	page->name = name;
	g_string_append_printf(page->text, "# HELP hotmap_%s %s\n# TYPE hotmap_%s %s\n", name, help,
			       name, type);
}

/* Labels are names and values, up to a NULL name. Values are printable, or NULL or "" for none. */
static void put_line(struct page *page, const char *suffix, double value, const char *const *labels)
{
	char separator = '{';

	g_string_append_printf(page->text, "hotmap_%s%s", page->name, suffix);
	for (; *labels; labels += 2) {
		g_autoptr(GString) escaped = g_string_new(labels[1]);

		if (!escaped->len)
			continue;
		g_string_replace(escaped, "\\", "\\\\", 0);
		g_string_replace(escaped, "\"", "\\\"", 0);
		g_string_append_printf(page->text, "%c%s=\"%s\"", separator, labels[0],
				       escaped->str);
		separator = ',';
	}
	g_string_append_printf(page->text, "%s %.15g\n", separator == ',' ? "}" : "", value);
}

#define PUT(page, value, ...) put_line(page, "", value, (const char *[]){ __VA_ARGS__, NULL })

/* `profile` may be empty. */
static void put_cgroup(struct page *page, double value, const char *profile, const char *cgroup,
		       const struct cgroup_series *series)
{
	struct cgroup_labels labels = cgroup_labels_of(cgroup);

	PUT(page, value, "profile", profile, "cgroup", cgroup, "unit", labels.unit, "container_id",
	    labels.container_id, "pod_uid", labels.pod_uid, "namespace", series->pod_namespace,
	    "pod", series->pod, "container", series->container);
}

static void put_cgroups(struct page *page, const struct metrics *metrics)
{
	GHashTableIter iterator;
	struct cgroup_series *series;
	const char *cgroup;

	begin(page, "samples_total", "counter", "Samples shown, by cgroup. Waits are not in it.");
	g_hash_table_iter_init(&iterator, metrics->cgroups);
	while (g_hash_table_iter_next(&iterator, (void **)&cgroup, (void **)&series))
		for (int kind = 0; kind < PROFILE_KINDS; kind++)
			if (series->samples[kind])
				put_cgroup(page, series->samples[kind], profile_kind_names[kind],
					   cgroup, series);
}

static void put_cgroup_seconds(struct page *page, const struct metrics *metrics, size_t offset)
{
	GHashTableIter iterator;
	struct cgroup_series *series;
	const char *cgroup;

	g_hash_table_iter_init(&iterator, metrics->cgroups);
	while (g_hash_table_iter_next(&iterator, (void **)&cgroup, (void **)&series))
		if (series->has_waits)
			put_cgroup(page, G_STRUCT_MEMBER(uint64_t, series, offset) / 1e9, "",
				   cgroup, series);
}

static void put_waits(struct page *page, const struct metrics *metrics)
{
	begin(page, "run_queue_seconds_total", "counter",
	      "With --off-cpu: time for which threads were ready and had no CPU, by cgroup.");
	put_cgroup_seconds(page, metrics, offsetof(struct cgroup_series, runnable_ns));
	begin(page, "throttled_seconds_total", "counter",
	      "With --off-cpu: time for which a CPU quota held threads back, by cgroup.");
	put_cgroup_seconds(page, metrics, offsetof(struct cgroup_series, throttled_ns));
	begin(page, "thread_seconds_total", "counter", "With --off-cpu: threads' time, by state.");
	tally_for_each(node, metrics->accounting[PROFILE_STACKS].time_ns)
		PUT(page, tally_count(node) / 1e9, "state", tally_reason(node));
}

static void put_reasons(struct page *page, const struct metrics *metrics, size_t tally_offset)
{
	for (int kind = 0; kind < PROFILE_KINDS; kind++) {
		GTree *tally = G_STRUCT_MEMBER(GTree *, &metrics->accounting[kind], tally_offset);

		tally_for_each(node, tally)
			PUT(page, tally_count(node), "profile", profile_kind_names[kind], "reason",
			    tally_reason(node));
	}
}

static void put_accounting(struct page *page, const struct metrics *metrics)
{
	begin(page, "samples_taken_total", "counter", "Samples taken: those shown and those lost.");
	for (int kind = 0; kind < PROFILE_KINDS; kind++)
		if (metrics->stores[kind])
			PUT(page, metrics->accounting[kind].taken, "profile",
			    profile_kind_names[kind]);
	begin(page, "samples_lost_total", "counter", "Samples taken and not shown.");
	put_reasons(page, metrics, offsetof(struct accounting, lost));
	begin(page, "samples_degraded_total", "counter", "Samples shown with less detail.");
	put_reasons(page, metrics, offsetof(struct accounting, degraded));
	begin(page, "stacks_cut_total", "counter", "Samples whose stack lacks its root.");
	put_reasons(page, metrics, offsetof(struct accounting, incomplete));
	begin(page, "samples_unseen_total", "counter",
	      "Estimate of samples that the kernel dropped.");
	put_reasons(page, metrics, offsetof(struct accounting, unseen));
}

/* One bucket for each doubling. The last of ours is open-ended, so it is only in +Inf. */
static void put_histogram(struct page *page, const struct latency_series *series, int op, int level)
{
	const char *labels[] = {
		"op", op_names[op], "level", level_names[level], "le", "+Inf", NULL
	};
	uint64_t count = 0;
	char bound[24];

	for (int i = 0; i < LATENCY_BUCKETS; i++)
		count += series->buckets[i];
	if (!count)
		return;
	labels[5] = bound;
	for (uint64_t i = 0, below = 0; i < LATENCY_BUCKETS; below += series->buckets[i++]) {
		g_snprintf(bound, sizeof(bound), "%lu", latency_bucket_floor(i) - 1);
		if (i && i % BUCKETS_PER_DOUBLING == 0)
			put_line(page, "_bucket", below, labels);
	}
	labels[5] = "+Inf";
	put_line(page, "_bucket", count, labels);
	labels[4] = NULL;
	put_line(page, "_sum", series->cycles, labels);
	put_line(page, "_count", count, labels);
}

static void put_memory(struct page *page, const struct metrics *metrics)
{
	begin(page, "memory_samples_total", "counter",
	      "Memory samples by level. Those of the timer are estimates, and shares of time.");
	for (int source = 0; source < SOURCE_COUNT; source++)
		for (int op = 0; op < OP_COUNT; op++)
			for (int level = 0; level < LEVEL_COUNT; level++)
				if (metrics->accesses[source][op][level])
					PUT(page, metrics->accesses[source][op][level], "source",
					    source_names[source], "op", op_names[op], "level",
					    level_names[level]);
	begin(page, "memory_latency_cycles", "histogram", "Latency of sampled accesses.");
	for (int op = 0; op < OP_COUNT; op++)
		for (int level = 0; level < LEVEL_COUNT; level++)
			put_histogram(page, &metrics->latency[op][level], op, level);
}

static void put_windows(struct page *page, const struct metrics *metrics)
{
	struct store_status sum = {};

	for (int kind = 0; kind < PROFILE_KINDS; kind++) {
		struct store_status status = metrics->stores[kind]
						     ? store_status(metrics->stores[kind])
						     : (struct store_status){};

		sum.bytes += status.bytes;
		sum.unsent += status.unsent;
		sum.pruned_unsent += status.pruned_unsent;
	}
	begin(page, "windows_total", "counter", "Finished windows: saved, or why they were lost.");
	tally_for_each(node, metrics->windows)
		PUT(page, tally_count(node), "outcome", tally_reason(node));
	begin(page, "pushes_total", "counter", "Attempts to push a window.");
	tally_for_each(node, metrics->pushes)
		PUT(page, tally_count(node), "outcome", tally_reason(node));
	begin(page, "windows_unsent", "gauge", "Windows that wait to be pushed.");
	PUT(page, sum.unsent, NULL);
	begin(page, "windows_pruned_unsent_total", "counter", "Windows pruned before their push.");
	PUT(page, sum.pruned_unsent, NULL);
	begin(page, "stored_bytes", "gauge", "Size of the kept windows.");
	PUT(page, sum.bytes, NULL);
}

/* The number after `label` in one of our files in /proc that also has `required`; else 0. */
static double own_figure(const char *folder, const char *name, const char *required,
			 const char *label)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL) || !strstr(text, required) ||
	    !strstr(text, label))
		return 0;
	return strtod(strstr(text, label) + strlen(label), NULL);
}

static void put_own_cost(struct page *page)
{
	g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fdinfo", 0, NULL);
	double map_bytes = 0;
	struct timespec cpu;

	for (const char *name; descriptors && (name = g_dir_read_name(descriptors));)
		map_bytes += own_figure("/proc/self/fdinfo", name, "map_type:", "memlock:");
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	begin(page, "agent_cpu_seconds_total", "counter",
	      "CPU time of the agent's process. The sampling interrupts are not in it.");
	PUT(page, cpu.tv_sec + cpu.tv_nsec / 1e9, NULL);
	begin(page, "agent_resident_bytes", "gauge", "Resident memory of the agent's process.");
	PUT(page, 1024 * own_figure("/proc/self", "status", "", "VmRSS:"), NULL);
	begin(page, "agent_bpf_map_bytes", "gauge", "Memory of the agent's BPF maps.");
	PUT(page, map_bytes, NULL);
}

static void add_label(void *name, void *value, void *labels)
{
	g_ptr_array_add(labels, name);
	g_ptr_array_add(labels, value);
}

GBytes *metrics_render(struct metrics *metrics)
{
	struct page page = { g_string_new(NULL) };
	g_autoptr(GPtrArray) labels = g_ptr_array_new();

	g_hash_table_foreach(metrics->labels, add_label, labels);
	add_label("hotmap_version", HOTMAP_VERSION, labels);
	g_ptr_array_add(labels, NULL);
	begin(&page, "agent_info", "gauge",
	      "The agent's version, its host and its --label values.");
	put_line(&page, "", 1, (const char **)labels->pdata);
	put_own_cost(&page);

	g_mutex_lock(&metrics->lock);
	put_cgroups(&page, metrics);
	put_waits(&page, metrics);
	put_accounting(&page, metrics);
	put_memory(&page, metrics);
	put_windows(&page, metrics);
	g_mutex_unlock(&metrics->lock);
	return g_string_free_to_bytes(page.text);
}
