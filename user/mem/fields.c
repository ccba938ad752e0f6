#include "mem/fields.h"

#include "elf/debug_info.h"
#include "elf/symbols.h"
#include "mem/layouts.h"
#include "mem/places.h"

/* A separate debug file is read for one in this many of the samples. */
#define DEBUG_FILE_SHARE 100

/* The work on one binary. */
struct typing {
	struct profile *profile;
	struct binary *binary;
	struct layouts *layouts; /* or NULL */
	struct pointer_sources sources;
	struct function_code *function; /* the last one that was looked at */
	struct pointers *pointers;
};

static void set_field(struct typing *typing, struct sample *sample, struct typed_place *place)
{
	g_autoptr(GString) field = g_string_new(place->label);
	struct type_part part;

	if (!type_find_part(&place->type, place->offset, field, &part))
		return;
	sample->key.field = profile_string(typing->profile, field->str);
	if (typing->layouts)
		layouts_count(typing->layouts, place, sample->values.samples);
}

static void name_by_address(struct typing *typing, struct sample *sample)
{
	const struct global *global = NULL;
	uint64_t address;

	if (sample->key.has_offset && sample_link_address(&sample->key, &address))
		global = globals_at(typing->sources.globals, address,
				    sample->key.object->kind == DATA_THREAD_LOCAL);
	if (!global)
		return;

	g_autoptr(GString) label = g_string_new(global->variable.name);
	struct typed_place place = { .type = global->variable.type,
				     .offset = address - global->address };
	Dwarf_Die element;

	if (type_element(&place.type, &element, label)) {
		place.type = element;
		place.offset %= MAX(type_size(&element), 1);
	}
	place.label = label->str;
	set_field(typing, sample, &place);
}

static void leave_function(struct typing *typing)
{
	g_clear_pointer(&typing->pointers, pointers_destroy);
	g_clear_pointer(&typing->sources.locals, g_array_unref);
	g_clear_pointer(&typing->function, function_code_destroy);
}

static bool enter_function(struct typing *typing, const struct location *location)
{
	struct symbol symbol;
	Dwarf_Die unit;

	if (typing->function &&
	    location->address - typing->function->address < typing->function->size)
		return true;
	leave_function(typing);
	if (!binary_unit_at(typing->binary, location->address, &unit))
		return false;
	typing->function = location_decode_function(location);
	if (!typing->function)
		return false;
	typing->sources.function = typing->function;
	typing->sources.is_cold_part =
		binary_function_at(typing->binary, location->address, &symbol) &&
		strstr(symbol.name, ".cold");
	typing->sources.locals = locals_read(&unit, location->address);
	typing->pointers = pointers_follow(&typing->sources);
	return true;
}

static bool is_in_global(const struct typing *typing, const struct sample_key *key,
			 const struct global *global)
{
	uint64_t address;

	return key->object->kind == DATA_FILE && sample_link_address(key, &address) &&
	       key->object->module->binary == typing->binary &&
	       address - global->address < global->size;
}

/* With skid, a sample has one access's address and another's instruction. The address wins. */
static bool address_allows(const struct typing *typing, const struct sample_key *key,
			   const struct typed_place *place)
{
	const struct data_object *object = key->object;

	if (!object || object->kind == DATA_UNKNOWN)
		return true;
	if (object->kind == DATA_KERNEL)
		return key->stack->location->module->kind == MODULE_KERNEL;
	if (place->home.global)
		return is_in_global(typing, key, place->home.global);
	/* In a perf.data, the stacks of threads are anonymous mappings. */
	if (place->home.in_frame)
		return object->kind == DATA_STACK || object->kind == DATA_ANONYMOUS;
	/* A struct cannot start before its block. */
	return object->kind != DATA_HEAP || !object->site || !key->has_offset ||
	       key->object_offset >= place->offset;
}

static void name_by_instruction(struct typing *typing, struct sample *sample)
{
	const struct location *location = sample->key.stack->location;
	bool skids = sample_skids(typing->profile, &sample->key);
	struct typed_place place;

	if (!enter_function(typing, location))
		return;

	const struct instruction *instruction =
		function_code_at(typing->function, location->address);

	if (instruction && skids)
		instruction = likely_access(typing->function, instruction);
	if (!instruction || !instruction->access_count)
		return;

	const struct memory_access *access =
		&instruction->accesses[instruction->access_count > 1 && sample->key.op == OP_STORE];

	if (!access->implicit && pointers_place(typing->pointers, instruction, access, &place) &&
	    address_allows(typing, &sample->key, &place))
		set_field(typing, sample, &place);
	if (skids && sample->key.field)
		sample->key.flags |= ACCESS_DOUBTFUL;
}

/* A debug package is slow to unpack, and nearly every run has a few samples in libc. */
static bool is_worth_reading(const struct profile *profile, struct binary *binary,
			     const GPtrArray *samples)
{
	uint64_t count = 0;

	for (guint i = 0; i < samples->len; i++)
		count += ((struct sample *)samples->pdata[i])->values.samples;
	return !binary_has_changed(binary) &&
	       (count * DEBUG_FILE_SHARE >= profile->accounting.shown || !binary_debug_elf(binary));
}

typedef void sample_namer(struct typing *typing, struct sample *sample);

static void name_in_binary(struct profile *profile, struct binary *binary, GPtrArray *samples,
			   sample_namer *name, bool with_layouts)
{
	Dwarf *dwarf = is_worth_reading(profile, binary, samples) ? binary_dwarf(binary) : NULL;

	if (!dwarf)
		return;

	struct typing typing = {
		.profile = profile,
		.binary = binary,
		.layouts = with_layouts ? layouts_create(profile) : NULL,
		.sources.deadline = deadline_begin(),
		.sources.globals = globals_create(dwarf),
		.sources.fixed_addresses = binary_has_fixed_addresses(binary),
	};

	for (guint i = 0; i < samples->len && !deadline_has_passed(typing.sources.deadline); i++)
		name(&typing, g_ptr_array_index(samples, i));
	if (deadline_has_passed(typing.sources.deadline))
		profile_add_note(
			profile,
			"Some fields have no names, as a binary's types took over %d s to read.",
			DEADLINE_SECONDS);
	leave_function(&typing);
	g_clear_pointer(&typing.layouts, layouts_finish);
	globals_destroy(typing.sources.globals);
	release_if_large(binary);
}

static const struct module *module_of_data(const struct sample_key *key)
{
	uint64_t address;

	return sample_link_address(key, &address) ? key->object->module : NULL;
}

static const struct module *module_of_code(const struct sample_key *key)
{
	return key->stack && key->op != OP_NONE ? key->stack->location->module : NULL;
}

static int compare_by_code(const void *one_item, const void *other_item)
{
	const struct stack *one = (*(struct sample *const *)one_item)->key.stack;
	const struct stack *other = (*(struct sample *const *)other_item)->key.stack;
	uint64_t one_address = one ? one->location->address : 0;
	uint64_t other_address = other ? other->location->address : 0;

	return (one_address > other_address) - (one_address < other_address);
}

/* Goes binary by binary and function by function, so that only one of each is held at a time. */
static void name_each(struct profile *profile,
		      const struct module *(*module_of)(const struct sample_key *key),
		      sample_namer *name, bool with_layouts)
{
	g_autoptr(GHashTable) by_binary =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	GHashTableIter each;
	void *binary, *samples;

	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = g_ptr_array_index(profile->samples, i);
		const struct module *module = module_of(&sample->key);

		if (sample->key.field || !module || !module->binary)
			continue;
		samples = g_hash_table_lookup(by_binary, module->binary);
		if (!samples) {
			samples = g_ptr_array_new();
			g_hash_table_insert(by_binary, module->binary, samples);
		}
		g_ptr_array_add(samples, sample);
	}
	g_hash_table_iter_init(&each, by_binary);
	while (g_hash_table_iter_next(&each, &binary, &samples)) {
		g_ptr_array_sort(samples, compare_by_code);
		name_in_binary(profile, binary, samples, name, with_layouts);
	}
}

void fields_name(struct profile *profile, bool with_layouts)
{
	name_each(profile, module_of_data, name_by_address, with_layouts);
	name_each(profile, module_of_code, name_by_instruction, with_layouts);
}
