#include "capture/files/table_store.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/quantity.h"
#include "sys/bpf_loader.h"

#define WORD sizeof(uint64_t)

struct chunk {
	int fd;
	size_t bytes; /* 0 if the slot is free */
	size_t used_bytes;
	uint32_t tables;
	uint64_t *words;
};

struct table_store {
	int map_fd;
	size_t limit_bytes;
	size_t bytes;
	struct chunk chunks[TABLE_CHUNKS];
};

struct table_store *table_store_create(int chunks_map_fd, size_t limit_bytes)
{
	struct table_store *store = g_new0(struct table_store, 1);

	store->map_fd = chunks_map_fd;
	store->limit_bytes = limit_bytes;
	return store;
}

static void unmap_chunk(struct chunk *chunk)
{
	if (chunk->words)
		munmap(g_steal_pointer(&chunk->words), chunk->bytes);
}

static void free_chunk(struct table_store *store, struct chunk *chunk)
{
	unmap_chunk(chunk);
	if (chunk->bytes)
		close_fd(&chunk->fd);
	store->bytes -= chunk->bytes;
	*chunk = (struct chunk){};
}

void table_store_destroy(struct table_store *store)
{
	for (int i = 0; i < TABLE_CHUNKS; i++)
		free_chunk(store, &store->chunks[i]);
	g_free(store);
}

size_t table_store_bytes(const struct table_store *store)
{
	return store->bytes;
}

size_t table_store_room(const struct table_store *store)
{
	size_t room = store->limit_bytes - store->bytes;

	for (int i = 0; i < TABLE_CHUNKS; i++)
		room = MAX(room, store->chunks[i].bytes - store->chunks[i].used_bytes);
	return room;
}

static bool make_chunk(struct table_store *store, uint32_t index, size_t needed)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	size_t room = store->limit_bytes - store->bytes;
	size_t usual = MAX(MIB, store->limit_bytes / TABLE_CHUNKS);
	size_t bytes = MIN(MAX(needed, usual), room) / WORD * WORD;

	if (bytes < needed)
		return false;

	autoclose int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_tables", sizeof(uint32_t),
					  WORD, bytes / WORD, &options);

	if (fd < 0 || bpf_map_update_elem(store->map_fd, &index, &fd, BPF_ANY) != 0)
		return false;
	store->chunks[index] = (struct chunk){ .fd = g_steal_fd(&fd), .bytes = bytes };
	store->bytes += bytes;
	return true;
}

static int chunk_with_room(struct table_store *store, size_t needed)
{
	for (int i = 0; i < TABLE_CHUNKS; i++)
		if (store->chunks[i].bytes - store->chunks[i].used_bytes >= needed)
			return i;
	for (int i = 0; i < TABLE_CHUNKS; i++)
		if (!store->chunks[i].bytes)
			return make_chunk(store, i, needed) ? i : -1;
	return -1;
}

static uint64_t *map_chunk(struct chunk *chunk)
{
	if (!chunk->words)
		chunk->words = bpf_loader_map_array(chunk->fd, chunk->bytes);
	return chunk->words;
}

bool table_store_add(struct table_store *store, const struct unwind_table *table,
		     struct table_place *place)
{
	size_t bytes = table->word_count * WORD;
	int index = chunk_with_room(store, MAX(bytes, WORD));

	if (index < 0 || !map_chunk(&store->chunks[index]))
		return false;

	struct chunk *chunk = &store->chunks[index];

	*place = (struct table_place){ index, chunk->used_bytes / WORD, table->first_page,
				       table->page_count };
	if (bytes)
		memcpy(chunk->words + place->first_word, table->words, bytes);
	chunk->used_bytes += bytes;
	chunk->tables++;
	return true;
}

void table_store_remove(struct table_store *store, const struct table_place *place)
{
	struct chunk *chunk = &store->chunks[place->chunk];

	if (--chunk->tables > 0)
		return;
	bpf_map_delete_elem(store->map_fd, &place->chunk);
	free_chunk(store, chunk);
}

const uint64_t *table_store_words(struct table_store *store, const struct table_place *place)
{
	const uint64_t *words = map_chunk(&store->chunks[place->chunk]);

	return words ? words + place->first_word : NULL;
}

void table_store_unmap(struct table_store *store)
{
	for (int i = 0; i < TABLE_CHUNKS; i++)
		unmap_chunk(&store->chunks[i]);
}
