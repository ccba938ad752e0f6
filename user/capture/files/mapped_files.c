#include "capture/files/mapped_files.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <sys/resource.h>

#include "capture/files/table_store.h"

/* An open file keeps its disk space and its mount busy, so an unused one is not kept for long. */
#define IDLE_US (60L * G_USEC_PER_SEC)
/* A binary holds its file, its root directory and perhaps a debug file. */
#define DESCRIPTORS_PER_FILE 3

struct mapped_files {
	int map_fd;
	struct sampler_control *control;
	const struct sampler_fill *fill;
	uint64_t explained_ids; /* of fill->files_seen: those announced, or swept away */
	uint32_t map_entries;
	struct table_store *store;
	GHashTable *by_id;
	uint32_t capacity;
	int64_t pruned_at_us;
};

static void destroy_file(void *item)
{
	struct mapped_file *file = item;

	binary_close(file->binary);
	g_free(file->path);
	g_free(file);
}

static struct mapped_file *insert_file(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = g_new0(struct mapped_file, 1);

	file->entry.id = id;
	file->used_at_us = files->pruned_at_us;
	g_hash_table_insert(files->by_id, GUINT_TO_POINTER(id), file);
	return file;
}

/* BPF keeps what it has learnt about a process's code until the version changes. */
static void publish(struct mapped_files *files, struct mapped_file *file, enum file_state state)
{
	file->entry.state = state;
	if (file->retired) {
		bpf_map_delete_elem(files->map_fd, &file->identity);
	} else if (file->entry.id == FILE_ID_VDSO) {
		files->control->vdso.table = file->entry.table;
		__atomic_store_n(&files->control->vdso.state, state, __ATOMIC_RELEASE);
	} else {
		bpf_map_update_elem(files->map_fd, &file->identity, &file->entry, BPF_EXIST);
	}
	__atomic_add_fetch(&files->control->files_version, 1, __ATOMIC_RELEASE);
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
	files->capacity = MIN(map_entries, descriptors.rlim_cur / DESCRIPTORS_PER_FILE);
	files->pruned_at_us = g_get_monotonic_time();

	struct mapped_file *vdso = insert_file(files, FILE_ID_VDSO);

	vdso->path = g_strdup("[vdso]");
	vdso->binary = binary_open_vdso(NULL);
	vdso->failure = vdso->binary ? NULL : "file-unreadable";
	control->vdso.id = FILE_ID_VDSO;
	publish(files, vdso, vdso->binary ? FILE_AWAITS_TABLE : FILE_UNREADABLE);
	return files;
}

void mapped_files_destroy(struct mapped_files *files)
{
	g_hash_table_unref(files->by_id);
	table_store_destroy(files->store);
	g_free(files);
}

static bool starts_as_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static enum file_state open_binary(struct mapped_file *file, struct found_file *found)
{
	file->failure = found->failure;
	if (found->fd < 0)
		return found->may_retry ? FILE_NOT_FOUND : FILE_UNREADABLE;
	if (!starts_as_elf(found->fd)) {
		file->failure = "not-elf";
		return FILE_NOT_ELF;
	}
	file->binary = binary_open(g_steal_fd(&found->fd), file->path, found->root_fd, NULL);
	if (file->binary)
		return FILE_AWAITS_TABLE;
	file->failure = "bad-elf";
	return FILE_UNREADABLE;
}

void mapped_files_add(struct mapped_files *files, const struct file_message *message,
		      struct found_file *found)
{
	struct mapped_file *file = g_hash_table_lookup(files->by_id, GUINT_TO_POINTER(message->id));

	if (file && (file->binary || file->retired))
		return;
	if (!file) {
		file = insert_file(files, message->id);
		files->explained_ids++;
	}
	g_free(file->path);
	file->path = g_steal_pointer(&found->path);
	file->identity = message->identity;

	/* This keeps the process that BPF last tried, so that it does not announce it again. */
	struct file_entry current = {};

	if (bpf_map_lookup_elem(files->map_fd, &file->identity, &current) == 0)
		file->entry.announced_by = current.announced_by;
	file->entry.state = open_binary(file, found);
	if (file->entry.state != FILE_AWAITS_TABLE || current.state != FILE_AWAITS_TABLE)
		publish(files, file, file->entry.state);
}

struct mapped_file *mapped_files_get(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = g_hash_table_lookup(files->by_id, GUINT_TO_POINTER(id));

	if (file)
		file->used_at_us = files->pruned_at_us;
	return file;
}

static void load_table(struct mapped_files *files, struct mapped_file *file)
{
	g_autoptr(unwind_table) table =
		unwind_table_build(file->binary, table_store_room(files->store));
	bool stored = table && table_store_add(files->store, table, &file->entry.table);

	file->table_words = stored ? table->word_count : 0;
	publish(files, file, stored ? FILE_HAS_TABLE : FILE_NO_MEMORY);
}

struct saved_file mapped_files_table(struct mapped_files *files, uint32_t id)
{
	struct mapped_file *file = mapped_files_get(files, id);

	if (!file)
		return (struct saved_file){ .state = FILE_UNANNOUNCED };
	if (file->entry.state == FILE_AWAITS_TABLE)
		load_table(files, file);
	if (file->entry.state != FILE_HAS_TABLE)
		return (struct saved_file){ .state = file->entry.state };

	const struct table_place *place = &file->entry.table;
	const uint64_t *words = table_store_words(files->store, place);

	return (struct saved_file){ words ? FILE_HAS_TABLE : FILE_NO_MEMORY, words,
				    file->table_words, place->first_page, place->page_count };
}

size_t mapped_files_table_bytes(const struct mapped_files *files)
{
	return table_store_bytes(files->store);
}

void mapped_files_rest(struct mapped_files *files)
{
	table_store_unmap(files->store);
}

static gboolean free_if_retired(void *id, void *item, void *store)
{
	struct mapped_file *file = item;

	if (file->retired && file->entry.state == FILE_HAS_TABLE)
		table_store_remove(store, &file->entry.table);
	return file->retired;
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
			wanting |= file->entry.state == FILE_NO_MEMORY;
		}
	}
	return wanting &&
	       table_store_room(files->store) + bytes_in_use < table_store_bytes(files->store) / 2;
}

static void add_unless_vdso(void *id, void *file, void *all)
{
	if (GPOINTER_TO_UINT(id) != FILE_ID_VDSO)
		g_ptr_array_add(all, file);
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
		if (entries[i].state == FILE_UNANNOUNCED)
			bpf_map_delete_elem(files->map_fd, &identities[i]);
	__atomic_add_fetch(&files->control->files_version, 1, __ATOMIC_RELEASE);
}

static bool lacked_descriptor(const struct mapped_file *file)
{
	return g_strcmp0(file->failure, FAILURE_DESCRIPTOR_LIMIT) == 0;
}

void mapped_files_prune(struct mapped_files *files)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	int64_t now_us = g_get_monotonic_time();

	sweep_unannounced(files);
	g_hash_table_foreach_remove(files->by_id, free_if_retired, files->store);
	g_hash_table_foreach(files->by_id, add_unless_vdso, all);

	bool afresh = tables_are_crowded_out(files, all);
	bool too_many = all->len > files->capacity / 4;

	for (guint i = 0; i < all->len; i++) {
		struct mapped_file *file = all->pdata[i];
		bool in_use = file->used_at_us == files->pruned_at_us;

		file->retired = afresh || lacked_descriptor(file) ||
				(!in_use && (too_many || now_us - file->used_at_us > IDLE_US));
		if (file->retired)
			publish(files, file, file->entry.state);
	}
	files->pruned_at_us = now_us;
}
