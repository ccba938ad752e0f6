#include "input/input.h"

#include <fcntl.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "base/standard_streams.h"
#include "base/text.h"
#include "input/folder.h"
#include "input/formats/otlp.h"
#include "input/formats/perf_script.h"
#include "input/intervals.h"
#include "input/later_names.h"
#include "input/perfdata/import.h"
#include "input/source.h"
#include "profile/merge.h"

/* The first that recognises a file reads it. */
static const struct {
	bool (*recognises)(const uint8_t *head, size_t size);
	profile_reader *read;
} readers[] = {
	{ perfdata_recognises, perfdata_read }, { otlp_recognises, otlp_read },
	{ pprof_recognises, pprof_read },	{ perf_script_recognises, perf_script_read },
	{ folded_recognises, folded_read },
};

/* Equal samples of different windows are kept apart, up to this many windows. */
#define MOST_SEPARATE_WINDOWS 512
/* What a timeline of more may take, unless their distinct stacks alone take more. */
#define TIMELINE_BYTES (128 * MIB)

#define KNOWN_FORMATS "a saved profile (pprof), OTLP, folded stacks, perf script text or perf.data"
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

struct reading {
	struct input_options options;
	bool keeps_kinds_apart; /* else a second kind is an error */
	struct profile *sums[PROFILE_KINDS];
	struct time_range held; /* of all that was met, in the range or not */
};

static struct profile **sum_for(struct reading *reading, enum profile_kind kind)
{
	return &reading->sums[reading->keeps_kinds_apart ? kind : 0];
}

/* Cuts it down to the range, and names it. False if nothing is left. */
static bool prepare_part(struct reading *reading, struct profile *part, const char *path,
			 struct time_range times)
{
	struct window span = windows_span(part->windows);

	if (times.since_ns && !times.since_is_offset && !span.start_ns)
		notice("%s does not record when it was made, so --since leaves it out", path);
	if (span.start_ns)
		time_range_widen(&reading->held, span);
	/* Folded text without a stack says nothing, not even of which kind it is. */
	if (profile_is_blank(part) ||
	    !profile_keep_times(part, time_range_from(times, span.start_ns)))
		return false;
	/* Before the filter, which may ask for a name. */
	if (reading->options.names)
		later_names_apply(reading->options.names, part);
	return true;
}

/* Takes the part over. If `joined`, the sum has one window for all times. */
static bool add_part(struct reading *reading, struct profile *taken, bool joined, GError **error)
{
	const struct input_options *options = &reading->options;
	struct profile **sum = sum_for(reading, taken->kind);
	g_autoptr(profile) part = taken;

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

/* NULL for a window of another time, and for one that it adds to `unreadable`. */
static struct profile *read_window(struct reading *reading, const char *path,
				   struct time_range times, GPtrArray *unreadable)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(profile) part = read_path(path, &reading->options, &cause);

	if (part && profile_is_blank(part))
		error_failed(&cause, "it is empty");
	/* A running agent may have pruned it since the folder was listed. */
	if (cause && (access(path, F_OK) == 0 || errno != ENOENT))
		g_ptr_array_add(unreadable,
				g_strjoin(": ", strrchr(path, '/') + 1, cause->message, NULL));
	return !cause && prepare_part(reading, part, path, times) ? g_steal_pointer(&part) : NULL;
}

/* A window that cannot be read is left out and named, unless there is nothing else to show. */
static bool add_folder(struct reading *reading, const struct folder *folder, GError **error)
{
	const struct input_options *options = &reading->options;
	g_autoptr(GPtrArray) unreadable = g_ptr_array_new_with_free_func(g_free);
	bool joined = folder->paths->len > MOST_SEPARATE_WINDOWS && !options->keep_windows;
	struct timed_sum timed = { TIMELINE_BYTES, .keeps_stacks = true };
	struct profile **sum = reading->sums;
	bool added = true;

	if (folder->held.since_ns)
		time_range_widen(&reading->held,
				 (struct window){ folder->held.since_ns,
						  folder->held.until_ns - folder->held.since_ns });
	for (guint i = 0; added && i < folder->paths->len; i++) {
		const char *path = folder->paths->pdata[i];
		g_autoptr(profile) part = read_window(reading, path, folder->times, unreadable);

		if (!part)
			continue;
		sum = sum_for(reading, part->kind);
		added = joined && options->shows_timeline
				? timed_sum_add(&timed, part, &options->filter, error)
				: add_part(reading, g_steal_pointer(&part), joined, error);
		if (!added)
			g_prefix_error(error, "%s: ", strrchr(path, '/') + 1);
	}

	g_autoptr(profile) timeline = timed_sum_finish(&timed);

	if (!added || (timeline && *sum && !profile_merge(*sum, timeline, NULL, error)))
		return false;
	*sum = *sum ?: g_steal_pointer(&timeline);
	if (*sum || reading->sums[PROFILE_MEMORY])
		folder_note_unreadable(*sum ?: reading->sums[PROFILE_MEMORY], unreadable);
	else if (unreadable->len)
		return error_failed(error, "%s", (char *)unreadable->pdata[0]);
	return true;
}

static bool add_folders(struct reading *reading, const char *path, struct time_range times,
			GError **error)
{
	g_autofree char *memory_path = g_build_filename(path, MEMORY_SUBFOLDER, NULL);
	g_autoptr(folder) memory = NULL;
	g_autoptr(folder) folder = NULL;

	if (!folder_list(path, times, &folder, error) || !folder ||
	    !add_folder(reading, folder, error))
		return false;
	return !reading->keeps_kinds_apart ||
	       !folder_list(memory_path, folder->times, &memory, NULL) || !memory ||
	       add_folder(reading, memory, error);
}

static bool add_file(struct reading *reading, const char *path, struct time_range times,
		     bool is_alone, GError **error)
{
	g_autoptr(profile) part = read_path(path, &reading->options, error);

	if (!part)
		return false;

	struct window span = windows_span(part->windows);
	struct time_range own = time_range_from(times, span.start_ns);
	int64_t end_ns = span.start_ns + span.duration_ns;
	bool cuts = (own.since_ns > span.start_ns && own.since_ns < end_ns) ||
		    (own.until_ns > span.start_ns && own.until_ns < end_ns) ||
		    (time_range_has_offsets(times) && !end_ns);

	if (is_alone && cuts && part->windows->len < 2)
		notice("%s has no intervals, so a time takes all of it or nothing; record with -i "
		       "0.05",
		       path);
	return !prepare_part(reading, part, path, times) ||
	       add_part(reading, g_steal_pointer(&part), false, error);
}

static bool add_path(struct reading *reading, const char *path, bool is_alone, GError **error)
{
	struct time_range times = reading->options.times;
	g_autofree char *name = path_split_times(path, &times, error);

	if (!name)
		return false;
	if (g_file_test(name, G_FILE_TEST_IS_DIR))
		return add_folders(reading, name, times, error);
	return add_file(reading, name, times, is_alone, error);
}

/* Lowers *start_ns to the first start in a file or folder. Errors wait for the real reading. */
static void find_start(const char *path, int64_t *start_ns)
{
	g_autofree char *name = path_split_times(path, &(struct time_range){}, NULL);
	g_autoptr(folder) folder = NULL;
	g_autoptr(profile) part = NULL;
	int64_t own_ns = 0;

	if (!name || !folder_list(name, (struct time_range){}, &folder, NULL))
		return;
	if (folder)
		own_ns = folder->held.since_ns;
	else if (g_file_test(name, G_FILE_TEST_IS_REGULAR) &&
		 (part = read_path(name, &(struct input_options){}, NULL)))
		own_ns = windows_span(part->windows).start_ns;
	for (guint i = 0; folder && !own_ns && i < folder->paths->len; i++)
		find_start(folder->paths->pdata[i], start_ns);
	*start_ns = MIN(*start_ns, own_ns ?: INT64_MAX);
}

/* Offsets count from the earliest of several files, so those are read twice. */
static void settle_offsets(struct time_range *times, const char *const *paths)
{
	int64_t start_ns = INT64_MAX;

	if (!time_range_has_offsets(*times) || !paths[0] ||
	    (!paths[1] && !g_file_test(paths[0], G_FILE_TEST_IS_DIR)))
		return;
	for (; *paths; paths++)
		find_start(*paths, &start_ns);
	if (start_ns != INT64_MAX)
		*times = time_range_from(*times, start_ns);
}

static bool refuse_as_empty(const struct reading *reading, const char *const *paths, GError **error)
{
	if (!reading->held.since_ns)
		return error_failed(error, "the input is empty: %s",
				    reading->options.times.since_ns
					    ? "widen --since and --until"
					    : "its run failed or took no samples");

	g_autofree char *since = time_describe(reading->held.since_ns);
	g_autofree char *until = time_describe(reading->held.until_ns);

	return error_failed(error,
			    "the input is empty: widen --since and --until, or the time after @ "
			    "(%s holds %s to %s, which is %s)",
			    paths[1] ? "it" : paths[0], since, until,
			    TIME_TEXT(reading->held.until_ns - reading->held.since_ns));
}

static bool read_all(struct reading *reading, const char *const *paths, GError **error)
{
	const struct input_options *options = &reading->options;

	settle_offsets(&reading->options.times, paths);
	for (const char *const *path = paths; *path; path++) {
		if (!add_path(reading, *path, !paths[1], error)) {
			g_prefix_error(error,
				       "%s: ", strcmp(*path, "-") ? *path : "standard input");
			return false;
		}
	}
	for (int kind = 0; kind < PROFILE_KINDS; kind++)
		if (reading->sums[kind] && options->names && options->detail.listings)
			later_names_add_listings(options->names, reading->sums[kind]);
	return reading->sums[PROFILE_STACKS] || reading->sums[PROFILE_MEMORY] ||
	       refuse_as_empty(reading, paths, error);
}

struct profile *input_read(const char *const *paths, const struct input_options *options,
			   GError **error)
{
	struct reading reading = { *options };

	if (!read_all(&reading, paths, error))
		g_clear_pointer(&reading.sums[0], profile_destroy);
	return reading.sums[0];
}

bool input_read_each(const char *const *paths, const struct input_options *options,
		     struct profile *profiles[PROFILE_KINDS], GError **error)
{
	struct reading reading = { *options, .keeps_kinds_apart = true };
	bool was_read = read_all(&reading, paths, error);

	memcpy(profiles, reading.sums, sizeof(reading.sums));
	return was_read;
}
