#include "analysis/function_list.h"

#include "analysis/measure.h"
#include "analysis/wait_site.h"

/* What is summed apart: a row and a series. */
struct member {
	const struct row *row;
	uint32_t sample;
	uint8_t series;
};

/* For each frame. */
struct progress {
	uint32_t entry_plus_one;
	uint32_t last_sample_plus_one;
};

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static int compare_members(const void *one_item, const void *other_item)
{
	const struct member *one = one_item, *other = other_item;

	return COMPARE((uintptr_t)one->row, (uintptr_t)other->row) ?: one->series - other->series;
}

static int compare_entries(const void *one_item, const void *other_item, void *context)
{
	const struct function_entry *one = one_item, *other = other_item;
	const struct function_list *list = context;
	const struct rows *rows = list->rows;
	int by_self = COMPARE(function_self(list, other), function_self(list, one));
	int by_total = COMPARE(function_total(list, other), function_total(list, one));
	int order = one->series - other->series;

	order = order ?: list->sort_by_total ? by_total ?: by_self : by_self ?: by_total;
	order = order ?: g_strcmp0(one->function, other->function);
	for (unsigned int i = 0; i < rows->by.count && !order; i++)
		order = g_strcmp0(one->row->cells[i], other->row->cells[i]);
	return order;
}

/* Members come in groups, so a frame needs a new entry if its last was for another group. */
static struct function_entry *entry_of(GArray *entries, struct progress *progress,
				       const struct member *member, const struct frame *frame)
{
	if (progress->entry_plus_one) {
		struct function_entry *entry = &g_array_index(entries, struct function_entry,
							      progress->entry_plus_one - 1);

		if (entry->row == member->row && entry->series == member->series)
			return entry;
	}
	g_array_append_vals(
		entries, &(struct function_entry){ member->row, frame->text, member->series }, 1);
	progress->entry_plus_one = entries->len;
	return &g_array_index(entries, struct function_entry, entries->len - 1);
}

static void add_member(struct function_list *list, const struct sample *sample,
		       const struct member *member, struct progress *frames,
		       struct hidden_tally *hidden)
{
	const struct call_node *nodes = list->tree->nodes;
	const struct call_node *leaf = &nodes[list->tree->charged[member->sample]];
	const struct stack *stack = sample_charged_stack(&sample->key);

	for (const struct call_node *node = leaf; node == leaf || node->depth > 1;
	     node = &nodes[node->parent]) {
		struct progress *progress = &frames[node->frame->index];

		if (progress->last_sample_plus_one == member->sample + 1)
			continue;
		progress->last_sample_plus_one = member->sample + 1;

		struct function_entry *entry =
			entry_of(list->entries, progress, member, node->frame);

		entry->total += sample->values.samples;
		entry->total_weight += sample->values.weight;
		if (node != leaf)
			continue;
		entry->self += sample->values.samples;
		entry->weight += sample->values.weight;
		if (stack)
			hidden_tally_add(hidden, GUINT_TO_POINTER(progress->entry_plus_one),
					 &entry->hidden, rows_charge(&list->rows->by, stack).hidden,
					 sample->values.weight);
	}
}

static void list_functions(struct function_list *list, const struct profile *profile,
			   size_t memory_bytes)
{
	guint count = profile->samples->len;
	g_autoptr(GArray) members = g_array_sized_new(false, false, sizeof(struct member), count);
	struct call_tree_options options = { .by.unnamed_by_file = list->rows->by.unnamed_by_file,
					     .by.inlines = list->rows->by.inlines,
					     .memory_bytes = memory_bytes };
	g_autoptr(hidden_tally) hidden = hidden_tally_create();

	list->tree = call_tree_build(profile, NULL, &options);

	g_autofree struct progress *frames = g_new0(struct progress, list->tree->frames->len);

	for (guint i = 0; i < count; i++) {
		struct member member = { list->rows->of_sample[i], i,
					 event_series(profile,
						      profile_sample(profile, i)->key.event) };

		g_array_append_val(members, member);
	}
	g_array_sort(members, compare_members);
	for (guint i = 0; i < count; i++) {
		const struct member *member = &g_array_index(members, struct member, i);

		add_member(list, profile_sample(profile, member->sample), member, frames, hidden);
	}
}

static void list_places(struct function_list *list)
{
	for (guint i = 0; i < list->rows->list->len; i++) {
		const struct row *row = g_ptr_array_index(list->rows->list, i);

		for (const struct row_part *part = row->parts; part; part = part->next) {
			struct function_entry entry = { row, .series = part->series,
							.self = part->values.samples,
							.weight = part->values.weight };

			/* The row's is of all its series together. */
			if (!row->parts->next)
				entry.hidden = row->hidden;
			g_array_append_val(list->entries, entry);
		}
	}
}

bool keys_name_place(const struct by_keys *by)
{
	return by_keys_has(by, BY_DSO) || by_keys_has(by, BY_LINE) ||
	       by_keys_has(by, BY_INSTRUCTION);
}

struct function_list *function_list_create(const struct profile *profile, const struct view *view)
{
	const struct by_keys *by = &view->by;
	struct function_list *list = g_new0(struct function_list, 1);
	struct by_keys keys = { .unnamed_by_file = by->unnamed_by_file, .inlines = by->inlines };

	list->by_place = view->totals || keys_name_place(by);
	list->by_weight = weights_compare(profile);
	list->sort_by_total = view->sort_by_total;
	for (unsigned int i = 0; i < by->count; i++)
		if (list->by_place || by->keys[i] != BY_FUNCTION)
			keys.keys[keys.count++] = by->keys[i];
	list->rows = rows_group(profile, &keys, NULL, NULL);
	list->entries = g_array_new(false, false, sizeof(struct function_entry));
	if (list->by_place)
		list_places(list);
	else
		list_functions(list, profile, view->memory_bytes);
	g_array_sort_with_data(list->entries, compare_entries, list);
	return list;
}

void function_list_destroy(struct function_list *list)
{
	if (!list)
		return;
	g_array_unref(list->entries);
	rows_destroy(list->rows);
	call_tree_destroy(list->tree);
	g_free(list);
}
