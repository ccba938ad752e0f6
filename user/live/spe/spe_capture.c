#include "live/spe/spe_capture.h"

#include <sys/utsname.h>

#include "base/page.h"
#include "capture/decoder.h"
#include "degrade.h"
#include "input/spe/losses.h"
#include "live/spe/buffers.h"
#include "live/spe/tasks.h"

/*
 * Of --memory. A round's records wait in the part for names. The profile has the rest, and is never
 * left less than a quarter.
 */
#define BUFFERS_SHARE 8
#define MOST_BUFFERS_SHARE 3
#define TASKS_SHARE 8
#define SYMBOLS_SHARE 4

struct spe_capture {
	struct capture_options options;
	GPtrArray *events;
	struct recording recording;
	struct input_options input;
	struct places places; /* has the profile being filled */
	struct record_order order;
	struct spe_buffers *buffers;
	struct spe_tasks *tasks;
	struct profile_room room;
	bool uses_contexts, has_switches;
	uint64_t taken_before; /* in the profiles that were handed over */
};

static uint64_t taken_in(const struct profile *profile)
{
	return profile->accounting.shown + tally_sum(profile->accounting.lost);
}

/* All SPE PMUs have one event in the profile, as kinds of core do. */
static struct profile *create_profile(const struct spe_capture *capture)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);
	const struct event *event = capture->events->pdata[0];
	g_autofree char *detail = event_describe(event);

	profile->sizes = native_sizes();
	profile->only_levels = capture->options.levels;
	profile_add_event(profile, &(struct profile_event){ .name = event->name,
							    .detail = detail,
							    .unit = "count",
							    .source = SOURCE_SPE });
	for (guint i = 0; i < capture->events->len; i++) {
		event = capture->events->pdata[i];
		spe_note_cpu(profile,
			     machine_midr(event->machine,
					  event->cpus ? g_array_index(event->cpus, int, 0) : 0));
	}
	return profile;
}

static bool is_wanted(const struct spe_capture *capture, const struct event *event,
		      const struct spe_sample *sample)
{
	const struct capture_options *options = &capture->options;

	if (options->levels && !(options->levels >> sample->access.level & 1))
		return false;
	if (options->op != OP_UNKNOWN && sample->access.op != options->op)
		return false;
	return sample->access.op != OP_LOAD || sample->recorded.latency >= event->least_latency;
}

static bool has_room(const struct spe_capture *capture, const struct count_key *step)
{
	const struct profile *profile = capture->places.profile;

	return key_has_room(step, profile_bytes(profile), capture->room.bytes) &&
	       key_has_room(step, profile_writing_bytes(profile), capture->room.writing_bytes);
}

/* False if the key would be new, and the profile has no room for one with this much detail. */
static bool find_key(struct spe_capture *capture, const struct spe_sample *sample,
		     const struct count_key *step, struct sample_key *key)
{
	struct places *places = &capture->places;
	const struct recorded_sample *recorded = &sample->recorded;
	struct detail detail = capture->options.detail;

	*key = (struct sample_key){ .op = sample->access.op,
				    .level = sample->access.level,
				    .flags = sample->access.flags };
	if (step->degraded == DEGRADED_NO_PROCESS)
		return true;
	/* Even a key that is not added leaves its task and its instruction in the profile. */
	if (!has_room(capture, &(struct count_key){ .degraded = step->degraded }))
		return false;
	if (step->degraded == DEGRADED_NO_STACK) {
		key->task = places_task(places, recorded->pid, recorded->tid, recorded->cgroup);
		return true;
	}
	detail.grain = step->grain;
	detail.fields &= !step->degraded;
	places->detail = &detail;
	*key = spe_sample_key(sample, places, &capture->recording);
	places->detail = &capture->options.detail;
	return has_room(capture, step) || profile_has(places->profile, key);
}

/* It takes the steps that a key of BPF's would. */
static void add_sample(struct spe_capture *capture, const struct spe_sample *sample)
{
	struct count_key step = { .grain = capture->options.detail.grain,
				  .object.offset = capture->options.detail.fields };
	struct sample_key key;

	if (!spe_tasks_know_mappings(capture->tasks, sample->recorded.pid))
		key_drop_stack(&step);
	while (!find_key(capture, sample, &step, &key))
		if (!key_degrade(&step, capture->places.profile->sizes))
			step.degraded = DEGRADED_NO_PROCESS;
	spe_sample_add(sample, &key, &capture->places);
	if (step.degraded)
		tally_add(capture->places.profile->accounting.degraded,
			  degraded_reasons[step.degraded], 1);
}

static void take_sample(struct spe_capture *capture, struct cursor body)
{
	GTree *lost = capture->places.profile->accounting.lost;
	struct buffered_sample buffered;
	struct spe_sample sample;

	memcpy(&buffered, body.at, sizeof(buffered));
	buffered.record.has_context &= capture->uses_contexts;
	if (buffered.record.has_context && capture->has_switches) {
		spe_buffers_end_switches(capture->buffers);
		capture->has_switches = false;
	}

	const struct event *event = capture->events->pdata[buffered.event];
	enum spe_verdict verdict = spe_tasks_judge(capture->tasks, &buffered.record, buffered.cpu,
						   buffered.midr, &sample);

	sample.recorded.period = event->attr.sample_period;
	if (verdict != SPE_IN_TARGET)
		tally_add(lost, LOST_SPE_NO_THREAD, verdict == SPE_THREAD_UNKNOWN);
	else if (!is_wanted(capture, event, &sample))
		tally_add(lost, LOST_FILTERED, 1);
	else
		add_sample(capture, &sample);
}

static void take_record(const struct record *record, void *context)
{
	struct spe_capture *capture = context;
	struct cursor body = record->body;

	if (record->header.type == PERF_RECORD_SAMPLE) {
		take_sample(capture, body);
	} else if (record->header.type == PERF_RECORD_LOST) {
		spe_tasks_lose_track(capture->tasks, cursor_u32(&body));
	} else {
		spe_tasks_follow(capture->tasks, record,
				 record_origin(&capture->recording, record));
	}
}

static bool set_up(struct spe_capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	uint64_t total = options->memory_bytes;
	struct places *places = &capture->places;

	places->binaries =
		binaries_create(&capture->recording, places->profile, &capture->input, error);
	if (!places->binaries)
		return false;
	places->processes = processes_create(places->binaries);
	capture->buffers = spe_buffers_create(
		&(struct spe_buffers_options){ capture->events, options->scope,
					       options->detail.objects, total / BUFFERS_SHARE,
					       total / MOST_BUFFERS_SHARE, &capture->recording },
		error);
	if (!capture->buffers)
		return false;
	capture->room.bytes = total - spe_buffers_bytes(capture->buffers) - total / TASKS_SHARE -
			      total / SYMBOLS_SHARE;
	capture->room.writing_bytes = options->one_window ? total : capture->room.bytes;
	return true;
}

struct spe_capture *spe_capture_create(const struct capture_options *options, GError **error)
{
	struct spe_capture *capture = g_new0(struct spe_capture, 1);
	struct utsname here;

	uname(&here);
	capture->options = *options;
	capture->uses_contexts = !scope_pid_namespace(); /* they hold no ids of such a namespace */
	capture->has_switches = true;
	capture->events = options->plans[PROFILE_MEMORY]->events;
	recording_init(&capture->recording);
	capture->recording.host = g_strdup(here.nodename);
	capture->recording.release = g_strdup(here.release);
	capture->places.profile = create_profile(capture);
	capture->places.detail = &capture->options.detail;
	record_order_init(&capture->order, take_record, capture);
	if (set_up(capture, error))
		return capture;
	spe_capture_destroy(capture);
	return NULL;
}

void spe_capture_destroy(struct spe_capture *capture)
{
	g_clear_pointer(&capture->buffers, spe_buffers_destroy);
	g_clear_pointer(&capture->tasks, spe_tasks_destroy);
	g_clear_pointer(&capture->places.processes, processes_destroy);
	g_clear_pointer(&capture->places.binaries, binaries_destroy);
	g_clear_pointer(&capture->places.profile, profile_destroy);
	record_order_deinit(&capture->order);
	recording_deinit(&capture->recording);
	g_free(capture);
}

uint64_t spe_capture_symbol_bytes(const struct spe_capture *capture)
{
	return capture->options.memory_bytes / SYMBOLS_SHARE;
}

/* /proc is read only once the records of what changes there have started. */
void spe_capture_start(struct spe_capture *capture)
{
	const struct scope *scope = capture->options.scope;

	spe_buffers_start(capture->buffers);
	capture->tasks = spe_tasks_create(
		&(struct spe_tasks_options){ scope, !spe_buffers_follow_tasks(capture->buffers),
					     scope->cgroup_fds->len &&
						     !spe_buffers_follow_cgroup(capture->buffers),
					     capture->options.memory_bytes / TASKS_SHARE },
		&capture->places);
}

void spe_capture_stop(struct spe_capture *capture)
{
	spe_buffers_stop(capture->buffers);
}

int spe_capture_fd(const struct spe_capture *capture)
{
	return spe_buffers_fd(capture->buffers);
}

static void drain(struct spe_capture *capture)
{
	spe_buffers_drain(capture->buffers, &capture->order,
			  capture->places.profile->accounting.lost);
}

void spe_capture_serve(struct spe_capture *capture, bool is_tick)
{
	if (capture->tasks && is_tick)
		spe_tasks_tick(capture->tasks);
	if (capture->tasks && (spe_buffers_are_due(capture->buffers) || is_tick))
		drain(capture);
}

uint64_t spe_capture_taken(const struct spe_capture *capture)
{
	return capture->taken_before + taken_in(capture->places.profile);
}

struct profile *spe_capture_take(struct spe_capture *capture)
{
	struct profile *profile = capture->places.profile;

	spe_tasks_tick(capture->tasks);
	/* The second round delivers all that the first has read. */
	drain(capture);
	drain(capture);
	profile->accounting.taken = taken_in(profile);
	capture->taken_before += profile->accounting.taken;
	binaries_account(capture->places.binaries);
	spe_explain(profile, "raise --memory or -c");
	capture->places.profile = create_profile(capture);
	return profile;
}

void spe_capture_release(struct spe_capture *capture)
{
	binaries_renew(capture->places.binaries, capture->places.profile);
	memset(capture->places.recent, 0, sizeof(capture->places.recent));
	spe_tasks_refresh(capture->tasks);
}
