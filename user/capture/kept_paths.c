#include "capture/kept_paths.h"

#include "base/random.h"

/* With the allocator's header, and its place in the hash table. */
#define ENTRY_BYTES (sizeof(struct kept_link) + 48)

struct kept_link {
	struct path_link link;
	uint32_t round;
	enum stack_end walk_end;
	bool is_wanted_again;
};

struct kept_paths {
	bool has_wants;
	GHashTable *links;
	uint64_t seed; /* so that no process can choose its keys */
	uint32_t round;
};

struct kept_paths *kept_paths_create(void)
{
	struct kept_paths *paths = g_new0(struct kept_paths, 1);

	paths->seed = random_seed();
	paths->links = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return paths;
}

void kept_paths_destroy(struct kept_paths *paths)
{
	g_hash_table_unref(paths->links);
	g_free(paths);
}

static struct kept_link *lookup(const struct kept_paths *paths, uint64_t key)
{
	return key ? g_hash_table_lookup(paths->links, GSIZE_TO_POINTER(key)) : NULL;
}

static struct kept_link *keep(struct kept_paths *paths, uint64_t key, const struct path_link *link)
{
	struct kept_link *kept = lookup(paths, key);

	if (!kept) {
		kept = g_new0(struct kept_link, 1);
		kept->link = *link;
		g_hash_table_insert(paths->links, GSIZE_TO_POINTER(key), kept);
	}
	kept->round = paths->round;
	return kept;
}

void kept_paths_add_link(struct kept_paths *paths, uint64_t key, const struct path_link *link)
{
	keep(paths, key, link);
}

/* The threads of a pool share all links but the last, as those are keyed by their frames. */
void kept_paths_add_walk(struct kept_paths *paths, uint64_t key, const struct walk *walk)
{
	struct path_link link = {};
	uint64_t hash = paths->seed;
	int used = 0;
	struct kept_link *earlier = lookup(paths, key);

	if (earlier) {
		earlier->is_wanted_again = false;
		if (walk->end != STACK_WHOLE)
			return;
	}
	for (uint32_t i = walk->depth; i-- > 0;) {
		if (used == LINK_FRAMES) {
			keep(paths, hash, &link);
			link = (struct path_link){ .caller = hash };
			used = 0;
		}
		link.frames[used++] = walk->frames[i];
		hash = hash_step(hash, walk->frames[i]);
	}

	struct kept_link *last = keep(paths, key, &link);

	last->link = link;
	last->walk_end = walk->end;
}

void kept_paths_want_again(struct kept_paths *paths, uint64_t key)
{
	lookup(paths, key)->is_wanted_again = paths->has_wants = true;
}

bool kept_paths_is_wanted_again(const struct kept_paths *paths, uint64_t key)
{
	const struct kept_link *kept = lookup(paths, key);

	return kept && kept->is_wanted_again;
}

bool kept_paths_take_wants(struct kept_paths *paths)
{
	bool had_wants = paths->has_wants;

	paths->has_wants = false;
	return had_wants;
}

const struct path_link *kept_paths_find(struct kept_paths *paths, uint64_t key)
{
	struct kept_link *found = lookup(paths, key);

	for (struct kept_link *kept = found; kept; kept = lookup(paths, kept->link.caller))
		kept->round = paths->round;
	return found ? &found->link : NULL;
}

enum stack_end kept_paths_walk_end(const struct kept_paths *paths, uint64_t key)
{
	const struct kept_link *kept = lookup(paths, key);

	return kept ? kept->walk_end : STACK_GOES_ON;
}

size_t kept_paths_bytes(const struct kept_paths *paths)
{
	return g_hash_table_size(paths->links) * ENTRY_BYTES;
}

void kept_paths_begin_round(struct kept_paths *paths)
{
	paths->round++;
}

static gboolean is_unused(void *key, void *kept, void *paths)
{
	return ((struct kept_link *)kept)->round != ((struct kept_paths *)paths)->round;
}

void kept_paths_end_round(struct kept_paths *paths)
{
	g_hash_table_foreach_remove(paths->links, is_unused, paths);
}
