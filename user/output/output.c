#include "output/output.h"

#include "analysis/function_list.h"
#include "base/notice.h"
#include "base/whole_file.h"
#include "output/format.h"
#include "output/optimizer/writers.h"
#include "profile/merge.h"
#include "profile/waits.h"

#define NUMBER_MARK "%n"

struct destination {
	char *path;		     /* "-" for standard output */
	const struct format *format; /* NULL for the default of the profile's kind */
	struct whole_file *file;     /* NULL between the files of a numbered path */
	unsigned int written;	     /* how many profiles */
};

struct outputs {
	GArray *destinations;
	enum profile_kind kind;
	struct view view;
	bool offsets;
	uint32_t options; /* as in struct output_request */
	bool kind_unknown;
	struct profile *intervals; /* all so far, for the formats that are written once */
	size_t kept_limit_bytes;   /* for those; 0 for none */
	size_t memory_bytes;	   /* of the whole run; 0 for no limit */
};

static struct destination *destination_at(const struct outputs *outputs, guint index)
{
	return &g_array_index(outputs->destinations, struct destination, index);
}

static const struct format *format_of(const struct outputs *outputs,
				      const struct destination *destination)
{
	return destination->format ? destination->format : format_default(outputs->kind);
}

static bool is_stdout(const struct destination *destination)
{
	return g_strv_contains((const char *[]){ "-", "/dev/stdout", NULL }, destination->path);
}

static bool is_numbered(const struct destination *destination)
{
	return strstr(destination->path, NUMBER_MARK);
}

static bool waits_for_end(const struct outputs *outputs, const struct destination *destination)
{
	return outputs->view.interval && !is_numbered(destination) &&
	       !format_of(outputs, destination)->appends;
}

static bool open_file(struct destination *destination, GError **error)
{
	g_autoptr(GString) path = g_string_new(destination->path);
	g_autofree char *number = g_strdup_printf("%u", destination->written + 1);

	g_string_replace(path, NUMBER_MARK, number, 0);
	destination->file = whole_file_open(path->str, error);
	return destination->file;
}

static bool add_destination(struct outputs *outputs, const char *path, GError **error)
{
	struct destination added = { g_strdup(path), format_by_path(path) };
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);

	g_array_append_val(outputs->destinations, added);
	for (guint i = 0; i + 1 < outputs->destinations->len; i++) {
		g_autofree char *other =
			g_canonicalize_filename(destination_at(outputs, i)->path, NULL);

		if (strcmp(absolute, other) == 0)
			return error_usage(error, "-o: %s is named twice; give each format a file",
					   path);
	}
	return true;
}

/* A single -f is for the paths whose names imply no format; if there is none, it is for all. */
static bool choose_formats(struct outputs *outputs, const GPtrArray *names, GError **error)
{
	guint name_count = names ? names->len : 0, count = outputs->destinations->len;
	bool all_implied = true;

	if (name_count > 1 && name_count != count)
		return error_usage(
			error, "there are %u -f for %u output%s; give one -f, or one for each -o",
			name_count, count, count == 1 ? "" : "s");
	for (guint i = 0; i < count; i++)
		all_implied &= destination_at(outputs, i)->format != NULL;
	for (guint i = 0; i < count && name_count; i++) {
		const struct format *format = format_by_name(names->pdata[i % name_count], error);

		if (!format)
			return false;
		if (name_count > 1 || all_implied || !destination_at(outputs, i)->format)
			destination_at(outputs, i)->format = format;
	}
	return true;
}

static const char *const option_names[VIEW_OPTION_COUNT] = {
	[VIEW_INLINES] = "--inlines", [VIEW_WEIGHT] = "--weight", [VIEW_SORT] = "--sort",
	[VIEW_CALLERS] = "--callers", [VIEW_TOTALS] = "--totals", [VIEW_BINARY] = "--binary",
};

/* Refuses an option that would change nothing. */
static bool check_options(const struct outputs *outputs, GError **error)
{
	const struct view *view = &outputs->view;
	uint32_t unused = outputs->options;

	for (guint i = 0; i < outputs->destinations->len; i++) {
		const struct destination *destination = destination_at(outputs, i);

		unused &= ~format_of(outputs, destination)->follows;
		if (outputs->kind_unknown && !destination->format)
			unused &= ~format_default(PROFILE_STACKS)->follows;
	}
	if (unused) {
		enum view_option option = g_bit_nth_lsf(unused, -1);
		g_autofree char *names = formats_following(option);

		return error_usage(error, "%s changes nothing in this format; it is for -f %s",
				   option_names[option], names);
	}
	if (view->totals && !view->by.count)
		return error_usage(error, "--totals needs keys; add --by process, for example");
	if (view->sort_by_total && !outputs->kind_unknown &&
	    (outputs->kind == PROFILE_MEMORY || view->totals || keys_name_place(&view->by)))
		return error_usage(error, "--sort total: only the functions of a profile of stacks "
					  "have totals, and these rows have none");
	return true;
}

static bool check_view(const struct outputs *outputs, GError **error)
{
	bool has_rows = false;

	if (!check_options(outputs, error))
		return false;
	if (outputs->kind == PROFILE_MEMORY)
		return outputs->kind_unknown || !by_keys_has(&outputs->view.by, BY_STATE) ||
		       error_usage(error, "--by state" IS_FOR_WAITS);
	if (!view_suits_kind(&outputs->view.by, outputs->view.levels, outputs->kind, error))
		return false;
	for (guint i = 0; i < outputs->destinations->len; i++) {
		const struct format *format = format_of(outputs, destination_at(outputs, i));

		has_rows |= format->has_rows || format->has_all;
	}
	for (unsigned int i = 0; i < outputs->view.by.count; i++) {
		enum by_key key = outputs->view.by.keys[i];

		if (!by_key_splits_stacks(key) && !has_rows)
			return error_usage(error,
					   "stacks split only by process, thread or cgroup; "
					   "add -f table, csv or json for --by %s",
					   by_key_names[key]);
	}
	return true;
}

static struct outputs *outputs_create(const struct output_request *request, GError **error)
{
	g_autoptr(outputs) outputs = g_new0(struct outputs, 1);
	guint path_count = request->paths ? request->paths->len : 0;

	outputs->destinations = g_array_new(false, false, sizeof(struct destination));
	outputs->view = (struct view){ request->by, request->levels, request->intervals };
	outputs->view.weight = request->options & 1U << VIEW_WEIGHT;
	outputs->view.callers = request->options & 1U << VIEW_CALLERS;
	outputs->view.totals = request->options & 1U << VIEW_TOTALS;
	outputs->view.sort_by_total = request->sort_by_total;
	outputs->view.binary = request->binary;
	outputs->view.symfs = request->symfs;
	outputs->offsets = request->offsets;
	outputs->options = request->options;
	outputs->kind_unknown = request->kind_unknown;
	for (guint i = 0; i < MAX(path_count, 1); i++)
		if (!add_destination(outputs, path_count ? request->paths->pdata[i] : "-", error))
			return NULL;
	return choose_formats(outputs, request->formats, error) ? g_steal_pointer(&outputs) : NULL;
}

static bool open_files(struct outputs *outputs, GError **error)
{
	for (guint i = 0; i < outputs->destinations->len; i++) {
		struct destination *destination = destination_at(outputs, i);

		if (is_stdout(destination) && format_of(outputs, destination)->is_binary &&
		    isatty(STDOUT_FILENO))
			return error_usage(error,
					   "-f %s is not for a terminal; name a file with -o",
					   destination->format->name);
		if (!open_file(destination, error))
			return false;
	}
	return true;
}

static bool check_binary(const struct outputs *outputs, GError **error)
{
	const char *binary = outputs->view.binary;

	for (guint i = 0; binary && i < outputs->destinations->len; i++)
		if (whole_file_same(destination_at(outputs, i)->path, binary))
			return error_usage(
				error,
				"-o would replace %s, the file of --binary; write to another file",
				binary);
	return !binary ||
	       optimizer_check_binary(binary, outputs_have_format(outputs, "llvm-profile"), error);
}

struct outputs *outputs_open(const struct output_request *request, enum profile_kind kind,
			     GError **error)
{
	g_autoptr(outputs) outputs = outputs_create(request, error);

	if (!outputs)
		return NULL;
	outputs->kind = kind;
	return check_view(outputs, error) && check_binary(outputs, error) &&
			       open_files(outputs, error)
		       ? g_steal_pointer(&outputs)
		       : NULL;
}

struct outputs *outputs_open_records(const struct output_request *request,
				     const char *const *formats, GError **error)
{
	g_autoptr(outputs) outputs = outputs_create(request, error);
	g_autofree char *allowed = g_strjoinv(", ", (char **)formats);

	for (guint i = 0; outputs && i < outputs->destinations->len; i++) {
		struct destination *destination = destination_at(outputs, i);

		if (!destination->format)
			destination->format = format_by_name(*formats, NULL);
		if (!g_strv_contains(formats, destination->format->name)) {
			error_usage(error, "this command cannot write %s; -f takes one of %s",
				    destination->format->name, allowed);
			return NULL;
		}
	}
	return outputs && open_files(outputs, error) ? g_steal_pointer(&outputs) : NULL;
}

void outputs_close(struct outputs *outputs)
{
	if (!outputs)
		return;
	for (guint i = 0; i < outputs->destinations->len; i++) {
		whole_file_close(destination_at(outputs, i)->file);
		g_free(destination_at(outputs, i)->path);
	}
	g_array_unref(outputs->destinations);
	profile_destroy(outputs->intervals);
	g_free(outputs);
}

struct detail outputs_detail(const struct outputs *outputs)
{
	struct detail detail = {};

	for (guint i = 0; i < outputs->destinations->len; i++) {
		const struct format *format = format_of(outputs, destination_at(outputs, i));
		bool had_listings = detail.listings;

		format_add_detail(format, outputs->kind, &outputs->view.by, &detail);
		/* Disassembling at each interval would cost more than sampling stacks does. */
		if (format->has_all && outputs->kind == PROFILE_STACKS && outputs->view.interval)
			detail.listings = had_listings;
	}
	return detail;
}

bool outputs_join_unnamed(const struct outputs *outputs)
{
	for (guint i = 0; i < outputs->destinations->len; i++)
		if (format_of(outputs, destination_at(outputs, i))->unnamed_by_file)
			return !outputs->offsets;
	return false;
}

bool outputs_have_format(const struct outputs *outputs, const char *name)
{
	for (guint i = 0; i < outputs->destinations->len; i++)
		if (strcmp(format_of(outputs, destination_at(outputs, i))->name, name) == 0)
			return true;
	return false;
}

bool outputs_use_stdout(const struct outputs *outputs)
{
	for (guint i = 0; i < outputs->destinations->len; i++)
		if (is_stdout(destination_at(outputs, i)))
			return true;
	return false;
}

static bool write_one(const struct outputs *outputs, struct destination *destination,
		      records_writer *write, const void *context, GError **error)
{
	const struct format *format = format_of(outputs, destination);
	struct view view = outputs->view;

	/* While sampling goes on, its tables have most of the memory. */
	view.memory_bytes = view.interval && !waits_for_end(outputs, destination)
				    ? outputs->memory_bytes / 4
				    : outputs->memory_bytes;
	view.interval &= format->appends;
	view.by.unnamed_by_file = format->unnamed_by_file && !outputs->offsets;
	view.by.inlines = view.by.inlines ?: format->inlines;
	view.continues = destination->written && !is_numbered(destination);
	if (!destination->file && !open_file(destination, error))
		return false;
	if (!write(format->name, &view, whole_file_stream(destination->file), context, error) ||
	    !whole_file_commit(destination->file, error))
		return false;
	destination->written++;
	if (is_numbered(destination))
		g_clear_pointer(&destination->file, whole_file_close);
	return true;
}

/* One that fails does not cost the others their result. */
static bool write_all(struct outputs *outputs, records_writer *write, const void *context,
		      bool at_end, GError **error)
{
	bool written = true;

	for (guint i = 0; i < outputs->destinations->len; i++)
		if (waits_for_end(outputs, destination_at(outputs, i)) == at_end)
			written &= write_one(outputs, destination_at(outputs, i), write, context,
					     written ? error : NULL);
	return written;
}

bool outputs_write_records(struct outputs *outputs, records_writer *write, const void *context,
			   GError **error)
{
	return write_all(outputs, write, context, false, error);
}

static void warn_of_mixed_events(const struct profile *profile, const char *format)
{
	uint8_t one, other;

	if (format_by_name(format, NULL)->sums_events && series_find_two(profile, &one, &other))
		notice_once("-f %s adds up the samples of %s and %s; 'hotmap report FILE -e EVENT' "
			    "shows one event of a saved run",
			    format, profile_event(profile, one)->name,
			    profile_event(profile, other)->name);
}

static bool is_no_traced_call(struct sample_key *key, void *profile)
{
	return g_strcmp0(event_or_default(profile, key->event)->name, TRACED_CALLS_EVENT) != 0;
}

/* Whether a trace's calls stand beside its instructions. */
static bool has_calls_beside(const struct profile *profile)
{
	uint8_t one, other;

	for (guint i = 0; i < profile->events->len; i++)
		if (g_strcmp0(profile_event(profile, i)->name, TRACED_CALLS_EVENT) == 0)
			return series_find_two(profile, &one, &other);
	return false;
}

static bool write_profile(const char *format, const struct view *view, FILE *stream,
			  const void *context, GError **error)
{
	const struct profile *profile = context;
	struct view own = *view;
	g_autoptr(profile) sampled = NULL;

	/* Time spent waiting and samples have no common unit. */
	if (format_by_name(format, NULL)->sums_events && profile_has_samples_of(profile, true) &&
	    !profile_is_of_waits(profile)) {
		if (!profile_merge(sampled = profile_create(profile->kind), profile, NULL, error))
			return false;
		profile_keep_events_of(sampled, false);
		profile = sampled;
		notice_once("-f %s leaves out the waits beside other events; 'hotmap report FILE "
			    "-e off-cpu' shows those of a saved run",
			    format);
	}
	if (format_by_name(format, NULL)->sums_events && has_calls_beside(profile)) {
		if (!sampled &&
		    !profile_merge(sampled = profile_create(profile->kind), profile, NULL, error))
			return false;
		profile_rekey(sampled, is_no_traced_call, sampled);
		profile = sampled;
	}
	warn_of_mixed_events(profile, format);
	own.levels = profile->only_levels;
	return format_by_name(format, NULL)->write(profile, &own, stream, error);
}

static bool keep_for_end(struct outputs *outputs, const struct profile *profile, GError **error)
{
	size_t limit_bytes = outputs->kept_limit_bytes ?: SIZE_MAX;

	for (guint i = 0; i < outputs->destinations->len; i++) {
		if (!waits_for_end(outputs, destination_at(outputs, i)))
			continue;
		if (!outputs->intervals)
			outputs->intervals = profile_create(profile->kind);
		if (profile_is_near_limit(outputs->intervals, limit_bytes))
			notice_once(
				"the intervals kept for the end have filled their memory, so "
				"later ones are joined, and then lose detail; raise --memory, or "
				"put %%n in the output's name");
		return profile_merge_within(outputs->intervals, profile, limit_bytes, error);
	}
	return true;
}

uint64_t outputs_share_memory(struct outputs *outputs, uint64_t total_bytes)
{
	outputs->memory_bytes = total_bytes;
	for (guint i = 0; i < outputs->destinations->len; i++)
		if (waits_for_end(outputs, destination_at(outputs, i)))
			outputs->kept_limit_bytes = total_bytes / 3 * 2;
	/* Until they are written they take half of that at most. */
	return total_bytes - outputs->kept_limit_bytes / 2;
}

bool outputs_write(struct outputs *outputs, const struct profile *profile, GError **error)
{
	struct profile_filter filter = { .levels = outputs->view.levels };
	g_autoptr(profile) filtered = filter.levels ? profile_create(profile->kind) : NULL;

	outputs->kind = profile->kind;
	outputs->kind_unknown = false;
	if (!check_view(outputs, error) ||
	    (filtered && !profile_merge(filtered, profile, &filter, error)))
		return false;
	if (filtered)
		profile = filtered;
	return keep_for_end(outputs, profile, error) &&
	       write_all(outputs, write_profile, profile, false, error);
}

bool outputs_finish(struct outputs *outputs, GError **error)
{
	if (!outputs->intervals)
		outputs->intervals = profile_create(outputs->kind);
	return write_all(outputs, write_profile, outputs->intervals, true, error);
}
