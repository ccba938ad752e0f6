#include "cli/session.h"

#include <malloc.h>

#include "analysis/cures.h"
#include "analysis/summary.h"
#include "base/notice.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/filter_options.h"
#include "cli/pacer.h"
#include "cli/stats.h"

#define PROGRESS_AFTER_NS (2 * NS_PER_SECOND)

struct session {
	struct target target;
	struct recorder_options options;
	struct schedule schedule;
	struct output_request request;
	const char *stats_path;
	struct profile_filter filter;

	struct outputs *outputs;
	struct whole_file *stats;
	struct recorder *recorder;
	struct accounting accounting;
	struct gaps *gaps;
	struct pacer pacer;
	bool progress_shown;
	int command_status;
};

#define COMMON_CHILDREN                                                                            \
	{ &target_argp, 0, "Targets:", 1 }, { &sampling_argp, 0, "Sampling:", 2 },                 \
		{ &schedule_argp, 0, "Time:", 4 }, { &output_argp, 0, "Output:", 5 },              \
		{ &filter_argp, 0, NULL, 5 },                                                      \
	{                                                                                          \
		&stats_argp, 0, NULL, 5                                                            \
	}

const struct argp_child record_children[] = { COMMON_CHILDREN, {} };
const struct argp_child mem_children[] = { COMMON_CHILDREN, { &memory_argp, 0, "Memory:", 3 }, {} };

error_t session_parse(int key, char *value, struct argp_state *state)
{
	struct session *session = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;

	void *inputs[] = { &session->target,  &session->options, &session->schedule,
			   &session->request, &session->filter,	 &session->stats_path,
			   &session->options };
	size_t count = G_N_ELEMENTS(inputs) - (session->options.sampling.kind != PROFILE_MEMORY);

	memcpy(state->child_inputs, inputs, count * sizeof(*inputs));
	return 0;
}

static bool prepare(struct session *session, GError **error)
{
	struct recorder_options *options = &session->options;

	if (!output_request_check(&session->request, session->stats_path, error))
		return false;
	session->request.intervals = session->schedule.interval_ns > 0;
	session->outputs = outputs_open(&session->request, options->sampling.kind, error);
	if (!session->outputs || !stats_open(session->stats_path, &session->stats, error))
		return false;

	bool callers_were_asked_for = options->detail.callers;

	options->detail = outputs_detail(session->outputs);
	options->detail.callers |= callers_were_asked_for;
	if (!filter_options_prepare(&session->filter, options, error))
		return false;
	options->one_window = !session->request.intervals;
	options->memory_bytes = outputs_share_memory(session->outputs, options->memory_bytes);
	options->levels = session->request.levels;
	options->command_output_to_stderr =
		outputs_use_stdout(session->outputs) || g_strcmp0(session->stats_path, "-") == 0;
	/* --memory counts on names reusing what the ring's thread took for copied stacks. */
	mallopt(M_ARENA_MAX, 1);
	pacer_init(&session->pacer);
	session->recorder = recorder_create(options, error);
	if (session->recorder && options->sampling.branches && !options->detail.branches)
		notice("no output shows the branch records of -b; add -f table, or -o NAME.pb.gz");
	return session->recorder;
}

static void clear_progress(struct session *session)
{
	if (session->progress_shown)
		fputs("\r\033[K", stderr);
	session->progress_shown = false;
}

/* The cursor goes back to the line's start, so that whatever is printed next replaces it. */
static void show_progress(struct session *session, int64_t elapsed_ns)
{
	if (elapsed_ns < PROGRESS_AFTER_NS || !isatty(STDERR_FILENO))
		return;
	fprintf(stderr, "\rhotmap: %ld s, %s samples; Ctrl-C to stop\033[K\r",
		elapsed_ns / NS_PER_SECOND, COUNT_TEXT(recorder_taken(session->recorder)));
	session->progress_shown = true;
}

/* What sampling took is then free for writing. */
static void end_recorder(struct session *session)
{
	session->command_status = recorder_command_status(session->recorder);
	g_clear_pointer(&session->recorder, recorder_destroy);
	malloc_trim(0);
}

static bool write_window(struct session *session, bool last, GError **error)
{
	clear_progress(session);

	g_autoptr(profile) profile = recorder_take(session->recorder, error);

	if (!profile)
		return false;
	if (last && target_follows_command(&session->target) &&
	    !recorder_target_ended(session->recorder))
		profile_add_note(profile, SUMMARY_NOTE_CUT_SHORT);
	if (last)
		end_recorder(session);
	if (!profile_narrow(&profile, &session->filter, error))
		return false;
	accounting_add(&session->accounting, &profile->accounting, true);
	gaps_add(session->gaps, profile);
	return outputs_write(session->outputs, profile, error);
}

static bool sample_until_done(struct session *session, GError **error)
{
	struct pacer *pacer = &session->pacer;

	pacer_start(pacer, &session->schedule);
	for (enum pace pace;
	     (pace = pacer_wait(pacer, recorder_fd(session->recorder))) != PACE_STOP;) {
		if (!recorder_serve(session->recorder, error))
			return false;
		if (recorder_target_ended(session->recorder))
			break;
		if (pace == PACE_INTERVAL && !write_window(session, false, error))
			return false;
		show_progress(session, pacer_elapsed_ns(pacer));
	}
	return true;
}

static bool run(struct session *session, GError **error)
{
	if (!prepare(session, error) || !recorder_start(session->recorder, error))
		return false;

	bool sampled = sample_until_done(session, error);

	recorder_stop(session->recorder);
	pacer_deinit(&session->pacer);
	if (!sampled || !write_window(session, true, error) ||
	    !outputs_finish(session->outputs, error))
		return false;
	if (!session->accounting.taken)
		notice("there are no samples: " CURE_FOR_NO_SAMPLES);
	gaps_tell_cures(session->gaps, &session->accounting);
	return stats_report(&session->accounting, session->stats, error);
}

int session_main(const struct argp *argp, enum profile_kind kind, int argc, char **argv,
		 GError **error)
{
	g_autoptr(gaps) gaps = gaps_create(true);
	struct session session = { .gaps = gaps };

	target_init(&session.target);
	recorder_options_init(&session.options, kind, &session.target);
	output_request_init(&session.request);
	accounting_init(&session.accounting);
	command_parse(argp, argc, argv, &session);

	int status = run(&session, error) ? session.command_status : 0;

	recorder_destroy(session.recorder);
	whole_file_close(session.stats);
	g_clear_pointer(&session.outputs, outputs_close);
	accounting_deinit(&session.accounting);
	output_request_deinit(&session.request);
	filter_options_deinit(&session.filter);
	recorder_options_deinit(&session.options);
	target_deinit(&session.target);
	return status;
}
