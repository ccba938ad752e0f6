#include "diff/alternation.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/notice.h"

/* Short runs need more samples than the 99 Hz of `record` gives. */
#define DEFAULT_FREQUENCY_HZ 999
/* Of what a run wrote to standard error, this much is shown if it fails. */
#define SHOWN_BYTES 2000

static const char *const side_names[] = { "before", "after" };

struct alternation {
	struct alternation_options options;
	char *folder;
	guint turns;
	sigset_t stopping;
	sigset_t earlier_mask;
};

static char *folder_of(const struct alternation *alternation, enum side side)
{
	return g_build_filename(alternation->folder, side_names[side], NULL);
}

/* Runs that were left there would be taken for these by a later --before. */
static bool make_empty_folder(const char *path, GError **error)
{
	if (g_mkdir_with_parents(path, 0777) != 0)
		return error_errno(error, "--save-runs: cannot make %s", path);

	g_autoptr(GDir) entries = g_dir_open(path, 0, error);

	return entries &&
	       (!g_dir_read_name(entries) ||
		error_failed(error, "--save-runs: %s is not empty; name a new folder", path));
}

struct alternation *alternation_create(const struct alternation_options *options, GError **error)
{
	g_autoptr(alternation) alternation = g_new0(struct alternation, 1);

	alternation->options = *options;
	/* Were it ignored, the kernel would discard each run's exit status. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&alternation->stopping);
	sigaddset(&alternation->stopping, SIGINT);
	sigaddset(&alternation->stopping, SIGTERM);
	sigprocmask(SIG_BLOCK, &alternation->stopping, &alternation->earlier_mask);
	alternation->folder = options->folder ? g_strdup(options->folder)
					      : g_dir_make_tmp("hotmap-diff-XXXXXX", error);
	if (!alternation->folder)
		return NULL;
	for (enum side side = BEFORE; side <= AFTER; side++) {
		g_autofree char *folder = folder_of(alternation, side);

		if (!make_empty_folder(folder, error))
			return NULL;
	}
	return g_steal_pointer(&alternation);
}

void alternation_destroy(struct alternation *alternation)
{
	if (alternation->folder && !alternation->options.folder) {
		for (enum side side = BEFORE; side <= AFTER; side++) {
			g_autofree char *folder = folder_of(alternation, side);

			rmdir(folder);
		}
		rmdir(alternation->folder);
	}
	sigprocmask(SIG_SETMASK, &alternation->earlier_mask, NULL);
	g_free(alternation->folder);
	g_free(alternation);
}

static char **arguments_for(const struct alternation_options *options, enum side side,
			    const char *path)
{
	g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
	const GPtrArray *events = options->input->filter.events;
	g_autofree char *frequency = g_strdup_printf("%" G_GUINT64_FORMAT,
						     options->frequency_hz ?: DEFAULT_FREQUENCY_HZ);

	g_strv_builder_add_many(arguments, "/proc/self/exe", options->memory ? "mem" : "record",
				"-o", path, NULL);
	if (options->frequency_hz || !options->memory)
		g_strv_builder_add_many(arguments, "-F", frequency, NULL);
	for (guint i = 0; events && i < events->len; i++)
		g_strv_builder_add_many(arguments, "-e", events->pdata[i], NULL);
	g_strv_builder_add_many(arguments, "--", "/bin/sh", "-c", options->commands[side], NULL);
	return g_strv_builder_end(arguments);
}

static void show_last_messages(int fd)
{
	char text[SHOWN_BYTES + 1] = "";
	off_t size = lseek(fd, 0, SEEK_END);

	if (pread(fd, text, SHOWN_BYTES, MAX(size - SHOWN_BYTES, 0)) <= 0)
		return;

	g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);

	for (char **line = lines; *line; line++)
		notice("> %s", *line);
}

/* The command gets no input, and its output is dropped, so that every run does the same. */
static bool record(struct alternation *alternation, enum side side, const char *path,
		   bool *interrupted, GError **error)
{
	g_auto(GStrv) arguments = arguments_for(&alternation->options, side, path);
	int messages = memfd_create("messages", MFD_CLOEXEC), status = 0;
	GPid pid;
	bool started = g_spawn_async_with_fds(
		NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
		NULL, &pid, -1, -1, messages, error);

	while (started && waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	*interrupted = sigtimedwait(&alternation->stopping, NULL, &(struct timespec){}) > 0;
	if (status && !*interrupted)
		show_last_messages(messages);
	close_fd(&messages);
	return started &&
	       (!status || *interrupted ||
		error_failed(error,
			     "the run of '%s' failed with status %d; both commands must succeed",
			     alternation->options.commands[side],
			     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
}

static bool read_run(const struct alternation *alternation, enum side side, const char *path,
		     struct runs *runs, GError **error)
{
	const char *command = alternation->options.commands[side];
	struct profile *profile =
		input_read((const char *[]){ path, NULL }, alternation->options.input, error);
	g_autofree char *name = g_strdup_printf("the run of '%s'", command);

	if (!profile)
		return false;

	g_autoptr(GString) scope = g_string_new(profile->scope);

	g_string_replace(scope, "/bin/sh", command, 1);
	profile->scope = profile_string(profile, scope->str);
	return runs_add(runs, side, profile, name, false, error);
}

bool alternation_take_turn(struct alternation *alternation, struct runs *runs, bool *interrupted,
			   GError **error)
{
	char *paths[2];
	bool done = true;

	alternation->turns++;
	*interrupted = false;
	for (enum side side = BEFORE; side <= AFTER; side++) {
		paths[side] = g_strdup_printf("%s/%s/%03u.pb.gz", alternation->folder,
					      side_names[side], alternation->turns);
		done = done &&
		       (*interrupted || record(alternation, side, paths[side], interrupted, error));
	}
	for (enum side side = BEFORE; side <= AFTER; side++)
		done = done &&
		       (*interrupted || read_run(alternation, side, paths[side], runs, error));
	for (enum side side = BEFORE; side <= AFTER; side++) {
		if (!alternation->options.folder || *interrupted || !done)
			unlink(paths[side]);
		g_free(paths[side]);
	}
	return done;
}
