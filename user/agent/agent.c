#include "agent/agent.h"

#include <malloc.h>

#include "agent/server.h"
#include "base/notice.h"
#include "input/folder.h"
#include "profile/merge.h"

#define MAX_WAITING_WINDOWS 8
#define STALLED_AFTER_US (60L * G_USEC_PER_SEC)

struct agent {
	const struct agent_options *options;
	int kinds;
	struct recorder *recorder;
	struct profile *windows[PROFILE_KINDS]; /* the slices of the current one, or NULL */
	struct accounting accounting;
	struct routes routes;
	struct server *server;
	struct pusher *pusher;
	GThreadPool *saver; /* one thread, so that a slow disk does not hold up sampling */
	bool saving_fails[PROFILE_KINDS];
};

static void save_window(void *item, void *context)
{
	struct agent *agent = context;
	struct profile *window = item;
	g_autoptr(GError) error = NULL;
	bool saved = store_add(agent->routes.stores[window->kind], window, &error);

	if (!saved && !agent->saving_fails[window->kind])
		notice("%s; windows are lost, and counted, until that passes", error->message);
	agent->saving_fails[window->kind] = !saved;
	metrics_count_window(agent->routes.metrics, saved ? "saved" : "write-failed");
	if (agent->pusher)
		pusher_wake(agent->pusher);
	profile_destroy(window);
	malloc_trim(0);
}

static bool open_stores(struct agent *agent, GError **error)
{
	const struct agent_options *options = agent->options;

	for (int kind = 0; kind < agent->kinds; kind++) {
		g_autofree char *folder =
			options->folder
				? g_build_filename(options->folder,
						   kind == PROFILE_MEMORY ? MEMORY_SUBFOLDER : NULL,
						   NULL)
				: NULL;

		agent->routes.stores[kind] =
			store_open(&(struct store_options){ folder, options->keep_ns,
							    options->keep_bytes / agent->kinds,
							    options->push.url },
				   error);
		if (!agent->routes.stores[kind])
			return false;
	}
	return true;
}

static bool create_recorder(struct agent *agent, GError **error)
{
	const struct recorder_options *stacks = &agent->options->stacks;
	struct recorder_options both = agent->options->memory;

	both.also_stacks = &stacks->sampling;
	both.sampling.wakers = stacks->sampling.wakers;
	both.memory_bytes = stacks->memory_bytes;
	both.user_stacks_only = stacks->user_stacks_only;
	both.kernel_stacks_only = stacks->kernel_stacks_only;
	both.native_stacks = stacks->native_stacks;
	agent->recorder = recorder_create(agent->options->with_memory ? &both : stacks, error);
	return agent->recorder;
}

struct agent *agent_create(const struct agent_options *options, GError **error)
{
	g_autoptr(agent) agent = g_new0(struct agent, 1);
	struct routes *routes = &agent->routes;

	/* An arena for each client's thread would keep memory that the others cannot use. */
	mallopt(M_ARENA_MAX, 2);
	agent->options = options;
	agent->kinds = options->with_memory ? PROFILE_KINDS : 1;
	accounting_init(&agent->accounting);
	routes->requests = live_requests_create();
	if (options->listen) {
		agent->server = server_create(options->listen, options->token_path, error);
		if (!agent->server)
			return NULL;
	}
	if (!open_stores(agent, error))
		return NULL;
	routes->pages = page_maker_create(routes->stores, options->listen ? options->folder : NULL,
					  options->stacks.memory_bytes);
	routes->metrics = metrics_create(options->labels, routes->stores);
	if (options->push.url) {
		agent->pusher =
			pusher_create(&options->push, routes->stores, routes->metrics, error);
		if (!agent->pusher)
			return NULL;
	}
	return create_recorder(agent, error) ? g_steal_pointer(&agent) : NULL;
}

static void note_health(struct agent *agent)
{
	__atomic_store_n(&agent->routes.healthy_until_us, g_get_monotonic_time() + STALLED_AFTER_US,
			 __ATOMIC_RELAXED);
}

bool agent_start(struct agent *agent, GError **error)
{
	note_health(agent);
	agent->saver = g_thread_pool_new(save_window, agent, 1, true, error);
	if (!agent->saver || !recorder_start(agent->recorder, error))
		return false;
	if (agent->pusher)
		pusher_start(agent->pusher);
	/* Last, so that its notice also means that sampling has begun. */
	return !agent->server || server_start(agent->server, &agent->routes, error);
}

void agent_destroy(struct agent *agent)
{
	live_requests_close(agent->routes.requests);
	if (agent->routes.pages)
		page_maker_stop(agent->routes.pages);
	if (agent->saver)
		g_thread_pool_free(agent->saver, false, true);
	g_clear_pointer(&agent->pusher, pusher_destroy);
	g_clear_pointer(&agent->server, server_destroy);
	g_clear_pointer(&agent->routes.pages, page_maker_destroy);
	g_clear_pointer(&agent->routes.metrics, metrics_destroy);
	recorder_destroy(agent->recorder);
	for (int kind = 0; kind < agent->kinds; kind++) {
		profile_destroy(agent->windows[kind]);
		g_clear_pointer(&agent->routes.stores[kind], store_close);
	}
	live_requests_destroy(agent->routes.requests);
	accounting_deinit(&agent->accounting);
	g_free(agent);
}

static void set_label(void *name, void *value, void *profile)
{
	profile_set_label(profile, name, value);
}

/* Takes the slice over. */
static bool add_slice(struct agent *agent, struct profile *slice, GError **error)
{
	struct profile **window = &agent->windows[slice->kind];

	g_hash_table_foreach(agent->options->labels, set_label, slice);
	accounting_add(&agent->accounting, &slice->accounting, true);
	metrics_add_samples(agent->routes.metrics, slice);
	live_requests_add_slice(agent->routes.requests, slice);
	if (!*window) {
		*window = slice;
		return true;
	}

	bool merged = profile_merge_joined(*window, slice, NULL, error);

	profile_destroy(slice);
	return merged;
}

/* A window is one slice, unless a request for a live profile has cut it. */
static bool take_slices(struct agent *agent, GError **error)
{
	struct profile *slices[PROFILE_KINDS] = {};
	bool ok = recorder_take_each(agent->recorder, slices, error);

	for (int kind = 0; kind < agent->kinds; kind++) {
		if (ok)
			ok = add_slice(agent, slices[kind], error);
		else
			profile_destroy(slices[kind]);
	}
	return ok;
}

bool agent_serve(struct agent *agent, GError **error)
{
	note_health(agent);
	return recorder_serve(agent->recorder, error) &&
	       (!live_requests_need_slice(agent->routes.requests) || take_slices(agent, error));
}

bool agent_end_window(struct agent *agent, GError **error)
{
	if (!take_slices(agent, error))
		return false;
	for (int kind = 0; kind < agent->kinds; kind++) {
		g_autoptr(profile) window = g_steal_pointer(&agent->windows[kind]);

		if (g_thread_pool_unprocessed(agent->saver) < MAX_WAITING_WINDOWS) {
			g_thread_pool_push(agent->saver, g_steal_pointer(&window), NULL);
		} else {
			metrics_count_window(agent->routes.metrics, "disk-too-slow");
			notice_once("the disk does not keep up, so windows are lost, and counted; "
				    "lengthen -i");
		}
	}
	return true;
}

bool agent_stop(struct agent *agent, GError **error)
{
	recorder_stop(agent->recorder);
	return agent_end_window(agent, error);
}

const struct recorder *agent_recorder(const struct agent *agent)
{
	return agent->recorder;
}

const struct accounting *agent_accounting(const struct agent *agent)
{
	return &agent->accounting;
}
