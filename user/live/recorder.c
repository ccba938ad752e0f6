#include "live/recorder.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "capture/files/expected_runtimes.h"
#include "capture/files/find_file.h"
#include "estimate/levels.h"
#include "live/capture.h"
#include "live/pods.h"
#include "live/spe/spe_capture.h"
#include "live/wait_frames.h"
#include "mem/naming.h"
#include "profile/python/interpreter.h"
#include "symbol/link_frames.h"
#include "symbol/skid.h"
#include "symbol/symbolizer.h"
#include "sys/bpf_loader.h"
#include "sys/cpus.h"

#define TICK_NS (500 * NS_PER_MS)

struct recorder {
	struct recorder_options options;
	struct sampling_plan *plans[PROFILE_KINDS];
	struct scope *scope;
	struct capture *capture; /* NULL if SPE takes all the samples */
	struct spe_capture *spe; /* or NULL */
	struct symbolizer *symbolizer;
	struct pods *pods;
	int epoll_fd;
	int tick_fd;
	bool target_ended;
	int64_t window_start_us; /* wall-clock time, as is stopped_us */
	int64_t stopped_us;
};

/* With no kernel frames, an access of the kernel would be charged to a user instruction. */
static void keep_timer_in_user_code(struct sampling_plan *plan)
{
	for (guint i = 0; i < plan->events->len; i++) {
		struct event *event = plan->events->pdata[i];

		event->user_only |= event->source == SOURCE_TIMER && !event->kernel_only;
	}
}

static bool is_of_spe(const struct sampling_plan *plan)
{
	return plan && ((struct event *)plan->events->pdata[0])->source == SOURCE_SPE;
}

/* A sample of SPE has one frame, so to choose frames is to choose samples. */
static void keep_spe_in_mode(struct sampling_plan *plan, const struct recorder_options *options)
{
	for (guint i = 0; i < plan->events->len; i++) {
		struct event *event = plan->events->pdata[i];

		event->user_only |= options->user_stacks_only && !event->kernel_only;
		event->kernel_only |= options->kernel_stacks_only && !event->user_only;
		event->attr.exclude_kernel |= event->user_only;
		event->attr.exclude_user |= event->kernel_only;
	}
}

static bool create_plans(struct recorder *recorder, GError **error)
{
	const struct recorder_options *options = &recorder->options;
	struct sampling_plan **plans = recorder->plans;

	if (options->also_stacks) {
		plans[PROFILE_STACKS] = sampling_plan_create(options->also_stacks, error);
		if (!plans[PROFILE_STACKS])
			return false;
	}
	plans[options->sampling.kind] = sampling_plan_create(&options->sampling, error);
	if (!plans[options->sampling.kind])
		return false;
	if (options->user_stacks_only)
		keep_timer_in_user_code(plans[options->sampling.kind]);
	if (is_of_spe(plans[PROFILE_MEMORY]))
		keep_spe_in_mode(plans[PROFILE_MEMORY], options);
	if (options->also_stacks)
		sampling_plan_share_timer(plans[PROFILE_STACKS], plans[PROFILE_MEMORY]);
	return true;
}

/* It takes the plan of memory from BPF, and half of the memory if BPF has another plan. */
static bool create_spe(struct recorder *recorder, struct capture_options *wanted, GError **error)
{
	if (wanted->plans[PROFILE_STACKS])
		wanted->memory_bytes /= 2;
	recorder->spe = spe_capture_create(wanted, error);
	if (!recorder->spe)
		return false;
	wanted->plans[PROFILE_MEMORY] = NULL;
	wanted->track_heap = false;
	return true;
}

static bool create_capture(struct recorder *recorder, GError **error)
{
	const struct recorder_options *options = &recorder->options;
	struct capture_options wanted = {
		.scope = recorder->scope,
		.plans = { recorder->plans[PROFILE_STACKS], recorder->plans[PROFILE_MEMORY] },
		.detail = options->detail,
		.user_stacks = !options->kernel_stacks_only,
		.kernel_stacks = !options->user_stacks_only,
		.native = options->native_stacks,
		.track_heap = options->track_heap,
		.wakers = options->sampling.wakers,
		.op = options->sampling.op,
		.levels = options->levels,
		.memory_bytes = options->memory_bytes,
		.one_window = options->one_window,
	};

	if (is_of_spe(wanted.plans[PROFILE_MEMORY]) && !create_spe(recorder, &wanted, error))
		return false;
	if (recorder->spe && !wanted.plans[PROFILE_STACKS])
		return true;
	/* Only a walk of the stack tells which of a runtime's functions made an access. */
	if (!wanted.detail.callers && !wanted.native && wanted.user_stacks)
		wanted.detail.callers = expected_runtimes(options->target);
	recorder->capture = capture_create(&wanted, error);
	return recorder->capture;
}

static bool watch_descriptors(struct recorder *recorder, GError **error)
{
	struct itimerspec ticks = { .it_interval.tv_nsec = TICK_NS, .it_value.tv_nsec = TICK_NS };

	recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	recorder->tick_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	int fds[] = { recorder->tick_fd, scope_fd(recorder->scope), -1, -1 };
	size_t count = 2;

	if (recorder->capture)
		fds[count++] = capture_fd(recorder->capture);
	if (recorder->spe)
		fds[count++] = spe_capture_fd(recorder->spe);
	for (size_t i = 0; i < count; i++)
		if (epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, fds[i],
			      &(struct epoll_event){ .events = EPOLLIN }) < 0)
			return error_errno(error,
					   "cannot wait for samples (is 'ulimit -n' too low?)");
	timerfd_settime(recorder->tick_fd, 0, &ticks, NULL);
	return true;
}

static uint64_t symbol_bytes(const struct recorder *recorder)
{
	return (recorder->capture ? capture_budget(recorder->capture)->symbol_bytes : 0) +
	       (recorder->spe ? spe_capture_symbol_bytes(recorder->spe) : 0);
}

struct recorder *recorder_create(const struct recorder_options *options, GError **error)
{
	g_autoptr(recorder) recorder = g_new0(struct recorder, 1);

	recorder->options = *options;
	recorder->epoll_fd = recorder->tick_fd = -1;
	if (!bpf_loader_check(error))
		return NULL;
	recorder->scope = scope_create(options->target, options->command_output_to_stderr, error);
	if (!recorder->scope || !create_plans(recorder, error) ||
	    !create_capture(recorder, error) || !watch_descriptors(recorder, error))
		return NULL;
	recorder->symbolizer = symbolizer_create(&(struct symbolizer_options){
		.kallsyms_path = "/proc/kallsyms",
		.memory_bytes = symbol_bytes(recorder),
	});
	recorder->pods = pods_create(PODS_LOG_FOLDER);
	return g_steal_pointer(&recorder);
}

bool recorder_start(struct recorder *recorder, GError **error)
{
	for (int kind = 0; kind < PROFILE_KINDS; kind++) {
		const struct sampling_plan *plan = recorder->plans[kind];

		for (guint i = 0; plan && i < plan->notes->len; i++)
			notice("%s", (const char *)plan->notes->pdata[i]);
	}
	if (recorder->spe && (recorder->options.detail.callers || recorder->options.track_heap))
		notice_once("SPE records no stacks and no allocation sites; for those, give "
			    "--source timer");
	recorder->window_start_us = g_get_real_time();
	if (recorder->capture && !capture_start(recorder->capture, error))
		return false;
	if (recorder->spe)
		spe_capture_start(recorder->spe);
	return !recorder->scope->child || child_release(recorder->scope->child, error);
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	g_clear_pointer(&recorder->pods, pods_destroy);
	g_clear_pointer(&recorder->symbolizer, symbolizer_destroy);
	g_clear_pointer(&recorder->capture, capture_destroy);
	g_clear_pointer(&recorder->spe, spe_capture_destroy);
	for (int kind = 0; kind < PROFILE_KINDS; kind++)
		sampling_plan_destroy(recorder->plans[kind]);
	scope_destroy(recorder->scope);
	close_fd(&recorder->tick_fd);
	close_fd(&recorder->epoll_fd);
	g_free(recorder);
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->epoll_fd;
}

bool recorder_serve(struct recorder *recorder, GError **error)
{
	uint64_t ticks;
	bool is_tick = read(recorder->tick_fd, &ticks, sizeof(ticks)) > 0;

	if (is_tick && recorder->capture)
		capture_tick(recorder->capture);
	if (recorder->spe)
		spe_capture_serve(recorder->spe, is_tick);
	if (!recorder->target_ended && scope_has_ended(recorder->scope)) {
		recorder->target_ended = true;
		epoll_ctl(recorder->epoll_fd, EPOLL_CTL_DEL, scope_fd(recorder->scope), NULL);
	}
	return !recorder->capture || capture_serve(recorder->capture, error);
}

bool recorder_target_ended(const struct recorder *recorder)
{
	return recorder->target_ended;
}

int recorder_command_status(const struct recorder *recorder)
{
	struct child *child = recorder->scope->child;

	return child && child_has_ended(child) ? child_status(child) : 0;
}

uint64_t recorder_taken(const struct recorder *recorder)
{
	return (recorder->capture ? capture_taken(recorder->capture) : 0) +
	       (recorder->spe ? spe_capture_taken(recorder->spe) : 0);
}

void recorder_stop(struct recorder *recorder)
{
	if (recorder->capture)
		capture_stop(recorder->capture);
	if (recorder->spe)
		spe_capture_stop(recorder->spe);
	recorder->stopped_us = g_get_real_time();
}

static const char *modes_of(const struct sampling_plan *plan)
{
	bool user_only = true, kernel_only = true;

	for (guint i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];

		user_only &= event->user_only;
		kernel_only &= event->kernel_only;
	}
	if (user_only)
		return "user only";
	return kernel_only ? "kernel only" : "user and kernel";
}

static void describe(struct recorder *recorder, struct profile *profile, int64_t end_us)
{
	g_autofree char *target = target_describe(recorder->options.target);
	g_autofree char *scope =
		g_strdup_printf("%s, %s", target, modes_of(recorder->plans[profile->kind]));
	int64_t start_us = recorder->window_start_us;

	profile->scope = profile_string(profile, scope);
	profile_set_label(profile, "host", g_get_host_name());
	profile_add_window(profile,
			   (struct window){ start_us * 1000, MAX(end_us - start_us, 0) * 1000 });
}

static bool set_node(struct sample_key *key, void *nodes)
{
	uint16_t *node_plus_one = (uint16_t *)nodes + key->cpu_plus_one;

	if (key->cpu_plus_one && !*node_plus_one)
		*node_plus_one = cpu_node(key->cpu_plus_one - 1) + 1;
	key->node_plus_one = *node_plus_one;
	return true;
}

static void name(struct recorder *recorder, struct profile *profile)
{
	if (recorder->options.detail.cpus)
		profile_rekey(profile, set_node, (uint16_t[CPUS_MAX + 1]){});
	pods_name(recorder->pods, profile);
	symbolizer_name(recorder->symbolizer, profile);
	link_frames_resolve(profile, arch_native());
	skid_resolve(profile);
	wait_frames_tidy(profile);
	tracepoint_frames_tidy(profile, recorder->plans[profile->kind]->events);
	data_name(profile, &recorder->options.detail, recorder->symbolizer);
	interpreter_hide_loop(profile);
	if (!recorder->options.detail.callers && !recorder->options.native_stacks &&
	    !recorder->spe && interpreter_share_without_callers(profile) > 0.2)
		notice_once("Python's functions are found through stacks, which a table of memory "
			    "does not take; give -g");
}

static void tell_of_shortage(const struct profile *profile)
{
	const struct accounting *accounting = &profile->accounting;

	if (tally_sum(accounting->degraded) > levels_gap_count(accounting) ||
	    tally_get(accounting->incomplete, "no-memory"))
		notice_once("tables were full, so some samples lost detail, though every one is "
			    "counted; raise --memory, or lower the rate");
	if (tally_get(accounting->unnamed, FAILURE_DESCRIPTOR_LIMIT))
		notice_once("too few descriptors to open every binary, so some code has no names "
			    "or callers; raise 'ulimit -Hn', or use -i");
}

bool recorder_take_each(struct recorder *recorder, struct profile *profiles[PROFILE_KINDS],
			GError **error)
{
	int64_t end_us = recorder->stopped_us ? recorder->stopped_us : g_get_real_time();

	if (recorder->capture && !capture_take(recorder->capture, profiles, error))
		return false;
	if (recorder->spe)
		profiles[PROFILE_MEMORY] = spe_capture_take(recorder->spe);
	for (int kind = 0; kind < PROFILE_KINDS; kind++) {
		if (!recorder->plans[kind])
			continue;
		describe(recorder, profiles[kind], end_us);
		name(recorder, profiles[kind]);
		tell_of_shortage(profiles[kind]);
	}
	recorder->window_start_us = end_us;
	if (recorder->capture)
		capture_release(recorder->capture);
	if (recorder->spe)
		spe_capture_release(recorder->spe);
	return true;
}

void recorder_keep_listings(struct recorder *recorder, bool listings)
{
	recorder->options.detail.listings = listings;
}

struct profile *recorder_take(struct recorder *recorder, GError **error)
{
	struct profile *profiles[PROFILE_KINDS] = {};

	recorder_take_each(recorder, profiles, error);
	return profiles[recorder->options.sampling.kind];
}
