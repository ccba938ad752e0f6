#include "agent/routes.h"

#include <microhttpd.h>

#include "base/quantity.h"
#include "base/text.h"
#include "input/folder.h"
#include "output/export/writers.h"
#include "output/picture/html.h"
#include "profile/merge.h"
#include "profile/waits.h"

#define DEFAULT_SECONDS "30"
#define MAX_SECONDS 600
#define DEFAULT_SINCE "10m"
#define MAX_PAGE_BYTES (32 * MIB)
/* More windows than this lose their separate times, which only the heat map shows. */
#define MAX_PAGE_WINDOWS 120

struct reply reply_text(unsigned int status, const char *text)
{
	g_autofree char *printable = text_printable(text);
	char *line = g_strconcat(printable, "\n", NULL);

	return (struct reply){ status, "text/plain; charset=utf-8",
			       g_bytes_new_take(line, strlen(line)) };
}

static struct reply reply_with(profile_writer *write, const char *type,
			       const struct profile *profile)
{
	g_autoptr(GError) error = NULL;
	GBytes *body = profile_write_bytes(write, profile, &error);

	return body ? (struct reply){ MHD_HTTP_OK, type, body }
		    : reply_text(MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);
}

static const char *argument_or(const struct request *request, const char *name, const char *absent)
{
	const char *value = request->argument(request, name);

	return value ? value : absent;
}

static bool asks_for_waits(const struct request *request)
{
	return g_ascii_strcasecmp(argument_or(request, "profile", ""), "waits") == 0;
}

/* Whether it has what was asked for. Waits beside samples would change what pprof adds up. */
static bool keep_requested(struct profile *profile, const struct request *request)
{
	bool waits = asks_for_waits(request);

	if (profile_has_event_of(profile, waits) && profile_has_event_of(profile, !waits))
		profile_keep_events_of(profile, waits);
	return !waits || !profile->events->len || profile_has_event_of(profile, true);
}

#define NO_WAITS "there are no waits; start the agent with --off-cpu"

/* -1 on failure. */
static int requested_kind(const struct routes *routes, const struct request *request,
			  GError **error)
{
	int kind = NAME_INDEX(profile_kind_names, argument_or(request, "profile", "stacks"));

	if (asks_for_waits(request))
		return PROFILE_STACKS;
	if (kind >= 0 && routes->stores[kind])
		return kind;
	error_usage(error, "profile is stacks or, if the agent runs with --mem, memory; or, with "
			   "--off-cpu, waits");
	return -1;
}

static struct reply answer_profile(struct routes *routes, const struct request *request)
{
	g_autoptr(GError) error = NULL;
	int kind = requested_kind(routes, request, &error);
	uint64_t seconds;

	if (kind < 0 ||
	    !quantity_parse_count("seconds", argument_or(request, "seconds", DEFAULT_SECONDS), 1,
				  MAX_SECONDS, &seconds, &error))
		return reply_text(MHD_HTTP_BAD_REQUEST, error->message);

	g_autoptr(profile) profile =
		live_requests_await(routes->requests, kind, seconds * NS_PER_SECOND);

	if (!profile)
		return reply_text(MHD_HTTP_SERVICE_UNAVAILABLE,
				  "too many profiles are being taken; try again later");
	if (!keep_requested(profile, request))
		return reply_text(MHD_HTTP_BAD_REQUEST, NO_WAITS);
	return reply_with(pprof_write, "application/octet-stream", profile);
}

/* NULL if it would take too much memory. */
static struct profile *merge_windows(struct store *store, enum profile_kind kind,
				     const GPtrArray *names, bool joined)
{
	g_autoptr(profile) sum = profile_create(kind);
	g_autoptr(GPtrArray) unreadable = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < names->len; i++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(profile) window = store_read(store, names->pdata[i], &error);

		if (window && profile_is_blank(window))
			error_failed(&error, "it is empty");
		else if (window)
			(joined ? profile_merge_joined : profile_merge)(sum, window, NULL, &error);
		if (error)
			g_ptr_array_add(unreadable,
					g_strjoin(": ", names->pdata[i], error->message, NULL));
		if (profile_bytes(sum) > MAX_PAGE_BYTES)
			return NULL;
	}
	folder_note_unreadable(sum, unreadable);
	return g_steal_pointer(&sum);
}

static struct reply render_page(struct routes *routes, const struct request *request,
				enum profile_kind kind, struct time_range range)
{
	struct store *store = routes->stores[kind];
	g_autoptr(GPtrArray) names = store_list(store, range);
	g_autoptr(profile) sum =
		names->len <= MAX_PAGE_WINDOWS ? merge_windows(store, kind, names, false) : NULL;

	if (!sum)
		sum = merge_windows(store, kind, names, true);
	if (!sum)
		return reply_text(MHD_HTTP_BAD_REQUEST,
				  "this range holds too much for the agent; ask for a shorter "
				  "one, as /?since=2m, or run 'hotmap report' on its folder");

	bool has_waits = profile_has_event_of(sum, true);

	if (!keep_requested(sum, request))
		return reply_text(MHD_HTTP_BAD_REQUEST, NO_WAITS);
	if (!names->len)
		profile_add_note(sum, "No finished window lies in this range.");
	profile_add_note(sum, "For another time, open /?since=2h&until=1h%s%s.",
			 routes->stores[PROFILE_MEMORY] ? "; for memory, add &profile=memory" : "",
			 has_waits ? "; for waits, add &profile=waits" : "");
	return reply_with(html_write, "text/html; charset=utf-8", sum);
}

static struct reply answer_page(struct routes *routes, const struct request *request)
{
	g_autoptr(GError) error = NULL;
	int kind = requested_kind(routes, request, &error);
	struct time_range range;

	if (kind < 0 ||
	    !time_parse("since", argument_or(request, "since", DEFAULT_SINCE), &range.since_ns,
			&error) ||
	    !time_parse("until", argument_or(request, "until", "now"), &range.until_ns, &error) ||
	    !time_range_check(range, &error))
		return reply_text(MHD_HTTP_BAD_REQUEST, error->message);
	if (!g_mutex_trylock(&routes->page_lock))
		return reply_text(MHD_HTTP_SERVICE_UNAVAILABLE,
				  "another page is being made; try again");

	struct reply reply = render_page(routes, request, kind, range);

	g_mutex_unlock(&routes->page_lock);
	return reply;
}

struct reply routes_answer(struct routes *routes, const struct request *request)
{
	if (strcmp(request->path, "/healthz") == 0)
		return g_get_monotonic_time() <
				       __atomic_load_n(&routes->healthy_until_us, __ATOMIC_RELAXED)
			       ? reply_text(MHD_HTTP_OK, "ok")
			       : reply_text(MHD_HTTP_SERVICE_UNAVAILABLE, "sampling has stalled");
	if (strcmp(request->path, "/metrics") == 0)
		return (struct reply){ MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
				       metrics_render(routes->metrics) };
	if (strcmp(request->path, "/debug/pprof/profile") == 0)
		return answer_profile(routes, request);
	if (strcmp(request->path, "/") == 0)
		return answer_page(routes, request);
	return reply_text(MHD_HTTP_NOT_FOUND,
			  "the paths are /, /metrics, /healthz and /debug/pprof/profile");
}
