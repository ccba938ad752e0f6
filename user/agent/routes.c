#include "agent/routes.h"

#include <microhttpd.h>

#include "base/quantity.h"
#include "base/text.h"
#include "output/export/writers.h"
#include "profile/waits.h"

#define DEFAULT_SECONDS "30"
#define MAX_SECONDS 600
#define HTML_TYPE "text/html; charset=utf-8"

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

/* -1 on failure. */
static int requested_kind(const struct request *request, bool has_memory, GError **error)
{
	int kind = NAME_INDEX(profile_kind_names, argument_or(request, "profile", "stacks"));

	if (asks_for_waits(request))
		return PROFILE_STACKS;
	if (kind == PROFILE_STACKS || (kind == PROFILE_MEMORY && has_memory))
		return kind;
	error_usage(error, "profile is stacks or, if the agent runs with --mem, memory; or, with "
			   "--off-cpu, waits");
	return -1;
}

static struct reply answer_profile(struct routes *routes, const struct request *request)
{
	g_autoptr(GError) error = NULL;
	int kind = requested_kind(request, routes->stores[PROFILE_MEMORY], &error);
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

bool routes_take_argument(const char *name)
{
	return g_strv_contains((const char *[]){ "since", "until", "profile", "seconds", NULL },
			       name);
}

/* A person gets a page from which to try again, and a script one line. */
static struct reply refuse_page(struct routes *routes, const struct request *request,
				unsigned int status, const char *problem)
{
	return request->wants_html ? (struct reply){ status, HTML_TYPE,
						     page_make_refusal(routes->pages, problem) }
				   : reply_text(status, problem);
}

static struct reply answer_page(struct routes *routes, const struct request *request)
{
	const char *unknown =
		request->argument(request, "seconds") ? "seconds" : request->unknown_argument;
	g_autofree char *remark =
		unknown ? g_strdup_printf("'%s' in the address changes nothing; the page takes "
					  "since, until and profile",
					  unknown)
			: NULL;
	struct page_request wanted = { request->argument(request, "since"),
				       request->argument(request, "until"), asks_for_waits(request),
				       remark };
	g_autoptr(GError) error = NULL;
	GBytes *page = requested_kind(request, page_maker_has_memory(routes->pages), &error) >= 0
			       ? page_make(routes->pages, &wanted, &error)
			       : NULL;

	if (page)
		return (struct reply){ MHD_HTTP_OK, HTML_TYPE, page };
	return refuse_page(routes, request,
			   error->code == HOTMAP_ERROR_USAGE ? MHD_HTTP_BAD_REQUEST
							     : MHD_HTTP_SERVICE_UNAVAILABLE,
			   error->message);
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
	return refuse_page(routes, request, MHD_HTTP_NOT_FOUND,
			   "the paths are /, /metrics, /healthz and /debug/pprof/profile");
}
