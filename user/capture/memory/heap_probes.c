#include "capture/memory/heap_probes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/notice.h"
#include "elf/safe_open.h"
#include "elf/symbols.h"
#include "objects.h"
#include "sys/maps.h"

/* The kernel takes a while to remove each probe, so those of ended processes count too. */
#define MAX_PROCESSES 64
#define MAX_KNOWN_FILES 4096
#define MAX_SKIPPED 3

/*
 * C++'s new and delete call these. They are not probed themselves: a probe on a function's return
 * would break an exception that leaves it.
 */
static const struct {
	const char *name;
	enum allocator_call shape;
} functions[] = {
	{ "free", CALL_FREE },
	{ "malloc", CALL_MALLOC },
	{ "free_sized", CALL_FREE },
	{ "calloc", CALL_CALLOC },
	{ "realloc", CALL_REALLOC },
	{ "memalign", CALL_MEMALIGN },
	{ "aligned_alloc", CALL_MEMALIGN },
	{ "posix_memalign", CALL_POSIX_MEMALIGN },
	{ "valloc", CALL_MALLOC },
};

#define FUNCTIONS G_N_ELEMENTS(functions)

/* The file offsets of the functions that a file has; 0 for the others. */
struct allocator {
	uint64_t offsets[FUNCTIONS];
};

struct process {
	pid_t pid;
	int pidfd;
	GHashTable *files; /* the identities of those that were probed */
	GPtrArray *links;
};

struct heap_probes {
	struct bpf_program *on_call, *on_return;
	GPtrArray *processes;
	GHashTable *allocators; /* by the file's identity */
	GThreadPool *remover;
};

static void remove_process(void *item, void *unused)
{
	struct process *process = item;

	/* Last in, first out: no call is seen without its return, nor a block without its free. */
	for (guint i = process->links->len; i-- > 0;)
		bpf_link__destroy(process->links->pdata[i]);
	g_ptr_array_unref(process->links);
	g_hash_table_unref(process->files);
	close_fd(&process->pidfd);
	g_free(process);
}

struct heap_probes *heap_probes_create(struct bpf_program *on_call, struct bpf_program *on_return)
{
	struct heap_probes *probes = g_new0(struct heap_probes, 1);

	probes->on_call = on_call;
	probes->on_return = on_return;
	probes->processes = g_ptr_array_new();
	probes->allocators = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	probes->remover = g_thread_pool_new(remove_process, NULL, 4, false, NULL);
	return probes;
}

void heap_probes_destroy(struct heap_probes *probes)
{
	for (guint i = 0; i < probes->processes->len; i++)
		g_thread_pool_push(probes->remover, probes->processes->pdata[i], NULL);
	g_thread_pool_free(probes->remover, false, true);
	g_ptr_array_unref(probes->processes);
	g_hash_table_unref(probes->allocators);
	g_free(probes);
}

void heap_probes_prune(struct heap_probes *probes)
{
	for (guint i = probes->processes->len; i-- > 0;) {
		struct process *process = probes->processes->pdata[i];

		if (poll(&(struct pollfd){ process->pidfd, POLLIN }, 1, 0) > 0)
			g_thread_pool_push(probes->remover,
					   g_ptr_array_steal_index_fast(probes->processes, i),
					   NULL);
	}
}

static bool may_probe(const struct heap_probes *probes, pid_t pid)
{
	if (probes->processes->len + g_thread_pool_unprocessed(probes->remover) >= MAX_PROCESSES) {
		notice_once("--heap follows at most %d processes at a time; choose fewer with -p",
			    MAX_PROCESSES);
		return false;
	}
	return pid != getpid();
}

static struct process *find_or_add_process(struct heap_probes *probes, pid_t pid)
{
	heap_probes_prune(probes);
	for (guint i = 0; i < probes->processes->len; i++)
		if (((struct process *)probes->processes->pdata[i])->pid == pid)
			return probes->processes->pdata[i];

	autoclose int pidfd = pidfd_open(pid, 0);

	if (pidfd < 0 || !may_probe(probes, pid))
		return NULL;

	struct process process = { pid, g_steal_fd(&pidfd),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
				   g_ptr_array_new() };

	g_ptr_array_add(probes->processes, g_memdup2(&process, sizeof(process)));
	return probes->processes->pdata[probes->processes->len - 1];
}

struct allocator_search {
	struct binary *binary;
	struct allocator found;
};

/*
 * The kernel emulates some probed instructions, and runs the others with a second, costly trap.
 * So the probe moves past a first instruction that changes no register, such as a landing pad or
 * free's test for NULL, if an emulated one follows.
 */
static uint64_t cheapest_place(struct binary *binary, uint64_t offset)
{
	const struct arch *arch = binary_arch(binary);
	struct instruction instruction;
	uint8_t bytes[INSTRUCTION_MAX_BYTES];
	uint64_t place = offset;

	for (int i = 0; arch->host && arch->decoder && i < MAX_SKIPPED &&
			binary_read(binary, place, bytes, sizeof(bytes)) &&
			arch->decoder->decode(bytes, sizeof(bytes), place, &instruction);
	     i++, place += instruction.length) {
		if (arch->host->is_emulated_at_probe(&instruction))
			return place;
		if (instruction.flow != FLOW_NEXT || instruction.writes)
			break;
	}
	return offset;
}

static bool visit_function(const struct symbol *symbol, void *context)
{
	struct allocator_search *search = context;
	uint64_t offset;

	for (size_t i = 0; i < FUNCTIONS && !symbol->is_stub && !symbol->is_resolver; i++)
		if (g_str_equal(symbol->name, functions[i].name) &&
		    binary_offset_of(search->binary, symbol->start + symbol->local_entry_bytes,
				     &offset))
			search->found.offsets[i] = cheapest_place(search->binary, offset);
	return true;
}

static const struct allocator *allocator_of(struct heap_probes *probes, int fd,
					    const char *identity)
{
	if (!g_hash_table_contains(probes->allocators, identity)) {
		g_autoptr(binary) binary = binary_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), "", -1, NULL);
		struct allocator_search search = { binary };

		if (binary)
			binary_each_function(binary, visit_function, &search);
		if (g_hash_table_size(probes->allocators) >= MAX_KNOWN_FILES)
			g_hash_table_remove_all(probes->allocators);
		g_hash_table_insert(probes->allocators, g_strdup(identity),
				    g_memdup2(&search.found, sizeof(search.found)));
	}
	return g_hash_table_lookup(probes->allocators, identity);
}

static bool attach(struct process *process, struct bpf_program *program, int fd, uint64_t offset,
		   enum allocator_call shape, bool on_return)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = shape, .retprobe = on_return);
	struct bpf_link *link =
		bpf_program__attach_uprobe_opts(program, process->pid, path, offset, &options);

	if (link)
		g_ptr_array_add(process->links, link);
	else if (errno != ESRCH)
		notice_once(
			"--heap cannot probe an allocator: %s; it needs root, and a kernel with "
			"CONFIG_UPROBE_EVENTS",
			g_strerror(errno));
	return link;
}

static bool is_alias(const struct allocator *allocator, size_t function)
{
	for (size_t i = 0; i < function; i++)
		if (allocator->offsets[i] == allocator->offsets[function])
			return true;
	return false;
}

static void probe_file(struct heap_probes *probes, struct process *process, int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return;

	char *identity = g_strdup_printf("%lx %lx %lx.%lx", status.st_dev, status.st_ino,
					 status.st_mtim.tv_sec, status.st_mtim.tv_nsec);

	if (!g_hash_table_add(process->files, identity))
		return;

	const struct allocator *allocator = allocator_of(probes, fd, identity);

	/* It takes both free and malloc to be an allocator. */
	for (size_t i = 0; i < FUNCTIONS && allocator->offsets[0] && allocator->offsets[1]; i++) {
		uint64_t offset = allocator->offsets[i];
		enum allocator_call shape = functions[i].shape;

		if (!offset || is_alias(allocator, i))
			continue;
		if ((shape != CALL_FREE &&
		     !attach(process, probes->on_return, fd, offset, shape, true)) ||
		    !attach(process, probes->on_call, fd, offset, shape, false))
			return;
	}
}

/* Probes in `process` the files from which `owner` runs code. */
static void probe_mapped_files(struct heap_probes *probes, struct process *process, pid_t owner,
			       const char *only_with)
{
	g_autofree char *maps = maps_read(owner);
	struct maps_entry mapping;

	for (char *rest = maps; maps_next(&rest, &mapping);) {
		if (!mapping.readable || mapping.writable || !mapping.executable ||
		    !strstr(mapping.name, only_with))
			continue;

		g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%lx-%lx", owner,
							mapping.start, mapping.end);
		autoclose int path_fd = open(link, O_PATH | O_CLOEXEC);

		if (path_fd < 0 && errno == EPERM)
			notice_once("--heap needs root, to reach the allocator's file");

		autoclose int fd = path_fd < 0 ? -1 : safe_reopen(path_fd);

		probe_file(probes, process, fd);
	}
}

void heap_probes_add_process(struct heap_probes *probes, pid_t pid)
{
	struct process *process = find_or_add_process(probes, pid);

	if (process)
		probe_mapped_files(probes, process, pid, "/");
}

void heap_probes_add_command(struct heap_probes *probes, pid_t pid, const char *command)
{
	struct process *process = find_or_add_process(probes, pid);
	g_autofree char *program = g_find_program_in_path(command);
	autoclose int fd = program ? safe_open(-1, program) : -1;

	if (!process)
		return;
	probe_file(probes, process, fd);
	probe_mapped_files(probes, process, getpid(), "/libc.so");
}
