#include "capture/contexts.h"

#include <bpf/bpf.h>

#include "capture/find_jit_dump.h"
#include "symbol/jit_dump.h"
#include "symbol/perf_map.h"

#define REFRESH_US (30L * G_USEC_PER_SEC)
/* Allowed for between a message and our reading of it. */
#define MESSAGE_DELAY_NS (5L * 1000 * 1000 * 1000)
#define MAX_SITES 65536

struct entry {
	void *item;
	GDestroyNotify destroy;
	uint32_t used_in_round;
};

/*
 * BPF announces each thing once, until we empty its set, which starts a round. What is still being
 * sampled is then announced again, so what a whole round has not seen can go.
 */
struct contexts {
	int announced_fd;
	uint32_t announced_entries;
	uint32_t announcements;
	uint32_t round;
	int64_t round_started_us;
	GHashTable *cgroups;
	GHashTable *perf_maps;
	GPtrArray *replaced_maps; /* the current profile may still point at them */
	GHashTable *sites;
	uint32_t site_round;
};

static void destroy_entry(void *item)
{
	struct entry *entry = item;

	entry->destroy(entry->item);
	g_free(entry);
}

struct contexts *contexts_create(int announced_map_fd, uint32_t announced_entries)
{
	struct contexts *contexts = g_new0(struct contexts, 1);

	contexts->announced_fd = announced_map_fd;
	contexts->announced_entries = announced_entries;
	contexts->round_started_us = g_get_monotonic_time();
	contexts->cgroups = g_hash_table_new_full(NULL, NULL, NULL, destroy_entry);
	contexts->perf_maps = g_hash_table_new_full(NULL, NULL, NULL, destroy_entry);
	contexts->replaced_maps = g_ptr_array_new_with_free_func(destroy_entry);
	contexts->sites = g_hash_table_new_full(NULL, NULL, NULL, destroy_entry);
	return contexts;
}

void contexts_destroy(struct contexts *contexts)
{
	g_hash_table_unref(contexts->cgroups);
	g_hash_table_unref(contexts->perf_maps);
	g_ptr_array_unref(contexts->replaced_maps);
	g_hash_table_unref(contexts->sites);
	g_free(contexts);
}

static void empty_announced(struct contexts *contexts)
{
	uint32_t count = contexts->announced_entries;
	g_autofree uint64_t *keys = g_new(uint64_t, count);
	g_autofree uint32_t *values = g_new(uint32_t, count);
	uint32_t position;

	bpf_map_lookup_and_delete_batch(contexts->announced_fd, NULL, &position, keys, values,
					&count, NULL);
	contexts->announcements = 0;
}

void contexts_note_announcement(struct contexts *contexts)
{
	if (++contexts->announcements > contexts->announced_entries / 4 * 3)
		empty_announced(contexts);
}

static void insert(struct contexts *contexts, GHashTable *table, uint64_t id, void *item,
		   GDestroyNotify destroy)
{
	struct entry entry = { item, destroy, contexts->round };

	g_hash_table_insert(table, GSIZE_TO_POINTER(id), g_memdup2(&entry, sizeof(entry)));
}

static void *use(struct contexts *contexts, GHashTable *table, uint64_t id)
{
	struct entry *entry = g_hash_table_lookup(table, GSIZE_TO_POINTER(id));

	if (!entry)
		return NULL;
	entry->used_in_round = contexts->round;
	return entry->item;
}

void contexts_add_cgroup(struct contexts *contexts, uint64_t id, char *path)
{
	contexts_note_announcement(contexts);
	if (use(contexts, contexts->cgroups, id))
		g_free(path);
	else if (path)
		insert(contexts, contexts->cgroups, id, path, g_free);
}

/* A process, with the address space that tells it from an earlier one of the same PID. */
struct jit_process {
	uint64_t address_space;
	struct perf_map *map;
};

static void destroy_jit_process(void *item)
{
	perf_map_destroy(((struct jit_process *)item)->map);
	g_free(item);
}

/* An agent may be attached to a running JVM, so each announcement is a reason to look. */
static void look_for_jit_dump(struct perf_map *map, const struct jit_message *message, int root_fd)
{
	int fd = perf_map_jit_dump(map) ? -1 : find_jit_dump(message, root_fd);

	if (fd >= 0)
		perf_map_set_jit_dump(map, jit_dump_create(fd));
}

void contexts_add_jit(struct contexts *contexts, const struct jit_message *message, int root_fd)
{
	uint32_t pid = message->process.pid;
	struct jit_process *known = use(contexts, contexts->perf_maps, pid);
	void *replaced;

	contexts_note_announcement(contexts);
	if (root_fd < 0)
		return;
	if (known && known->address_space == message->address_space) {
		look_for_jit_dump(known->map, message, root_fd);
		return;
	}
	if (g_hash_table_steal_extended(contexts->perf_maps, GSIZE_TO_POINTER(pid), NULL,
					&replaced))
		g_ptr_array_add(contexts->replaced_maps, replaced);

	struct jit_process process = { message->address_space,
				       perf_map_create(root_fd, message->innermost_pid,
						       message->owner) };

	perf_map_ignore_older(process.map,
			      g_get_real_time() * 1000 - message->age_ns - MESSAGE_DELAY_NS);
	look_for_jit_dump(process.map, message, root_fd);
	insert(contexts, contexts->perf_maps, pid, g_memdup2(&process, sizeof(process)),
	       destroy_jit_process);
}

void contexts_add_site(struct contexts *contexts, uint64_t id, const uint64_t *frames, size_t depth)
{
	contexts_note_announcement(contexts);
	if (contexts_site(contexts, id) || g_hash_table_size(contexts->sites) >= MAX_SITES)
		return;
	insert(contexts, contexts->sites, id,
	       g_array_append_vals(g_array_new(false, false, sizeof(*frames)), frames, depth),
	       (GDestroyNotify)g_array_unref);
	contexts_site(contexts, id);
}

const char *contexts_cgroup(struct contexts *contexts, uint64_t id)
{
	return use(contexts, contexts->cgroups, id);
}

struct perf_map *contexts_perf_map(struct contexts *contexts, uint32_t pid)
{
	struct jit_process *process = use(contexts, contexts->perf_maps, pid);

	return process ? process->map : NULL;
}

static gboolean has_jit_dump(void *pid, void *entry, void *unused)
{
	const struct jit_process *process = ((struct entry *)entry)->item;

	return perf_map_jit_dump(process->map) != NULL;
}

bool contexts_have_jit_dump(const struct contexts *contexts)
{
	return g_hash_table_find(contexts->perf_maps, has_jit_dump, NULL);
}

const GArray *contexts_site(struct contexts *contexts, uint64_t id)
{
	struct entry *entry = g_hash_table_lookup(contexts->sites, GSIZE_TO_POINTER(id));

	if (!entry)
		return NULL;
	entry->used_in_round = contexts->site_round;
	return entry->item;
}

void contexts_each_site(struct contexts *contexts,
			void (*visit)(const GArray *frames, void *context), void *context)
{
	GHashTableIter each;
	void *entry;

	g_hash_table_iter_init(&each, contexts->sites);
	while (g_hash_table_iter_next(&each, NULL, &entry))
		visit(((struct entry *)entry)->item, context);
}

/* BPF announces a site again only after its set is emptied, so an unused one stays for two rounds.
 */
static gboolean site_is_stale(void *id, void *entry, void *contexts)
{
	return ((struct contexts *)contexts)->site_round - ((struct entry *)entry)->used_in_round >
	       2;
}

void contexts_prune_sites(struct contexts *contexts)
{
	g_hash_table_foreach_remove(contexts->sites, site_is_stale, contexts);
	contexts->site_round++;
}

static gboolean is_stale(void *id, void *entry, void *contexts)
{
	return ((struct entry *)entry)->used_in_round != ((struct contexts *)contexts)->round;
}

void contexts_prune(struct contexts *contexts)
{
	int64_t now_us = g_get_monotonic_time();

	g_ptr_array_set_size(contexts->replaced_maps, 0);
	if (now_us - contexts->round_started_us < REFRESH_US)
		return;
	g_hash_table_foreach_remove(contexts->cgroups, is_stale, contexts);
	g_hash_table_foreach_remove(contexts->perf_maps, is_stale, contexts);
	contexts->round++;
	contexts->round_started_us = now_us;
	empty_announced(contexts);
}
