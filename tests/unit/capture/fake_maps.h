/*
 * BPF maps in our own memory, in the place of libbpf's calls, so that tests need no privilege. A
 * map's descriptor is a memfd, which also backs an array that is mapped. Include it in one file.
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 4096

struct bpf_map {
	int fd;
	uint32_t key_bytes, value_bytes, max_entries;
	GHashTable *entries; /* from GBytes */
};

static struct bpf_map fake_maps[MAX_DESCRIPTORS];

int bpf_map_create(enum bpf_map_type type, const char *name, __u32 key_bytes, __u32 value_bytes,
		   __u32 max_entries, const struct bpf_map_create_opts *options)
{
	int fd = memfd_create("map", MFD_CLOEXEC);

	if (fd >= MAX_DESCRIPTORS || ftruncate(fd, (off_t)value_bytes * max_entries) != 0)
		abort();
	g_clear_pointer(&fake_maps[fd].entries, g_hash_table_unref);
	fake_maps[fd] =
		(struct bpf_map){ fd, key_bytes, value_bytes, max_entries,
				  g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							(GDestroyNotify)g_bytes_unref, g_free) };
	return fd;
}

static inline struct bpf_map *fake_map(uint32_t key_bytes, uint32_t value_bytes, uint32_t entries)
{
	return &fake_maps[bpf_map_create(BPF_MAP_TYPE_HASH, "", key_bytes, value_bytes, entries,
					 NULL)];
}

/* The value itself, as a BPF program gets it, or NULL. */
static inline void *fake_lookup(int fd, const void *key)
{
	g_autoptr(GBytes) bytes = g_bytes_new(key, fake_maps[fd].key_bytes);

	return g_hash_table_lookup(fake_maps[fd].entries, bytes);
}

int bpf_map__fd(const struct bpf_map *map)
{
	return map->fd;
}

__u32 bpf_map__max_entries(const struct bpf_map *map)
{
	return map->max_entries;
}

__u32 bpf_map__value_size(const struct bpf_map *map)
{
	return map->value_bytes;
}

int bpf_map_lookup_elem(int fd, const void *key, void *value)
{
	const void *found = fake_lookup(fd, key);

	if (!found)
		return -ENOENT;
	memcpy(value, found, fake_maps[fd].value_bytes);
	return 0;
}

int bpf_map_update_elem(int fd, const void *key, const void *value, __u64 flags)
{
	struct bpf_map *map = &fake_maps[fd];
	bool exists = fake_lookup(fd, key);

	if (flags == (exists ? BPF_NOEXIST : BPF_EXIST))
		return exists ? -EEXIST : -ENOENT;
	if (!exists && g_hash_table_size(map->entries) == map->max_entries)
		return -E2BIG;
	g_hash_table_insert(map->entries, g_bytes_new(key, map->key_bytes),
			    g_memdup2(value, map->value_bytes));
	return 0;
}

int bpf_map_delete_elem(int fd, const void *key)
{
	g_autoptr(GBytes) bytes = g_bytes_new(key, fake_maps[fd].key_bytes);

	return g_hash_table_remove(fake_maps[fd].entries, bytes) ? 0 : -ENOENT;
}

static int read_batch(const struct bpf_map *map, char *keys, char *values, __u32 *count,
		      bool deletes)
{
	GHashTableIter each;
	void *key, *value;
	size_t done = 0;

	g_hash_table_iter_init(&each, map->entries);
	for (; done < *count && g_hash_table_iter_next(&each, &key, &value); done++) {
		memcpy(keys + done * map->key_bytes, g_bytes_get_data(key, NULL), map->key_bytes);
		memcpy(values + done * map->value_bytes, value, map->value_bytes);
		if (deletes)
			g_hash_table_iter_remove(&each);
	}
	*count = done;
	return -ENOENT;
}

int bpf_map_lookup_batch(int fd, void *from, void *next, void *keys, void *values, __u32 *count,
			 const struct bpf_map_batch_opts *options)
{
	return read_batch(&fake_maps[fd], keys, values, count, false);
}

int bpf_map_lookup_and_delete_batch(int fd, void *from, void *next, void *keys, void *values,
				    __u32 *count, const struct bpf_map_batch_opts *options)
{
	return read_batch(&fake_maps[fd], keys, values, count, true);
}
