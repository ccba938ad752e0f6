#include "live/settings.h"

#include "base/notice.h"
#include "base/page.h"
#include "capture/count_tables.h"
#include "capture/memory/estimate.h"
#include "capture/skeleton.h"
#include "capture/waits/waits.h"
#include "profile/names.h"
#include "sys/kernel_faults.h"

/* What the sampler's buffer for a kernel stack holds, less perf's markers. */
#define KERNEL_FRAMES 508

static bool has_latency(const struct event *event)
{
	return source_is_measured(event->source);
}

/* Faults, tracepoints and the like come with no interrupt. */
static bool may_throttle(const struct event *event)
{
	return event_is_clock(event) || event_is_core(event) || event_is_ibs(event);
}

/* The coarse clocks advance once in each of the kernel's ticks. */
static uint32_t tick_ns(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

/* Page faults would take a key for each page, only for findings that they cannot give. */
static enum grain grain_for(const struct detail *detail, const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (has_latency(event) || event->source == SOURCE_TIMER)
			return detail->grain;
	}
	return detail->findings ? detail->shown_grain : detail->grain;
}

static struct sampler_config config_for(const struct capture_options *options, GPtrArray *events)
{
	struct sampler_config config = {
		.memory = options->plans[PROFILE_MEMORY],
		.callers = options->detail.callers,
		.user_stacks = options->user_stacks,
		.kernel_stacks = options->kernel_stacks,
		.cpus = options->detail.cpus,
		.objects = options->plans[PROFILE_MEMORY] && options->detail.objects,
		.may_read_user = !kernel_user_reads_can_lock_up(),
		.grain = grain_for(&options->detail, events),
		.op = options->op,
		.levels = options->levels,
		.event_count = events->len,
		.own_pid = getpid(),
		.sizes = native_sizes(),
		.tick_ns = tick_ns(),
		.kernel_depth_limit = MIN(
			machine_sysctl(machine_host(), "perf_event_max_stack", 127), KERNEL_FRAMES),
	};

	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		guint shared;

		config.events[i] = (struct event_config){
			.hit_period = event_is_tracepoint(event) ? event->attr.sample_period : 0,
			.least_latency = event->least_latency,
			.user_only = event->user_only,
			.kernel_only = event->kernel_only,
			.patched_ip = event->patched_ip,
			.has_data_source = has_latency(event),
			.estimates = event->source == SOURCE_TIMER,
			.ibs = event_is_ibs(event),
			.may_throttle = may_throttle(event),
			.state = event->divides_running_time ? STATE_RUNNING : STATE_NONE,
			.op = event->op,
			.level = event->level,
			.memory = event_profile_kind(event) == PROFILE_MEMORY,
		};
		if (g_ptr_array_find(events, event->samples_from, &shared)) {
			config.events[shared].second_event = i;
			config.shares_samples = true;
		}
		if (event->waits) {
			config.waits = config.callers = true;
			config.wait_event = i;
		}
		config.estimates |= config.events[i].estimates;
	}
	/* A sample finds its probes by its page. */
	if (config.estimates)
		config.grain = MAX(config.grain, GRAIN_PAGE);
	return config;
}

/* Shortens the maps of PER_CONTEXT in bpf/core/config.h. Returns their bytes on each CPU. */
static uint64_t keep_contexts(struct bpf_object *object, uint32_t count)
{
	struct bpf_map *map;
	uint64_t bytes = 0;

	bpf_object__for_each_map(map, object) {
		if (bpf_map__type(map) != BPF_MAP_TYPE_PERCPU_ARRAY ||
		    bpf_map__max_entries(map) != CONTEXTS)
			continue;
		bpf_map__set_max_entries(map, count);
		bytes += (uint64_t)bpf_map__value_size(map) * count;
	}
	return bytes;
}

struct bpf_program *settings_sampler(struct sampler_bpf *bpf)
{
	return bpf->rodata->config.memory ? bpf->progs.on_any_sample : bpf->progs.on_sample;
}

static bool has_perf_events(const GPtrArray *events, bool with_branches)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (!event->waits && !event_is_tracepoint(event) &&
		    event_has_branches(event) == with_branches)
			return true;
	}
	return false;
}

static uint32_t contexts_used(const struct sampler_config *config)
{
	for (uint32_t i = 0; i < config->event_count; i++)
		if (config->events[i].hit_period)
			return CONTEXT_TRACEPOINT + 1;
	return 1 + (config->waits     ? CONTEXT_SWEEP
		    : config->objects ? CONTEXT_TASK
				      : CONTEXT_SAMPLE);
}

/* Events that are counted out by a period can come far faster than a timer does. */
static bool has_bursts(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (!event->attr.freq && !event_is_clock(event) && !event->counted_only &&
		    !event->waits)
			return true;
	}
	return false;
}

bool settings_apply(struct sampler_bpf *bpf, const struct capture_options *options,
		    GPtrArray *events, struct budget *budget, GError **error)
{
	uint32_t cpus = libbpf_num_possible_cpus();
	bool with_latency = false;

	if (events->len > MAX_EVENTS)
		return error_usage(error, "one run samples at most %d events; give fewer",
				   MAX_EVENTS);
	for (guint i = 0; i < events->len; i++)
		with_latency |= has_latency(events->pdata[i]);

	struct sampler_config config = config_for(options, events);
	uint64_t per_cpu_bytes = count_tables_bytes_per_cpu(with_latency) +
				 keep_contexts(bpf->obj, contexts_used(&config));

	per_cpu_bytes += config.waits ? waits_bytes_per_cpu() : 0;
	per_cpu_bytes += config.estimates ? estimate_bytes_per_cpu() : 0;
	if (!budget_divide(budget, options->memory_bytes, cpus, per_cpu_bytes,
			   has_bursts(events) && config.callers && config.user_stacks, error))
		return false;
	if (!config.may_read_user && config.callers && config.user_stacks)
		notice("this kernel can lock up when BPF reads user memory, so user stacks come "
		       "from frame pointers alone and are marked as cut; update it for whole ones");
	config.row_cache_mask = budget->row_cache_entries - 1;
	config.stack_copy_limit = budget->stack_copy_bytes;
	*(struct sampler_config *)&bpf->rodata->config = config;

	bpf_program__set_autoload(settings_sampler(bpf), has_perf_events(events, false));
	bpf_program__set_autoload(bpf->progs.on_branch_sample, has_perf_events(events, true));
	bpf_map__set_autocreate(bpf->maps.branch_walks, has_perf_events(events, true));
	bpf_map__set_max_entries(bpf->maps.messages, budget->ring_bytes);
	bpf_map__set_max_entries(bpf->maps.row_cache, budget->row_cache_entries);
	bpf_map__set_max_entries(bpf->maps.files, budget->file_entries);
	bpf_map__set_max_entries(bpf->maps.announced, budget->announced_entries);
	if (config.estimates)
		estimate_configure(bpf, budget);
	count_tables_configure(bpf, cpus, with_latency);
	return true;
}

/* A sample with branch records takes many keys. */
uint32_t settings_first_entries(const GPtrArray *events)
{
	uint32_t entries = MAX(4096, 256 * libbpf_num_possible_cpus());
	bool bursts = has_bursts(events);

	for (guint i = 0; i < events->len; i++)
		bursts |= event_has_branches(events->pdata[i]);
	return bursts ? 8 * entries : entries;
}
