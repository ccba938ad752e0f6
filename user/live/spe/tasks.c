#include "live/spe/tasks.h"

#include <signal.h>

#include "capture/files/find_file.h"
#include "elf/binary.h"
#include "symbol/perf_map.h"
#include "sys/cgroups.h"
#include "sys/cpus.h"
#include "sys/pmu.h"

/* As the kernel gives it for a thread that has been reaped. */
#define DEAD_ID UINT32_MAX
/* Of a whole machine, so many are read at the start, and the rest when they are met. */
#define FIRST_PROCESSES 256

/* One process's list of mappings may take this part of what is read in a tick. */
#define LIST_SHARE 4
/* Of the memory, for each PID in `followed`; far more than one takes. */
#define FOLLOWED_BYTES 256

enum mappings {
	MAPPINGS_UNREAD, /* records of them are passed over, as /proc will have their outcome */
	MAPPINGS_KNOWN,
	MAPPINGS_TOO_MANY,
};

struct process {
	uint32_t parent_pid; /* 0 if we did not see it forked */
	uint64_t cgroup;     /* the id that we gave its path; 0 if it is not known */
	uint32_t cgroup_window;
	bool in_cgroups; /* of the target */
	enum mappings mappings;
};

struct spe_tasks {
	struct spe_tasks_options options;
	struct processes *processes;
	struct binaries *binaries;
	struct file_finder finder;
	GHashTable *met;      /* struct process, by PID */
	GHashTable *followed; /* the PIDs of -p, and with --children those below them */
	GPtrArray *cgroups;   /* the target's, by their paths from the root */
	uint64_t cgroup_count;
	uint32_t window;   /* from 1 */
	int64_t allowance; /* the bytes of lists of mappings that may yet be read in this tick */
	bool in_namespace;
	bool missed_forks, listed_children; /* the latter in this tick */
	bool lost_track[CPUS_MAX];
	struct recorded_sample in_hand;
};

static char *read_proc(uint32_t id, const char *file)
{
	g_autofree char *folder = g_strdup_printf("/proc/%u", id);

	return sysfs_read(folder, file);
}

/* What follows the key; "" if it is not there. */
static const char *after(const char *text, const char *key)
{
	const char *found = text ? strstr(text, key) : NULL;

	return found ? found + strlen(key) : "";
}

static struct process *process_of(struct spe_tasks *tasks, uint32_t pid)
{
	struct process *process = g_hash_table_lookup(tasks->met, GUINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct process, 1);
		g_hash_table_insert(tasks->met, GUINT_TO_POINTER(pid), process);
	}
	return process;
}

static struct process_hint hint_of(struct spe_tasks *tasks)
{
	const struct recorded_sample *sample = &tasks->in_hand;

	return (struct process_hint){ sample->tid, sample->pid,
				      process_of(tasks, sample->pid)->parent_pid };
}

static struct binary *open_file(const struct recorded_file *file, const char **failure,
				void *context)
{
	struct spe_tasks *tasks = context;
	const struct recorded_sample *sample = &tasks->in_hand;
	const struct region *region = processes_region(tasks->processes, sample->pid, sample->ip);
	struct process_hint hint = hint_of(tasks);

	if (!region || region->file != file)
		region = processes_region(tasks->processes, sample->pid, sample->address);

	bool is_mapped = region && region->file == file;
	struct found_file found = find_file_by_inode(
		&hint, &(struct maps_entry){ is_mapped ? region->start : 0,
					     is_mapped ? region->end : 0, .device = file->device,
					     .inode = file->inode, .name = file->path });
	struct binary *binary =
		found.is_elf ? binary_open(g_steal_fd(&found.fd), found.path, found.root_fd, NULL)
			     : NULL;

	*failure = binary ? NULL : found.failure ?: found.is_elf ? "bad-elf" : "not-elf";
	found_file_clear(&found);
	return binary;
}

static struct perf_map *find_perf_map(uint32_t pid, void *context)
{
	struct process_hint hint = hint_of(context);
	autoclose int root_fd = find_root(&hint);
	g_autofree char *status = read_proc(pid, "status");
	uint32_t innermost_pid = pid;
	char *rest = (char *)after(status, "\nNSpid:");

	while (*rest == '\t')
		innermost_pid = strtoul(rest + 1, &rest, 10);
	return perf_map_create(root_fd, innermost_pid, strtoul(after(status, "\nUid:"), NULL, 10));
}

/* A process that has exited stays where it was last seen, or where its parent was. */
static void read_cgroup(struct spe_tasks *tasks, uint32_t pid, struct process *process)
{
	if (process->cgroup_window == tasks->window)
		return;
	process->cgroup_window = tasks->window;

	g_autofree char *text = read_proc(pid, "cgroup");
	g_autofree char *lines = g_strconcat("\n", text, NULL);
	const char *path = after(lines, "\n0::");

	if (!*path || g_strcmp0(path, processes_cgroup(tasks->processes, process->cgroup)) == 0)
		return;
	process->cgroup = ++tasks->cgroup_count;
	processes_add_cgroup(tasks->processes, process->cgroup, path);
	process->in_cgroups = false;
	for (guint i = 0; i < tasks->cgroups->len; i++)
		process->in_cgroups |= cgroup_is_under(path, tasks->cgroups->pdata[i]);
}

static void read_thread(struct spe_tasks *tasks, uint32_t pid, uint32_t tid)
{
	if (processes_comm(tasks->processes, tid))
		return;

	g_autofree char *comm = read_proc(tid, "comm");

	if (comm)
		processes_add_thread(tasks->processes, pid, tid, comm);
}

/* These are of a moment later than the records in hand, which go on to bring them up to date. */
static void read_mappings(struct spe_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct process *process = process_of(tasks, pid);
	struct maps_entry entry;

	if (process->mappings != MAPPINGS_UNREAD || tasks->allowance <= 0)
		return;

	/* A main thread that has exited shows none. */
	g_autofree char *text = maps_read((pid_t)tid);
	size_t size = strlen(text);

	tasks->allowance -= (int64_t)size;
	process->mappings =
		size > tasks->options.most_bytes / LIST_SHARE ? MAPPINGS_TOO_MANY : MAPPINGS_KNOWN;
	for (char *rest = text; process->mappings == MAPPINGS_KNOWN && maps_next(&rest, &entry);)
		processes_add_mapping(tasks->processes, pid, &entry);
}

static void read_unknown_thread(struct spe_tasks *tasks, uint32_t tid)
{
	uint32_t pid;

	if (processes_pid_of(tasks->processes, tid, &pid))
		return;

	g_autofree char *status = read_proc(tid, "status");

	if (status)
		read_thread(tasks, strtoul(after(status, "\nTgid:"), NULL, 10), tid);
}

static void read_process(struct spe_tasks *tasks, uint32_t pid)
{
	read_mappings(tasks, pid, pid);
	read_thread(tasks, pid, pid);
	read_cgroup(tasks, pid, process_of(tasks, pid));
}

static bool is_full(const struct spe_tasks *tasks)
{
	return processes_bytes(tasks->processes) + binaries_unused_bytes(tasks->binaries) >
		       tasks->options.most_bytes ||
	       processes_overflowed(tasks->processes);
}

static void read_members(struct spe_tasks *tasks, const char *path)
{
	g_autofree char *pids = sysfs_read(path, "cgroup.procs");
	g_autoptr(GDir) folder = pids ? g_dir_open(path, 0, NULL) : NULL;

	for (char *rest = pids; rest && *rest && !is_full(tasks);)
		read_process(tasks, strtoul(strsep(&rest, "\n"), NULL, 10));
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *child = g_build_filename(path, name, NULL);

		read_members(tasks, child);
	}
}

/* The youngest are the likeliest to exit soon, and /proc lists them last. */
static void read_youngest(struct spe_tasks *tasks)
{
	g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
	uint32_t pids[FIRST_PROCESSES];
	size_t count = 0;

	for (const char *name; folder && (name = g_dir_read_name(folder));)
		if (g_ascii_isdigit(name[0]))
			pids[count++ % FIRST_PROCESSES] = strtoul(name, NULL, 10);
	for (size_t i = 0; i < MIN(count, FIRST_PROCESSES) && !is_full(tasks); i++)
		read_process(tasks, pids[i]);
}

/* What the target has now may have exited by the time of the first round. */
static void read_target(struct spe_tasks *tasks)
{
	const struct target *target = tasks->options.scope->target;
	g_autofree char *root = target->cgroups->len ? cgroup_mount_point() : NULL;
	g_autoptr(GArray) pids = target->children ? descendants_list(target->pids, NULL, NULL)
						  : g_array_ref(target->pids);
	g_autoptr(GArray) tids = scope_threads(tasks->options.scope);

	for (guint i = 0; root && i < target->cgroups->len; i++) {
		g_autofree char *path = cgroup_resolve(target->cgroups->pdata[i], NULL);

		if (path && cgroup_is_under(path, root))
			g_ptr_array_add(tasks->cgroups,
					g_build_filename("/", path + strlen(root), NULL));
	}
	for (guint i = 0; i < pids->len; i++) {
		g_hash_table_add(tasks->followed, GINT_TO_POINTER(g_array_index(pids, int, i)));
		if (!is_full(tasks))
			read_process(tasks, g_array_index(pids, int, i));
	}
	for (guint i = 0; i < tids->len; i++)
		read_unknown_thread(tasks, g_array_index(tids, int, i));
	for (guint i = 0; i < tasks->cgroups->len; i++) {
		g_autofree char *path = g_build_filename(root, tasks->cgroups->pdata[i], NULL);

		read_members(tasks, path);
	}
	if (tasks->options.checks_ids && !pids->len && !tids->len &&
	    (tasks->options.checks_cgroups || !root))
		read_youngest(tasks);
}

struct spe_tasks *spe_tasks_create(const struct spe_tasks_options *options,
				   const struct places *places)
{
	struct spe_tasks *tasks = g_new0(struct spe_tasks, 1);

	tasks->options = *options;
	tasks->processes = places->processes;
	tasks->binaries = places->binaries;
	tasks->finder = (struct file_finder){ open_file, find_perf_map, tasks };
	tasks->met = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tasks->followed = g_hash_table_new(NULL, NULL);
	tasks->cgroups = g_ptr_array_new_with_free_func(g_free);
	tasks->window = 1;
	tasks->in_namespace = scope_pid_namespace();
	binaries_use_finder(tasks->binaries, &tasks->finder);
	spe_tasks_tick(tasks);
	read_target(tasks);
	spe_tasks_tick(tasks);
	return tasks;
}

void spe_tasks_destroy(struct spe_tasks *tasks)
{
	g_hash_table_unref(tasks->met);
	g_hash_table_unref(tasks->followed);
	g_ptr_array_unref(tasks->cgroups);
	g_free(tasks);
}

static gboolean has_gone(void *pid, void *value, void *unused)
{
	return kill(GPOINTER_TO_INT(pid), 0) < 0 && errno == ESRCH;
}

/* Once in a tick at most. */
static void list_children(struct spe_tasks *tasks)
{
	const struct target *target = tasks->options.scope->target;

	if (!tasks->missed_forks || tasks->listed_children || !target->children)
		return;
	tasks->missed_forks = false;
	tasks->listed_children = true;

	g_autoptr(GArray) pids = descendants_list(target->pids, NULL, NULL);

	for (guint i = 0; i < pids->len; i++)
		g_hash_table_add(tasks->followed, GINT_TO_POINTER(g_array_index(pids, int, i)));
}

/* What this costs later is bounded by the allowance, however often it happens. */
static void forget(struct spe_tasks *tasks)
{
	g_hash_table_remove_all(tasks->met);
	processes_forget(tasks->processes);
	binaries_forget_unused(tasks->binaries);
}

static void follow_fork(struct spe_tasks *tasks, struct cursor body)
{
	uint32_t pid = cursor_u32(&body), parent_pid = cursor_u32(&body);
	uint32_t tid = cursor_u32(&body), parent_tid = cursor_u32(&body);
	struct process *parent = process_of(tasks, parent_pid);

	read_thread(tasks, parent_pid, parent_tid);
	if (pid != tid)
		return;
	read_mappings(tasks, parent_pid, parent_tid);
	read_cgroup(tasks, parent_pid, parent);
	*process_of(tasks, pid) =
		(struct process){ parent_pid, parent->cgroup, .in_cgroups = parent->in_cgroups,
				  parent->mappings };
	if (tasks->options.scope->target->children &&
	    g_hash_table_contains(tasks->followed, GUINT_TO_POINTER(parent_pid)))
		g_hash_table_add(tasks->followed, GUINT_TO_POINTER(pid));
	else
		g_hash_table_remove(tasks->followed, GUINT_TO_POINTER(pid));
}

bool spe_tasks_know_mappings(const struct spe_tasks *tasks, uint32_t pid)
{
	const struct process *process = g_hash_table_lookup(tasks->met, GUINT_TO_POINTER(pid));

	return process && process->mappings == MAPPINGS_KNOWN;
}

void spe_tasks_follow(struct spe_tasks *tasks, const struct record *record,
		      struct record_origin origin)
{
	uint32_t type = record->header.type;

	if (is_full(tasks))
		forget(tasks);
	if (type == PERF_RECORD_MMAP2 && !spe_tasks_know_mappings(tasks, origin.pid))
		return;
	if (type == PERF_RECORD_FORK)
		follow_fork(tasks, record->body);
	else if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		process_of(tasks, origin.pid)->mappings = MAPPINGS_KNOWN;
	else if (type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_SWITCH ||
		 type == PERF_RECORD_SWITCH_CPU_WIDE)
		tasks->lost_track[origin.cpu % CPUS_MAX] = false;
	processes_follow(tasks->processes, record, origin);
}

/* The lost records may have been of any process's mappings. */
void spe_tasks_lose_track(struct spe_tasks *tasks, uint32_t cpu)
{
	tasks->lost_track[cpu % CPUS_MAX] = true;
	tasks->missed_forks = true;
	forget(tasks);
	list_children(tasks);
}

static bool has_id(const GArray *ids, uint32_t id)
{
	for (guint i = 0; i < ids->len; i++)
		if (g_array_index(ids, uint32_t, i) == id)
			return true;
	return false;
}

/* In a PID namespace, what runs outside has the idle task's ids. */
static bool has_wanted_ids(const struct spe_tasks *tasks, uint32_t pid, uint32_t tid)
{
	const struct target *target = tasks->options.scope->target;

	if (!pid && (!target->idle || tasks->in_namespace))
		return false;
	/* Threads of -t are followed whatever their process, which must be one of -p too. */
	if (target->pids->len && (tasks->options.checks_ids || target->tids->len) &&
	    !g_hash_table_contains(tasks->followed, GUINT_TO_POINTER(pid)))
		return false;
	return !target->tids->len || has_id(target->tids, tid);
}

enum spe_verdict spe_tasks_judge(struct spe_tasks *tasks, const struct spe_record *record,
				 uint32_t cpu, uint64_t midr, struct spe_sample *sample)
{
	struct recorded_sample *recorded = &sample->recorded;
	struct record_origin running;
	bool is_known = !record->has_context && !tasks->lost_track[cpu % CPUS_MAX] &&
			processes_running(tasks->processes, cpu, &running) &&
			running.tid != DEAD_ID;

	if (is_full(tasks))
		forget(tasks);
	if (record->has_context)
		read_unknown_thread(tasks, record->context);
	*sample = spe_sample_of(record, cpu, midr, tasks->processes, is_known ? &running : NULL);
	if (!sample->has_thread)
		return SPE_THREAD_UNKNOWN;
	if (!has_wanted_ids(tasks, recorded->pid, recorded->tid))
		return SPE_OUTSIDE_TARGET;

	struct process *process = process_of(tasks, recorded->pid);

	read_cgroup(tasks, recorded->pid, process);
	if (tasks->options.checks_cgroups && !process->in_cgroups)
		return process->cgroup || !recorded->pid ? SPE_OUTSIDE_TARGET : SPE_THREAD_UNKNOWN;
	read_mappings(tasks, recorded->pid, recorded->tid);
	read_thread(tasks, recorded->pid, recorded->pid);
	read_thread(tasks, recorded->pid, recorded->tid);
	recorded->cgroup = process->cgroup;
	tasks->in_hand = *recorded;
	return SPE_IN_TARGET;
}

void spe_tasks_tick(struct spe_tasks *tasks)
{
	tasks->allowance = (int64_t)tasks->options.most_bytes;
	tasks->listed_children = false;
	list_children(tasks);
	/* Samples of those that have just gone may still come, so this is seldom done. */
	if (g_hash_table_size(tasks->followed) > tasks->options.most_bytes / FOLLOWED_BYTES)
		g_hash_table_foreach_remove(tasks->followed, has_gone, NULL);
}

void spe_tasks_refresh(struct spe_tasks *tasks)
{
	tasks->window++;
}
