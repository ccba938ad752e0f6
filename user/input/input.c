#include "input/input.h"

#include <fcntl.h>

#include "base/notice.h"
#include "base/standard_streams.h"
#include "input/folder.h"
#include "input/formats/perf_script.h"
#include "input/later_names.h"
#include "input/perfdata/import.h"
#include "input/source.h"
#include "profile/merge.h"

/* The first that recognises a file reads it. */
static const struct {
	bool (*recognises)(const uint8_t *head, size_t size);
	profile_reader *read;
} readers[] = {
	{ perfdata_recognises, perfdata_read },
	{ pprof_recognises, pprof_read },
	{ perf_script_recognises, perf_script_read },
	{ folded_recognises, folded_read },
};

/* Equal samples of different windows are kept apart, up to this many windows. */
#define MOST_SEPARATE_WINDOWS 512

#define KNOWN_FORMATS "a saved profile (pprof), folded stacks, perf script text or perf.data"
#define OLD_PPROF "in an old format of pprof's; convert it with 'pprof -proto PROGRAM FILE'"

/* What users may hand us by mistake. */
static const struct {
	const char *magic;
	const char *what;
	size_t length; /* if the magic has NUL bytes */
} other_formats[] = {
	{ "\177ELF", "a program or library; 'hotmap record -- PROGRAM' profiles one" },
	{ "\xff\xfe", "UTF-16 text; save it as UTF-8" },
	{ "\xfe\xff", "UTF-16 text; save it as UTF-8" },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first" },
	{ "\375"
	  "7zXZ",
	  "compressed with xz; decompress it first" },
	{ "\x1f\x8b", "compressed twice; gunzip it first" },
	{ "PK\3\4", "a zip archive; unpack it first" },
	{ "<?xml", "an SVG or XML file; save a run with -o NAME.pb.gz to read it again" },
	{ "<!DOCTYPE", "a page; save a run with -o NAME.pb.gz to read it again" },
	{ "{\"", "JSON; save a run with -o NAME.pb.gz to read it again" },
	{ "# callgrind format", "a callgrind file; KCachegrind opens it" },
	{ "# To display the perf.data header",
	  "the text of 'perf report'; give that of 'perf script'" },
	{ "FLR\0", "a Java flight recording; convert it to folded stacks or pprof", 4 },
	{ "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0", OLD_PPROF, 16 },
	{ "\0\0\0\0\3\0\0\0", OLD_PPROF, 8 },
	{ "heap profile: ", OLD_PPROF },
	{ "goroutine profile: ", OLD_PPROF },
	{ "threadcreate profile: ", OLD_PPROF },
	{ "--- heapz ", OLD_PPROF },
	{ "--- threadz ", OLD_PPROF },
	{ "--- contention", OLD_PPROF },
	{ "--- mutex:", OLD_PPROF },
};

static struct profile *dispatch(const struct input_source *source, const char *path,
				const struct input_options *options, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(other_formats); i++) {
		size_t length = other_formats[i].length ?: strlen(other_formats[i].magic);

		if (source->head_size >= length &&
		    memcmp(source->head, other_formats[i].magic, length) == 0) {
			error_failed(error, "not " KNOWN_FORMATS ": it is %s",
				     other_formats[i].what);
			return NULL;
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
		if (readers[i].recognises(source->head, source->head_size))
			return readers[i].read(source->stream, path, options, error);
	error_failed(error, "not " KNOWN_FORMATS);
	return NULL;
}

struct profile *input_read_stream(FILE *file, const char *path, const struct input_options *options,
				  GError **error)
{
	g_autoptr(input_source) source = input_source_open(file);
	g_autoptr(profile) profile = source->error ? NULL : dispatch(source, path, options, error);

	/* What the reader made of a broken stream is beside the point. */
	if (source->error) {
		g_clear_error(error);
		g_propagate_error(error, g_steal_pointer(&source->error));
		return NULL;
	}
	return g_steal_pointer(&profile);
}

static struct profile *read_path(const char *path, const struct input_options *options,
				 GError **error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	FILE *file =
		is_stdin ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "r") : fopen(path, "re");

	if (!file) {
		error_errno(error, "cannot open it");
		return NULL;
	}

	if (isatty(fileno(file)))
		notice("reading from the terminal; Ctrl-D ends the input");

	struct pipe_guard guard = pipe_guard_begin(fileno(file));
	struct profile *profile = input_read_stream(file, path, options, error);

	pipe_guard_end(&guard);
	return profile;
}

/* Takes the part over. If `joined`, the sum has one window for all times. */
static bool add_part(struct profile **sum, struct profile *taken, const char *path,
		     const struct input_options *options, bool joined, GError **error)
{
	g_autoptr(profile) part = taken;

	if (options->times.since_ns && !windows_span(part->windows).start_ns)
		notice("%s does not record when it was made, so --since leaves it out", path);
	/* Folded text without a stack says nothing, not even of which kind it is. */
	if (profile_is_blank(part) ||
	    !time_range_holds(options->times, windows_span(part->windows)))
		return true;
	/* Before the filter, which may ask for a name. */
	if (options->names)
		later_names_apply(options->names, part);
	if (!*sum && profile_filter_keeps_all(&options->filter)) {
		*sum = g_steal_pointer(&part);
		return true;
	}
	if (!*sum)
		*sum = profile_create(part->kind);
	if (options->ignores_times)
		return profile_merge_untimed(*sum, part, &options->filter, error);
	return (joined ? profile_merge_joined : profile_merge)(*sum, part, &options->filter, error);
}

/* A window that cannot be read is left out and named, unless there is nothing else to show. */
static bool add_folder(struct profile **sum, const struct folder *folder,
		       const struct input_options *options, GError **error)
{
	g_autoptr(GPtrArray) unreadable = g_ptr_array_new_with_free_func(g_free);
	bool joined = folder->paths->len > MOST_SEPARATE_WINDOWS && !options->keep_windows;
	struct input_options of_folder = *options;

	of_folder.times = folder->times;
	for (guint i = 0; i < folder->paths->len; i++) {
		const char *path = folder->paths->pdata[i], *name = strrchr(path, '/') + 1;
		g_autoptr(GError) cause = NULL;
		g_autoptr(profile) part = read_path(path, &of_folder, &cause);

		if (part && profile_is_blank(part))
			error_failed(&cause, "it is empty");
		/* A running agent may have pruned it since the folder was listed. */
		if (cause && (access(path, F_OK) == 0 || errno != ENOENT))
			g_ptr_array_add(unreadable, g_strjoin(": ", name, cause->message, NULL));
		if (!cause &&
		    !add_part(sum, g_steal_pointer(&part), path, &of_folder, joined, error)) {
			g_prefix_error(error, "%s: ", name);
			return false;
		}
	}
	if (*sum)
		folder_note_unreadable(*sum, unreadable);
	return *sum || !unreadable->len || error_failed(error, "%s", (char *)unreadable->pdata[0]);
}

/* Notes in `held` which times a folder has, for the message if nothing is in the range. */
static bool add_path(struct profile **sum, const char *path, const struct input_options *options,
		     GString *held, GError **error)
{
	g_autoptr(folder) folder = NULL;

	if (!folder_list(path, options->times, &folder, error))
		return false;
	if (folder && folder->held.since_ns) {
		g_autofree char *since = time_describe(folder->held.since_ns);
		g_autofree char *until = time_describe(folder->held.until_ns);

		g_string_printf(held, " (the folder of %s holds %s to %s)", path, since, until);
	}
	if (folder)
		return add_folder(sum, folder, options, error);

	struct profile *part = read_path(path, options, error);

	return part && add_part(sum, part, path, options, false, error);
}

struct profile *input_read(const char *const *paths, const struct input_options *options,
			   GError **error)
{
	g_autoptr(profile) sum = NULL;
	g_autoptr(GString) held = g_string_new(NULL);
	bool has_times = options->times.since_ns || options->times.until_ns;

	for (; *paths; paths++) {
		has_times |= access(*paths, F_OK) != 0 && strchr(*paths, '@');
		if (!add_path(&sum, *paths, options, held, error)) {
			g_prefix_error(error,
				       "%s: ", strcmp(*paths, "-") ? *paths : "standard input");
			return NULL;
		}
	}
	if (!sum)
		error_failed(error, "the input is empty: %s%s",
			     has_times ? "widen --since and --until, or the folder's time"
				       : "its run failed or took no samples",
			     has_times ? held->str : "");
	else if (options->names && options->detail.listings)
		later_names_add_listings(options->names, sum);
	return g_steal_pointer(&sum);
}
