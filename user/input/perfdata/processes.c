#include "input/perfdata/processes.h"

#include "base/word_hash.h"

#define KERNEL_PID UINT32_MAX
#define KERNEL_PREFIX "[kernel.kallsyms]"
/* A process is sampled for a moment after its exit record, so its mappings are kept a while. */
#define EXITS_KEPT 1024
/* Far above the kernel's own. Each fork and each sample pays for these lengths. */
#define MAX_COMM_BYTES 256
#define MAX_CGROUP_BYTES 4096

struct processes {
	struct binaries *binaries;
	GHashTable *comms;   /* by TID */
	GHashTable *spaces;  /* of struct regions, by PID */
	GHashTable *cgroups; /* by id */
	GHashTable *threads; /* by PID: how many were forked and have not exited */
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
	return processes;
}

void processes_destroy(struct processes *processes)
{
	g_hash_table_unref(processes->comms);
	g_hash_table_unref(processes->spaces);
	g_hash_table_unref(processes->cgroups);
	g_hash_table_unref(processes->threads);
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

static void apply_mapping(struct processes *processes, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u64(&body);
	struct region region = { .start = cursor_u64(&body) };
	g_autofree char *build_id = NULL;
	uint64_t inode = 0;

	region.end = region.start + cursor_u64(&body);
	region.file_offset = cursor_u64(&body);
	region.executable = !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->header.type == PERF_RECORD_MMAP2) {
		/* A build ID or a device and inode; then the protection and flags. */
		const uint8_t *identity = cursor_take(&body, 32);

		if (identity && record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			build_id = recorded_build_id(identity + 4, identity[0]);
		else if (identity)
			memcpy(&inode, identity + 8, sizeof(inode));
	}

	const char *name = cursor_string(&body);

	if (name && pid == KERNEL_PID && g_str_has_prefix(name, KERNEL_PREFIX))
		binaries_place_kernel(processes->binaries, name + strlen(KERNEL_PREFIX),
				      region.file_offset);
	if (!name || pid == KERNEL_PID || region.end <= region.start)
		return;
	if (strcmp(name, "[vdso]") == 0)
		name = binaries_vdso_name(processes->binaries, region.start);
	region.kind = kind_of(name, region.executable);
	if (region.kind == REGION_FILE || region.kind == REGION_SHARED)
		region.file = binaries_file(processes->binaries, name, build_id, inode);
	if (!space_of(processes, pid))
		g_hash_table_insert(processes->spaces, GUINT_TO_POINTER(pid),
				    regions_create(&processes->region_count));
	regions_add(space_of(processes, pid), &region);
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

static void apply_cgroup(struct processes *processes, struct cursor body)
{
	uint64_t id = cursor_u64(&body);

	g_hash_table_insert(processes->cgroups, GSIZE_TO_POINTER(id),
			    copy_cut(cursor_string(&body), MAX_CGROUP_BYTES));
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
