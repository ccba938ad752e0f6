#include "top/top.h"

#include <poll.h>

#include "analysis/cures.h"
#include "base/clock.h"
#include "base/notice.h"
#include "profile/merge.h"
#include "top/save.h"
#include "top/terminal.h"

/* A signal that another thread takes does not interrupt our poll. */
#define LONGEST_WAIT_MS 200
#define MOST_KEPT_NOTICES 100

struct top {
	struct terminal *terminal;
	struct browser *browser;
	bool is_stale; /* the screen */

	struct recorder *recorder; /* NULL for a saved profile */
	const struct profile_filter *filter;
	const struct top_times *times;
	bool is_sampling;
	int64_t next_refresh_ns;
	GQueue recent; /* a profile for each refresh in the window, the oldest first */
	struct accounting accounting;
	struct gaps *gaps;

	GAsyncQueue *new_notices; /* any thread may give one */
	GPtrArray *old_notices;	  /* to print when the screen is gone */
};

static void queue_notice(const char *message, void *queue)
{
	g_async_queue_push(queue, g_strdup(message));
}

static void show_notices(struct top *top)
{
	for (char *message;
	     top->new_notices && (message = g_async_queue_try_pop(top->new_notices));) {
		browser_say(top->browser, "%s", message);
		top->is_stale = true;
		g_ptr_array_add(top->old_notices, message);
		if (top->old_notices->len > MOST_KEPT_NOTICES)
			g_ptr_array_remove_index(top->old_notices, MOST_KEPT_NOTICES / 2);
	}
}

static bool take_samples(struct top *top, GError **error)
{
	const struct top_times *times = top->times;

	/* Code is disassembled only while it is looked at, and at the last chance. */
	recorder_keep_listings(top->recorder, top->browser->annotated || !top->is_sampling);

	g_autoptr(profile) taken = recorder_take(top->recorder, error);

	if (!taken || !profile_narrow(&taken, top->filter, error))
		return false;
	accounting_add(&top->accounting, &taken->accounting, true);
	gaps_add(top->gaps, taken);
	g_queue_push_tail(&top->recent, g_steal_pointer(&taken));
	/* The last part is a short one, and does not push out a whole one. */
	if (top->is_sampling && top->recent.length > MAX(times->window_ns / times->refresh_ns, 1))
		profile_destroy(g_queue_pop_head(&top->recent));
	return true;
}

static bool show_window(struct top *top, GError **error)
{
	g_autoptr(profile) window = profile_create(top->browser->profile->kind);

	for (GList *link = top->recent.head; link; link = link->next)
		if (!profile_merge(window, link->data, NULL, error))
			return false;
	browser_show(top->browser, g_steal_pointer(&window));
	top->browser->status = top->is_sampling ? "live" : "target ended";
	top->is_stale = true;
	return true;
}

static bool stop_sampling(struct top *top, GError **error)
{
	top->is_sampling = false;
	recorder_stop(top->recorder);
	return take_samples(top, error);
}

static bool serve_recorder(struct top *top, bool is_readable, GError **error)
{
	if (is_readable && !recorder_serve(top->recorder, error))
		return false;
	if (recorder_target_ended(top->recorder))
		return stop_sampling(top, error) && show_window(top, error);
	if (monotonic_ns() < top->next_refresh_ns)
		return true;
	top->next_refresh_ns = MAX(top->next_refresh_ns + top->times->refresh_ns, monotonic_ns());
	return take_samples(top, error) && show_window(top, error);
}

static void serve_keys(struct top *top)
{
	struct browser *browser = top->browser;
	uint32_t key;

	while (!browser->wants_quit && terminal_read_key(top->terminal, &key)) {
		if (key)
			browser_press(browser, key);
		if (browser->wants_save) {
			save_view(browser);
			browser_catch_up(browser);
		}
		top->is_stale = true;
	}
}

static bool run(struct top *top, int64_t end_ns, GError **error)
{
	top->is_stale = true;
	while (!top->browser->wants_quit && !terminal_wants_stop(top->terminal) &&
	       monotonic_ns() < end_ns) {
		int64_t wake_ns = top->is_sampling ? MIN(top->next_refresh_ns, end_ns) : end_ns;
		struct pollfd fds[] = {
			{ terminal_fd(top->terminal), POLLIN },
			{ top->is_sampling ? recorder_fd(top->recorder) : -1, POLLIN },
		};

		show_notices(top);
		if (top->is_stale)
			terminal_draw(top->terminal, top->browser);
		top->is_stale = false;

		int64_t wait_ms = (wake_ns - monotonic_ns()) / NS_PER_MS + 1;

		if (poll(fds, G_N_ELEMENTS(fds), CLAMP(wait_ms, 0, LONGEST_WAIT_MS)) < 0 &&
		    errno != EINTR)
			return error_errno(error, "cannot wait for keys");
		serve_keys(top);
		if (top->is_sampling && !serve_recorder(top, fds[1].revents, error))
			return false;
	}
	return !top->is_sampling || stop_sampling(top, error);
}

static bool start_sampling(struct top *top, const struct recorder_options *options, GError **error)
{
	top->browser->status = "starting";
	terminal_draw(top->terminal, top->browser);
	top->is_sampling = terminal_hide(top->terminal, true, error) &&
			   (top->recorder = recorder_create(options, error)) &&
			   recorder_start(top->recorder, error);
	top->next_refresh_ns = monotonic_ns() + top->times->refresh_ns;
	return terminal_hide(top->terminal, false, top->is_sampling ? error : NULL) &&
	       top->is_sampling;
}

int top_watch(const struct recorder_options *options, const struct profile_filter *filter,
	      const struct top_times *times, enum inlines inlines, GError **error)
{
	g_autoptr(gaps) gaps = gaps_create(true);
	g_autoptr(browser) browser = browser_create(options->sampling.kind);
	g_autoptr(GAsyncQueue) new_notices = g_async_queue_new_full(g_free);
	g_autoptr(GPtrArray) old_notices = g_ptr_array_new_with_free_func(g_free);
	struct top top = { terminal_open(error),
			   browser,
			   .filter = filter,
			   .times = times,
			   .gaps = gaps,
			   .new_notices = new_notices,
			   .old_notices = old_notices };

	if (!top.terminal)
		return HOTMAP_ERROR_FAILED;
	browser_set_inlines(browser, inlines);
	accounting_init(&top.accounting);
	notice_redirect(queue_notice, new_notices);

	bool ran = start_sampling(&top, options, error) &&
		   run(&top, times->duration_ns ? monotonic_ns() + times->duration_ns : INT64_MAX,
		       error);
	int status = ran ? recorder_command_status(top.recorder) : HOTMAP_ERROR_FAILED;
	g_autofree char *summary = accounting_summary(&top.accounting);

	terminal_close(top.terminal);
	notice_redirect(NULL, NULL);
	show_notices(&top);
	for (guint i = 0; i < old_notices->len; i++)
		notice("%s", (const char *)g_ptr_array_index(old_notices, i));
	if (ran) {
		gaps_tell_cures(gaps, &top.accounting);
		notice("%s", summary);
	}
	g_queue_clear_full(&top.recent, (GDestroyNotify)profile_destroy);
	g_clear_pointer(&top.recorder, recorder_destroy);
	accounting_deinit(&top.accounting);
	return status;
}

bool top_browse(struct profile *profile, enum inlines inlines, GError **error)
{
	g_autoptr(browser) browser = browser_create(profile->kind);

	browser_set_inlines(browser, inlines);
	browser_show(browser, profile);
	browser->status = "saved profile";

	g_autoptr(terminal) terminal = terminal_open(error);

	return terminal && run(&(struct top){ terminal, browser }, INT64_MAX, error);
}
