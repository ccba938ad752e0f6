#include "target/scope.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/notice.h"
#include "sys/bpf_loader.h"
#include "sys/cgroups.h"
#include "sys/cpus.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU
/* The children get a hint once they have had so many ticks, and so many times the parents'. */
#define HINT_LEAST_TICKS 10
#define HINT_RATIO 10
#define FIRST_LOOK_US (G_USEC_PER_SEC / 2)

/* A named process or thread, while it lives. */
struct watched {
	int id;
	bool is_thread;
	int fd; /* a pidfd, or a thread's folder in /proc */
};

static void clear_watched(void *watched)
{
	close_fd(&((struct watched *)watched)->fd);
}

/* Everything that we read there goes by PIDs, which must be ours. */
static bool check_proc(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	return (self && strtol(self, NULL, 10) == getpid()) ||
	       error_failed(error, "/proc is not that of our PID namespace; mount it with "
				   "'mount -t proc proc /proc', or use 'unshare --mount-proc'");
}

static void poll_for_exit(struct scope *scope, int pidfd)
{
	epoll_ctl(scope->epoll_fd, EPOLL_CTL_ADD, pidfd,
		  &(struct epoll_event){ .events = EPOLLIN });
}

static bool watch(struct scope *scope, int id, bool is_thread, GError **error)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d", id);
	struct watched watched = { id, is_thread,
				   is_thread ? open(folder, O_PATH | O_CLOEXEC)
					     : pidfd_open(id, 0) };

	if (watched.fd >= 0) {
		g_array_append_val(scope->watched, watched);
		if (!is_thread)
			poll_for_exit(scope, watched.fd);
		return true;
	}
	if (errno != ESRCH && errno != ENOENT && errno != EINVAL)
		return error_errno(error, "cannot watch process %d", id);
	if (access(folder, F_OK) == 0)
		return error_failed(error, "-p %d is a thread, not a process; use -t %d", id, id);
	return error_failed(error,
			    "-%c %d: no such %s in this PID namespace; look its id up with ps",
			    is_thread ? 't' : 'p', id, is_thread ? "thread" : "process");
}

static bool watch_all(struct scope *scope, const GArray *ids, bool are_threads, GError **error)
{
	for (guint i = 0; i < ids->len; i++)
		if (!watch(scope, g_array_index(ids, int, i), are_threads, error))
			return false;
	return true;
}

static bool is_covered(GPtrArray *paths, guint index)
{
	for (guint i = 0; i < paths->len; i++) {
		bool same = strcmp(paths->pdata[index], paths->pdata[i]) == 0;

		if (same ? i < index : cgroup_is_under(paths->pdata[index], paths->pdata[i]))
			return true;
	}
	return false;
}

static bool open_cgroups(struct scope *scope, GError **error)
{
	GPtrArray *names = scope->target->cgroups;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(free);

	if (names->len > FILTER_MAX_CGROUPS)
		return error_usage(error, "-G takes at most %d cgroups; name their parent instead",
				   FILTER_MAX_CGROUPS);
	for (guint i = 0; i < names->len; i++) {
		char *path = cgroup_resolve(names->pdata[i], error);

		if (!path)
			return false;
		g_ptr_array_add(paths, path);
	}
	for (guint i = 0; i < paths->len; i++) {
		if (is_covered(paths, i))
			continue;

		int fd = open(paths->pdata[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return error_errno(error, "cannot open cgroup %s", (char *)paths->pdata[i]);
		g_array_append_val(scope->cgroup_fds, fd);
	}
	return true;
}

static bool check_cpus(const GArray *cpus, GError **error)
{
	g_autoptr(GArray) present = cpus_read("/sys/devices/system/cpu/present");
	g_autofree char *list = cpus_describe(present);

	for (guint i = 0; i < cpus->len; i++)
		if (!cpus_contain(present, g_array_index(cpus, int, i)))
			return error_failed(error, "-C: there is no CPU %d; choose among %s",
					    g_array_index(cpus, int, i), list);
	return true;
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static bool check_children(const struct target *target, GError **error)
{
	if (target->children && !target->pids->len)
		return error_usage(error, "--children goes with -p; a command's or a cgroup's "
					  "children are followed without it");
	return !target->children || descendants_check(error);
}

static void start_looking_at_children(struct scope *scope)
{
	const struct target *target = scope->target;

	if (!target->pids->len || target->tids->len || target->children)
		return;
	scope->first_time = descendants_time(target->pids);
	scope->started_us = g_get_monotonic_time();
	scope->next_look_us = scope->started_us + FIRST_LOOK_US;
}

/* Each look waits twice as long as the one before. */
static void look_at_children(struct scope *scope)
{
	struct family_time now = descendants_time(scope->target->pids);
	int64_t own = now.own - scope->first_time.own;
	int64_t theirs = now.of_descendants - scope->first_time.of_descendants;

	scope->next_look_us = 2 * g_get_monotonic_time() - scope->started_us;
	if (theirs < HINT_LEAST_TICKS || theirs < HINT_RATIO * own)
		return;
	scope->next_look_us = 0;
	notice("-p names a parent that mostly waits while its children work; add --children to "
	       "include them");
}

struct scope *scope_create(const struct target *target, bool command_output_to_stderr,
			   GError **error)
{
	g_autoptr(scope) scope = g_new0(struct scope, 1);

	scope->target = target;
	scope->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	scope->objects = g_ptr_array_new();
	scope->links = bpf_loader_new_links();
	scope->cgroup_fds = g_array_new(false, false, sizeof(int));
	g_array_set_clear_func(scope->cgroup_fds, (GDestroyNotify)close_fd);
	scope->watched = g_array_new(false, false, sizeof(struct watched));
	g_array_set_clear_func(scope->watched, clear_watched);

	if (!check_children(target, error))
		return NULL;
	if (target->command) {
		scope->child = child_fork(target->command, command_output_to_stderr, error);
		if (!scope->child)
			return NULL;
		poll_for_exit(scope, child_fd(scope->child));
	}
	raise_descriptor_limit();
	if (!check_proc(error) || !watch_all(scope, target->pids, false, error) ||
	    !watch_all(scope, target->tids, true, error) || !open_cgroups(scope, error) ||
	    !check_cpus(target->cpus, error))
		return NULL;
	start_looking_at_children(scope);
	return g_steal_pointer(&scope);
}

void scope_destroy(struct scope *scope)
{
	if (!scope)
		return;
	if (scope->next_look_us)
		look_at_children(scope);
	g_ptr_array_unref(scope->links);
	g_ptr_array_unref(scope->objects);
	g_array_unref(scope->watched);
	g_array_unref(scope->cgroup_fds);
	child_destroy(scope->child);
	close_fd(&scope->epoll_fd);
	g_free(scope);
}

static const char *const follow_programs[] = { "filter_follow_fork", "filter_follow_exec" };

static struct bpf_map *id_map(struct bpf_object *object, bool of_threads)
{
	return bpf_object__find_map_by_name(object, of_threads ? "filter_tids" : "filter_pids");
}

uint32_t scope_pid_namespace(void)
{
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) < 0 || namespace.st_ino == INITIAL_PID_NAMESPACE)
		return 0;
	return namespace.st_ino;
}

void scope_configure(const struct scope *scope, struct bpf_object *object,
		     struct filter_config *config)
{
	const struct target *target = scope->target;

	*config = (struct filter_config){
		.cgroup_count = scope->cgroup_fds->len,
		.by_pid = target->pids->len > 0,
		.by_tid = target->tids->len > 0,
		.by_cpu = target->cpus->len > 0,
		.by_command = target_follows_command(target),
		.with_children = target->children,
		.idle = target->idle,
		.pid_namespace = scope_pid_namespace(),
	};
	for (guint i = 0; i < scope->cgroup_fds->len; i++) {
		struct stat folder = {};

		fstat(g_array_index(scope->cgroup_fds, int, i), &folder);
		config->cgroup_ids[i] = folder.st_ino;
	}
	for (guint i = 0; i < target->cpus->len; i++) {
		int cpu = g_array_index(target->cpus, int, i);

		config->cpus[cpu / 64] |= 1UL << cpu % 64;
	}
	bpf_map__set_max_entries(id_map(object, false), MAX(target->pids->len, 1));
	bpf_map__set_max_entries(id_map(object, true), MAX(target->tids->len, 1));
	for (size_t i = 0; i < G_N_ELEMENTS(follow_programs); i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, follow_programs[i]),
			config->by_command || config->with_children);
}

static bool put(struct bpf_map *map, uint32_t key, uint32_t value, GError **error)
{
	return bpf_map__update_elem(map, &key, sizeof(key), &value, sizeof(value), 0) == 0 ||
	       error_errno(error, "cannot tell BPF the target (%s)", bpf_map__name(map));
}

struct marking {
	struct bpf_map *followed;
	GError *error;
};

static void mark_process(int pid, void *context)
{
	struct marking *marking = context;
	autoclose int fd = pidfd_open(pid, 0);
	uint32_t state = FOLLOW_NOW;

	if (fd >= 0 &&
	    bpf_map__update_elem(marking->followed, &fd, sizeof(fd), &state, sizeof(state), 0) == 0)
		return;
	/* It may have exited meanwhile. */
	if (errno != ESRCH && errno != ENOENT && errno != EINVAL && !marking->error)
		error_errno(&marking->error, "--children: cannot follow process %d", pid);
}

/*
 * A process is marked before its children are listed, so each child is listed or inherits the mark.
 * But the kernel's list may skip a child when another exits, so it is read twice.
 */
static bool mark_present_processes(const GArray *pids, struct bpf_map *followed, GError **error)
{
	struct marking marking = { followed };

	for (int pass = 0; pass < 2; pass++)
		g_array_unref(descendants_list(pids, mark_process, &marking));
	if (marking.error)
		g_propagate_error(error, marking.error);
	return !marking.error;
}

static bool follow_descendants(struct scope *scope, struct bpf_object *object, GError **error)
{
	struct bpf_map *followed = bpf_object__find_map_by_name(object, "filter_followed");

	for (size_t i = 0; i < G_N_ELEMENTS(follow_programs); i++) {
		struct bpf_link *link = bpf_program__attach(
			bpf_object__find_program_by_name(object, follow_programs[i]));

		if (!link)
			return error_errno(error, "cannot follow the target's children");
		g_ptr_array_add(scope->links, link);
	}
	if (scope->target->children)
		return mark_present_processes(scope->target->pids, followed, error);
	return put(followed, child_fd(scope->child), FOLLOW_FROM_EXEC, error);
}

bool scope_apply(struct scope *scope, struct bpf_object *object, GError **error)
{
	g_ptr_array_add(scope->objects, object);
	for (guint i = 0; i < scope->watched->len; i++) {
		struct watched *watched = &g_array_index(scope->watched, struct watched, i);

		if (!put(id_map(object, watched->is_thread), watched->id, 0, error))
			return false;
	}
	for (guint i = 0; i < scope->cgroup_fds->len; i++)
		if (!put(bpf_object__find_map_by_name(object, "filter_cgroups"), i,
			 g_array_index(scope->cgroup_fds, int, i), error))
			return false;
	if (target_follows_command(scope->target) || scope->target->children)
		return follow_descendants(scope, object, error);
	return true;
}

static void add_threads_of(int pid, GHashTable *tids)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	const char *name;

	while (folder && (name = g_dir_read_name(folder)))
		g_hash_table_add(tids, GINT_TO_POINTER(strtol(name, NULL, 10)));
}

GArray *scope_threads(const struct scope *scope)
{
	const struct target *target = scope->target;
	g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
	GArray *tids = g_array_new(false, false, sizeof(int));
	g_autoptr(GArray) pids = target->children ? descendants_list(target->pids, NULL, NULL)
						  : g_array_ref(target->pids);
	GHashTableIter iterator;
	void *tid;

	for (guint i = 0; i < target->tids->len; i++)
		g_hash_table_add(distinct, GINT_TO_POINTER(g_array_index(target->tids, int, i)));
	for (guint i = 0; !target->tids->len && i < pids->len; i++)
		add_threads_of(g_array_index(pids, int, i), distinct);
	g_hash_table_iter_init(&iterator, distinct);
	while (g_hash_table_iter_next(&iterator, &tid, NULL))
		g_array_append_vals(tids, &(int){ GPOINTER_TO_INT(tid) }, 1);
	return tids;
}

bool scope_has_no_new_threads(const struct scope *scope, const GArray *earlier)
{
	g_autoptr(GArray) tids = scope_threads(scope);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < earlier->len; i++)
		g_hash_table_add(known, GINT_TO_POINTER(g_array_index(earlier, int, i)));
	for (guint i = 0; i < tids->len; i++)
		if (!g_hash_table_contains(known, GINT_TO_POINTER(g_array_index(tids, int, i))))
			return false;
	return true;
}

int scope_fd(const struct scope *scope)
{
	return scope->epoll_fd;
}

/* A main thread stays in /proc as a zombie until it is reaped, but without its root directory. */
static bool has_exited(const struct watched *watched)
{
	char target;

	if (watched->is_thread)
		return readlinkat(watched->fd, "root", &target, 1) < 0 &&
		       (errno == ENOENT || errno == ESRCH);
	return poll(&(struct pollfd){ watched->fd, POLLIN }, 1, 0) > 0;
}

bool scope_has_ended(struct scope *scope)
{
	guint processes = 0, threads = 0;

	if (scope->next_look_us && g_get_monotonic_time() >= scope->next_look_us)
		look_at_children(scope);
	for (guint i = scope->watched->len; i-- > 0;) {
		struct watched *watched = &g_array_index(scope->watched, struct watched, i);

		if (!has_exited(watched)) {
			*(watched->is_thread ? &threads : &processes) += 1;
			continue;
		}
		/* Its id may be given to another task. */
		for (guint j = 0; j < scope->objects->len; j++)
			bpf_map__delete_elem(id_map(scope->objects->pdata[j], watched->is_thread),
					     &watched->id, sizeof(watched->id), 0);
		g_array_remove_index_fast(scope->watched, i);
	}
	if (scope->child)
		return child_has_ended(scope->child);
	return (scope->target->pids->len && !processes) || (scope->target->tids->len && !threads);
}
