#include "output/text/data_views.h"
#include "output/text/level_counts.h"
#include "profile/listing.h"

#define MAX_LAYOUTS 3
/* A struct is worth showing with one in this many of the samples. */
#define SHOWN_SHARE 100
/* In a longer struct, only the members with samples are shown. */
#define MAX_MEMBERS_SHOWN 48

struct ranked_layout {
	const struct layout *layout;
	struct level_counts counts;
};

/* From a field's name to its struct level_counts. */
static GHashTable *count_fields(const struct profile *profile)
{
	GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const char *field = sample->key.field;

		if (!field)
			continue;
		if (!g_hash_table_contains(fields, field))
			g_hash_table_insert(fields, (void *)field, g_new0(struct level_counts, 1));
		level_counts_add(g_hash_table_lookup(fields, field), sample);
	}
	return fields;
}

static const struct level_counts *member_counts(GHashTable *fields,
						const struct layout_member *member)
{
	return member->field ? g_hash_table_lookup(fields, member->field) : NULL;
}

static void add_row(struct text_table *table, const struct layout_member *member,
		    const struct level_counts *counts, const struct level_counts *whole)
{
	text_table_count(table, member->offset);
	text_table_add(table, member->size ? COUNT_TEXT(member->size) : "");
	text_table_add(table, member->name ? member->name : "");
	text_table_add(table, member->type ? member->type : "");
	level_counts_cells(table, counts, whole);
}

static void add_boundary(struct text_table *table, uint64_t line, uint32_t line_bytes)
{
	g_autofree char *name = g_strdup_printf("──── cache line %lu ────", line);

	add_row(table, &(struct layout_member){ name, .offset = line * line_bytes }, NULL, NULL);
}

static bool is_in_array(const struct layout_member *member)
{
	return member->name && strstr(member->name, "[].");
}

static void write_layout(const struct ranked_layout *ranked, GHashTable *fields,
			 uint32_t line_bytes, FILE *stream)
{
	const struct layout *layout = ranked->layout;
	g_autoptr(text_table) table = text_table_create();
	bool whole = layout->member_count <= MAX_MEMBERS_SHOWN;
	uint64_t line = 0;

	fprintf(stream, "\n%s: %s bytes, %s samples%s%s\n", layout->type, COUNT_TEXT(layout->size),
		COUNT_TEXT(ranked->counts.samples),
		layout->size > line_bytes ? "; lines are drawn as if it starts on one" : "",
		whole ? "" : "; members with no sample are left out");
	text_table_column(table, "Offset", COLUMN_NUMBER);
	text_table_column(table, "Size", COLUMN_NUMBER);
	text_table_column(table, "Member", COLUMN_NAME);
	text_table_column(table, "Type", COLUMN_NAME);
	level_counts_columns(table);
	for (uint32_t i = 0; i < layout->member_count; i++) {
		const struct layout_member *member = &layout->members[i];
		const struct level_counts *counts = member_counts(fields, member);
		uint64_t end = member->offset + member->size;
		uint64_t next = i + 1 < layout->member_count ? member[1].offset : layout->size;

		if (!whole && !counts)
			continue;
		if (member->offset / line_bytes != line) {
			line = member->offset / line_bytes;
			add_boundary(table, line, line_bytes);
		}
		add_row(table, member, counts, &ranked->counts);
		if (whole && next > end && !is_in_array(member))
			add_row(table,
				&(struct layout_member){ "(padding)", .offset = end, next - end },
				NULL, NULL);
	}
	text_table_print(table, stream);
}

static int compare_layouts(const void *one_item, const void *other_item)
{
	const struct ranked_layout *one = one_item, *other = other_item;

	return (one->counts.samples < other->counts.samples) -
	       (one->counts.samples > other->counts.samples);
}

void layouts_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(GHashTable) fields = count_fields(profile);
	g_autoptr(GArray) ranking = g_array_new(false, false, sizeof(struct ranked_layout));

	for (guint i = 0; i < profile->layouts->len; i++) {
		struct ranked_layout ranked = { g_ptr_array_index(profile->layouts, i) };

		for (uint32_t j = 0; j < ranked.layout->member_count; j++) {
			const struct level_counts *counts =
				member_counts(fields, &ranked.layout->members[j]);

			if (counts)
				level_counts_merge(&ranked.counts, counts);
		}
		if (ranked.counts.samples && ranked.layout->type)
			g_array_append_val(ranking, ranked);
	}
	g_array_sort(ranking, compare_layouts);
	for (guint i = 0; i < MIN(ranking->len, MAX_LAYOUTS); i++) {
		const struct ranked_layout *ranked =
			&g_array_index(ranking, struct ranked_layout, i);

		if (ranked->counts.samples * SHOWN_SHARE >= profile->accounting.shown)
			write_layout(ranked, fields, profile->sizes.line_bytes, stream);
	}
	if (!g_hash_table_size(fields))
		fputs("\nNo field has a name. That needs DWARF: build with -g, or install the "
		      "debug package. The agent keeps no fields; 'hotmap mem' does.\n",
		      stream);
}
