/*
 * The call tree and the samples can have millions of entries, so they are written straight out as
 * columns of numbers. All else goes through json-c.
 */
#include "output/picture/html_data.h"

#include <inttypes.h>

#include "analysis/rows.h"
#include "analysis/wait_site.h"
#include "base/quantity.h"
#include "output/picture/palette.h"

enum column {
	COLUMN_NODE,
	COLUMN_CHARGED,
	COLUMN_TASK,
	COLUMN_SERIES,
	COLUMN_OP,
	COLUMN_LEVEL,
	COLUMN_OBJECT,
	COLUMN_FIELD,
	COLUMN_PLACE,
	COLUMN_INTERVAL,
	COLUMN_ADDRESS,
	KEY_COLUMNS,
	COLUMN_SAMPLES = KEY_COLUMNS,
	COLUMN_WEIGHT,
	COLUMN_LATENCY,
	COLUMN_TIMED,
	COLUMNS,
};

static const char *const column_names[COLUMNS] = {
	"node",	 "charged",  "task",	"series",  "op",     "level",	"object", "field",
	"place", "interval", "address", "samples", "weight", "latency", "timed",
};

struct page_row {
	int32_t keys[KEY_COLUMNS];
	uint64_t sums[COLUMNS - KEY_COLUMNS];
};

struct row_maker {
	struct page_data *data;
	struct catalog addresses;
	GHashTable *places; /* struct location to its index, plus one */
	GHashTable *object_sizes;
	int *intervals; /* by window; NULL if their times are not known */
	int series[PROFILE_MAX_EVENTS];
};

void put_text(json_object *object, const char *name, const char *text)
{
	json_object_object_add(object, name, text ? json_object_new_string(text) : NULL);
}

void put_number(json_object *object, const char *name, int64_t number)
{
	json_object_object_add(object, name, json_object_new_int64(number));
}

void put_flag(json_object *object, const char *name, bool flag)
{
	json_object_object_add(object, name, json_object_new_boolean(flag));
}

json_object *put_array(json_object *object, const char *name)
{
	json_object *array = json_object_new_array();

	json_object_object_add(object, name, array);
	return array;
}

json_object *push_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static struct catalog catalog_in(json_object *texts)
{
	return (struct catalog){ g_hash_table_new(g_str_hash, g_str_equal), texts };
}

int catalog_find(const struct catalog *catalog, const char *text)
{
	return text ? GPOINTER_TO_INT(g_hash_table_lookup(catalog->indexes, text)) - 1 : NO_INDEX;
}

int catalog_index(struct catalog *catalog, enum by_key by, const struct sample_key *key)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!row_key_append(by, key, text))
		g_string_assign(text,
				by == BY_DATA && key->op == OP_NONE ? "[no access]" : "[unknown]");

	int index = catalog_find(catalog, text->str);

	if (index != NO_INDEX)
		return index;

	json_object *added = json_object_new_string(text->str);

	index = json_object_array_length(catalog->texts);
	json_object_array_add(catalog->texts, added);
	g_hash_table_insert(catalog->indexes, (void *)json_object_get_string(added),
			    GINT_TO_POINTER(index + 1));
	return index;
}

int task_index(struct page_data *data, const struct sample_key *key)
{
	int number = GPOINTER_TO_INT(g_hash_table_lookup(data->tasks, key->task));

	if (number)
		return number - 1;

	json_object *task = push_object(json_object_object_get(data->root, "tasks"));

	put_number(task, "process", catalog_index(&data->processes, BY_PROCESS, key));
	put_number(task, "thread", catalog_index(&data->threads, BY_THREAD, key));
	put_number(task, "cgroup", catalog_index(&data->cgroups, BY_CGROUP, key));
	number = g_hash_table_size(data->tasks) + 1;
	g_hash_table_insert(data->tasks, (void *)key->task, GINT_TO_POINTER(number));
	return number - 1;
}

static int compare_windows(const void *one, const void *other)
{
	int64_t first = (*(const struct window *const *)one)->start_ns;
	int64_t second = (*(const struct window *const *)other)->start_ns;

	return (first > second) - (first < second);
}

static void put_milliseconds(json_object *object, const char *name, int64_t time_ns)
{
	g_autofree char *text = g_strdup_printf("%" PRId64 ".%03" PRId64, time_ns / NS_PER_MS,
						time_ns % NS_PER_MS / 1000);

	json_object_object_add(object, name, json_object_new_double_s(0, text));
}

/* Merged profiles bring their windows in any order, and with no start if a time is not known. */
static int *add_intervals(const struct profile *profile, json_object *root)
{
	const struct window *windows = (const struct window *)profile->windows->data;
	json_object *intervals = put_array(root, "intervals");
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	for (guint i = 0; i < profile->windows->len; i++) {
		if (windows[i].start_ns <= 0)
			return NULL;
		g_ptr_array_add(sorted, (void *)&windows[i]);
	}
	if (!sorted->len)
		return NULL;
	g_ptr_array_sort(sorted, compare_windows);

	int *indexes = g_new(int, sorted->len);

	for (guint i = 0; i < sorted->len; i++) {
		const struct window *window = g_ptr_array_index(sorted, i);
		json_object *interval = push_object(intervals);

		put_milliseconds(interval, "start", window->start_ns);
		put_milliseconds(interval, "end", window->start_ns + window->duration_ns);
		indexes[window - windows] = i;
	}
	return indexes;
}

static int place_index(struct row_maker *maker, const struct stack *stack)
{
	void *location =
		stack ? (void *)inlines_charge(maker->data->inlines, stack).location : NULL;

	if (location && !g_hash_table_contains(maker->places, location)) {
		g_ptr_array_add(maker->data->places, location);
		g_hash_table_insert(maker->places, location,
				    GINT_TO_POINTER(maker->data->places->len));
	}
	return GPOINTER_TO_INT(g_hash_table_lookup(maker->places, location)) - 1;
}

/* Objects of one name are one row, whose size is the largest of theirs. */
static int object_index(struct row_maker *maker, const struct sample_key *key)
{
	int index = catalog_index(&maker->data->objects, BY_DATA, key);
	void *slot = GINT_TO_POINTER(index);

	if (key->object &&
	    key->object->size > GPOINTER_TO_SIZE(g_hash_table_lookup(maker->object_sizes, slot)))
		g_hash_table_insert(maker->object_sizes, slot, GSIZE_TO_POINTER(key->object->size));
	return index;
}

static void fill_keys(struct row_maker *maker, const struct sample_key *key, int32_t *keys)
{
	struct page_data *data = maker->data;
	bool is_timed = maker->intervals && key->window < data->profile->windows->len;
	enum by_key grain = key->grain >= GRAIN_LINE ? BY_CACHELINE : BY_PAGE;
	struct sample_key rounded = row_key_rounded(grain, *key, data->profile->sizes);

	keys[COLUMN_TASK] = task_index(data, key);
	keys[COLUMN_SERIES] = maker->series[event_series(data->profile, key->event)];
	keys[COLUMN_OP] = key->op;
	keys[COLUMN_LEVEL] = palette_stripe_of(key);
	keys[COLUMN_OBJECT] = object_index(maker, key);
	keys[COLUMN_FIELD] = key->field ? catalog_index(&data->fields, BY_FIELD, key) : NO_INDEX;
	keys[COLUMN_PLACE] = place_index(maker, sample_charged_stack(key));
	keys[COLUMN_INTERVAL] = is_timed ? maker->intervals[key->window] : NO_INDEX;
	/* Only the heat map needs addresses, and it needs times. */
	keys[COLUMN_ADDRESS] = is_timed && data->profile->windows->len > 1 && key->grain
				       ? catalog_index(&maker->addresses, grain, &rounded)
				       : NO_INDEX;
}

static int compare_rows(const void *one, const void *other)
{
	const struct page_row *first = one, *second = other;

	for (int i = 0; i < KEY_COLUMNS; i++)
		if (first->keys[i] != second->keys[i])
			return first->keys[i] < second->keys[i] ? -1 : 1;
	return 0;
}

static void merge_equal_rows(GArray *rows)
{
	struct page_row *all = (struct page_row *)rows->data;
	guint kept = 0;

	g_array_sort(rows, compare_rows);
	for (guint i = 0; i < rows->len; i++) {
		if (kept == 0 || compare_rows(&all[kept - 1], &all[i]) != 0) {
			all[kept++] = all[i];
			continue;
		}
		for (size_t sum = 0; sum < G_N_ELEMENTS(all->sums); sum++)
			all[kept - 1].sums[sum] += all[i].sums[sum];
	}
	g_array_set_size(rows, kept);
}

static void add_objects(const struct row_maker *maker)
{
	json_object *names = maker->data->objects.texts;
	json_object *objects = put_array(maker->data->root, "objects");

	for (size_t i = 0; i < json_object_array_length(names); i++) {
		json_object *object = push_object(objects);
		void *size = g_hash_table_lookup(maker->object_sizes, GINT_TO_POINTER(i));

		put_text(object, "name",
			 json_object_get_string(json_object_array_get_idx(names, i)));
		put_number(object, "size", MIN(GPOINTER_TO_SIZE(size), INT64_MAX));
	}
}

static GArray *make_rows(struct page_data *data, const struct call_tree *tree)
{
	const struct profile *profile = data->profile;
	GArray *rows =
		g_array_sized_new(false, false, sizeof(struct page_row), profile->samples->len);
	g_autoptr(GArray) series = html_series(profile);
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) object_sizes = g_hash_table_new(NULL, NULL);
	g_autofree int *intervals = add_intervals(profile, data->root);
	struct row_maker maker = { data, catalog_in(put_array(data->root, "addresses")), places,
				   object_sizes, intervals };

	for (guint i = 0; i < series->len; i++)
		maker.series[g_array_index(series, uint8_t, i)] = i;
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct sample_values *values = &sample->values;
		struct page_row row = {
			.keys[COLUMN_NODE] = tree->leaves[i],
			.keys[COLUMN_CHARGED] = tree->nodes[tree->charged[i]].depth,
			.sums = { values->samples, values->weight, values->latency_cycles,
				  values->latency_samples },
		};

		fill_keys(&maker, &sample->key, row.keys);
		g_array_append_val(rows, row);
	}
	g_hash_table_unref(maker.addresses.indexes);
	add_objects(&maker);
	merge_equal_rows(rows);
	return rows;
}

static void add_frames(json_object *root, const struct call_tree *tree)
{
	json_object *frames = json_object_new_object();
	json_object *names = put_array(frames, "name");
	json_object *suffixes = put_array(frames, "suffix");
	json_object *kinds = put_array(frames, "kind");
	json_object *colors = put_array(frames, "color");

	json_object_object_add(root, "frames", frames);
	for (guint i = 0; i < tree->frames->len; i++) {
		const struct frame *frame = g_ptr_array_index(tree->frames, i);

		json_object_array_add(names,
				      json_object_new_string_len(frame->text, frame->name_length));
		json_object_array_add(suffixes,
				      json_object_new_string(frame->text + frame->name_length));
		json_object_array_add(kinds, json_object_new_int(frame->kind));
		json_object_array_add(
			colors, json_object_new_string(COLOR_TEXT(palette_frame_color(frame))));
	}
}

static void write_nodes(const struct call_tree *tree, FILE *stream)
{
	fputs("\"nodes\":{\"depth\":[0", stream);
	for (uint32_t node = 1; node < tree->node_count; node++)
		fprintf(stream, ",%u", tree->nodes[node].depth);
	fputs("],\n\"frame\":[-1", stream);
	for (uint32_t node = 1; node < tree->node_count; node++)
		fprintf(stream, ",%u", tree->nodes[node].frame->index);
	fputs("]},\n", stream);
}

static bool has_one_value(const GArray *rows, int column)
{
	const struct page_row *all = (const struct page_row *)rows->data;
	int sum = column - KEY_COLUMNS;

	for (guint i = 1; i < rows->len; i++)
		if (sum < 0 ? all[i].keys[column] != all[0].keys[column]
			    : all[i].sums[sum] != all[0].sums[sum])
			return false;
	return true;
}

/* But for nodes and samples, a column of one value has it once. */
static void write_rows(const GArray *rows, FILE *stream)
{
	fputs("\"rows\":{", stream);
	for (int column = 0; column < COLUMNS; column++) {
		bool is_whole = column == COLUMN_NODE || column == COLUMN_SAMPLES ||
				!has_one_value(rows, column);

		fprintf(stream, "%s\"%s\":[", column ? ",\n" : "", column_names[column]);
		for (guint i = 0; i < rows->len && (is_whole || !i); i++) {
			const struct page_row *row = &g_array_index(rows, struct page_row, i);

			if (i)
				fputc(',', stream);
			if (column < KEY_COLUMNS)
				fprintf(stream, "%d", row->keys[column]);
			else
				fprintf(stream, "%" PRIu64, row->sums[column - KEY_COLUMNS]);
		}
		fputc(']', stream);
	}
	fputs("},\n", stream);
}

/* In JSON, a '<' can only be inside a string. */
void html_write_members(json_object *object, FILE *stream)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);

	for (text++; *text; text++) {
		if (*text == '<')
			fputs("\\u003c", stream);
		else
			fputc(*text, stream);
	}
}

void html_data_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	struct call_tree_options options = { view->by, .memory_bytes = view->memory_bytes };

	options.by.inlines = options.by.inlines ?: INLINES_OWN;

	g_autoptr(call_tree) tree = call_tree_build(profile, NULL, &options);
	g_autoptr(GPtrArray) places = g_ptr_array_new();
	g_autoptr(GHashTable) tasks = g_hash_table_new(NULL, NULL);
	json_object *root = json_object_new_object();
	struct page_data data = {
		.profile = profile,
		.root = root,
		.processes = catalog_in(put_array(root, "processes")),
		.threads = catalog_in(put_array(root, "threads")),
		.cgroups = catalog_in(put_array(root, "cgroups")),
		.tasks = tasks,
		.objects = catalog_in(json_object_new_array()),
		.fields = catalog_in(put_array(root, "fields")),
		.places = places,
		.inlines = options.by.inlines,
	};

	put_array(root, "tasks");

	g_autoptr(GArray) rows = make_rows(&data, tree);

	add_frames(root, tree);
	html_overview_add(&data, view);
	html_details_add(&data);
	fputc('{', stream);
	write_nodes(tree, stream);
	write_rows(rows, stream);
	html_write_members(root, stream);
	g_hash_table_unref(data.processes.indexes);
	g_hash_table_unref(data.threads.indexes);
	g_hash_table_unref(data.cgroups.indexes);
	g_hash_table_unref(data.objects.indexes);
	g_hash_table_unref(data.fields.indexes);
	json_object_put(data.objects.texts);
	json_object_put(root);
}
