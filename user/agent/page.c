#include "agent/page.h"

#include <malloc.h>

#include "base/quantity.h"
#include "base/text.h"
#include "input/folder.h"
#include "input/intervals.h"
#include "output/picture/html.h"
#include "output/picture/html_data.h"
#include "profile/merge.h"
#include "profile/waits.h"

#define DEFAULT_LENGTH_NS (600 * NS_PER_SECOND)
#define MOST_WAITING 8

struct page_maker {
	struct store *stores[PROFILE_KINDS];
	struct store *left_behind; /* ours, if it is among those */
	size_t limit_bytes;
	GMutex lock;
	int waiting;  /* atomic */
	int stopping; /* atomic */
};

/* Nothing is added to this store, so it has no reason to delete anything. */
static struct store *open_left_behind(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, MEMORY_SUBFOLDER, NULL);

	return g_file_test(path, G_FILE_TEST_IS_DIR)
		       ? store_open(&(struct store_options){ path, INT64_MAX / 2, UINT64_MAX },
				    NULL)
		       : NULL;
}

struct page_maker *page_maker_create(struct store *const stores[PROFILE_KINDS], const char *folder,
				     uint64_t memory_bytes)
{
	struct page_maker *maker = g_new0(struct page_maker, 1);

	memcpy(maker->stores, stores, sizeof(maker->stores));
	if (folder && !stores[PROFILE_MEMORY])
		maker->stores[PROFILE_MEMORY] = maker->left_behind = open_left_behind(folder);
	/* Sampling goes on meanwhile, and the page's text comes on top. */
	maker->limit_bytes = memory_bytes / 8 * 3;
	return maker;
}

void page_maker_stop(struct page_maker *maker)
{
	g_atomic_int_set(&maker->stopping, true);
}

void page_maker_destroy(struct page_maker *maker)
{
	g_clear_pointer(&maker->left_behind, store_close);
	g_free(maker);
}

bool page_maker_has_memory(const struct page_maker *maker)
{
	return maker->stores[PROFILE_MEMORY];
}

static struct time_range kept_times(const struct page_maker *maker)
{
	struct time_range kept = {};
	struct window window;

	for (int kind = 0; kind < PROFILE_KINDS && maker->stores[kind]; kind++) {
		g_autoptr(GPtrArray) names = store_list(maker->stores[kind], (struct time_range){});

		if (names->len && window_of_file_name(names->pdata[0], &window))
			time_range_widen(&kept, window);
		if (names->len && window_of_file_name(names->pdata[names->len - 1], &window))
			time_range_widen(&kept, window);
	}
	return kept;
}

/* In a query a '+' stands for a space, but whoever types a zone or an offset there means a '+'. */
static char *restore_plus(const char *text)
{
	char *restored = g_strdup(text), *space = strrchr(restored, ' ');

	if (space && (space == restored || memchr(restored, ':', space - restored)))
		*space = '+';
	return restored;
}

static bool parse_times(const struct page_maker *maker, const struct page_request *request,
			struct time_range *range, GError **error)
{
	g_autofree char *since = restore_plus(request->since ?: "");
	g_autofree char *until = restore_plus(request->until ?: "");

	*range = (struct time_range){};
	if (!time_parse_until("until", *until ? until : "now", range, error) ||
	    (*since && !time_parse_since("since", since, range, error)))
		return false;
	*range = time_range_from(*range, kept_times(maker).since_ns);
	if (!*since)
		range->since_ns = MAX(range->until_ns - DEFAULT_LENGTH_NS, 0);
	return time_range_check(*range, error);
}

/* Sets *is_coarse if it has less detail than its windows. */
static struct profile *sum_windows(struct page_maker *maker, enum profile_kind kind,
				   struct time_range range, bool *is_coarse)
{
	g_autoptr(GPtrArray) names = store_list(maker->stores[kind], range);
	g_autoptr(GPtrArray) unreadable = g_ptr_array_new_with_free_func(g_free);
	struct timed_sum timed = { maker->limit_bytes, .profile = profile_create(kind) };

	for (guint i = 0; i < names->len && !g_atomic_int_get(&maker->stopping); i++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(profile) window =
			store_read(maker->stores[kind], names->pdata[i], &error);

		if (window && profile_is_blank(window))
			error_failed(&error, "it is empty");
		else if (window)
			timed_sum_add(&timed, window, NULL, &error);
		if (error)
			g_ptr_array_add(unreadable,
					g_strjoin(": ", names->pdata[i], error->message, NULL));
	}
	*is_coarse |= timed.step_ns || timed.without_lines;

	struct profile *sum = timed_sum_finish(&timed);

	folder_note_unreadable(sum, unreadable);
	if (!names->len)
		profile_add_note(sum, "No finished window lies in this range.");
	return sum;
}

static void put_range(json_object *object, const char *name, struct time_range range)
{
	json_object *ends = put_array(object, name);

	json_object_array_add(ends, json_object_new_int64(range.since_ns / NS_PER_MS));
	json_object_array_add(ends, json_object_new_int64(range.until_ns / NS_PER_MS));
}

struct page_job {
	struct page_maker *maker;
	struct time_range range;
	bool needs_waits;
	const char *remark;
	bool is_refusal;
};

static void end_page(const struct page_job *job, bool is_coarse, FILE *stream)
{
	json_object *agent = json_object_new_object();
	g_autofree char *remark = job->remark ? text_printable(job->remark) : NULL;

	put_range(agent, "shown", job->range);
	put_range(agent, "kept", kept_times(job->maker));
	put_flag(agent, "coarse", is_coarse);
	put_flag(agent, "refused", job->is_refusal);
	put_text(agent, "remark", remark);
	html_end(agent, stream);
	json_object_put(agent);
}

/* Each kind is written and freed before the next is read. */
static bool write_page(const struct page_job *job, FILE *stream, GError **error)
{
	struct view view = { .memory_bytes = job->maker->limit_bytes };
	bool is_coarse = false;

	html_begin(stream);
	for (int kind = 0; kind < PROFILE_KINDS && job->maker->stores[kind]; kind++) {
		g_autoptr(profile) sum =
			job->is_refusal ? profile_create(kind)
					: sum_windows(job->maker, kind, job->range, &is_coarse);

		if (kind == PROFILE_STACKS && job->needs_waits && sum->events->len &&
		    !profile_has_event_of(sum, true))
			return error_usage(error, NO_WAITS);
		html_add_profile(sum, &view, stream);
	}
	end_page(job, is_coarse, stream);
	return true;
}

static GBytes *page_bytes(const struct page_job *job, GError **error)
{
	char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		g_error("out of memory");

	bool written = write_page(job, stream, error);

	if (fclose(stream) != 0)
		g_error("out of memory");

	g_autoptr(GBytes) bytes = g_bytes_new_take(text, size);

	return written ? g_steal_pointer(&bytes) : NULL;
}

GBytes *page_make(struct page_maker *maker, const struct page_request *request, GError **error)
{
	struct page_job job = { maker, .needs_waits = request->needs_waits,
				.remark = request->remark };
	g_autoptr(GBytes) page = NULL;

	if (!parse_times(maker, request, &job.range, error))
		return NULL;
	if (g_atomic_int_add(&maker->waiting, 1) < MOST_WAITING) {
		g_mutex_lock(&maker->lock);
		page = page_bytes(&job, error);
		malloc_trim(0);
		g_mutex_unlock(&maker->lock);
	} else {
		error_failed(error, "too many pages are being made; try again later");
	}
	g_atomic_int_add(&maker->waiting, -1);
	if (page && g_atomic_int_get(&maker->stopping)) {
		error_failed(error, "the agent is stopping");
		return NULL;
	}
	return g_steal_pointer(&page);
}

GBytes *page_make_refusal(struct page_maker *maker, const char *problem)
{
	return page_bytes(&(struct page_job){ maker, .remark = problem, .is_refusal = true }, NULL);
}
