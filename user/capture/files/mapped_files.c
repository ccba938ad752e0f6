#include "capture/files/mapped_files.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/notice.h"
#include "capture/files/table_store.h"
#include "capture/files/timed_call.h"

/* An open file keeps its disk space and its mount busy, so an unused one is not kept for long. */
#define IDLE_US (60L * G_USEC_PER_SEC)
/* A binary holds its file, its root directory and perhaps a debug file. */
#define DESCRIPTORS_PER_FILE 3
/* A short process is often gone before we look, so the next few that map its file are tried at
 * once. */
#define PROMPT_OPENS 8
#define FIRST_RETRY_US (G_USEC_PER_SEC / 2L)
#define MAX_RETRY_DOUBLINGS 7
/* Breakpoints and patches make a copy of code differ a little from its file. */
#define COPY_DIFFERING_BYTES 4

struct mapped_files {
	int map_fd;
	struct sampler_control *control;
	const struct sampler_fill *fill;
	uint64_t explained_ids; /* of fill->files_seen: those announced, or swept away */
	uint32_t map_entries;
	struct table_store *store;
	struct runtimes *runtimes; /* or NULL */
	GHashTable *by_id;
	uint32_t current_count;	 /* of those that are not retired */
	uint32_t retired_count;	 /* of those that mapped_files_drained has yet to deal with */
	uint32_t spare_binaries; /* how many may stay open from one window to the next, unused */
	uint32_t own_ids;	 /* they count down from the top */
	uint64_t uses;
	uint64_t drains;
	int64_t pruned_at_us;
	int64_t next_retry_us;
	uint64_t answering_super_block; /* the last that answered, and when */
	int64_t answered_at_us;
};

static void destroy_file(void *item)
{
	struct mapped_file *file = item;

	binary_close(file->binary);
	g_free(file->path);
	g_free(file);
}

static void note_use(struct mapped_files *files, struct mapped_file *file)
{
	file->used_at_us = files->pruned_at_us;
	file->last_use = ++files->uses;
}

static struct mapped_file *insert_file(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = g_new0(struct mapped_file, 1);

	file->entry.status.id = id;
	note_use(files, file);
	g_hash_table_insert(files->by_id, GUINT_TO_POINTER(id), file);
	files->current_count++;
	return file;
}

static struct mapped_file *find_by_id(const struct mapped_files *files, uint32_t id)
{
	return g_hash_table_lookup(files->by_id, GUINT_TO_POINTER(id));
}

/* BPF keeps what it has learnt about a process's code until the version changes. */
static void change_version(struct mapped_files *files)
{
	__atomic_add_fetch(&files->control->files_version, 1, __ATOMIC_RELEASE);
}

/* False if BPF's table has no entry for the file, or has that of a successor in the same inode. */
static bool read_entry(struct mapped_files *files, const struct mapped_file *file,
		       struct file_entry *entry)
{
	return bpf_map_lookup_elem(files->map_fd, &file->identity, entry) == 0 &&
	       entry->status.id == file->entry.status.id;
}

static void retire(struct mapped_files *files, struct mapped_file *file)
{
	if (file->retired)
		return;
	if (read_entry(files, file, &(struct file_entry){}))
		bpf_map_delete_elem(files->map_fd, &file->identity);
	change_version(files);
	file->retired = true;
	file->retired_at_drain = files->drains;
	files->current_count--;
	files->retired_count++;
}

static bool is_vdso(const struct mapped_file *file)
{
	return file->entry.status.id == FILE_ID_VDSO || file->entry.status.id == FILE_ID_VDSO_32;
}

static void publish(struct mapped_files *files, struct mapped_file *file, enum file_state state)
{
	file->entry.status.state = state;
	if (is_vdso(file)) {
		struct file_status *vdso =
			&files->control->vdso[file->entry.status.id - FILE_ID_VDSO];

		vdso->id = file->entry.status.id;
		vdso->table = file->entry.status.table;
		__atomic_store_n(&vdso->state, state, __ATOMIC_RELEASE);
	} else if (read_entry(files, file, &(struct file_entry){})) {
		bpf_map_update_elem(files->map_fd, &file->identity, &file->entry, BPF_EXIST);
	} else if (!file->is_ours) {
		retire(files, file);
	}
	change_version(files);
}

/* It is opened at its first use: the 32-bit one takes a process to get, and is seldom needed. */
static void add_vdso(struct mapped_files *files, uint32_t id, const char *name)
{
	struct mapped_file *vdso = insert_file(files, id);

	vdso->path = g_strdup(name);
	publish(files, vdso, FILE_AWAITS_TABLE);
}

struct mapped_files *mapped_files_create(int files_map_fd, int chunks_map_fd,
					 struct sampler_control *control,
					 const struct sampler_fill *fill, uint32_t map_entries,
					 size_t table_bytes)
{
	struct mapped_files *files = g_new0(struct mapped_files, 1);
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	files->map_fd = files_map_fd;
	files->control = control;
	files->fill = fill;
	files->map_entries = map_entries;
	files->store = table_store_create(chunks_map_fd, table_bytes);
	files->by_id = g_hash_table_new_full(NULL, NULL, NULL, destroy_file);
	files->spare_binaries = MIN(map_entries, descriptors.rlim_cur / DESCRIPTORS_PER_FILE) / 4;
	files->next_retry_us = INT64_MAX;
	files->pruned_at_us = g_get_monotonic_time();
	add_vdso(files, FILE_ID_VDSO, "[vdso]");
	add_vdso(files, FILE_ID_VDSO_32, "[vdso32]");
	return files;
}

void mapped_files_destroy(struct mapped_files *files)
{
	g_hash_table_unref(files->by_id);
	table_store_destroy(files->store);
	g_free(files);
}

void mapped_files_look_for_runtimes(struct mapped_files *files, struct runtimes *runtimes)
{
	files->runtimes = runtimes;
}

static void add_if_current(void *id, void *file, void *all)
{
	if (!is_vdso(file) && !((struct mapped_file *)file)->retired)
		g_ptr_array_add(all, file);
}

/* Files that are not open come first, as they cost little to find again; then the longest unused.
 */
static int compare_worth(const void *left, const void *right)
{
	const struct mapped_file *a = *(struct mapped_file *const *)left;
	const struct mapped_file *b = *(struct mapped_file *const *)right;

	if (!a->binary != !b->binary)
		return a->binary ? 1 : -1;
	return (a->last_use > b->last_use) - (a->last_use < b->last_use);
}

/* All but the vDSOs and the retired, those least worth keeping first. */
static GPtrArray *current_files(struct mapped_files *files)
{
	GPtrArray *all = g_ptr_array_new();

	g_hash_table_foreach(files->by_id, add_if_current, all);
	g_ptr_array_sort(all, compare_worth);
	return all;
}

/* A file whose message met a full ring, and that never ran again, would keep its place for ever. */
static void sweep_unannounced(struct mapped_files *files)
{
	if (files->fill->files_seen <= files->explained_ids)
		return;
	files->explained_ids = files->fill->files_seen;

	uint32_t count = files->map_entries, position;
	g_autofree struct file_identity *identities = g_new(struct file_identity, count);
	g_autofree struct file_entry *entries = g_new(struct file_entry, count);
	int result = bpf_map_lookup_batch(files->map_fd, NULL, &position, identities, entries,
					  &count, NULL);

	for (uint32_t i = 0; (result == 0 || result == -ENOENT) && i < count; i++)
		if (entries[i].status.state == FILE_UNANNOUNCED)
			bpf_map_delete_elem(files->map_fd, &identities[i]);
	change_version(files);
}

/* However long a window is, BPF's table must have room for the next program. */
static void make_room(struct mapped_files *files)
{
	if (files->current_count < files->map_entries / 4 * 3)
		return;

	g_autoptr(GPtrArray) all = current_files(files);

	for (guint i = 0; i < all->len && files->current_count > files->map_entries / 2; i++)
		retire(files, all->pdata[i]);
}

static struct code_segment first_code_segment(const struct binary *binary)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);

	for (size_t i = 0; i < count; i++) {
		const struct segment *code = &segments[i];
		uint64_t distance = code->address - (segments[0].address - segments[0].offset);

		if (code->flags & PF_X && (code->offset | code->file_size | distance) <= UINT32_MAX)
			return (struct code_segment){ code->offset, code->file_size, distance };
	}
	return (struct code_segment){};
}

static enum file_state plan_retry(struct mapped_files *files, struct mapped_file *file)
{
	uint32_t doublings = MIN(file->failed_opens / PROMPT_OPENS, MAX_RETRY_DOUBLINGS);

	file->retry_at_us = g_get_monotonic_time() + (FIRST_RETRY_US << doublings);
	files->next_retry_us = MIN(files->next_retry_us, file->retry_at_us);
	file->failed_opens += file->failed_opens < PROMPT_OPENS ? 1 : PROMPT_OPENS;
	return file->failed_opens < PROMPT_OPENS ? FILE_NOT_FOUND : FILE_UNREADABLE;
}

static enum file_state open_binary(struct mapped_files *files, struct mapped_file *file,
				   struct found_file *found)
{
	file->failure = found->failure;
	file->retry_at_us = 0;
	if (found->fd < 0)
		return found->may_retry ? plan_retry(files, file) : FILE_UNREADABLE;
	if (!found->is_elf) {
		file->failure = "not-elf";
		return FILE_NOT_ELF;
	}
	file->binary = binary_open(g_steal_fd(&found->fd), file->path, found->root_fd, NULL);
	if (!file->binary) {
		file->failure = "bad-elf";
		return FILE_UNREADABLE;
	}
	file->entry.code = first_code_segment(file->binary);
	if (files->runtimes)
		file->entry.status.interpreter =
			runtimes_recognize(files->runtimes, file->binary, file->path);
	files->answering_super_block = file->identity.super_block;
	files->answered_at_us = g_get_monotonic_time();
	return FILE_AWAITS_TABLE;
}

static void tell_of_no_answer(const struct mapped_file *file)
{
	notice_once("the file system of %s does not answer, so its code has no names or callers",
		    file->path);
}

void mapped_files_add(struct mapped_files *files, const struct file_message *message,
		      struct found_file *found)
{
	struct mapped_file *file = find_by_id(files, message->id);
	struct file_entry current;

	if (file && (file->binary || file->retired))
		return;
	if (!file) {
		make_room(files);
		file = insert_file(files, message->id);
		files->explained_ids++;
	}
	g_free(file->path);
	file->path = g_steal_pointer(&found->path);
	file->identity = message->identity;
	/* The process that BPF last tried stays, so that it does not announce the file again. */
	if (read_entry(files, file, &current)) {
		file->entry.version = current.version;
		file->entry.announced_by = current.announced_by;
	}
	publish(files, file, open_binary(files, file, found));
	if (g_strcmp0(file->failure, FAILURE_NO_ANSWER) == 0)
		tell_of_no_answer(file);
}

uint32_t mapped_files_add_own(struct mapped_files *files, uint64_t device, struct found_file *found)
{
	struct mapped_file *file = insert_file(files, FRAME_MAX_FILE_ID - files->own_ids++);

	file->is_ours = true;
	file->path = g_steal_pointer(&found->path);
	file->identity.super_block = device;
	found->may_retry = false;
	file->entry.status.state = open_binary(files, file, found);
	return file->entry.status.id;
}

void mapped_files_tick(struct mapped_files *files)
{
	int64_t now_us = g_get_monotonic_time();
	GHashTableIter each;
	void *item;

	/* It is only then that files which were never announced can fill the table. */
	if (files->fill->files_seen > files->explained_ids + files->map_entries / 8)
		sweep_unannounced(files);
	if (now_us < files->next_retry_us)
		return;
	files->next_retry_us = INT64_MAX;
	g_hash_table_iter_init(&each, files->by_id);
	while (g_hash_table_iter_next(&each, NULL, &item)) {
		struct mapped_file *file = item;

		if (file->retry_at_us > now_us) {
			files->next_retry_us = MIN(files->next_retry_us, file->retry_at_us);
		} else if (file->retry_at_us && !file->retired) {
			file->retry_at_us = 0;
			file->entry.announced_by = 0;
			publish(files, file, FILE_NOT_FOUND);
		}
	}
}

struct mapped_file *mapped_files_get(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = find_by_id(files, id);

	if (!file)
		return NULL;
	note_use(files, file);
	if (is_vdso(file) && !file->binary && !file->failure) {
		file->binary = binary_open_vdso(id == FILE_ID_VDSO ? 8 : 4, NULL);
		file->failure = file->binary ? NULL : "file-unreadable";
	}
	return file;
}

uint32_t mapped_files_interpreter_at(const struct mapped_files *files, uint64_t frame)
{
	const struct mapped_file *file =
		FRAME_IS_FILE(frame) ? find_by_id(files, FRAME_FILE_ID(frame)) : NULL;

	return file ? file->entry.status.interpreter : 0;
}

bool mapped_files_is_current(const struct mapped_files *files, uint32_t id)
{
	const struct mapped_file *file = find_by_id(files, id);

	return file && !file->retired;
}

/*
 * Whether the open binary can be read without waiting for ever. If not, it reads as empty from now
 * on, and BPF will announce the file anew.
 */
static bool can_be_read(struct mapped_files *files, struct mapped_file *file)
{
	uint64_t super_block = file->identity.super_block;

	if (file->failure || is_vdso(file))
		return !file->failure;
	if (super_block == files->answering_super_block &&
	    g_get_monotonic_time() - files->answered_at_us < CALL_TIMEOUT_US)
		return true;
	if (file_system_answers(super_block, binary_fd(file->binary))) {
		files->answering_super_block = super_block;
		files->answered_at_us = g_get_monotonic_time();
		return true;
	}

	autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	dup3(nothing, binary_fd(file->binary), O_CLOEXEC);
	file->failure = FAILURE_NO_ANSWER;
	tell_of_no_answer(file);
	retire(files, file);
	return false;
}

static int compare_file_systems(const void *left, const void *right)
{
	uint64_t a = (*(struct mapped_file *const *)left)->identity.super_block;
	uint64_t b = (*(struct mapped_file *const *)right)->identity.super_block;

	return (a > b) - (a < b);
}

void mapped_files_check_answers(struct mapped_files *files)
{
	g_autoptr(GPtrArray) used = g_ptr_array_new();
	GHashTableIter each;
	void *item;

	g_hash_table_iter_init(&each, files->by_id);
	while (g_hash_table_iter_next(&each, NULL, &item)) {
		struct mapped_file *file = item;

		if (file->binary && file->used_at_us == files->pruned_at_us)
			g_ptr_array_add(used, file);
	}
	g_ptr_array_sort(used, compare_file_systems);
	for (guint i = 0; i < used->len; i++)
		can_be_read(files, used->pdata[i]);
}

static enum file_state load_table(struct mapped_files *files, struct mapped_file *file)
{
	if (!can_be_read(files, file))
		return FILE_UNREADABLE;

	g_autoptr(unwind_table) table =
		unwind_table_build(file->binary, table_store_room(files->store));

	if (!table || !table_store_add(files->store, table, &file->entry.status.table))
		return FILE_NO_MEMORY;
	file->table_words = table->word_count;
	return FILE_HAS_TABLE;
}

struct saved_file mapped_files_table(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = mapped_files_get(files, id);

	if (!file)
		return (struct saved_file){ .state = FILE_UNANNOUNCED };

	const struct file_status *status = &file->entry.status;

	if (status->state == FILE_AWAITS_TABLE)
		publish(files, file, load_table(files, file));
	if (status->state != FILE_HAS_TABLE)
		return (struct saved_file){ .state = status->state };

	const uint64_t *words = table_store_words(files->store, &status->table);

	return (struct saved_file){ words ? FILE_HAS_TABLE : FILE_NO_MEMORY, words,
				    file->table_words, status->table.first_page,
				    status->table.page_count };
}

void mapped_files_serve_wait(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = find_by_id(files, id);
	struct file_entry current;

	mapped_files_table(files, id);
	/* BPF's change of state can overtake ours. */
	if (file && read_entry(files, file, &current) && current.status.state == FILE_AWAITS_TABLE)
		publish(files, file, file->entry.status.state);
}

void mapped_files_check_copy(struct mapped_files *files, const struct code_copy_message *message)
{
	struct mapped_file *file = mapped_files_get(files, message->id);
	uint8_t original[sizeof(message->bytes)];
	size_t differing = sizeof(original);

	if (!file || !file->binary || file->entry.code.copies != COPY_UNCHECKED)
		return;
	if (can_be_read(files, file) &&
	    binary_read(file->binary, message->offset, original, sizeof(original)))
		for (size_t i = 0; i < sizeof(original); i++)
			differing -= original[i] == message->bytes[i];
	file->entry.code.copies = differing <= COPY_DIFFERING_BYTES ? COPY_MATCHES : COPY_DIFFERS;
	publish(files, file, file->entry.status.state);
}

size_t mapped_files_table_bytes(const struct mapped_files *files)
{
	return table_store_bytes(files->store);
}

void mapped_files_rest(struct mapped_files *files)
{
	table_store_unmap(files->store);
}

static void drop_table(struct mapped_files *files, struct mapped_file *file)
{
	if (file->entry.status.state == FILE_HAS_TABLE)
		table_store_remove(files->store, &file->entry.status.table);
	file->entry.status.state = FILE_NO_MEMORY;
}

/* The window's profile may point at the binary, which therefore stays until mapped_files_prune. */
static gboolean free_if_drained(void *id, void *item, void *context)
{
	struct mapped_files *files = context;
	struct mapped_file *file = item;

	if (!file->retired || files->drains != file->retired_at_drain + GENERATIONS)
		return false;
	drop_table(files, file);
	files->retired_count--;
	return !file->binary;
}

void mapped_files_drained(struct mapped_files *files)
{
	files->drains++;
	if (files->retired_count)
		g_hash_table_foreach_remove(files->by_id, free_if_drained, files);
}

/*
 * Once a drain has come since it was retired, no sample in BPF's tables names it. A long wait still
 * may, and then uses it in every window.
 */
static gboolean free_if_retired(void *id, void *item, void *context)
{
	struct mapped_files *files = context;
	struct mapped_file *file = item;

	if (!file->retired || files->drains == file->retired_at_drain)
		return false;
	drop_table(files, file);
	if (file->used_at_us == files->pruned_at_us)
		return false;
	files->retired_count -= files->drains < file->retired_at_drain + GENERATIONS;
	return true;
}

/* When files that are in use lack a table while others hold room, all start afresh. */
static bool tables_are_crowded_out(struct mapped_files *files, GPtrArray *all)
{
	size_t bytes_in_use = 0;
	bool wanting = false;

	for (guint i = 0; i < all->len; i++) {
		struct mapped_file *file = all->pdata[i];

		if (file->used_at_us == files->pruned_at_us) {
			bytes_in_use += file->table_words * sizeof(uint64_t);
			wanting |= file->entry.status.state == FILE_NO_MEMORY;
		}
	}
	return wanting &&
	       table_store_room(files->store) + bytes_in_use < table_store_bytes(files->store) / 2;
}

static bool lacked_descriptor(const struct mapped_file *file)
{
	return g_strcmp0(file->failure, FAILURE_DESCRIPTOR_LIMIT) == 0;
}

void mapped_files_prune(struct mapped_files *files)
{
	int64_t now_us = g_get_monotonic_time();

	sweep_unannounced(files);
	g_hash_table_foreach_remove(files->by_id, free_if_retired, files);

	g_autoptr(GPtrArray) all = current_files(files);
	bool afresh = tables_are_crowded_out(files, all);

	for (guint i = 0; i < all->len; i++) {
		struct mapped_file *file = all->pdata[i];
		bool in_use = file->used_at_us == files->pruned_at_us;
		bool is_spare = file->binary && all->len - i > files->spare_binaries;

		if (afresh || lacked_descriptor(file) ||
		    (!in_use && (is_spare || now_us - file->used_at_us > IDLE_US)))
			retire(files, file);
	}
	files->pruned_at_us = now_us;
}
