#include "input/formats/otlp_tables.h"

#include "input/formats/limits.h"

struct mapping {
	const struct module *module;
	uint64_t bias; /* from an offset to its address */
};

static const struct otlp_attribute no_attribute = { "", .label = -1 };

/* Entry 0 means "none", so it may be missing. */
static bool has_entry(struct otlp_tables *tables, const GArray *table, int32_t index)
{
	bool is_there = (guint)index < table->len;

	tables->is_damaged |= index && !is_there;
	return is_there;
}

#define ENTRY(tables, table, type, index)                                                          \
	(has_entry(tables, (tables)->table, index) ? g_array_index((tables)->table, type, index)   \
						   : (type){ 0 })

const char *otlp_tables_string(struct otlp_tables *tables, int32_t index)
{
	return ENTRY(tables, strings, const char *, index);
}

const struct stack *otlp_tables_stack(struct otlp_tables *tables, int32_t index)
{
	return ENTRY(tables, stacks, const struct stack *, index);
}

struct otlp_attribute otlp_tables_attribute(struct otlp_tables *tables, int32_t index)
{
	struct otlp_attribute attribute = ENTRY(tables, attributes, struct otlp_attribute, index);

	return attribute.key ? attribute : no_attribute;
}

struct otlp_attribute otlp_tables_find(struct otlp_tables *tables, const int32_t *indexes,
				       size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(otlp_tables_attribute(tables, indexes[i]).key, key) == 0)
			return otlp_tables_attribute(tables, indexes[i]);
	return no_attribute;
}

static const char *text_or_null(struct otlp_tables *tables, const char *text)
{
	return *text ? profile_string(tables->profile, text) : NULL;
}

static struct otlp_attribute attribute_of(struct otlp_tables *tables, const char *key,
					  const Otlp__Value *value)
{
	struct otlp_attribute attribute = { key };

	if (!key || !value)
		return no_attribute;
	if (value->kind_case == OTLP__VALUE__KIND_TEXT)
		attribute.text = text_or_null(tables, value->text);
	else if (value->kind_case == OTLP__VALUE__KIND_TEXT_INDEX)
		attribute.text = otlp_tables_string(tables, value->text_index);
	if (value->kind_case == OTLP__VALUE__KIND_NUMBER)
		attribute.number = value->number;
	else if (!attribute.text)
		return no_attribute;
	attribute.label = GPOINTER_TO_INT(g_hash_table_lookup(tables->labels, key)) - 1;
	return attribute;
}

struct otlp_attribute otlp_tables_pair(struct otlp_tables *tables, const Otlp__KeyValue *pair)
{
	return attribute_of(tables,
			    text_or_null(tables, pair->key)
				    ?: otlp_tables_string(tables, pair->key_index),
			    pair->value);
}

static void read_mapping(struct otlp_tables *tables, const Otlp__Mapping *message)
{
	const char *kind = OTLP_FIND(tables, message, OTLP_MODULE_KIND).text;
	struct module module = { .pid = OTLP_FIND(tables, message, OTLP_MODULE_PID).number,
				 .path = otlp_tables_string(tables, message->filename),
				 .build_id = OTLP_FIND(tables, message, OTLP_BUILD_ID).text };

	module.kind = kind ? (enum module_kind)PPROF_ENUM(pprof_module_kinds, kind)
			   : module_kind_of_mapping(module.path, message->memory_start);

	struct mapping mapping = { profile_module(tables->profile, &module),
				   message->memory_start - message->file_offset };

	g_array_append_val(tables->mappings, mapping);
}

/* OpenTelemetry's profiler tells kernel and interpreted code by the frame's type alone. */
static const struct module *module_of(struct otlp_tables *tables, const Otlp__Location *message,
				      const struct module *mapped)
{
	const char *type = OTLP_FIND(tables, message, OTLP_FRAME_TYPE).text;
	struct module module = mapped ? *mapped : (struct module){};

	if (g_strcmp0(type, "kernel") == 0)
		module.kind = MODULE_KERNEL;
	else if (type && !module.path && message->n_lines && strcmp(type, "native") != 0)
		module.kind = MODULE_JIT;
	return profile_module(tables->profile, &module);
}

static bool read_location(struct otlp_tables *tables, const Otlp__Location *message, GError **error)
{
	struct mapping mapping = ENTRY(tables, mappings, struct mapping, message->mapping);
	struct source_line lines[INPUT_MOST_INLINED];
	struct location location = {
		.module = module_of(tables, message, mapping.module),
		.offset = message->address - mapping.bias,
		.address = message->address,
		.lines = lines,
	};

	if (!place_check_lines(message->n_lines, error))
		return false;
	for (size_t i = 0; i < message->n_lines; i++) {
		struct source_line line =
			ENTRY(tables, functions, struct source_line, message->lines[i]->function);

		line.line = CLAMP(message->lines[i]->line, 0, UINT32_MAX);
		if (line.function)
			lines[location.line_count++] = line;
	}
	if (!location.line_count)
		location.function_start = OTLP_FIND(tables, message, OTLP_FUNCTION_START).number;

	struct place place = place_of(tables->profile, &location);

	g_array_append_val(tables->places, place);
	return true;
}

static bool read_stack(struct otlp_tables *tables, const Otlp__Stack *message, GError **error)
{
	struct place_stack stack = {};

	for (size_t i = message->n_locations; i-- > 0;) {
		struct place place = ENTRY(tables, places, struct place, message->locations[i]);

		if (!place_stack_add(&stack, tables->profile, &place, error))
			return false;
	}
	g_array_append_val(tables->stacks, stack.stack);
	return true;
}

bool otlp_tables_init(struct otlp_tables *tables, struct profile *profile,
		      const Otlp__Dictionary *dictionary, GError **error)
{
	*tables = (struct otlp_tables){
		.profile = profile,
		.labels = g_hash_table_new(NULL, NULL),
		.strings = g_array_new(false, false, sizeof(const char *)),
		.attributes = g_array_new(false, false, sizeof(struct otlp_attribute)),
		.mappings = g_array_new(false, false, sizeof(struct mapping)),
		.functions = g_array_new(false, false, sizeof(struct source_line)),
		.places = g_array_new(false, false, sizeof(struct place)),
		.stacks = g_array_new(false, false, sizeof(const struct stack *)),
	};
	for (int i = 0; i < LABEL_COUNT; i++)
		g_hash_table_insert(tables->labels,
				    (void *)profile_string(profile, otlp_label_key(i)),
				    GINT_TO_POINTER(i + 1));
	for (size_t i = 0; i < dictionary->n_strings; i++) {
		const char *text = text_or_null(tables, dictionary->strings[i]);

		g_array_append_val(tables->strings, text);
	}
	for (size_t i = 0; i < dictionary->n_attributes; i++) {
		const Otlp__Attribute *message = dictionary->attributes[i];
		struct otlp_attribute attribute = attribute_of(
			tables, otlp_tables_string(tables, message->key), message->value);

		g_array_append_val(tables->attributes, attribute);
	}
	for (size_t i = 0; i < dictionary->n_functions; i++) {
		const Otlp__Function *message = dictionary->functions[i];
		struct source_line line = {
			otlp_tables_string(tables, message->name ?: message->system_name),
			otlp_tables_string(tables, message->filename),
		};

		g_array_append_val(tables->functions, line);
	}
	for (size_t i = 0; i < dictionary->n_mappings; i++)
		read_mapping(tables, dictionary->mappings[i]);
	for (size_t i = 0; i < dictionary->n_locations; i++)
		if (!read_location(tables, dictionary->locations[i], error))
			return false;
	for (size_t i = 0; i < dictionary->n_stacks; i++)
		if (!read_stack(tables, dictionary->stacks[i], error))
			return false;
	return true;
}

void otlp_tables_deinit(struct otlp_tables *tables)
{
	g_hash_table_unref(tables->labels);
	g_array_unref(tables->strings);
	g_array_unref(tables->attributes);
	g_array_unref(tables->mappings);
	g_array_unref(tables->functions);
	g_array_unref(tables->places);
	g_array_unref(tables->stacks);
}
