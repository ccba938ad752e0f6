/*
 * An empty NAME.unsent beside a window says that it has not been pushed. It is made first and
 * removed last, so a crash can make us send a window twice, but never forget one.
 */
#include "agent/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/whole_file.h"
#include "input/formats/limits.h"
#include "input/input.h"
#include "output/export/writers.h"
#include "profile/merge.h"

#define UNSENT_SUFFIX ".unsent"
#define DISK_BLOCK_BYTES (4 * KIB)
#define KEPT_IN_MEMORY_BYTES (4 * MIB)

struct stored_window {
	struct window window;
	uint64_t size;
	bool unsent;
	GBytes *bytes; /* if there is no folder */
};

struct store {
	struct store_options options;
	char *folder;
	int folder_fd;
	GMutex lock;
	GTree *windows; /* by name, and so by time */
	struct store_status status;
};

static void destroy_window(void *item)
{
	g_bytes_unref(((struct stored_window *)item)->bytes);
	g_free(item);
}

static void remove_marker(struct store *store, const char *name)
{
	g_autofree char *marker = g_strconcat(name, UNSENT_SUFFIX, NULL);

	if (store->folder)
		unlinkat(store->folder_fd, marker, 0);
}

static void forget(struct store *store, const char *name)
{
	const struct stored_window *stored = g_tree_lookup(store->windows, name);

	if (!stored)
		return;
	store->status.bytes -= stored->size;
	store->status.unsent -= stored->unsent;
	g_tree_remove(store->windows, name);
}

static void insert(struct store *store, const char *name, struct stored_window stored)
{
	forget(store, name);
	store->status.bytes += stored.size;
	store->status.unsent += stored.unsent;
	g_tree_insert(store->windows, g_strdup(name), g_memdup2(&stored, sizeof(stored)));
}

static void delete_oldest(struct store *store)
{
	GTreeNode *node = g_tree_node_first(store->windows);
	const struct stored_window *stored = g_tree_node_value(node);
	const char *name = g_tree_node_key(node);

	if (store->folder)
		unlinkat(store->folder_fd, name, 0);
	if (stored->unsent)
		remove_marker(store, name);
	store->status.pruned_unsent += stored->unsent && store->options.tracks_sending;
	forget(store, name);
}

/* The latest window stays, however large. */
static void prune(struct store *store)
{
	int64_t oldest_ns = g_get_real_time() * 1000 - store->options.keep_ns;

	for (GTreeNode *node; (node = g_tree_node_first(store->windows));) {
		const struct stored_window *stored = g_tree_node_value(node);
		bool too_old = stored->window.start_ns < oldest_ns - stored->window.duration_ns;

		if (!too_old && (store->status.bytes <= store->options.keep_bytes ||
				 g_tree_nnodes(store->windows) == 1))
			break;
		delete_oldest(store);
	}
}

static bool is_our_file(const struct store *store, const char *name, struct stat *status)
{
	return fstatat(store->folder_fd, name, status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status->st_mode) && status->st_uid == geteuid();
}

static void load_entry(struct store *store, const char *entry)
{
	bool is_marker = g_str_has_suffix(entry, UNSENT_SUFFIX);
	g_autofree char *name = g_strndup(entry, strlen(entry) - is_marker * strlen(UNSENT_SUFFIX));
	g_autofree char *marker = g_strconcat(name, UNSENT_SUFFIX, NULL);
	struct stored_window stored = {};
	struct stat status;

	if (!window_of_file_name(name, &stored.window))
		return;
	stored.unsent = is_our_file(store, marker, &status);
	if (is_our_file(store, name, &status)) {
		stored.size = status.st_size;
		insert(store, name, stored);
	} else if (stored.unsent) {
		remove_marker(store, name);
	}
}

static bool open_folder(struct store *store, GError **error)
{
	autoclose int fd = -1;

	/* Profiles show what runs on the machine, so a new folder is private. */
	if (g_mkdir_with_parents(store->folder, 0700) == 0 && access(store->folder, W_OK) == 0)
		fd = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_failed(error,
				    "cannot keep profiles in %s: %s; give --dir a folder that "
				    "you can write to",
				    store->folder, g_strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_failed(error,
				    "another agent keeps its profiles in %s; give each a --dir "
				    "of its own",
				    store->folder);

	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);
	g_autoptr(GDir) entries = g_dir_open(store->folder, 0, error);

	if (!entries)
		return false;
	/* Readers use the descriptor without the lock, so it keeps its number. */
	if (store->folder_fd < 0)
		store->folder_fd = g_steal_fd(&fd);
	else
		dup3(fd, store->folder_fd, O_CLOEXEC);
	g_tree_remove_all(store->windows);
	store->status.bytes = store->status.unsent = 0;
	for (const char *entry; (entry = g_dir_read_name(entries));)
		load_entry(store, entry);
	prune(store);
	return true;
}

struct store *store_open(const struct store_options *options, GError **error)
{
	struct store *store = g_new0(struct store, 1);

	store->options = *options;
	store->folder = g_strdup(options->folder);
	store->folder_fd = -1;
	store->windows = g_tree_new_full(text_compare, NULL, g_free, destroy_window);
	if (!store->folder)
		store->options.keep_bytes = MIN(options->keep_bytes, KEPT_IN_MEMORY_BYTES);
	else if (!open_folder(store, error))
		g_clear_pointer(&store, store_close);
	return store;
}

void store_close(struct store *store)
{
	g_tree_unref(store->windows);
	close_fd(&store->folder_fd);
	g_free(store->folder);
	g_free(store);
}

/* False once someone has deleted it, or moved it away. */
static bool folder_is_in_place(const struct store *store)
{
	struct stat held, named;

	return fstat(store->folder_fd, &held) == 0 && stat(store->folder, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* Returns 0, or an errno. */
static int write_file(struct store *store, const char *name, GBytes *bytes, GError **error)
{
	g_autofree char *marker = g_strconcat(name, UNSENT_SUFFIX, NULL);
	g_autofree char *path = g_build_filename(store->folder, name, NULL);

	if (store->options.tracks_sending &&
	    mknodat(store->folder_fd, marker, S_IFREG | 0600, 0) < 0) {
		error_errno(error, "cannot write to %s", store->folder);
		return errno;
	}

	g_autoptr(whole_file) file = whole_file_open_new(path, error);

	if (file)
		fwrite(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 1,
		       whole_file_stream(file));
	if (file && whole_file_commit(file, error))
		return 0;

	int cause = errno ?: EIO;

	remove_marker(store, name);
	return cause;
}

/* Returns about how much disk that freed; 0 if there is no window. */
static uint64_t free_space(struct store *store)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);
	uint64_t before = store->status.bytes;

	if (!g_tree_nnodes(store->windows))
		return 0;
	notice_once("the disk of %s is full, so the oldest windows make room for new ones; lower "
		    "--keep-size, or free some space",
		    store->folder);
	delete_oldest(store);
	return MAX(before - store->status.bytes, DISK_BLOCK_BYTES);
}

/* Where deleting frees nothing, as under a snapshot, one new window must not cost all the old. */
static bool write_making_room(struct store *store, const char *name, GBytes *bytes, GError **error)
{
	uint64_t most_freed = 2 * (g_bytes_get_size(bytes) + DISK_BLOCK_BYTES);

	if (!folder_is_in_place(store) && !open_folder(store, error))
		return false;
	for (uint64_t freed = 0, more;; freed += more) {
		int cause = write_file(store, name, bytes, error);

		if ((cause != ENOSPC && cause != EDQUOT) || freed >= most_freed ||
		    !(more = free_space(store)))
			return !cause;
		g_clear_error(error);
	}
}

/* A value typed in the wrong unit would otherwise empty the folder in silence. */
static void warn_of_tight_limits(const struct store *store, const struct stored_window *stored)
{
	if (store->options.keep_ns < stored->window.duration_ns)
		notice_once("--keep is shorter than one window, so only the latest is kept; a week "
			    "is 7d");
	if (store->folder && store->options.keep_bytes < stored->size)
		notice_once("--keep-size is smaller than one window, so only the latest is kept; a "
			    "gigabyte is 1G");
}

bool store_add(struct store *store, const struct profile *profile, GError **error)
{
	struct stored_window stored = { windows_span(profile->windows),
					.unsent = store->options.tracks_sending };
	g_autofree char *name = window_file_name(stored.window);
	g_autoptr(GBytes) bytes = profile_write_bytes(pprof_write, profile, error);
	bool saved = bytes && (!store->folder || write_making_room(store, name, bytes, error));
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);

	if (saved) {
		stored.size = g_bytes_get_size(bytes);
		stored.bytes = store->folder ? NULL : g_steal_pointer(&bytes);
		insert(store, name, stored);
		warn_of_tight_limits(store, &stored);
	}
	prune(store);
	return saved;
}

struct store_status store_status(struct store *store)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);

	return store->status;
}

GPtrArray *store_list(struct store *store, struct time_range range)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (GTreeNode *node = g_tree_node_first(store->windows); node;
	     node = g_tree_node_next(node)) {
		const struct stored_window *stored = g_tree_node_value(node);

		if (time_range_holds(range, stored->window))
			g_ptr_array_add(names, g_strdup(g_tree_node_key(node)));
	}
	return names;
}

char *store_next_unsent(struct store *store, const char *after)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);

	for (GTreeNode *node = g_tree_upper_bound(store->windows, after ?: ""); node;
	     node = g_tree_node_next(node))
		if (((struct stored_window *)g_tree_node_value(node))->unsent)
			return g_strdup(g_tree_node_key(node));
	return NULL;
}

static GBytes *bytes_in_memory(struct store *store, const char *name)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);
	const struct stored_window *stored = g_tree_lookup(store->windows, name);

	return stored && stored->bytes ? g_bytes_ref(stored->bytes) : NULL;
}

/* Read apart from parsing, to tell a failure of the system from one of the file. NULL sets errno.
 */
static GBytes *bytes_on_disk(struct store *store, const char *name)
{
	autoclose int fd =
		openat(store->folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	uint8_t chunk[16 * KIB];
	ssize_t got = -1;

	while (fd >= 0 && bytes->len <= INPUT_MOST_PPROF_BYTES &&
	       (got = read(fd, chunk, sizeof(chunk))) > 0)
		g_byte_array_append(bytes, chunk, got);
	return got < 0 ? NULL : g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

struct profile *store_read(struct store *store, const char *name, GError **error)
{
	g_autoptr(GBytes) bytes =
		store->folder ? bytes_on_disk(store, name) : bytes_in_memory(store, name);
	FILE *file = bytes ? fmemopen((void *)g_bytes_get_data(bytes, NULL),
				      g_bytes_get_size(bytes), "r")
			   : NULL;
	int cause = bytes || store->folder ? errno : ENOENT;

	if (file)
		return input_read_stream(file, name, &(struct input_options){}, error);
	if (cause == ENOENT || cause == ELOOP || cause == EISDIR)
		error_failed(error, "it is no longer kept");
	else
		g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(cause),
				    g_strerror(cause));
	return NULL;
}

void store_mark_sent(struct store *store, const char *name)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&store->lock);
	struct stored_window *stored = g_tree_lookup(store->windows, name);

	if (!stored || !stored->unsent)
		return;
	stored->unsent = false;
	store->status.unsent--;
	remove_marker(store, name);
}
