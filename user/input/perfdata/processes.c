#include "input/perfdata/processes.h"

#include <sys/sysmacros.h>

#include "base/word_hash.h"

#define KERNEL_PID UINT32_MAX
#define KERNEL_PREFIX "[kernel.kallsyms]"
/* A process is sampled for a moment after its exit record, so its mappings are kept a while. */
#define EXITS_KEPT 1024
/* Far above the kernel's own. Each fork and each sample pays for these lengths. */
#define MAX_COMM_BYTES 256
#define MAX_CGROUP_BYTES 4096
/* Of a region, or of a thread in the tables. */
#define ENTRY_BYTES 96

struct processes {
	struct binaries *binaries;
	GHashTable *comms;   /* by TID */
	GHashTable *spaces;  /* of struct regions, by PID */
	GHashTable *cgroups; /* by id */
	GHashTable *threads; /* by PID: how many were forked and have not exited */
	GHashTable *pids;    /* by TID */
	GHashTable *running; /* by CPU: a PID past 32 bits, and a TID */
	size_t region_count; /* of all the spaces */
	uint64_t version;
	GQueue exited; /* PIDs, the latest last */
};

struct processes *processes_create(struct binaries *binaries)
{
	struct processes *processes = g_new0(struct processes, 1);

	processes->binaries = binaries;
	processes->comms = g_hash_table_new_full(word_hash, NULL, NULL, g_free);
	processes->spaces =
		g_hash_table_new_full(word_hash, NULL, NULL, (GDestroyNotify)regions_destroy);
	processes->cgroups = g_hash_table_new_full(word_hash, NULL, NULL, g_free);
	processes->threads = g_hash_table_new(word_hash, NULL);
	processes->pids = g_hash_table_new(word_hash, NULL);
	processes->running = g_hash_table_new(word_hash, NULL);
	return processes;
}

void processes_destroy(struct processes *processes)
{
	g_hash_table_unref(processes->comms);
	g_hash_table_unref(processes->spaces);
	g_hash_table_unref(processes->cgroups);
	g_hash_table_unref(processes->threads);
	g_hash_table_unref(processes->pids);
	g_hash_table_unref(processes->running);
	g_queue_clear(&processes->exited);
	g_free(processes);
}

static struct regions *space_of(const struct processes *processes, uint32_t pid)
{
	return g_hash_table_lookup(processes->spaces, GUINT_TO_POINTER(pid));
}

static enum region_kind kind_of(const char *name, bool executable)
{
	static const char *const shared[] = { "/dev/zero", "/dev/shm/", "/SYSV", "/memfd:" };

	if (g_str_has_prefix(name, "[stack"))
		return REGION_STACK;
	if (strcmp(name, "[heap]") == 0)
		return REGION_HEAP;
	if (strcmp(name, "//anon") == 0 || g_str_has_prefix(name, "[anon") ||
	    g_str_has_prefix(name, "/anon_hugepage") || !*name)
		return REGION_ANONYMOUS;
	for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
		if (g_str_has_prefix(name, shared[i]))
			return executable ? REGION_ANONYMOUS : REGION_SHARED;
	return REGION_FILE;
}

static void add_region(struct processes *processes, uint32_t pid, struct region region,
		       const char *name, const char *build_id, uint64_t device, uint64_t inode)
{
	if (strcmp(name, "[vdso]") == 0)
		name = binaries_vdso_name(processes->binaries, region.start);
	region.kind = kind_of(name, region.executable);
	if (region.kind == REGION_FILE || region.kind == REGION_SHARED)
		region.file = binaries_file(processes->binaries, name, build_id, inode);
	if (region.file)
		region.file->device = device;
	if (!space_of(processes, pid))
		g_hash_table_insert(processes->spaces, GUINT_TO_POINTER(pid),
				    regions_create(&processes->region_count));
	regions_add(space_of(processes, pid), &region);
}

static void apply_mapping(struct processes *processes, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u64(&body);
	struct region region = { .start = cursor_u64(&body) };
	g_autofree char *build_id = NULL;
	struct {
		uint32_t major, minor;
		uint64_t inode;
	} file = {};

	region.end = region.start + cursor_u64(&body);
	region.file_offset = cursor_u64(&body);
	region.executable = !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->header.type == PERF_RECORD_MMAP2) {
		/* A build ID or a device and inode; then the protection and flags. */
		const uint8_t *identity = cursor_take(&body, 32);

		if (identity && record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			build_id = recorded_build_id(identity + 4, identity[0]);
		else if (identity)
			memcpy(&file, identity, sizeof(file));
	}

	const char *name = cursor_string(&body);

	if (name && pid == KERNEL_PID && g_str_has_prefix(name, KERNEL_PREFIX))
		binaries_place_kernel(processes->binaries, name + strlen(KERNEL_PREFIX),
				      region.file_offset);
	if (!name || pid == KERNEL_PID || region.end <= region.start)
		return;
	add_region(processes, pid, region, name, build_id, makedev(file.major, file.minor),
		   file.inode);
}

static char *copy_cut(const char *text, size_t most_bytes)
{
	return text ? g_strndup(text, strnlen(text, most_bytes)) : NULL;
}

static void set_comm(struct processes *processes, uint32_t tid, const char *comm)
{
	g_hash_table_insert(processes->comms, GUINT_TO_POINTER(tid),
			    copy_cut(comm, MAX_COMM_BYTES));
}

static void apply_comm(struct processes *processes, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u32(&body);
	uint32_t tid = cursor_u32(&body);

	set_comm(processes, tid, cursor_string(&body));
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		g_hash_table_remove(processes->spaces, GUINT_TO_POINTER(pid));
}

static long count_threads(struct processes *processes, uint32_t pid, long change)
{
	long count = (long)g_hash_table_lookup(processes->threads, GUINT_TO_POINTER(pid)) + change;

	g_hash_table_insert(processes->threads, GUINT_TO_POINTER(pid), (void *)count);
	return count;
}

static void apply_fork(struct processes *processes, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u32(&body), parent_pid = cursor_u32(&body);
	uint32_t tid = cursor_u32(&body), parent_tid = cursor_u32(&body);
	const struct regions *inherited = space_of(processes, parent_pid);
	/* perf makes these up for processes that were already running. */
	bool made_up = record->header.misc & PERF_RECORD_MISC_FORK_EXEC;

	if (processes_comm(processes, parent_tid))
		set_comm(processes, tid, processes_comm(processes, parent_tid));
	if (pid == tid)
		g_hash_table_remove(processes->threads, GUINT_TO_POINTER(pid));
	count_threads(processes, pid, 1);
	if (pid == parent_pid || pid != tid || made_up)
		return;
	if (inherited)
		g_hash_table_insert(processes->spaces, GUINT_TO_POINTER(pid),
				    regions_copy(inherited));
	else
		g_hash_table_remove(processes->spaces, GUINT_TO_POINTER(pid));
}

static void apply_exit(struct processes *processes, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u32(&body);

	/* Only of a process that we saw forked do we know all the threads. */
	if (!g_hash_table_contains(processes->threads, GUINT_TO_POINTER(pid)) ||
	    count_threads(processes, pid, -1) != 0 || cursor_u64(&body) >> 32 != pid)
		return;
	g_queue_push_tail(&processes->exited, GUINT_TO_POINTER(pid));
	if (processes->exited.length <= EXITS_KEPT)
		return;

	void *oldest = g_queue_pop_head(&processes->exited);

	if (!g_hash_table_lookup(processes->threads, oldest)) {
		g_hash_table_remove(processes->spaces, oldest);
		g_hash_table_remove(processes->threads, oldest);
	}
}

void processes_add_cgroup(struct processes *processes, uint64_t id, const char *path)
{
	g_hash_table_insert(processes->cgroups, GSIZE_TO_POINTER(id),
			    copy_cut(path, MAX_CGROUP_BYTES));
}

static void apply_cgroup(struct processes *processes, struct cursor body)
{
	uint64_t id = cursor_u64(&body);

	processes_add_cgroup(processes, id, cursor_string(&body));
}

bool processes_overflowed(const struct processes *processes)
{
	return processes->region_count > PROCESSES_MAX_REGIONS;
}

void processes_apply(struct processes *processes, const struct record *record)
{
	uint32_t type = record->header.type;

	if (processes_overflowed(processes))
		return;
	processes->version++;
	if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
		apply_mapping(processes, record);
	else if (type == PERF_RECORD_COMM)
		apply_comm(processes, record);
	else if (type == PERF_RECORD_FORK)
		apply_fork(processes, record);
	else if (type == PERF_RECORD_EXIT)
		apply_exit(processes, record);
	else if (type == PERF_RECORD_CGROUP)
		apply_cgroup(processes, record->body);
}

static void note_thread(struct processes *processes, uint32_t pid, uint32_t tid)
{
	g_hash_table_insert(processes->pids, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(pid));
}

static void switch_to(struct processes *processes, uint32_t cpu, uint32_t pid, uint32_t tid)
{
	note_thread(processes, pid, tid);
	if (cpu != UINT32_MAX)
		g_hash_table_insert(processes->running, GUINT_TO_POINTER(cpu),
				    GSIZE_TO_POINTER((uint64_t)pid << 32 | tid));
}

void processes_follow(struct processes *processes, const struct record *record,
		      struct record_origin origin)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u32(&body), second_id = cursor_u32(&body);

	switch (record->header.type) {
	case PERF_RECORD_ITRACE_START:
		switch_to(processes, origin.cpu, pid, second_id);
		return;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT))
			switch_to(processes, origin.cpu, origin.pid, origin.tid);
		else if (record->header.type == PERF_RECORD_SWITCH_CPU_WIDE)
			switch_to(processes, origin.cpu, pid, second_id);
		return;
	case PERF_RECORD_COMM:
		note_thread(processes, pid, second_id);
		break;
	case PERF_RECORD_FORK:
		note_thread(processes, pid, cursor_u32(&body));
		break;
	default:
		break;
	}
	processes_apply(processes, record);
}

uint64_t processes_version(const struct processes *processes)
{
	return processes->version;
}

const char *processes_comm(const struct processes *processes, uint32_t tid)
{
	return tid ? g_hash_table_lookup(processes->comms, GUINT_TO_POINTER(tid)) : "swapper";
}

const char *processes_cgroup(const struct processes *processes, uint64_t id)
{
	return g_hash_table_lookup(processes->cgroups, GSIZE_TO_POINTER(id));
}

const struct region *processes_region(const struct processes *processes, uint32_t pid,
				      uint64_t address)
{
	const struct regions *regions = space_of(processes, pid);

	return regions ? regions_find(regions, address) : NULL;
}

uint64_t processes_end_of_mappings(const struct processes *processes, uint32_t pid)
{
	const struct regions *regions = space_of(processes, pid);

	return regions ? regions_end(regions) : 0;
}

bool processes_running(const struct processes *processes, uint32_t cpu,
		       struct record_origin *thread)
{
	void *ids;

	if (!g_hash_table_lookup_extended(processes->running, GUINT_TO_POINTER(cpu), NULL, &ids))
		return false;
	*thread = (struct record_origin){ GPOINTER_TO_SIZE(ids) >> 32, GPOINTER_TO_SIZE(ids), cpu };
	return true;
}

bool processes_pid_of(const struct processes *processes, uint32_t tid, uint32_t *pid)
{
	void *found = NULL;

	if (tid &&
	    !g_hash_table_lookup_extended(processes->pids, GUINT_TO_POINTER(tid), NULL, &found))
		return false;
	*pid = GPOINTER_TO_UINT(found);
	return true;
}

void processes_add_mapping(struct processes *processes, uint32_t pid,
			   const struct maps_entry *entry)
{
	struct region region = { entry->start, entry->end, entry->file_offset,
				 .executable = entry->executable };

	processes->version++;
	add_region(processes, pid, region, entry->name, NULL, entry->device, entry->inode);
}

void processes_add_thread(struct processes *processes, uint32_t pid, uint32_t tid, const char *comm)
{
	note_thread(processes, pid, tid);
	set_comm(processes, tid, comm);
}

size_t processes_bytes(const struct processes *processes)
{
	return ENTRY_BYTES * (processes->region_count + g_hash_table_size(processes->pids) +
			      g_hash_table_size(processes->cgroups));
}

void processes_forget(struct processes *processes)
{
	processes->version++;
	g_hash_table_remove_all(processes->comms);
	g_hash_table_remove_all(processes->spaces);
	g_hash_table_remove_all(processes->cgroups);
	g_hash_table_remove_all(processes->threads);
	g_hash_table_remove_all(processes->pids);
	g_queue_clear(&processes->exited);
}
