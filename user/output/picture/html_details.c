/* What the page shows of code and data up close: listings, layouts and contended lines. */
#include <inttypes.h>

#include "analysis/contention.h"
#include "analysis/rows.h"
#include "output/picture/html_data.h"
#include "profile/listing.h"

#define MOST_CONTENDED_LINES 200
#define MOST_INSTRUCTION_BYTES 15

/* An instruction of a listing. The first two members are its key. */
struct listed {
	const struct module *module;
	uint64_t address;
	int listing;
	int instruction;
};

static void put_address(json_object *object, const char *name, uint64_t address)
{
	g_autofree char *text = g_strdup_printf("0x%" PRIx64, address);

	put_text(object, name, text);
}

static guint listed_hash(const void *item)
{
	const struct listed *listed = item;

	return g_direct_hash(listed->module) ^ g_int64_hash(&listed->address);
}

static gboolean listed_equal(const void *one, const void *other)
{
	const struct listed *first = one, *second = other;

	return first->module == second->module && first->address == second->address;
}

static void add_instruction(json_object *instructions, const struct listing_instruction *from,
			    enum inlines inlines)
{
	struct listing_line line = listing_line_of(from, inlines);
	json_object *instruction = push_object(instructions);

	put_address(instruction, "address", from->address);
	put_text(instruction, "text", from->text ? from->text : "");
	put_text(instruction, "file", line.file);
	put_number(instruction, "line", line.line);
	put_text(instruction, "source", line.source);
	if (from->outer.file) {
		json_object *outer = json_object_new_object();

		put_text(outer, "file", from->outer.file);
		put_number(outer, "line", from->outer.line);
		put_text(outer, "source", from->outer.source);
		json_object_object_add(instruction, "outer", outer);
	}
	if (from->likely_access)
		put_address(instruction, "likelyAccess", from->likely_access);
	else
		put_text(instruction, "likelyAccess", NULL);
}

/* Returns the set of their struct listed. */
static GHashTable *add_listings(const struct page_data *data)
{
	const struct profile *profile = data->profile;
	GHashTable *all = g_hash_table_new_full(listed_hash, listed_equal, g_free, NULL);
	json_object *listings = put_array(data->root, "listings");

	for (guint index = 0; index < profile->listings->len; index++) {
		const struct listing *from = g_ptr_array_index(profile->listings, index);
		json_object *listing = push_object(listings);
		json_object *instructions = put_array(listing, "instructions");

		put_text(listing, "function", from->function ? from->function : "[unknown]");
		put_text(listing, "module", module_short_name(from->module));
		for (uint32_t i = 0; i < from->instruction_count; i++) {
			struct listed listed = { from->module, from->instructions[i].address, index,
						 i };

			add_instruction(instructions, &from->instructions[i], data->inlines);
			g_hash_table_add(all, g_memdup2(&listed, sizeof(listed)));
		}
	}
	return all;
}

/* A caller's address lies inside its call. */
static const struct listed *find_listed(const struct profile *profile, GHashTable *all,
					const struct location *location)
{
	for (uint64_t back = 0; back < MOST_INSTRUCTION_BYTES; back++) {
		const struct listed *listed = g_hash_table_lookup(
			all, &(struct listed){ location->module, location->address - back });

		if (listed && listing_find(profile->listings->pdata[listed->listing],
					   location->address) == listed->instruction)
			return listed;
	}
	return NULL;
}

/* From the function that its samples are charged to, out to the one that it was inlined into. */
static void add_place_lines(json_object *place, const struct location *location,
			    enum inlines inlines)
{
	json_object *lines = put_array(place, "lines");

	for (uint32_t i = 0; i < location->line_count; i++) {
		if (!inlines_show(inlines, location, i, false))
			continue;

		json_object *line = push_object(lines);

		put_text(line, "function", location->lines[i].function);
		put_text(line, "file", location->lines[i].file);
		put_number(line, "line", location->lines[i].line);
	}
}

static void add_places(const struct page_data *data)
{
	g_autoptr(GHashTable) all_listed = add_listings(data);
	json_object *places = put_array(data->root, "places");

	for (guint i = 0; i < data->places->len; i++) {
		const struct location *location = g_ptr_array_index(data->places, i);
		const struct module *module = location->module;
		const struct listed *listed = find_listed(data->profile, all_listed, location);
		json_object *place = push_object(places);

		put_text(place, "module", module && module->path ? module_short_name(module) : "");
		add_place_lines(place, location, data->inlines);
		put_number(place, "listing", listed ? listed->listing : NO_INDEX);
		put_number(place, "instruction", listed ? listed->instruction : NO_INDEX);
	}
}

static void add_layouts(const struct page_data *data)
{
	json_object *layouts = put_array(data->root, "layouts");

	for (guint index = 0; index < data->profile->layouts->len; index++) {
		const struct layout *from = g_ptr_array_index(data->profile->layouts, index);
		json_object *layout = push_object(layouts);
		json_object *members = put_array(layout, "members");

		put_text(layout, "type", from->type ? from->type : "");
		put_number(layout, "size", from->size);
		for (uint32_t i = 0; i < from->member_count; i++) {
			const struct layout_member *source = &from->members[i];
			json_object *member = push_object(members);

			put_text(member, "name", source->name ? source->name : "");
			put_text(member, "type", source->type ? source->type : "");
			put_number(member, "field", catalog_find(&data->fields, source->field));
			put_number(member, "offset", source->offset);
			put_number(member, "size", source->size);
		}
	}
}

static void add_access(struct page_data *data, json_object *accesses,
		       const struct line_access *from)
{
	struct stack stack = { .location = from->location };
	struct sample_key key = { from->task, from->location ? &stack : NULL, from->object };
	json_object *access = push_object(accesses);
	g_autoptr(GString) thread = g_string_new(NULL);
	g_autoptr(GString) code = g_string_new(NULL);
	g_autoptr(GString) line = g_string_new(NULL);

	row_key_append(BY_THREAD, &key, thread);
	row_key_append(BY_FUNCTION, &key, code);
	if (row_key_append(BY_LINE, &key, line)) {
		g_autofree char *name = g_path_get_basename(line->str);

		g_string_append_printf(code, " at %s", name);
	} else if (row_key_append(BY_INSTRUCTION, &key, line)) {
		g_string_append_printf(code, " at %s", line->str);
	}
	put_number(access, "offset", from->offset);
	put_number(access, "task", task_index(data, &key));
	put_number(access, "object", catalog_index(&data->objects, BY_DATA, &key));
	put_text(access, "thread", thread->str);
	put_text(access, "code", code->str);
	put_text(access, "field", from->field);
	put_number(access, "samples", from->counts.samples);
	put_number(access, "hitm", from->counts.hitm);
	put_number(access, "reads", from->counts.reads);
	put_number(access, "writes", from->counts.writes);
}

static void add_contended_lines(struct page_data *data)
{
	g_autoptr(GPtrArray) found = contention_find(data->profile);
	json_object *lines = put_array(data->root, "contendedLines");

	put_number(data->root, "contendedLineCount", found->len);
	for (guint index = 0; index < MIN(found->len, MOST_CONTENDED_LINES); index++) {
		const struct contended_line *from = g_ptr_array_index(found, index);
		json_object *line = push_object(lines);
		json_object *accesses = put_array(line, "accesses");

		put_address(line, "address", from->address);
		put_text(line, "verdict", sharing_names[from->sharing]);
		put_text(line, "reason", from->reason);
		put_number(line, "threads", from->thread_count);
		put_number(line, "samples", from->counts.samples);
		put_number(line, "hitm", from->counts.hitm);
		for (guint i = 0; i < from->accesses->len; i++)
			add_access(data, accesses,
				   &g_array_index(from->accesses, struct line_access, i));
	}
}

void html_details_add(struct page_data *data)
{
	add_places(data);
	add_layouts(data);
	add_contended_lines(data);
}
