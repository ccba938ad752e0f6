#include "analysis/rows.h"

#include <inttypes.h>

#include "analysis/frame.h"
#include "analysis/inlines.h"
#include "analysis/wait_site.h"

static bool append_text(GString *text, const char *addition)
{
	if (addition)
		g_string_append(text, addition);
	return addition;
}

static bool append_number(GString *text, bool known, const char *format, uint64_t number)
{
	if (known)
		g_string_append_printf(text, format, number);
	return known;
}

/* Files from elsewhere may have names without ids. */
static bool append_task(GString *text, const char *name, uint32_t id)
{
	g_string_append(text, name);
	append_number(text, id, "-%" PRIu64, id);
	return true;
}

static bool append_field(GString *text, const struct sample_key *key)
{
	if (append_text(text, key->field))
		return true;
	if (!key->object || !append_text(text, key->object->name))
		return false;
	append_number(text, sample_offset_tells_field(key), "+0x%" PRIx64, key->object_offset);
	return true;
}

static bool append_line(GString *text, const struct location *location, uint32_t index)
{
	const struct source_line *line = location->line_count ? &location->lines[index] : NULL;

	return line && line->line && append_text(text, line->file) &&
	       append_number(text, true, ":%" PRIu64, line->line);
}

static bool append_code(GString *text, enum by_key by, const struct location *location)
{
	const struct module *module = location->module;

	if (by == BY_DSO)
		return module && module->path && append_text(text, module_short_name(module));
	if (by == BY_INSTRUCTION)
		return append_number(text, location->address, "0x%" PRIx64, location->address);
	if (by == BY_FUNCTION) {
		location_append_name(location, 0, text);
		return true;
	}
	return append_line(text, location, 0);
}

static enum grain grain_of(enum by_key by)
{
	return by == BY_PAGE ? GRAIN_PAGE : GRAIN_LINE;
}

struct sample_key row_key_rounded(enum by_key by, struct sample_key key, struct memory_sizes sizes)
{
	key.address = address_at_grain(key.address, grain_of(by), sizes);
	return key;
}

bool row_key_append(enum by_key by, const struct sample_key *key, GString *text)
{
	const struct stack *stack;

	switch (by) {
	case BY_LEVEL:
		return append_text(text, level_names[key->level]);
	case BY_PROCESS:
		return append_task(text, key->task->process, key->task->pid);
	case BY_THREAD:
		return append_task(text, key->task->comm, key->task->tid);
	case BY_CGROUP:
		return append_text(text, key->task->cgroup);
	case BY_CPU:
		return append_number(text, key->cpu_plus_one, "%" PRIu64, key->cpu_plus_one - 1);
	case BY_NODE:
		return append_number(text, key->node_plus_one, "%" PRIu64, key->node_plus_one - 1);
	case BY_STATE:
		return key->state && append_text(text, state_names[key->state]);
	case BY_DATA:
		return key->object && append_text(text, key->object->name);
	case BY_FIELD:
		return append_field(text, key);
	case BY_CACHELINE:
	case BY_PAGE:
		return append_number(text, key->grain >= grain_of(by), "0x%" PRIx64, key->address);
	default:
		stack = sample_charged_stack(key);
		return stack && append_code(text, by, stack->location);
	}
}

const struct profile_event *event_or_default(const struct profile *profile, uint8_t event)
{
	static const struct profile_event nameless = { .name = "samples", .unit = "count" };

	return event < profile->events->len ? profile_event(profile, event) : &nameless;
}

uint8_t event_series(const struct profile *profile, uint8_t event)
{
	enum source source = event_or_default(profile, event)->source;

	if (source_is_measured(source))
		for (uint8_t first = 0; first < event; first++)
			if (profile_event(profile, first)->source == source)
				return first;
	return event;
}

char *series_name(const struct profile *profile, uint8_t series)
{
	GString *name = g_string_new(event_or_default(profile, series)->name);

	for (guint i = series + 1; i < profile->events->len; i++)
		if (event_series(profile, i) == series && !profile_event(profile, i)->counted_only)
			g_string_append_printf(name, "+%s", profile_event(profile, i)->name);
	return g_string_free(name, false);
}

bool series_find_two(const struct profile *profile, uint8_t *one, uint8_t *other)
{
	for (guint i = 0; i < profile->samples->len; i++) {
		*other = event_series(profile, profile_sample(profile, i)->key.event);
		if (!i)
			*one = *other;
		else if (*other != *one)
			return true;
	}
	return false;
}

static void choose_keys(struct rows *rows, const struct by_keys *by)
{
	for (unsigned int i = 0; i < by->count; i++)
		if (by->keys[i] != BY_LEVEL)
			rows->by.keys[rows->by.count++] = by->keys[i];
	rows->asked_count = rows->by.count;
	rows->by.unnamed_by_file = by->unnamed_by_file;
	rows->by.data_by_type = by->data_by_type;
	rows->by.inlines = by->inlines;
	/* An address alone could be in any binary. */
	if (by_keys_has(by, BY_INSTRUCTION) && !by_keys_has(by, BY_FUNCTION))
		rows->by.keys[rows->by.count++] = BY_FUNCTION;
	if (by_keys_has(by, BY_INSTRUCTION) && !by_keys_has(by, BY_DSO))
		rows->by.keys[rows->by.count++] = BY_DSO;
}

struct charged_line rows_charge(const struct by_keys *by, const struct stack *stack)
{
	bool stays_in_leaf = by_keys_has(by, BY_DSO) || by_keys_has(by, BY_INSTRUCTION);

	return inlines_charge(by->inlines, stays_in_leaf
						   ? &(struct stack){ .location = stack->location }
						   : stack);
}

/* Names in brackets are those of memory that has no variable and no site. */
static bool append_typed_data(GString *text, const struct sample_key *key)
{
	static const char *const kinds[] = {
		[DATA_KERNEL] = "kernel", [DATA_HEAP] = "heap", [DATA_ANONYMOUS] = "anonymous"
	};
	const struct data_object *object = key->object;

	if (!key->field || !object || !object->name || object->name[0] != '[' ||
	    object->kind >= G_N_ELEMENTS(kinds) || !kinds[object->kind])
		return false;
	g_string_append_printf(text, "%s (%s)", key->field, kinds[object->kind]);
	return true;
}

static void append_cell(const struct by_keys *by, unsigned int index, const struct sample_key *key,
			struct memory_sizes sizes, GString *text)
{
	enum by_key column = by->keys[index];
	const struct stack *stack =
		column == BY_FUNCTION || column == BY_LINE ? sample_charged_stack(key) : NULL;

	if (column == BY_DATA && by->data_by_type && append_typed_data(text, key))
		return;
	if (!stack) {
		struct sample_key rounded = row_key_rounded(column, *key, sizes);

		row_key_append(column, &rounded, text);
		return;
	}

	struct charged_line charged = rows_charge(by, stack);

	if (key->state > STATE_RUNNING && by->inlines != INLINES_NONE)
		charged.line = MAX(charged.line, wait_own_line(charged.location));
	if (column == BY_LINE)
		append_line(text, charged.location, charged.line);
	else if (by->unnamed_by_file)
		location_append_name_or_file(charged.location, charged.line, text);
	else
		location_append_name(charged.location, charged.line, text);
}

/* A row's identity is its cells, each followed by a line break, which no printable text has. */
static struct row *add_row(struct rows *rows, const char *identity, const struct sample_key *key)
{
	struct row *row = g_malloc0(sizeof(*row) + rows->by.count * sizeof(row->cells[0]));
	char *cell = g_string_chunk_insert(rows->texts, identity);

	row->example = key;
	for (unsigned int i = 0; i < rows->by.count; i++) {
		char *text = strsep(&cell, "\n");

		row->cells[i] = *text ? text : NULL;
	}
	g_ptr_array_add(rows->list, row);
	return row;
}

static uint32_t part_order(const struct row_part *part)
{
	/* What is not known comes last. */
	return part->series << 16 | (uint8_t)(part->op - 1) << 8 | (uint8_t)(part->level - 1);
}

static void add_to_row(struct row *row, const struct sample *sample, uint8_t series)
{
	struct row_part wanted = { .series = series,
				   .op = sample->key.op,
				   .level = sample->key.level };
	struct row_part **link = &row->parts;
	uint64_t count = sample->values.samples;

	while (*link && part_order(*link) < part_order(&wanted))
		link = &(*link)->next;
	if (!*link || part_order(*link) != part_order(&wanted)) {
		wanted.next = *link;
		*link = g_memdup2(&wanted, sizeof(wanted));
	}
	sample_values_add(&row->values, &sample->values);
	sample_values_add(&(*link)->values, &sample->values);
	(*link)->tlb_misses += sample->key.flags & ACCESS_TLB_MISS ? count : 0;
	(*link)->locked += sample->key.flags & ACCESS_LOCKED ? count : 0;
	(*link)->doubtful += sample->key.flags & ACCESS_DOUBTFUL ? count : 0;
}

/* Keeps in each row the hidden function that has the most weight. */
static void add_hidden(struct row *row, const struct by_keys *by, const struct sample *sample,
		       struct hidden_tally *tally)
{
	bool has_code = by_keys_has(by, BY_FUNCTION) || by_keys_has(by, BY_LINE);
	const struct stack *stack = has_code ? sample_charged_stack(&sample->key) : NULL;

	if (stack)
		hidden_tally_add(tally, row, &row->hidden, rows_charge(by, stack).hidden,
				 sample->values.weight);
}

static void free_row(void *item)
{
	struct row *row = item;

	for (struct row_part *part = row->parts, *next; part; part = next) {
		next = part->next;
		g_free(part);
	}
	g_free(row);
}

static int compare_rows(const void *one_item, const void *other_item, void *context)
{
	const struct row *one = *(struct row *const *)one_item;
	const struct row *other = *(struct row *const *)other_item;
	const struct rows *rows = context;
	int order = 0;

	if (one->values.weight != other->values.weight)
		return one->values.weight > other->values.weight ? -1 : 1;
	for (unsigned int i = 0; i < rows->by.count && !order; i++)
		order = g_strcmp0(one->cells[i], other->cells[i]);
	return order;
}

struct rows *rows_group(const struct profile *profile, const struct by_keys *by,
			bool (*keep)(const struct sample_key *key, const void *context),
			const void *context)
{
	struct rows *rows = g_new0(struct rows, 1);
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) identity = g_string_new(NULL);
	g_autoptr(hidden_tally) hidden = hidden_tally_create();

	choose_keys(rows, by);
	rows->list = g_ptr_array_new_with_free_func(free_row);
	rows->of_sample = g_new0(struct row *, profile->samples->len);
	rows->texts = g_string_chunk_new(1 << 16);
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (keep && !keep(&sample->key, context))
			continue;
		g_string_truncate(identity, 0);
		for (unsigned int key = 0; key < rows->by.count; key++) {
			append_cell(&rows->by, key, &sample->key, profile->sizes, identity);
			g_string_append_c(identity, '\n');
		}

		struct row *row = g_hash_table_lookup(known, identity->str);

		if (!row) {
			row = add_row(rows, identity->str, &sample->key);
			g_hash_table_insert(known, g_strdup(identity->str), row);
		}
		rows->of_sample[i] = row;
		add_hidden(row, &rows->by, sample, hidden);
		add_to_row(row, sample, event_series(profile, sample->key.event));
	}
	g_ptr_array_sort_with_data(rows->list, compare_rows, rows);
	return rows;
}

void rows_destroy(struct rows *rows)
{
	if (!rows)
		return;
	g_ptr_array_unref(rows->list);
	g_string_chunk_free(rows->texts);
	g_free(rows->of_sample);
	g_free(rows);
}
