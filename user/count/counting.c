#include "count/counting.h"

#include "base/notice.h"
#include "count/task_sums.h"
#include "sys/bpf_loader.h"
#include "sys/cpus.h"

struct counting {
	struct counters *counters;
	struct scope *scope;
	const struct by_keys *by;
	GArray *cpus; /* where the events are open; NULL if they follow tasks */
	GArray *opened;
	struct task_sums *sums; /* or NULL */
	struct count_rows *counts;
	int64_t since_us;
};

static unsigned int kinds_of_task(const struct target *target)
{
	return !!target->pids->len + !!target->tids->len + target_follows_command(target);
}

static bool needs_bpf(const struct target *target, const struct by_keys *by)
{
	if (target->cgroups->len || by->count > by_keys_has(by, BY_CPU))
		return true;
	if (!kinds_of_task(target))
		return scope_pid_namespace();
	return kinds_of_task(target) > 1 || target->cpus->len || by->count;
}

static GArray *online_cpus_of(const struct target *target)
{
	GArray *cpus = cpus_online();

	for (guint i = cpus->len; target->cpus->len && i-- > 0;)
		if (!cpus_contain(target->cpus, g_array_index(cpus, int, i)))
			g_array_remove_index(cpus, i);
	return cpus;
}

static GArray *open_on_tasks(struct counting *counting, GError **error)
{
	const struct scope *scope = counting->scope;
	g_autoptr(GArray) threads = scope_threads(scope);
	enum placement placement = scope->target->tids->len ? PLACE_ON_THREADS : PLACE_ON_PROCESSES;

	if (scope->target->children)
		placement = PLACE_ON_FAMILIES;
	if (target_follows_command(scope->target)) {
		placement = PLACE_ON_COMMAND;
		g_array_append_vals(threads, &(int){ child_pid(scope->child) }, 1);
	}
	counters_limit_to_privilege(counting->counters);
	return open_counters_create(counting->counters, placement, threads, error);
}

static GArray *open_on_cpus(struct counting *counting, GError **error)
{
	counting->cpus = online_cpus_of(counting->scope->target);
	if (counting->cpus->len)
		return open_counters_create(counting->counters, PLACE_ON_CPUS, counting->cpus,
					    error);
	error_failed(error, "-C: those CPUs are offline; choose others");
	return NULL;
}

static char *describe_whom(const struct counting *counting, bool with_bpf)
{
	const struct target *target = counting->scope->target;

	if (with_bpf || !counting->cpus) {
		g_autofree char *whom = target_describe(target);

		return g_strconcat(whom, with_bpf && target->idle ? " and idle" : "", NULL);
	}

	g_autofree char *list = cpus_describe(counting->cpus);

	return g_strdup_printf("all of CPU %s, idle included", list);
}

struct counting *counting_create(struct counters *counters, struct scope *scope,
				 const struct by_keys *by, GError **error)
{
	g_autoptr(counting) counting = g_new(struct counting, 1);
	bool with_bpf = needs_bpf(scope->target, by);

	*counting = (struct counting){ counters, scope, by, .counts = count_rows_create(counters) };
	if (with_bpf && !bpf_loader_check(error))
		return NULL;
	counting->opened = with_bpf || !kinds_of_task(scope->target)
				   ? open_on_cpus(counting, error)
				   : open_on_tasks(counting, error);

	g_autofree char *whom = describe_whom(counting, with_bpf);

	if (!counting->opened || !counters_describe(counters, whom, error))
		return NULL;
	if (with_bpf &&
	    !(counting->sums = task_sums_create(counters, counting->opened, scope, by, error)))
		return NULL;
	return g_steal_pointer(&counting);
}

void counting_destroy(struct counting *counting)
{
	g_clear_pointer(&counting->sums, task_sums_destroy);
	g_clear_pointer(&counting->opened, g_array_unref);
	g_clear_pointer(&counting->cpus, g_array_unref);
	count_rows_destroy(counting->counts);
	g_free(counting);
}

bool counting_start(struct counting *counting, GError **error)
{
	counting->since_us = g_get_monotonic_time();
	open_counters_start(counting->opened);
	return !counting->scope->child || child_release(counting->scope->child, error);
}

static void watch_cpus(const struct counting *counting)
{
	g_autoptr(GArray) now = online_cpus_of(counting->scope->target);

	if (now->len != counting->cpus->len ||
	    memcmp(now->data, counting->cpus->data, now->len * sizeof(int)) != 0)
		notice_once("a CPU went offline or came online; only CPUs that were online all the "
			    "time are counted in full, so start again to count the others");
}

bool counting_serve(struct counting *counting, GError **error)
{
	if (counting->cpus)
		watch_cpus(counting);
	return !counting->sums || task_sums_drain(counting->sums, counting->counts, error);
}

struct count_rows *counting_take(struct counting *counting, GError **error)
{
	int64_t now_us = g_get_monotonic_time();
	struct count_rows *counts = counting->counts;

	open_counters_read(counting->opened, counting->sums, by_keys_has(counting->by, BY_CPU),
			   counting->by->count, counts);
	if (!counting_serve(counting, error))
		return NULL;
	if (!counting->by->count)
		count_rows_get(counts, &(struct row_key){});
	counts->duration_ns = (now_us - counting->since_us) * 1000;
	counts->end_ns = g_get_real_time() * 1000;
	counting->since_us = now_us;
	counting->counts = count_rows_create(counting->counters);
	return counts;
}
