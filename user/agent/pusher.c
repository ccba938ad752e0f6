/*
 * A round goes once through the unsent windows. While the server is unavailable, the window in hand
 * is sent again after growing delays. A window that seems to fail for a reason of its own is
 * skipped until the next round, so that it holds up no other.
 */
#include "agent/pusher.h"

#include "base/notice.h"

#define FIRST_DELAY_US G_USEC_PER_SEC
#define LONGEST_DELAY_US (60L * G_USEC_PER_SEC)
#define LONGEST_RETRY_AFTER_SECONDS 600
#define STOP_TIMEOUT_US (3L * G_USEC_PER_SEC)
/* After so many of PUSH_FAILED, a window is skipped. */
#define MOST_FAILURES 3

struct pusher {
	struct store *stores[PROFILE_KINDS];
	struct metrics *metrics;
	const struct push_protocol *protocol;
	struct push_client *client;
	GThread *thread;

	GMutex lock; /* over the next three */
	GCond changed;
	bool woken;
	int64_t give_up_at_us; /* 0 until we are asked to stop */

	/* The window in hand, so that a retry goes on with the part that failed. */
	enum profile_kind kind;
	char *name;
	struct upload *upload;
	guint parts_sent;
	bool partly_rejected;
	int failures;
	int64_t delay_us; /* 0 while all is well */

	char *skipped[PROFILE_KINDS];	     /* the latest window that this round has skipped */
	int64_t round_delay_us;		     /* 0 if the last round skipped none */
	char *newest_failing[PROFILE_KINDS]; /* of those ever skipped after PUSH_FAILED */
};

static bool time_is_up(void *context)
{
	struct pusher *pusher = context;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&pusher->lock);

	return pusher->give_up_at_us && g_get_monotonic_time() > pusher->give_up_at_us;
}

struct pusher *pusher_create(const struct push_options *options,
			     struct store *const stores[PROFILE_KINDS], struct metrics *metrics,
			     GError **error)
{
	struct pusher *pusher = g_new0(struct pusher, 1);

	memcpy(pusher->stores, stores, sizeof(pusher->stores));
	pusher->metrics = metrics;
	pusher->protocol = options->protocol;
	pusher->client = push_client_create(options, time_is_up, pusher, error);
	if (!pusher->client)
		g_clear_pointer(&pusher, g_free);
	return pusher;
}

static void finish_window(struct pusher *pusher, const char *outcome)
{
	store_mark_sent(pusher->stores[pusher->kind], pusher->name);
	metrics_count_push(pusher->metrics, outcome);
	g_clear_pointer(&pusher->upload, upload_destroy);
	g_clear_pointer(&pusher->name, g_free);
}

static int64_t longer(int64_t delay_us)
{
	return CLAMP(2 * delay_us, FIRST_DELAY_US, LONGEST_DELAY_US);
}

static void skip_window(struct pusher *pusher)
{
	metrics_count_push(pusher->metrics, "retried");
	g_free(pusher->skipped[pusher->kind]);
	pusher->skipped[pusher->kind] = g_steal_pointer(&pusher->name);
	g_clear_pointer(&pusher->upload, upload_destroy);
}

/* False if this round has no more windows. */
static bool take_oldest(struct pusher *pusher)
{
	g_autoptr(GError) error = NULL;

	for (int kind = 0; kind < PROFILE_KINDS && pusher->stores[kind]; kind++) {
		g_autofree char *name =
			store_next_unsent(pusher->stores[kind], pusher->skipped[kind]);

		if (name && (!pusher->name || strcmp(name, pusher->name) < 0)) {
			g_free(pusher->name);
			pusher->name = g_steal_pointer(&name);
			pusher->kind = kind;
		}
	}
	if (!pusher->name)
		return false;
	pusher->parts_sent = pusher->failures = 0;
	pusher->partly_rejected = false;

	g_autoptr(profile) window = store_read(pusher->stores[pusher->kind], pusher->name, &error);

	pusher->upload = window ? pusher->protocol->prepare(window, &error) : NULL;
	if (error && error->domain == G_FILE_ERROR) {
		notice_once("cannot read a window to push it: %s; it waits, and is tried again",
			    error->message);
		skip_window(pusher);
	} else if (error) {
		notice("%s is not pushed: %s", pusher->name, error->message);
		finish_window(pusher, "rejected");
	}
	return true;
}

/* Returns when the next round is due, even if no new window comes. */
static int64_t end_round(struct pusher *pusher)
{
	bool any_left = false;

	for (int kind = 0; kind < PROFILE_KINDS; kind++) {
		any_left |= pusher->skipped[kind] != NULL;
		g_clear_pointer(&pusher->skipped[kind], g_free);
	}
	pusher->round_delay_us = any_left ? longer(pusher->round_delay_us) : 0;
	return any_left ? g_get_monotonic_time() + pusher->round_delay_us : INT64_MAX;
}

/* The jitter keeps a fleet from coming back all at once. */
static void back_off(struct pusher *pusher, const struct push_answer *answer)
{
	const char *endpoint = push_client_endpoint(pusher->client);

	if (!pusher->delay_us && answer->status)
		notice("%s answered %ld %s; windows wait, and are sent again", endpoint,
		       answer->status, answer->text->str);
	else if (!pusher->delay_us)
		notice("cannot push to %s: %s; windows wait, and are sent again", endpoint,
		       answer->text->str);
	metrics_count_push(pusher->metrics, "retried");
	pusher->delay_us = longer(pusher->delay_us);

	int64_t wait_us =
		MAX(pusher->delay_us * g_random_double_range(0.5, 1),
		    MIN(answer->retry_after_seconds, LONGEST_RETRY_AFTER_SECONDS) * G_USEC_PER_SEC);
	int64_t until_us = g_get_monotonic_time() + wait_us;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&pusher->lock);

	/* A failure after we were asked to stop is the last. */
	if (pusher->give_up_at_us)
		pusher->give_up_at_us = 1;
	while (!pusher->give_up_at_us &&
	       g_cond_wait_until(&pusher->changed, &pusher->lock, until_us))
		;
}

/*
 * Counts a PUSH_FAILED. A window that has used its tries in an earlier round gets no more while the
 * others go through, and none does once we are stopping.
 */
static bool has_used_its_tries(struct pusher *pusher)
{
	char **newest = &pusher->newest_failing[pusher->kind];
	bool failed_before = g_strcmp0(pusher->name, *newest) <= 0;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&pusher->lock);

	if (++pusher->failures < MOST_FAILURES && !pusher->give_up_at_us &&
	    (!failed_before || pusher->delay_us))
		return false;
	if (!failed_before) {
		g_free(*newest);
		*newest = g_strdup(pusher->name);
	}
	return true;
}

static void send_next_part(struct pusher *pusher)
{
	const char *endpoint = push_client_endpoint(pusher->client);
	struct push_answer answer =
		push_client_post(pusher->client, pusher->upload->query,
				 pusher->upload->bodies->pdata[pusher->parts_sent]);
	enum push_result result =
		answer.status ? pusher->protocol->classify(&answer) : PUSH_UNAVAILABLE;

	if (result == PUSH_PARTLY_REJECTED) {
		notice_once("%s refused part of a window: %s", endpoint, answer.text->str);
		pusher->partly_rejected = true;
		result = PUSH_ACCEPTED;
	}
	if (result == PUSH_REJECTED) {
		notice_once("%s refused a window: %ld %s", endpoint, answer.status,
			    answer.text->str);
		finish_window(pusher, "rejected");
	} else if (result == PUSH_FAILED && !pusher->parts_sent && has_used_its_tries(pusher)) {
		/* Not after a part has gone, which would then be counted twice. */
		skip_window(pusher);
	} else if (result != PUSH_ACCEPTED) {
		back_off(pusher, &answer);
	} else {
		if (pusher->delay_us)
			notice("pushing to %s works again", endpoint);
		pusher->delay_us = 0;
		if (++pusher->parts_sent == pusher->upload->bodies->len)
			finish_window(pusher, pusher->partly_rejected ? "rejected" : "sent");
	}
}

/* False if we should stop instead. */
static bool wait_for_window(struct pusher *pusher, int64_t until_us)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&pusher->lock);

	while (!pusher->woken && !pusher->give_up_at_us)
		if (!g_cond_wait_until(&pusher->changed, &pusher->lock, until_us))
			return true;

	bool woken = pusher->woken;

	pusher->woken = false;
	return woken;
}

static void *push_all(void *context)
{
	struct pusher *pusher = context;

	while (!time_is_up(pusher)) {
		if (pusher->upload && !pusher->upload->bodies->len)
			finish_window(pusher, "sent");
		else if (pusher->upload)
			send_next_part(pusher);
		else if (!take_oldest(pusher) && !wait_for_window(pusher, end_round(pusher)))
			break;
	}
	return NULL;
}

void pusher_start(struct pusher *pusher)
{
	pusher->thread = g_thread_new("hotmap-push", push_all, pusher);
}

void pusher_wake(struct pusher *pusher)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&pusher->lock);

	pusher->woken = true;
	g_cond_signal(&pusher->changed);
}

void pusher_destroy(struct pusher *pusher)
{
	g_mutex_lock(&pusher->lock);
	pusher->give_up_at_us = g_get_monotonic_time() + STOP_TIMEOUT_US;
	g_cond_signal(&pusher->changed);
	g_mutex_unlock(&pusher->lock);
	g_clear_pointer(&pusher->thread, g_thread_join);
	g_clear_pointer(&pusher->upload, upload_destroy);
	end_round(pusher);
	for (int kind = 0; kind < PROFILE_KINDS; kind++)
		g_free(pusher->newest_failing[kind]);
	push_client_destroy(pusher->client);
	g_free(pusher->name);
	g_free(pusher);
}
