#include "cli/session.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/whole_file.h"

#define PROGRESS_AFTER_NS (2 * NS_PER_SECOND)

struct session {
	struct target target;
	struct recorder_options options;
	struct schedule schedule;
	struct output_request request;
	const char *stats_path;

	struct outputs *outputs;
	struct whole_file *stats;
	struct recorder *recorder;
	struct accounting accounting;
	int signal_fd;
	bool progress_shown;
};

#define COMMON_CHILDREN                                                                            \
	{ &target_argp, 0, "Targets:", 1 }, { &sampling_argp, 0, "Sampling:", 2 },                 \
		{ &schedule_argp, 0, "Time:", 4 }, { &output_argp, 0, "Output:", 5 },              \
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

	void *inputs[] = { &session->target,  &session->options,    &session->schedule,
			   &session->request, &session->stats_path, &session->options };
	size_t count = G_N_ELEMENTS(inputs) - (session->options.sampling.kind != PROFILE_MEMORY);

	memcpy(state->child_inputs, inputs, count * sizeof(*inputs));
	return 0;
}

static int64_t now_ns(void)
{
	return g_get_monotonic_time() * 1000;
}

/* With SIGPIPE and SIGXFSZ held too, a closed pipe or a file size limit is a write error. */
static int catch_signals(void)
{
	sigset_t stopping, held;

	sigemptyset(&stopping);
	sigaddset(&stopping, SIGINT);
	sigaddset(&stopping, SIGTERM);
	held = stopping;
	sigaddset(&held, SIGPIPE);
	sigaddset(&held, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &held, NULL);
	return signalfd(-1, &stopping, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* The first signal asked for the result. A second one ends us at once, with nothing written. */
static void release_signals(int signal_fd)
{
	struct signalfd_siginfo caught;
	sigset_t stopping;

	while (read(signal_fd, &caught, sizeof(caught)) > 0)
		;
	sigemptyset(&stopping);
	sigaddset(&stopping, SIGINT);
	sigprocmask(SIG_UNBLOCK, &stopping, NULL);
}

static bool prepare(struct session *session, GError **error)
{
	struct recorder_options *options = &session->options;

	session->request.intervals = session->schedule.interval_ns > 0;
	session->outputs = outputs_open(&session->request, options->sampling.kind, error);
	if (!session->outputs)
		return false;
	if (session->stats_path) {
		session->stats = whole_file_open(session->stats_path, error);
		if (!session->stats)
			return false;
	}
	options->detail = outputs_detail(session->outputs);
	options->levels = session->request.levels;
	options->command_output_to_stderr = outputs_use_stdout(session->outputs);
	session->signal_fd = catch_signals();
	session->recorder = recorder_create(options, error);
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

static bool write_window(struct session *session, GError **error)
{
	clear_progress(session);

	g_autoptr(profile) profile = recorder_take(session->recorder, error);

	if (!profile)
		return false;
	accounting_add(&session->accounting, &profile->accounting, true);
	return outputs_write(session->outputs, profile, error);
}

static bool sample_until_done(struct session *session, GError **error)
{
	const struct schedule *schedule = &session->schedule;
	int64_t start_ns = now_ns();
	int64_t end_ns = schedule->duration_ns ? start_ns + schedule->duration_ns : INT64_MAX;
	int64_t window_end_ns =
		schedule->interval_ns ? start_ns + schedule->interval_ns : INT64_MAX;
	struct pollfd watched[] = { { recorder_fd(session->recorder), POLLIN },
				    { session->signal_fd, POLLIN } };

	for (;;) {
		int64_t wait_ns =
			CLAMP(MIN(end_ns, window_end_ns) - now_ns(), 0, NS_PER_SECOND - 1);

		ppoll(watched, G_N_ELEMENTS(watched), &(struct timespec){ .tv_nsec = wait_ns },
		      NULL);
		if (watched[1].revents || now_ns() >= end_ns)
			return true;
		if (!recorder_serve(session->recorder, error))
			return false;
		if (recorder_target_ended(session->recorder))
			return true;
		if (now_ns() >= window_end_ns) {
			if (!write_window(session, error))
				return false;
			/* After a stall the next window is a long one, not a burst of empty ones.
			 */
			while (window_end_ns <= now_ns())
				window_end_ns += schedule->interval_ns;
		}
		show_progress(session, now_ns() - start_ns);
	}
}

static bool report_accounting(struct session *session, GError **error)
{
	g_autofree char *summary = accounting_summary(&session->accounting);

	notice("%s", summary);
	if (!session->stats)
		return true;

	json_object *json = accounting_to_json(&session->accounting);

	fprintf(whole_file_stream(session->stats), "%s\n", json_object_to_json_string(json));
	json_object_put(json);
	return whole_file_commit(session->stats, error);
}

static bool run(struct session *session, GError **error)
{
	if (!prepare(session, error) || !recorder_start(session->recorder, error))
		return false;

	bool sampled = sample_until_done(session, error);

	recorder_stop(session->recorder);
	release_signals(session->signal_fd);
	return sampled && write_window(session, error) && outputs_finish(session->outputs, error) &&
	       report_accounting(session, error);
}

int session_main(const struct argp *argp, enum profile_kind kind, int argc, char **argv,
		 GError **error)
{
	struct session session = { .signal_fd = -1 };

	target_init(&session.target);
	recorder_options_init(&session.options, kind, &session.target);
	output_request_init(&session.request);
	accounting_init(&session.accounting);
	command_parse(argp, argc, argv, &session);

	int status = run(&session, error) ? recorder_command_status(session.recorder) : 0;

	recorder_destroy(session.recorder);
	whole_file_close(session.stats);
	g_clear_pointer(&session.outputs, outputs_close);
	close_fd(&session.signal_fd);
	accounting_deinit(&session.accounting);
	output_request_deinit(&session.request);
	recorder_options_deinit(&session.options);
	target_deinit(&session.target);
	return status;
}
