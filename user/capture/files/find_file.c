#include "capture/files/find_file.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "capture/files/timed_call.h"
#include "elf/safe_open.h"

/* Any user can serve such a file system, and stop answering in the middle of our reading. */
#define FAILURE_ON_FUSE "on-fuse"
#define DELETED " (deleted)"

static char *path_of(const struct file_message *message)
{
	const char *end = message->names + message->names_bytes;
	GString *path = g_string_new(NULL);

	for (const char *name = message->names; name < end; name += strlen(name) + 1) {
		if (strcmp(name, "/") != 0) {
			g_string_prepend(path, name);
			g_string_prepend_c(path, '/');
		}
	}
	return g_string_free(path, false);
}

static int open_in_proc(uint32_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);

	return pid ? open(path, O_PATH | O_CLOEXEC) : -1;
}

int find_root(const struct process_hint *process)
{
	uint32_t pids[] = { process->tid, process->pid, process->parent_pid };
	int fd = -1;

	for (size_t i = 0; i < G_N_ELEMENTS(pids) && fd < 0; i++)
		fd = open_in_proc(pids[i], "root");
	return fd;
}

/* The path came from the kernel and has no symlink in it, so one there now is not our file. */
static int open_by_path(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS,
	};

	return syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

static bool is_on(int fd, long file_system)
{
	struct statfs status;

	return fstatfs(fd, &status) == 0 && status.f_type == file_system;
}

/*
 * What is still mapped at the same addresses may have been written to since, as JIT code is. Some
 * callers know no version.
 */
static bool is_the_file(int fd, const struct file_message *message, bool still_mapped)
{
	const struct file_version *version = &message->version;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return false;

	bool same_inode = status.st_ino == message->identity.inode;

	if (!version->size)
		return same_inode || (still_mapped && is_on(fd, OVERLAYFS_SUPER_MAGIC));

	bool unchanged = (uint64_t)status.st_size == version->size &&
			 status.st_mtim.tv_sec == version->modified_seconds &&
			 (uint64_t)status.st_mtim.tv_nsec == version->modified_ns;

	/* An overlay may show other inode numbers than those of the layer that is mapped. */
	return same_inode ? unchanged || still_mapped
			  : unchanged && is_on(fd, OVERLAYFS_SUPER_MAGIC);
}

static bool starts_as_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static void reopen(struct found_file *file, int path_fd)
{
	if (is_on(path_fd, FUSE_SUPER_MAGIC)) {
		file->failure = FAILURE_ON_FUSE;
		file->may_retry = false;
		return;
	}
	file->fd = safe_reopen(path_fd);
	if (file->fd >= 0)
		file->failure = NULL;
	else if (errno == EMFILE)
		file->failure = FAILURE_DESCRIPTOR_LIMIT;
	else
		file->failure = errno == ENODEV ? "not-a-regular-file" : "file-unreadable";
	file->may_retry = file->fd < 0 && errno != ENODEV;
	file->is_elf = file->fd >= 0 && starts_as_elf(file->fd);
}

/* Takes over the O_PATH descriptor. True if it is the file, whether or not that can be read. */
static bool try_candidate(struct found_file *file, const struct file_message *message,
			  int candidate, bool still_mapped)
{
	autoclose int path_fd = candidate;

	if (path_fd < 0 && errno == EMFILE)
		file->failure = FAILURE_DESCRIPTOR_LIMIT;
	if (!is_the_file(path_fd, message, still_mapped))
		return false;
	reopen(file, path_fd);
	return true;
}

/* A search goes in steps, each of which can hang for a reason of its own. */
struct search {
	struct file_message message;
	struct found_file file;
	int mapping_fd;
	bool is_known; /* the message has the file's inode, and perhaps its version */
	bool is_over;
};

static void open_links(void *item)
{
	struct search *search = item;
	const struct process_hint *process = &search->message.process;
	g_autofree char *name =
		g_strdup_printf("map_files/%lx-%lx", search->message.start, search->message.end);

	search->mapping_fd = open_in_proc(process->tid, name);
	if (search->mapping_fd < 0)
		search->mapping_fd = open_in_proc(process->pid, name);
	if (search->mapping_fd < 0 && errno == EMFILE)
		search->file.failure = FAILURE_DESCRIPTOR_LIMIT;
	search->file.root_fd = find_root(process);
}

static void try_mapping(void *item)
{
	struct search *search = item;

	search->is_over = try_candidate(&search->file, &search->message,
					g_steal_fd(&search->mapping_fd), true);
}

static void try_paths(void *item)
{
	struct found_file *file = &((struct search *)item)->file;
	const struct file_message *message = &((struct search *)item)->message;

	if (try_candidate(file, message, open_in_proc(message->process.pid, "exe"), false) ||
	    try_candidate(file, message, open_by_path(file->root_fd, file->path), false))
		return;
	close_fd(&file->root_fd);
	file->root_fd = open("/", O_PATH | O_CLOEXEC);
	try_candidate(file, message, open_by_path(file->root_fd, file->path), false);
}

/* Nothing is known to check a path against, so only the mapping's own link is followed. */
static void take_mapping(void *item)
{
	struct search *search = item;
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	if ((rlim_t)search->mapping_fd > descriptors.rlim_cur / 2)
		search->file.failure = FAILURE_DESCRIPTOR_LIMIT;
	else
		reopen(&search->file, search->mapping_fd);
}

/* One thread takes all the steps, as each hand-over waits for a CPU on a busy host. */
static void run_search(void *item)
{
	struct search *search = item;
	uint64_t file_system = search->message.identity.super_block;
	bool answers = true;

	open_links(search);
	if (search->mapping_fd >= 0) {
		answers = timed_call_move_to(CALL_FILE_SYSTEM, file_system);
		if (answers)
			(search->is_known ? try_mapping : take_mapping)(search);
	}
	if (answers && search->is_known && !search->is_over) {
		answers = timed_call_move_to(CALL_PATH, file_system);
		if (answers)
			try_paths(search);
	}
	if (!answers)
		search->file.failure = FAILURE_NO_ANSWER;
}

static void discard_search(void *item)
{
	struct search *search = item;

	found_file_clear(&search->file);
	close_fd(&search->mapping_fd);
	g_free(search);
}

static struct found_file not_found(char *path, const char *failure, bool may_retry)
{
	return (struct found_file){ path, -1, -1, failure, may_retry };
}

/* Takes over the path. */
static struct found_file search_in_time(const struct file_message *message, char *path,
					bool is_known)
{
	struct search *search = g_new0(struct search, 1);

	memcpy(&search->message, message, offsetof(struct file_message, names));
	search->file = not_found(g_strdup(path), "file-gone", true);
	search->mapping_fd = -1;
	search->is_known = is_known;
	if (!timed_call(CALL_PROCESS, message->process.pid, run_search, search, discard_search))
		return not_found(path, FAILURE_NO_ANSWER, true);

	struct found_file file = search->file;

	search->file = not_found(path, NULL, false);
	discard_search(search);
	return file;
}

struct found_file find_file(const struct file_message *message)
{
	if (strncmp(message->file_system, "fuse", sizeof(message->file_system)) == 0)
		return not_found(path_of(message), FAILURE_ON_FUSE, false);
	return search_in_time(message, path_of(message), true);
}

static struct found_file search_for_entry(const struct process_hint *process,
					  const struct maps_entry *entry, bool is_known)
{
	struct file_message message = { .identity.super_block = entry->device,
					.identity.inode = entry->inode,
					.process = *process,
					.start = entry->start,
					.end = entry->end };
	size_t length = strlen(entry->name);

	if (g_str_has_suffix(entry->name, DELETED))
		length -= strlen(DELETED);
	return search_in_time(&message, g_strndup(entry->name, length), is_known);
}

struct found_file find_listed_file(const struct process_hint *process,
				   const struct maps_entry *entry)
{
	return search_for_entry(process, entry, false);
}

struct found_file find_file_by_inode(const struct process_hint *process,
				     const struct maps_entry *entry)
{
	return search_for_entry(process, entry, true);
}

struct found_file forgo_file(const struct file_message *message)
{
	return not_found(path_of(message), FAILURE_DESCRIPTOR_LIMIT, false);
}

void found_file_clear(struct found_file *file)
{
	g_clear_pointer(&file->path, g_free);
	close_fd(&file->fd);
	close_fd(&file->root_fd);
}
