/* Saved profiles, and the pprof files of other tools. */
#include "base/word_hash.h"
#include "input/formats/limits.h"
#include "input/formats/places.h"
#include "input/formats/pprof_file.h"
#include "input/formats/protobuf.h"
#include "input/formats/reader.h"

struct mapping {
	const struct module *module;
	uint64_t bias; /* from an offset to its address */
};

static void *keep(struct pprof_file *file, const void *item, size_t size)
{
	return memcpy(profile_allocate(file->profile, size), item, size);
}

static void add_by_id(struct pprof_file *file, GHashTable *by_id, uint64_t id, const void *item)
{
	file->is_damaged |= !id || !g_hash_table_insert(by_id, GSIZE_TO_POINTER(id), (void *)item);
}

static bool is_library(const char *name)
{
	return g_str_has_suffix(name, ".so") || strstr(name, ".so.") ||
	       strstr(name, ".so (deleted)");
}

/* Tools list mappings in any order. Better the first library than no name, but never "[vdso]". */
static void consider_as_program(struct pprof_file *file, const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	if (*name && *name != '[' && !g_str_has_prefix(path, "//") &&
	    (!file->program || (is_library(file->program) && !is_library(name))))
		file->program = name;
}

static bool read_mapping(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Mapping *message = part;
	struct mapping mapping = { .bias = message->memory_start - message->file_offset };
	struct module module = { .path = pprof_file_string(file, message->filename),
				 .build_id = pprof_file_string(file, message->build_id) };

	module.kind = module_kind_of_mapping(module.path, message->memory_start);
	if (module.kind == MODULE_FILE)
		consider_as_program(file, module.path);
	mapping.module = pprof_file_item(file, file->modules, message->module);
	if (!mapping.module)
		mapping.module = profile_module(file->profile, &module);
	add_by_id(file, file->mappings, message->id, keep(file, &mapping, sizeof(mapping)));
	return true;
}

static bool read_function(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Function *message = part;
	struct source_line line = {
		pprof_file_string(file, message->name ? message->name : message->system_name),
		pprof_file_string(file, message->filename),
	};

	/* Early releases of Pyroscope's .NET profiler give no ids, and refer to places in the list.
	 */
	add_by_id(file, file->functions, message->id ?: g_hash_table_size(file->functions) + 1,
		  keep(file, &line, sizeof(line)));
	return true;
}

static bool read_location(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Location *message = part;
	const struct mapping *mapping = pprof_file_find(file, file->mappings, message->mapping_id);
	struct source_line lines[INPUT_MOST_INLINED];
	struct location location = {
		.module = mapping ? mapping->module
				  : profile_module(file->profile, &(struct module){}),
		.offset = message->address - (mapping ? mapping->bias : 0),
		.address = message->address,
		.lines = lines,
		.function_start = message->nameless ? message->function_start : 0,
	};

	if (!place_check_lines(message->n_line, error))
		return false;
	for (size_t i = 0; i < message->n_line && !message->nameless; i++) {
		const Pprof__Line *line = message->line[i];
		const struct source_line *function =
			pprof_file_find(file, file->functions, line->function_id);

		if (function && function->function)
			lines[location.line_count++] =
				(struct source_line){ function->function, function->file,
						      CLAMP(line->line, 0, UINT32_MAX) };
	}

	struct place place =
		message->no_stack ? (struct place){} : place_of(file->profile, &location);

	add_by_id(file, file->locations, message->id, keep(file, &place, sizeof(place)));
	return true;
}

static bool read_stack(struct pprof_file *file, const uint64_t *ids, size_t count,
		       const struct stack **stack, GError **error)
{
	struct place_stack places = {};

	while (count-- > 0)
		if (!place_stack_add(&places, file->profile,
				     pprof_file_find(file, file->locations, ids[count]), error))
			return false;
	*stack = places.stack;
	return true;
}

static bool read_object(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Object *message = part;
	struct data_object object = {
		.kind = PPROF_ENUM(pprof_data_kinds, message->kind),
		.name = message->name,
		.module = pprof_file_item(file, file->modules, message->module),
		.size = message->size,
	};

	if (!read_stack(file, message->site_location_id, message->n_site_location_id, &object.site,
			error))
		return false;
	g_ptr_array_add(file->objects, (void *)profile_object(file->profile, &object));
	return true;
}

static void read_labels(struct pprof_file *file, const Pprof__Sample *message,
			struct labelled *sample)
{
	for (size_t i = 0; i < message->n_label; i++) {
		const Pprof__Label *label = message->label[i];
		const char *key = pprof_file_string(file, label->key);
		const char *text = pprof_file_string(file, label->str);
		int name = GPOINTER_TO_INT(g_hash_table_lookup(file->labels, key)) - 1;

		if (name >= 0)
			labelled_add(sample, &(struct sample_label){ name, text, label->num });
	}
}

/* A file of ours that pprof has rewritten keeps its labels, and nothing else of ours. */
static void adopt_foreign(struct pprof_file *file, struct labelled *sample)
{
	struct profile *profile = file->profile;
	struct profile_event event = { .name = sample->event, .unit = "count" };
	int index = sample->event ? profile_add_event(profile, &event) : 0;

	sample->key.event = MAX(index, 0);
	if (!sample->task.comm)
		sample->task.comm = sample->task.process ? sample->task.process : file->program;
	if (sample->data && sample->key.op)
		sample->key.object =
			profile_object(profile, &(struct data_object){ .name = sample->data });
	if (sample->key.level)
		profile->kind = PROFILE_MEMORY;
}

static void read_wait(const Pprof__Sample *message, struct labelled *sample)
{
	sample->key.state = PPROF_ENUM(state_names, sample->state);
	sample->key.unfinished = message->unfinished;
	if (message->least_length_ns)
		sample->key.length_class =
			length_class_of(MIN(message->least_length_ns, INT64_MAX));
}

static uint64_t value_of(const Pprof__Sample *message, size_t index, uint64_t otherwise)
{
	return index < message->n_value ? (uint64_t)message->value[index] : otherwise;
}

static bool read_sample(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Sample *message = part;
	struct profile *profile = file->profile;
	struct labelled sample = { .key = { .event = message->event, .window = message->window } };
	struct sample_values values = {
		.samples = value_of(message, file->samples_value, 0),
		.latency_cycles = value_of(message, file->latency_value, 0),
		.latency_samples = value_of(message, file->latency_samples_value, 0),
	};

	file->is_damaged |= message->n_value != file->value_types->len ||
			    message->event >= MAX(profile->events->len, 1) ||
			    message->window >= MAX(profile->windows->len, 1);
	if (values.samples > INT64_MAX)
		return error_failed(error,
				    "it has negative values, as a difference of profiles does; "
				    "give the two profiles to 'hotmap diff'");
	if (values.samples > INT64_MAX - profile->accounting.shown)
		return error_failed(error, "its counts add up to more than 2^63");
	if (!values.samples)
		return true;
	read_labels(file, message, &sample);
	sample.key.object = pprof_file_item(file, file->objects, message->object);
	if (!file->is_ours)
		adopt_foreign(file, &sample);
	else if (sample.key.event < profile->events->len &&
		 profile_event(profile, sample.key.event)->waits)
		read_wait(message, &sample);
	sample.key.task = profile_task(profile, &sample.task);
	values.weight = value_of(message, file->weight_values[sample.key.event], values.samples);
	if (!read_stack(file, message->location_id, message->n_location_id, &sample.key.stack,
			error))
		return false;
	profile_add(profile, &sample.key, &values);
	return true;
}

static const struct location *location_of(struct pprof_file *file, uint64_t id)
{
	const struct place *place = pprof_file_find(file, file->locations, id);

	return place ? place->location : NULL;
}

static bool read_branch(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Branch *message = part;
	struct profile *profile = file->profile;
	struct task task = { message->pid, message->tid, pprof_file_string(file, message->thread),
			     pprof_file_string(file, message->process),
			     pprof_file_string(file, message->cgroup) };
	struct branch branch = {
		{ profile_task(profile, &task), location_of(file, message->start_location_id),
		  location_of(file, message->from_location_id),
		  location_of(file, message->to_location_id), message->window, message->event },
		message->count,
		MIN(message->mispredicted, message->count),
	};

	file->is_damaged |= !branch.key.from || !branch.key.to ||
			    message->event >= MAX(profile->events->len, 1) ||
			    message->window >= MAX(profile->windows->len, 1);
	if (!file->is_damaged && branch.count)
		profile_add_branch(profile, &branch);
	return true;
}

static bool read_value_type(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__ValueType *message = part;
	const char *name = pprof_file_string(file, message->type);
	const char *unit = pprof_file_string(file, message->unit);

	g_array_append_vals(
		file->value_types,
		&(struct pprof_value_type){ name ? name : "unknown", unit ? unit : "count" }, 1);
	return true;
}

static bool read_values(struct pprof_file *file, const struct input_options *options,
			GError **error)
{
	const GPtrArray *events = options->filter.events;
	Pprof__Window window = PPROF__WINDOW__INIT;

	for (size_t i = 0; i < PROFILE_MAX_EVENTS; i++)
		file->weight_values[i] = file->is_ours && !i ? 1 : NO_VALUE;
	if (!pprof_file_visit(file, "sample_type", read_value_type, error))
		return false;
	if (!file->value_types->len)
		return error_failed(error, "not a pprof profile, since it has no sample types");
	file->samples_value = pprof_find_value(file, PPROF_SAMPLES);
	file->latency_samples_value = pprof_find_value(file, PPROF_LATENCY_SAMPLES);
	file->latency_value = file->latency_samples_value == NO_VALUE
				      ? NO_VALUE
				      : pprof_find_value(file, PPROF_LATENCY);
	if (file->is_ours)
		return true;
	if (!pprof_choose_value(file, events && events->len ? events->pdata[0] : NULL, error))
		return false;
	window.start_ns = pprof_file_number(file, "time_nanos");
	window.duration_ns = pprof_file_number(file, "duration_nanos");
	return !(window.start_ns || window.duration_ns) || pprof_read_window(file, &window, error);
}

static bool read_parts(struct pprof_file *file, const struct input_options *options, GError **error)
{
	/* Each refers only to those before it. */
	static const struct {
		const char *field;
		pprof_visitor *read;
	} kinds[] = {
		{ "event", pprof_read_event },	   { "window", pprof_read_window },
		{ "module", pprof_read_module },   { "mapping", read_mapping },
		{ "function", read_function },	   { "location", read_location },
		{ "object", read_object },	   { "sample", read_sample },
		{ "branch", read_branch },	   { "histogram", pprof_read_histogram },
		{ "listing", pprof_read_listing }, { "layout", pprof_read_layout },
	};

	for (int i = 0; i < LABEL_COUNT; i++)
		g_hash_table_insert(file->labels,
				    (void *)profile_string(file->profile, pprof_label_names[i]),
				    GINT_TO_POINTER(i + 1));
	if (!pprof_file_index(file, error) ||
	    !pprof_file_visit(file, "header", pprof_read_header, error) ||
	    !read_values(file, options, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (!pprof_file_visit(file, kinds[i].field, kinds[i].read, error))
			return false;
	if (!file->is_ours)
		input_account_for_all(file->profile);
	return true;
}

struct profile *pprof_read(FILE *stream, const char *path, const struct input_options *options,
			   GError **error)
{
	g_autoptr(GByteArray) bytes = protobuf_read_all(stream, "pprof", error);

	if (!bytes)
		return NULL;

	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	g_autoptr(GPtrArray) strings = g_ptr_array_new(), modules = g_ptr_array_new();
	g_autoptr(GPtrArray) objects = g_ptr_array_new();
	g_autoptr(GHashTable) mappings = g_hash_table_new(word_hash, NULL);
	g_autoptr(GHashTable) functions = g_hash_table_new(word_hash, NULL);
	g_autoptr(GHashTable) locations = g_hash_table_new(word_hash, NULL);
	g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) value_types = g_array_new(false, false, sizeof(struct pprof_value_type));
	struct pprof_file file = {
		.profile = profile,
		.bytes = bytes->data,
		.size = bytes->len,
		.strings = strings,
		.modules = modules,
		.objects = objects,
		.mappings = mappings,
		.functions = functions,
		.locations = locations,
		.labels = labels,
		.value_types = value_types,
	};

	return read_parts(&file, options, error) ? g_steal_pointer(&profile) : NULL;
}
