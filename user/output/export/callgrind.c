/* The callgrind format, for KCachegrind: costs by line and by call. */
#include <inttypes.h>

#include "analysis/frame.h"
#include "analysis/measure.h"
#include "analysis/rows.h"
#include "analysis/summary.h"
#include "output/export/writers.h"

/* Indexes into the names of each kind, from 1. */
enum {
	NAME_OBJECT,
	NAME_FILE,
	NAME_FUNCTION,
	NAME_KINDS
};

struct function {
	uint32_t names[NAME_KINDS];
	guint last_sample_plus_one; /* the last whose stack held it */
	GPtrArray *costs;
};

struct place {
	struct function *function;
	uint64_t line;
};

/* Of the place itself, or of its calls to the callee. */
struct cost {
	struct place place;
	struct function *callee;
	uint64_t samples;
	uint64_t values[];
};

#define COST_KEY_BYTES offsetof(struct cost, samples)

struct graph {
	GHashTable *names[NAME_KINDS]; /* text to index */
	GPtrArray *texts[NAME_KINDS];  /* each becomes NULL once it has been written */
	GHashTable *functions;
	GPtrArray *function_list;
	GHashTable *places; /* a location to an array, with one for each of its frames */
	GHashTable *costs;
	GStringChunk *chunk;
	/* Which value holds what. 0 is of the first series, so for a level it is none. */
	bool has_weights;
	uint32_t weight_columns[PROFILE_MAX_EVENTS];
	uint32_t series_columns[PROFILE_MAX_EVENTS];
	uint32_t level_columns[LEVEL_COUNT];
	uint32_t latency_column;
	uint32_t column_count;
};

static guint function_hash(const void *item)
{
	const uint32_t *names = ((const struct function *)item)->names;

	return (names[NAME_FUNCTION] * 65599 + names[NAME_FILE]) * 65599 + names[NAME_OBJECT];
}

static gboolean function_equal(const void *one, const void *other)
{
	return memcmp((const char *)one, (const char *)other, NAME_KINDS * sizeof(uint32_t)) == 0;
}

static guint cost_hash(const void *item)
{
	const struct cost *cost = item;

	return (g_direct_hash(cost->place.function) * 65599 + g_direct_hash(cost->callee)) * 65599 +
	       cost->place.line;
}

static gboolean cost_equal(const void *one, const void *other)
{
	return memcmp((const char *)one, (const char *)other, COST_KEY_BYTES) == 0;
}

static uint32_t name_id(struct graph *graph, int kind, const char *text)
{
	text = text && text[strspn(text, " ")] ? text : "???";

	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(graph->names[kind], text));

	if (!id) {
		char *copy = g_string_chunk_insert(graph->chunk, text);

		g_ptr_array_add(graph->texts[kind], copy);
		id = graph->texts[kind]->len;
		g_hash_table_insert(graph->names[kind], copy, GUINT_TO_POINTER(id));
	}
	return id;
}

static struct function *function_of(struct graph *graph, const char *object, const char *file,
				    const char *name)
{
	struct function wanted = { { name_id(graph, NAME_OBJECT, object),
				     name_id(graph, NAME_FILE, file),
				     name_id(graph, NAME_FUNCTION, name) } };
	struct function *function = g_hash_table_lookup(graph->functions, &wanted);

	if (!function) {
		wanted.costs = g_ptr_array_new();
		function = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(graph->functions, function);
		g_ptr_array_add(graph->function_list, function);
	}
	return function;
}

static const struct place *places_of(struct graph *graph, const struct location *location)
{
	struct place *places = g_hash_table_lookup(graph->places, location);

	if (places)
		return places;
	places = g_new(struct place, location_frame_count(location));
	for (uint32_t i = 0; i < location_frame_count(location); i++) {
		struct source_line line =
			location->line_count ? location->lines[i] : (struct source_line){};
		g_autoptr(GString) name = g_string_new(NULL);

		location_append_name(location, i, name);
		places[i] = (struct place){
			function_of(graph, location->module ? location->module->path : NULL,
				    line.file, name->str),
			line.line
		};
	}
	g_hash_table_insert(graph->places, (void *)location, places);
	return places;
}

static void add_values(const struct graph *graph, const struct sample *sample, uint64_t *values)
{
	if (graph->has_weights)
		values[graph->weight_columns[sample->key.event]] += sample->values.weight;
	values[graph->series_columns[sample->key.event]] += sample->values.samples;
	if (graph->level_columns[sample->key.level])
		values[graph->level_columns[sample->key.level]] += sample->values.samples;
	if (graph->latency_column)
		values[graph->latency_column] += sample->values.latency_cycles;
}

static void charge(struct graph *graph, const struct place *place, struct function *callee,
		   const struct sample *sample)
{
	struct cost wanted = { *place, callee };
	struct cost *cost = g_hash_table_lookup(graph->costs, &wanted);

	if (!cost) {
		cost = g_malloc0(sizeof(*cost) + graph->column_count * sizeof(uint64_t));
		*cost = wanted;
		g_hash_table_add(graph->costs, cost);
		g_ptr_array_add(place->function->costs, cost);
	}
	cost->samples += sample->values.samples;
	add_values(graph, sample, cost->values);
}

/* Only the outermost call of a recursive function is charged, so none costs more than the whole. */
static void add_sample(struct graph *graph, const struct sample *sample, guint index,
		       const char *task, GPtrArray *path)
{
	struct place root = { function_of(graph, NULL, "[task]", task) };
	const struct place *caller = &root;

	for (const struct stack *stack = sample->key.stack; stack; stack = stack->caller) {
		const struct place *places = places_of(graph, stack->location);

		for (uint32_t i = 0; i < location_frame_count(stack->location); i++)
			g_ptr_array_add(path, (void *)&places[i]);
	}
	while (path->len) {
		const struct place *callee = g_ptr_array_steal_index_fast(path, path->len - 1);

		if (callee->function->last_sample_plus_one != index + 1)
			charge(graph, caller, callee->function, sample);
		callee->function->last_sample_plus_one = index + 1;
		caller = callee;
	}
	charge(graph, caller, NULL, sample);
}

static uint32_t add_column(struct graph *graph, const char *name, FILE *stream)
{
	g_autofree char *word = g_strdup(name);

	fprintf(stream, " %s", g_strcanon(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_'));
	return graph->column_count++;
}

/* `event` is NULL if there is only one series. */
static char *cost_name(const struct profile_event *event, bool by_weight, bool waits)
{
	if (waits && by_weight)
		return event ? g_strconcat(event->name, "_ns", NULL) : g_strdup("Nanoseconds");
	if (!event)
		return g_strdup(by_weight ? "Periods" : "Samples");
	return g_strconcat(event->name, by_weight ? "_periods" : "", NULL);
}

static void print_columns(struct graph *graph, const struct profile *profile, FILE *stream)
{
	bool has_series[PROFILE_MAX_EVENTS] = {}, has_level[LEVEL_COUNT] = {};
	bool has_latency = false;
	unsigned int series_count = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint8_t series = event_series(profile, sample->key.event);

		series_count += !has_series[series];
		has_series[series] = true;
		has_level[sample->key.level] = true;
		has_latency |= sample->values.latency_cycles > 0;
	}
	fputs("events:", stream);
	/* Viewers show the first cost, so that one must give the right shares. */
	graph->has_weights = weights_compare(profile) && periods_differ(profile);
	for (int by_weight = graph->has_weights; by_weight >= 0; by_weight--) {
		uint32_t *columns = by_weight ? graph->weight_columns : graph->series_columns;

		for (guint i = 0; i < MAX(profile->events->len, 1); i++) {
			g_autofree char *name =
				cost_name(series_count > 1 ? profile_event(profile, i) : NULL,
					  by_weight, event_or_default(profile, i)->waits);

			columns[i] = has_series[i] || (!series_count && !i)
					     ? add_column(graph, name, stream)
					     : columns[event_series(profile, i)];
		}
	}
	for (enum level level = LEVEL_L1; level < LEVEL_COUNT; level++)
		if (has_level[level])
			graph->level_columns[level] = add_column(graph, level_names[level], stream);
	if (has_latency)
		graph->latency_column = add_column(graph, "Latency", stream);
	fputc('\n', stream);
}

static void print_values(const struct graph *graph, const uint64_t *values, FILE *stream)
{
	for (uint32_t i = 0; i < graph->column_count; i++)
		fprintf(stream, " %" PRIu64, values[i]);
	fputc('\n', stream);
}

static void print_names(struct graph *graph, const struct function *function, const char *prefix,
			FILE *stream)
{
	static const char *const keys[NAME_KINDS] = { "ob", "fl", "fn" };

	for (int kind = 0; kind < NAME_KINDS; kind++) {
		const char *text =
			g_steal_pointer(&graph->texts[kind]->pdata[function->names[kind] - 1]);

		fprintf(stream, "%s%s=(%u)%s%s\n", prefix, keys[kind], function->names[kind],
			text ? " " : "", text ? text : "");
	}
}

static void print_function(struct graph *graph, const struct function *function, FILE *stream)
{
	fputc('\n', stream);
	print_names(graph, function, "", stream);
	for (guint i = 0; i < function->costs->len; i++) {
		const struct cost *cost = g_ptr_array_index(function->costs, i);

		/* Sampling does not count calls, and readers drop a call that was made 0 times. */
		if (cost->callee) {
			print_names(graph, cost->callee, "c", stream);
			fprintf(stream, "calls=%" PRIu64 " 0\n", cost->samples);
		}
		fprintf(stream, "%" PRIu64, cost->place.line);
		print_values(graph, cost->values, stream);
	}
}

static void free_function(void *function)
{
	g_ptr_array_unref(((struct function *)function)->costs);
	g_free(function);
}

static void graph_init(struct graph *graph)
{
	*graph = (struct graph){
		.functions = g_hash_table_new(function_hash, function_equal),
		.function_list = g_ptr_array_new_with_free_func(free_function),
		.places = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.costs = g_hash_table_new_full(cost_hash, cost_equal, g_free, NULL),
		.chunk = g_string_chunk_new(1 << 16),
	};
	for (int kind = 0; kind < NAME_KINDS; kind++) {
		graph->names[kind] = g_hash_table_new(g_str_hash, g_str_equal);
		graph->texts[kind] = g_ptr_array_new();
	}
}

static void graph_deinit(struct graph *graph)
{
	for (int kind = 0; kind < NAME_KINDS; kind++) {
		g_hash_table_unref(graph->names[kind]);
		g_ptr_array_unref(graph->texts[kind]);
	}
	g_hash_table_unref(graph->functions);
	g_ptr_array_unref(graph->function_list);
	g_hash_table_unref(graph->places);
	g_hash_table_unref(graph->costs);
	g_string_chunk_free(graph->chunk);
}

bool callgrind_write(const struct profile *profile, const struct view *view, FILE *stream,
		     GError **error)
{
	g_autofree char *headline = summary_headline(profile);
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	g_autoptr(GString) task = g_string_new(NULL);
	struct graph graph;

	graph_init(&graph);
	fprintf(stream,
		"# callgrind format\nversion: 1\ncreator: hotmap " HOTMAP_VERSION "\n"
		"desc: Profile: %s\npositions: line\n",
		headline);
	print_columns(&graph, profile, stream);

	g_autofree uint64_t *totals = g_new0(uint64_t, graph.column_count);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		g_string_truncate(task, 0);
		for (unsigned int key = 0; key < view->by.count; key++)
			if (by_key_splits_stacks(view->by.keys[key]))
				row_key_append(view->by.keys[key], &sample->key,
					       g_string_append(task, task->len ? " " : ""));
		add_sample(&graph, sample, i, task->len ? task->str : sample->key.task->comm, path);
		add_values(&graph, sample, totals);
	}
	fputs("summary:", stream);
	print_values(&graph, totals, stream);
	for (guint i = 0; i < graph.function_list->len; i++)
		print_function(&graph, g_ptr_array_index(graph.function_list, i), stream);
	graph_deinit(&graph);
	return true;
}
