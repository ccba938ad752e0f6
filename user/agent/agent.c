#include "agent/agent.h"

#include <malloc.h>
#include <sys/epoll.h>

#include "agent/server.h"
#include "base/notice.h"
#include "profile/merge.h"

#define MEMORY_SUBFOLDER "mem"
#define MAX_WAITING_WINDOWS 8
#define STALLED_AFTER_US (60L * G_USEC_PER_SEC)

struct agent {
	const struct agent_options *options;
	int kinds;
	struct recorder *recorders[PROFILE_KINDS];
	struct profile *windows[PROFILE_KINDS]; /* the slices of the current one, or NULL */
	struct accounting accounting;
	struct routes routes;
	struct server *server;
	struct pusher *pusher;
	GThreadPool *saver; /* one thread, so that a slow disk does not hold up sampling */
	bool saving_fails[PROFILE_KINDS];
	int epoll_fd;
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

static bool create_recorders(struct agent *agent, GError **error)
{
	for (int kind = 0; kind < agent->kinds; kind++) {
		struct recorder_options options =
			kind == PROFILE_STACKS ? agent->options->stacks : agent->options->memory;

		options.memory_bytes = agent->options->stacks.memory_bytes / agent->kinds;
		options.companion_of = agent->recorders[PROFILE_STACKS];
		agent->recorders[kind] = recorder_create(&options, error);
		if (!agent->recorders[kind])
			return false;
		if (epoll_ctl(agent->epoll_fd, EPOLL_CTL_ADD, recorder_fd(agent->recorders[kind]),
			      &(struct epoll_event){ .events = EPOLLIN }) < 0)
			return error_errno(error, "cannot wait for samples");
	}
	return true;
}

struct agent *agent_create(const struct agent_options *options, GError **error)
{
	g_autoptr(agent) agent = g_new0(struct agent, 1);
	struct routes *routes = &agent->routes;

	/* An arena for each client's thread would keep memory that the others cannot use. */
	mallopt(M_ARENA_MAX, 2);
	agent->options = options;
	agent->kinds = options->with_memory ? PROFILE_KINDS : 1;
	agent->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	accounting_init(&agent->accounting);
	routes->orders = orders_create();
	if (options->listen) {
		agent->server = server_create(options->listen, options->token_path, error);
		if (!agent->server)
			return NULL;
	}
	if (!open_stores(agent, error))
		return NULL;
	routes->metrics = metrics_create(options->labels, routes->stores);
	if (options->push.url) {
		agent->pusher =
			pusher_create(&options->push, routes->stores, routes->metrics, error);
		if (!agent->pusher)
			return NULL;
	}
	return create_recorders(agent, error) ? g_steal_pointer(&agent) : NULL;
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
	if (!agent->saver || (agent->server && !server_start(agent->server, &agent->routes, error)))
		return false;
	if (agent->pusher)
		pusher_start(agent->pusher);
	/* The first recorder starts the command, so it goes last. */
	for (int kind = agent->kinds; kind-- > 0;)
		if (!recorder_start(agent->recorders[kind], error))
			return false;
	return true;
}

void agent_destroy(struct agent *agent)
{
	orders_close(agent->routes.orders);
	if (agent->saver)
		g_thread_pool_free(agent->saver, false, true);
	g_clear_pointer(&agent->pusher, pusher_destroy);
	g_clear_pointer(&agent->server, server_destroy);
	g_clear_pointer(&agent->routes.metrics, metrics_destroy);
	for (int kind = agent->kinds; kind-- > 0;) {
		recorder_destroy(agent->recorders[kind]);
		profile_destroy(agent->windows[kind]);
		g_clear_pointer(&agent->routes.stores[kind], store_close);
	}
	orders_destroy(agent->routes.orders);
	accounting_deinit(&agent->accounting);
	close_fd(&agent->epoll_fd);
	g_free(agent);
}

int agent_fd(const struct agent *agent)
{
	return agent->epoll_fd;
}

static void set_label(void *name, void *value, void *profile)
{
	profile_set_label(profile, name, value);
}

/* A window is one slice, unless an order has cut it. */
static bool take_slices(struct agent *agent, GError **error)
{
	for (int kind = 0; kind < agent->kinds; kind++) {
		g_autoptr(profile) slice = recorder_take(agent->recorders[kind], error);

		if (!slice)
			return false;
		g_hash_table_foreach(agent->options->labels, set_label, slice);
		accounting_add(&agent->accounting, &slice->accounting, true);
		metrics_add_samples(agent->routes.metrics, slice);
		orders_add_slice(agent->routes.orders, slice);
		if (!agent->windows[kind])
			agent->windows[kind] = g_steal_pointer(&slice);
		else if (profile_merge(agent->windows[kind], slice, NULL, error))
			profile_join_windows(agent->windows[kind]);
		else
			return false;
	}
	return true;
}

bool agent_serve(struct agent *agent, GError **error)
{
	note_health(agent);
	for (int kind = 0; kind < agent->kinds; kind++)
		if (!recorder_serve(agent->recorders[kind], error))
			return false;
	return !orders_need_slice(agent->routes.orders) || take_slices(agent, error);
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
	for (int kind = 0; kind < agent->kinds; kind++)
		recorder_stop(agent->recorders[kind]);
	return agent_end_window(agent, error);
}

const struct recorder *agent_recorder(const struct agent *agent)
{
	return agent->recorders[PROFILE_STACKS];
}

const struct accounting *agent_accounting(const struct agent *agent)
{
	return &agent->accounting;
}
