#include "output/common/branch_list.h"

#include <inttypes.h>

#include "analysis/frame.h"
#include "analysis/inlines.h"

void branch_end_append(const struct location *location, enum inlines inlines, GString *text)
{
	uint32_t index = inlines_charge(inlines, &(struct stack){ NULL, location }).line;
	const struct source_line *line = location->line_count ? &location->lines[index] : NULL;

	location_append_name_or_file(location, index, text);
	if (line && line->file && line->line)
		g_string_append_printf(text, " %s:%u",
				       strrchr(line->file, '/') ? strrchr(line->file, '/') + 1
								: line->file,
				       line->line);
	else
		g_string_append_printf(text, " 0x%" PRIx64, location->address);
}

static int compare_rows(const void *one_item, const void *other_item)
{
	const struct branch_row *one = one_item, *other = other_item;

	if (one->event != other->event)
		return one->event < other->event ? -1 : 1;
	return (one->count < other->count) - (one->count > other->count);
}

/* Takes the name, which tells rows apart. */
static void add_row(GArray *rows, GHashTable *indexes, char *name, struct branch_row added)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, name));

	if (!number) {
		g_array_append_val(rows, added);
		g_hash_table_insert(indexes, name, GUINT_TO_POINTER(rows->len));
		return;
	}
	g_free(name);

	struct branch_row *row = &g_array_index(rows, struct branch_row, number - 1);

	row->count += added.count;
	row->mispredicted += added.mispredicted;
}

GArray *branch_rows_by_instruction(const struct profile *profile)
{
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GArray *rows = g_array_new(false, false, sizeof(struct branch_row));

	for (guint i = 0; i < profile->branches->len; i++) {
		const struct branch *branch = profile_branch(profile, i);
		const struct branch_key *key = &branch->key;

		add_row(rows, indexes,
			g_strdup_printf("%u %p %p", key->event, (const void *)key->from,
					(const void *)key->to),
			(struct branch_row){ key->event, key->from, key->to, branch->count,
					     branch->mispredicted });
	}
	g_array_sort(rows, compare_rows);
	return rows;
}

GArray *branch_rows_by_line(const struct profile *profile, enum inlines inlines)
{
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) instructions = branch_rows_by_instruction(profile);
	GArray *rows = g_array_new(false, false, sizeof(struct branch_row));

	for (guint i = 0; i < instructions->len; i++) {
		struct branch_row row = g_array_index(instructions, struct branch_row, i);
		GString *name = g_string_new(NULL);

		g_string_printf(name, "%u %p %p ", row.event, (const void *)row.from->module,
				(const void *)row.to->module);
		branch_end_append(row.from, inlines, name);
		branch_end_append(row.to, inlines, g_string_append_c(name, '\n'));
		add_row(rows, indexes, g_string_free(name, false), row);
	}
	g_array_sort(rows, compare_rows);
	return rows;
}
