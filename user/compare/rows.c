/* Memory by level, data and function; and any profile by the keys of --by. */
#include "analysis/rows.h"

#include <math.h>

#include "compare/judge.h"

struct entry {
	struct change change; /* its cells are the entry's until it is judged */
	struct series *series;
	const struct change *row;
};

/* The samples of a part, summed for one group. */
struct sums {
	struct change_group group;
	GPtrArray *entries;
	struct entry **of_sample; /* those before, then those after; NULL if it is left out */
};

static void free_entry(void *item)
{
	struct entry *entry = item;

	g_strfreev(entry->change.cells);
	g_free(entry->series);
	g_free(entry);
}

static void sums_destroy(struct sums *sums)
{
	g_ptr_array_unref(sums->entries);
	g_free(sums->of_sample);
	g_free(sums);
}
DEFINE_AUTOPTR(sums, sums_destroy)

/* An edit moves the line in "load orders.c:30 (heap)", and the block is still the same. */
static void drop_line_number(char *name)
{
	char *colon = strrchr(name, ':');
	const char *end = colon ? colon + 1 + strspn(colon + 1, "0123456789") : NULL;

	if (colon && end > colon + 1 && g_str_has_prefix(end, " ("))
		memmove(colon, end, strlen(end) + 1);
}

static char **cells_of(const struct change_group *group, const struct row *row)
{
	char **cells = g_new0(char *, group->by.count + 1);

	for (unsigned int i = 0; i < group->by.count; i++) {
		cells[i] = g_strdup(row->cells[i] ?: "");
		if (group->is_extra)
			drop_line_number(cells[i]);
	}
	return cells;
}

static struct entry *find_entry(const struct judge *judge, struct sums *sums, GHashTable *known,
				const struct row *row, const struct sample_key *key)
{
	bool splits = !sums->group.is_extra;
	struct change change = { cells_of(&sums->group, row), splits ? key->op : OP_UNKNOWN,
				 splits ? key->level : LEVEL_UNKNOWN };
	g_autofree char *cells = g_strjoinv("\n", change.cells);
	g_autofree char *identity = g_strdup_printf("%u %u %s", change.op, change.level, cells);
	struct entry *entry = g_hash_table_lookup(known, identity);

	if (entry) {
		g_strfreev(change.cells);
		return entry;
	}
	entry = g_memdup2(&(struct entry){ change, series_create(judge->counts) }, sizeof(*entry));
	g_hash_table_insert(known, g_steal_pointer(&identity), entry);
	g_ptr_array_add(sums->entries, entry);
	sums->group.has_levels |= change.level != LEVEL_UNKNOWN;
	return entry;
}

/* An extra group has only the samples whose data or field is known. */
static bool belongs(const struct change_group *group, const struct sample_key *key)
{
	return !group->is_extra ||
	       (group->by.keys[0] == BY_FIELD ? key->field != NULL : key->object != NULL);
}

static struct sums *sum_group(const struct judge *judge, struct change_group group)
{
	struct profile *const *profiles = judge->comparison->runs->profiles;
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct sums *sums = g_new(struct sums, 1);
	size_t number = 0;

	*sums = (struct sums){ group, g_ptr_array_new_with_free_func(free_entry),
			       g_new0(struct entry *, profiles[BEFORE]->samples->len +
							      profiles[AFTER]->samples->len) };
	for (enum side side = BEFORE; side <= AFTER; side++) {
		g_autoptr(rows) rows = rows_group(profiles[side], &group.by, NULL, NULL);

		sums->group.by = rows->by;
		for (guint i = 0; i < profiles[side]->samples->len; i++, number++) {
			const struct sample *sample = profile_sample(profiles[side], i);

			if (!judge_takes(judge, sample) || !belongs(&group, &sample->key))
				continue;
			sums->of_sample[number] =
				find_entry(judge, sums, known, rows->of_sample[i], &sample->key);
			judge_add(judge, sums->of_sample[number]->series, side, sample);
		}
	}
	return sums;
}

static void add_group(const struct judge *judge, struct sums *sums)
{
	if (!sums->entries->len)
		return;

	struct change_group *group = judge_add_group(judge, sums->group);

	for (guint i = 0; i < sums->entries->len; i++) {
		struct entry *entry = sums->entries->pdata[i];
		struct change *row = g_memdup2(&entry->change, sizeof(*row));

		entry->change.cells = NULL;
		entry->row = row;
		judge_change(judge, entry->series, row);
		g_ptr_array_add(group->changes, row);
	}
	change_group_sort(group);
}

/* Misses are measured against hits, where there are hits on both sides. */
static void set_steady(struct judge *judge, const struct sums *sums)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	g_autoptr(GPtrArray) hits = g_ptr_array_new();

	for (guint i = 0; i < sums->entries->len; i++) {
		const struct entry *entry = sums->entries->pdata[i];

		g_ptr_array_add(all, entry->series);
		if (change_is_harmless(&entry->change) &&
		    isfinite(series_variance(entry->series, judge->counts)))
			g_ptr_array_add(hits, entry->series);
	}
	judge_set_steady(judge, hits->len && judge->comparison->base == BASE_SHARE ? hits : all);
}

static void mark_node(struct change_tree *stacks, uint32_t node, const struct change *row)
{
	if (!stacks->changes[node] || fabs(row->impact) > fabs(stacks->changes[node]->impact))
		stacks->changes[node] = row;
}

static void mark_nodes(const struct judge *judge, const struct sums *sums,
		       struct change_tree *stacks)
{
	struct profile *const *profiles = judge->comparison->runs->profiles;

	for (size_t i = 0; i < profiles[BEFORE]->samples->len + profiles[AFTER]->samples->len; i++)
		if (sums->of_sample[i] && sums->of_sample[i]->row->verdict)
			mark_node(stacks, stacks->tree->leaves[i], sums->of_sample[i]->row);
}

void compare_rows(struct judge *judge, const struct by_keys *by, struct change_tree *stacks)
{
	static const struct by_keys functions = { { BY_FUNCTION }, 1 };
	static const enum by_key extra_keys[] = { BY_DATA, BY_FIELD };
	bool is_memory = judge->comparison->runs->profiles[AFTER]->kind == PROFILE_MEMORY;
	g_autoptr(sums) finest =
		sum_group(judge, (struct change_group){ by->count ? *by : functions });

	set_steady(judge, finest);
	if (is_memory && finest->group.has_levels && finest->group.by.count) {
		g_autoptr(sums) levels = sum_group(judge, (struct change_group){});

		add_group(judge, levels);
	}
	for (size_t i = 0; !by->count && i < G_N_ELEMENTS(extra_keys); i++) {
		g_autoptr(sums) extra = sum_group(
			judge, (struct change_group){ { { extra_keys[i] }, 1 }, .is_extra = true });

		add_group(judge, extra);
	}
	add_group(judge, finest);
	if (stacks->changes)
		mark_nodes(judge, finest, stacks);
}
