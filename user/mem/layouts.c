#include "mem/layouts.h"

#define MAX_LAYOUTS_OF_A_MODULE 16
#define MAX_MEMBERS 1024

struct layouts {
	struct profile *profile;
	GHashTable *by_label;
	GPtrArray *candidates;
};

struct candidate {
	const char *label;
	Dwarf_Die type;
	uint64_t samples;
};

struct layouts *layouts_create(struct profile *profile)
{
	struct layouts *layouts = g_new0(struct layouts, 1);

	layouts->profile = profile;
	layouts->by_label = g_hash_table_new(g_str_hash, g_str_equal);
	layouts->candidates = g_ptr_array_new_with_free_func(g_free);
	return layouts;
}

void layouts_count(struct layouts *layouts, const struct typed_place *place, uint64_t samples)
{
	struct candidate *candidate = g_hash_table_lookup(layouts->by_label, place->label);
	Dwarf_Die type = place->type;

	if (!candidate) {
		if (!type_is_record(&type))
			return;
		candidate = g_new0(struct candidate, 1);
		candidate->label = profile_string(layouts->profile, place->label);
		candidate->type = type;
		g_ptr_array_add(layouts->candidates, candidate);
		g_hash_table_insert(layouts->by_label, (void *)candidate->label, candidate);
	}
	candidate->samples += samples;
}

static GArray *list_members(struct profile *profile, struct candidate *candidate,
			    struct deadline deadline)
{
	GArray *members = g_array_new(false, false, sizeof(struct layout_member));
	g_autoptr(GString) field = g_string_new(NULL);
	size_t label_length = strlen(candidate->label);
	struct type_part part = {};

	for (int i = 0;
	     i < MAX_MEMBERS && part.next != UINT64_MAX && !deadline_has_passed(deadline); i++) {
		g_string_assign(field, candidate->label);
		if (!type_find_part(&candidate->type, part.next, field, &part) ||
		    field->len == label_length)
			continue;

		g_autofree char *type = type_name(&part.type);
		struct layout_member member = {
			.name = profile_string(profile, field->str + label_length +
								(field->str[label_length] == '.')),
			.type = profile_string(profile, type),
			.field = profile_string(profile, field->str),
			.offset = part.offset,
			.size = part.size,
		};

		g_array_append_val(members, member);
	}
	return members;
}

static bool has_layout(const struct profile *profile, const char *type)
{
	for (guint i = 0; i < profile->layouts->len; i++)
		if (((struct layout *)g_ptr_array_index(profile->layouts, i))->type == type)
			return true;
	return false;
}

static void add_layout(struct profile *profile, struct candidate *candidate,
		       struct deadline deadline)
{
	g_autofree char *type = type_name(&candidate->type);
	g_autofree char *title = g_str_equal(type, candidate->label)
					 ? g_strdup(type)
					 : g_strdup_printf("%s %s", type, candidate->label);
	g_autoptr(GArray) members = list_members(profile, candidate, deadline);
	size_t bytes = members->len * sizeof(struct layout_member);

	if (!members->len || deadline_has_passed(deadline) ||
	    has_layout(profile, profile_string(profile, title)))
		return;

	struct layout *layout = profile_allocate(profile, sizeof(*layout));

	layout->type = profile_string(profile, title);
	layout->size = type_size(&candidate->type);
	layout->member_count = members->len;
	layout->members = memcpy(profile_allocate(profile, bytes), members->data, bytes);
	g_ptr_array_add(profile->layouts, layout);
}

static int compare_candidates(const void *one_item, const void *other_item)
{
	const struct candidate *one = *(void *const *)one_item, *other = *(void *const *)other_item;

	return (one->samples < other->samples) - (one->samples > other->samples);
}

void layouts_finish(struct layouts *layouts)
{
	struct deadline deadline = deadline_begin();

	g_ptr_array_sort(layouts->candidates, compare_candidates);
	for (guint i = 0; i < MIN(layouts->candidates->len, MAX_LAYOUTS_OF_A_MODULE); i++)
		add_layout(layouts->profile, g_ptr_array_index(layouts->candidates, i), deadline);
	g_hash_table_unref(layouts->by_label);
	g_ptr_array_unref(layouts->candidates);
	g_free(layouts);
}
