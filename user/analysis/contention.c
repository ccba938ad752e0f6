#include "analysis/contention.h"

/* A kind of sharing is named if it explains at least one in this many of a line's HITM. */
#define NAMED_SHARE 5
/* With fewer samples that saw another CPU write, the timer gives no verdict. */
#define LEAST_WATCHED 5

const char *const sharing_names[SHARING_COUNT] = {
	[SHARING_UNKNOWN] = "cannot tell",
	[SHARING_FALSE] = "false sharing",
	[SHARING_TRUE] = "true sharing",
	[SHARING_BOTH] = "false and true sharing",
};

/* A sample by its line. Processes may map one line of shared or kernel memory, but of no other. */
struct placed_sample {
	uint64_t space;
	uint64_t line;
	uint32_t offset;
	const struct sample *sample;
};

/* Enough of a set of threads to say whether it holds any but a given one. */
struct threads {
	uint32_t first;
	uint8_t count; /* at most 2 */
};

struct line_writers {
	struct threads threads;
	struct threads cpus; /* the same kind of set, of cpu_plus_one */
	bool by_peers;
};

/* A bit for each offset in a line. */
typedef unsigned __int128 offset_set;
_Static_assert(sizeof(offset_set) * 8 >= MOST_LINE_BYTES, "each offset has a bit");

struct line_use {
	struct threads users[MOST_LINE_BYTES];
	struct threads writers[MOST_LINE_BYTES];
	unsigned int offset_count;
	bool is_estimate;
	bool offsets_overlap; /* some offset has two users */
};

static void threads_add(struct threads *threads, uint32_t tid)
{
	if (!threads->count)
		*threads = (struct threads){ tid, 1 };
	else if (threads->first != tid)
		threads->count = 2;
}

static bool threads_hold_other(const struct threads *threads, uint32_t tid)
{
	return threads->count > 1 || (threads->count && threads->first != tid);
}

static struct placed_sample place(const struct sample *sample, uint32_t line_bytes)
{
	const struct sample_key *key = &sample->key;
	struct placed_sample placed = { (int64_t)key->address < 0 ? 0 : key->task->pid,
					key->address / line_bytes, key->address % line_bytes,
					sample };

	if (!key->object || key->object->kind != DATA_SHARED)
		return placed;
	placed.space = (uintptr_t)key->object;
	/* Memory with no name is shared through fork, which keeps its address. */
	if (key->object->module && !key->object->site && key->has_offset)
		placed.line = key->object_offset / line_bytes;
	return placed;
}

#define ORDER_BY(one, other)                                                                       \
	do {                                                                                       \
		if ((one) != (other))                                                              \
			return (one) < (other) ? -1 : 1;                                           \
	} while (0)

static const struct location *leaf_of(const struct sample_key *key)
{
	return key->stack ? key->stack->location : NULL;
}

static int compare_placed(const void *one_item, const void *other_item)
{
	const struct placed_sample *one = one_item, *other = other_item;
	const struct sample_key *one_key = &one->sample->key, *other_key = &other->sample->key;
	const struct location *one_leaf = leaf_of(one_key), *other_leaf = leaf_of(other_key);

	ORDER_BY(one->space, other->space);
	ORDER_BY(one->line, other->line);
	ORDER_BY(one->offset, other->offset);
	ORDER_BY(one_key->task->tid, other_key->task->tid);
	ORDER_BY(one_leaf ? one_leaf->address : 0, other_leaf ? other_leaf->address : 0);
	ORDER_BY((uintptr_t)one_leaf, (uintptr_t)other_leaf);
	ORDER_BY((uintptr_t)one_key->object, (uintptr_t)other_key->object);
	return 0;
}

static bool is_write(const struct sample_key *key)
{
	return key->op == OP_STORE || key->flags & ACCESS_LOCKED;
}

/* Most CPUs with SPE say that another core had the line, but not whether it had modified it. */
static bool peers_stand_for_hitm(const struct profile *profile)
{
	for (guint i = 0; i < profile->events->len; i++)
		if (profile_event(profile, i)->source == SOURCE_SPE)
			return !profile->reports_hitm;
	return false;
}

/* Such a line, or a modified one in L3, is contended only if another thread and CPU wrote it. */
static bool is_hitm(const struct sample_key *key, const struct line_writers *writers)
{
	if (key->level == LEVEL_HITM || key->level == LEVEL_REMOTE_HITM || key->rival)
		return true;
	return (key->flags & ACCESS_MODIFIED ||
		(writers->by_peers &&
		 (key->level == LEVEL_PEER || key->level == LEVEL_REMOTE_CACHE))) &&
	       threads_hold_other(&writers->threads, key->task->tid) &&
	       (!key->cpu_plus_one || threads_hold_other(&writers->cpus, key->cpu_plus_one));
}

static void count_sample(struct access_counts *counts, const struct sample *sample,
			 const struct line_writers *writers)
{
	const struct sample_key *key = &sample->key;
	uint64_t samples = sample->values.samples;

	counts->samples += samples;
	counts->weight += sample->values.weight;
	counts->same_byte += key->rival == RIVAL_SAME_BYTE ? samples : 0;
	counts->latency_cycles += sample->values.latency_cycles;
	if (is_hitm(key, writers))
		counts->hitm += samples;
	if (is_write(key))
		counts->writes += samples;
	else if (key->op == OP_LOAD)
		counts->reads += samples;
}

static struct line_access *access_at(const struct contended_line *line, guint index)
{
	return &g_array_index(line->accesses, struct line_access, index);
}

static struct line_use line_use_of(const struct contended_line *line)
{
	struct line_use use = { .is_estimate = line->is_estimate };
	uint64_t hitm[MOST_LINE_BYTES] = {}, same_byte[MOST_LINE_BYTES] = {};

	for (guint i = 0; i < line->accesses->len; i++) {
		const struct line_access *access = access_at(line, i);
		struct threads *users = &use.users[access->offset];

		use.offset_count += !users->count;
		threads_add(users, access->task->tid);
		use.offsets_overlap |= users->count > 1;
		if (access->counts.writes)
			threads_add(&use.writers[access->offset], access->task->tid);
		hitm[access->offset] += access->counts.hitm;
		same_byte[access->offset] += access->counts.same_byte;
	}
	/* Another thread wrote such a byte, even if none of its samples says so. */
	for (unsigned int offset = 0; offset < MOST_LINE_BYTES; offset++)
		if (same_byte[offset] && same_byte[offset] * NAMED_SHARE >= hitm[offset])
			use.writers[offset].count = 2;
	return use;
}

/*
 * Why this access found its line modified in another core's cache. `used` has the offsets that
 * its thread uses.
 */
static enum sharing explain(const struct line_use *use, const struct line_access *access,
			    offset_set used)
{
	uint32_t tid = access->task->tid;
	offset_set written = 0;

	for (unsigned int offset = 0; offset < MOST_LINE_BYTES; offset++)
		written |= (offset_set)threads_hold_other(&use->writers[offset], tid) << offset;
	if (written >> access->offset & 1 || (use->offset_count == 1 && !use->is_estimate))
		return SHARING_TRUE;
	if (!threads_hold_other(&use->users[access->offset], tid) || written & ~used)
		return SHARING_FALSE;
	/* All that others write here, this thread needs, as with the members of a lock. */
	if (written)
		return SHARING_TRUE;
	return use->is_estimate ? SHARING_FALSE : SHARING_UNKNOWN;
}

static void judge_hitm(struct contended_line *line)
{
	g_autoptr(GHashTable) used = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct line_use use = line_use_of(line);
	uint64_t hitm[SHARING_COUNT] = {};

	for (guint i = 0; i < line->accesses->len; i++) {
		void *tid = GUINT_TO_POINTER(access_at(line, i)->task->tid);
		offset_set *offsets = g_hash_table_lookup(used, tid);

		if (!offsets)
			g_hash_table_insert(used, tid, offsets = g_new0(offset_set, 1));
		*offsets |= (offset_set)1 << access_at(line, i)->offset;
	}
	for (guint i = 0; i < line->accesses->len; i++) {
		const struct line_access *access = access_at(line, i);
		offset_set *offsets =
			g_hash_table_lookup(used, GUINT_TO_POINTER(access->task->tid));

		hitm[explain(&use, access, *offsets)] += access->counts.hitm;
	}

	bool is_false = hitm[SHARING_FALSE] * NAMED_SHARE >= line->counts.hitm;
	bool is_true = hitm[SHARING_TRUE] * NAMED_SHARE >= line->counts.hitm;

	if (is_false && is_true) {
		line->sharing = SHARING_BOTH;
		line->reason = "threads share some offsets, and have others to themselves";
	} else if (is_false) {
		line->sharing = SHARING_FALSE;
		line->reason = "threads use different offsets; give each its own line";
	} else if (is_true) {
		line->sharing = SHARING_TRUE;
		line->reason = "threads use the same offset; padding will not help";
	} else {
		line->reason = "the writes to it were not sampled";
	}
}

static void judge(struct contended_line *line, bool has_offsets)
{
	if (!line->counts.hitm)
		line->reason =
			line_use_of(line).offsets_overlap || !has_offsets
				? "the source reports no HITM"
				: "the source reports no HITM; threads use different offsets";
	else if (line->is_estimate && line->counts.hitm < LEAST_WATCHED)
		line->reason = "too few samples saw another CPU write it";
	else if (line->thread_count < 2 && !line->is_estimate)
		line->reason = "only one thread was sampled on it";
	else if (!has_offsets)
		line->reason = "the offsets in the line were not kept";
	else
		judge_hitm(line);
}

static void line_destroy(void *item)
{
	struct contended_line *line = item;

	g_array_unref(line->accesses);
	g_free(line);
}

static void add_access(struct contended_line *line, const struct placed_sample *placed,
		       const struct line_writers *writers)
{
	const struct sample *sample = placed->sample;
	const struct sample_key *key = &sample->key;
	struct line_access *last =
		line->accesses->len ? access_at(line, line->accesses->len - 1) : NULL;
	struct line_access access = {
		.offset = placed->offset,
		.task = key->task,
		.location = leaf_of(key),
		.object = key->object,
		.field = key->field,
	};

	if (last && last->offset == access.offset && last->task->tid == access.task->tid &&
	    last->location == access.location && last->object == access.object) {
		count_sample(&last->counts, sample, writers);
		return;
	}
	count_sample(&access.counts, sample, writers);
	g_array_append_val(line->accesses, access);
}

static struct line_writers writers_of(const struct profile *profile,
				      const struct placed_sample *placed, size_t count)
{
	struct line_writers writers = { .by_peers = peers_stand_for_hitm(profile) };

	for (size_t i = 0; i < count; i++) {
		const struct sample_key *key = &placed[i].sample->key;

		if (is_write(key)) {
			threads_add(&writers.threads, key->task->tid);
			threads_add(&writers.cpus, key->cpu_plus_one);
		}
	}
	return writers;
}

/* The line of these samples, if it is worth reporting. */
static struct contended_line *line_create(const struct profile *profile,
					  const struct placed_sample *placed, size_t count)
{
	struct access_counts counts = {};
	struct line_writers writers = writers_of(profile, placed, count);
	struct threads threads = {};
	bool has_offsets = false, is_estimate = false;

	for (size_t i = 0; i < count; i++) {
		count_sample(&counts, placed[i].sample, &writers);
		threads_add(&threads, placed[i].sample->key.task->tid);
		has_offsets |= placed[i].sample->key.grain == GRAIN_BYTE;
		is_estimate |= placed[i].sample->key.rival;
	}
	if (!counts.hitm && (profile->reports_hitm || threads.count < 2 || !counts.writes))
		return NULL;

	struct contended_line *line = g_new0(struct contended_line, 1);
	g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);

	line->address = placed->sample->key.address - placed->offset;
	line->counts = counts;
	line->is_estimate = is_estimate;
	line->by_peers = writers.by_peers && counts.hitm;
	line->accesses = g_array_new(false, false, sizeof(struct line_access));
	for (size_t i = 0; i < count; i++) {
		const struct sample *sample = placed[i].sample;

		/* A sample that lost its offset would pass for one at the line's start. */
		if (!has_offsets || sample->key.grain == GRAIN_BYTE) {
			add_access(line, &placed[i], &writers);
			g_hash_table_add(tids, GUINT_TO_POINTER(sample->key.task->tid));
		}
	}
	line->thread_count = g_hash_table_size(tids);
	judge(line, has_offsets);
	return line;
}

static int compare_lines(const void *one_item, const void *other_item)
{
	const struct contended_line *one = *(void *const *)one_item;
	const struct contended_line *other = *(void *const *)other_item;

	ORDER_BY(other->counts.hitm, one->counts.hitm);
	ORDER_BY(other->counts.samples, one->counts.samples);
	ORDER_BY(one->address, other->address);
	return 0;
}

GPtrArray *contention_find(const struct profile *profile)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(line_destroy);
	g_autoptr(GArray) placed = g_array_new(false, false, sizeof(struct placed_sample));

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		struct placed_sample entry = place(sample, profile->sizes.line_bytes);

		if (sample->key.grain >= GRAIN_LINE && sample->key.address)
			g_array_append_val(placed, entry);
	}
	g_array_sort(placed, compare_placed);

	const struct placed_sample *all = (void *)placed->data;

	for (guint start = 0, end = 0; start < placed->len; start = end) {
		while (end < placed->len && all[end].space == all[start].space &&
		       all[end].line == all[start].line)
			end++;

		struct contended_line *line = line_create(profile, all + start, end - start);

		if (line)
			g_ptr_array_add(lines, line);
	}
	g_ptr_array_sort(lines, compare_lines);
	return lines;
}

const char *contended_line_verdict(const struct contended_line *line)
{
	static const char *const estimates[SHARING_COUNT] = {
		[SHARING_FALSE] = "likely false sharing",
		[SHARING_TRUE] = "likely true sharing",
		[SHARING_BOTH] = "likely false and true sharing",
	};

	return (line->is_estimate && line->sharing ? estimates : sharing_names)[line->sharing];
}
