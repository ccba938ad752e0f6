/* A whole profile as gzip pprof. docs/saved-profiles.md describes the result. */
#include "analysis/measure.h"
#include "analysis/rows.h"
#include "analysis/summary.h"
#include "output/export/pprof_sink.h"
#include "output/export/writers.h"
#include "profile/labels.h"
#include "profile/listing.h"
#include "profile/waits.h"

/* Samples, a weight for each event, latency, and the samples that had one. */
#define MOST_VALUES (PROFILE_MAX_EVENTS + 3)

/* Which of a sample's values holds what. The first is the count of samples, so 0 means "none". */
struct columns {
	uint32_t weights[PROFILE_MAX_EVENTS];
	uint32_t latency; /* its count of samples is the next */
	uint32_t count;
};

struct labels {
	struct pprof_sink *sink;
	int64_t keys[LABEL_COUNT];
	Pprof__Label items[LABEL_COUNT];
	Pprof__Label *pointers[LABEL_COUNT];
	struct sample_labels plain;
};

static Pprof__ValueType value_type(struct pprof_sink *sink, const char *name, const char *unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	PPROF_SET(message, type, pprof_sink_string(sink, name));
	PPROF_SET(message, unit, pprof_sink_string(sink, unit ? unit : "count"));
	return message;
}

static uint32_t add_column(struct pprof_sink *sink, struct columns *columns, const char *name,
			   const char *unit)
{
	Pprof__ValueType message = value_type(sink, name, unit);

	PPROF_APPEND(sink, sample_type, &message);
	return columns->count++;
}

static void put_columns(struct pprof_sink *sink, const struct profile *profile,
			struct columns *columns)
{
	bool has_latency = false;

	add_column(sink, columns, PPROF_SAMPLES, "count");
	for (guint i = 0; i < MAX(profile->events->len, 1); i++) {
		const struct profile_event *event = event_or_default(profile, i);

		if (!event->counted_only)
			columns->weights[i] =
				add_column(sink, columns, pprof_weight_type(event), event->unit);
	}
	for (guint i = 0; i < profile->samples->len; i++)
		has_latency |= profile_sample(profile, i)->values.latency_samples ||
			       profile_sample(profile, i)->values.latency_cycles;
	if (has_latency) {
		columns->latency = add_column(sink, columns, PPROF_LATENCY, "cycles");
		add_column(sink, columns, PPROF_LATENCY_SAMPLES, "count");
	}
}

/* Readers of version 1 would take the pieces of waits for samples. */
static int format_version(const struct profile *profile)
{
	return profile_has_event_of(profile, true) ? PPROF_FORMAT_VERSION : 1;
}

static void put_header(struct pprof_sink *sink, const struct profile *profile)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Header header = PPROF__HEADER__INIT;
	json_object *accounting = accounting_to_json(&profile->accounting);
	g_autoptr(GList) names =
		g_list_sort(g_hash_table_get_keys(profile->labels), (GCompareFunc)strcmp);
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	char *only_levels[LEVEL_COUNT];

	for (GList *name = names; name; name = name->next) {
		g_ptr_array_add(labels, name->data);
		g_ptr_array_add(labels, g_hash_table_lookup(profile->labels, name->data));
	}
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		if (profile->only_levels & 1U << level)
			only_levels[header.n_only_level++] = (char *)level_names[level];
	PPROF_SET(header, version, format_version(profile));
	PPROF_SET(header, reports_hitm, profile->reports_hitm);
	if (profile->sizes.page_bytes != LEAST_PAGE_BYTES)
		PPROF_SET(header, page_bytes, profile->sizes.page_bytes);
	if (profile->sizes.line_bytes != LEAST_LINE_BYTES)
		PPROF_SET(header, line_bytes, profile->sizes.line_bytes);
	header.writer = "hotmap " HOTMAP_VERSION;
	header.kind = (char *)pprof_profile_kinds[profile->kind];
	header.scope = (char *)profile->scope;
	header.accounting = (char *)json_object_to_json_string(accounting);
	header.n_note = profile->notes->len;
	header.note = (char **)profile->notes->pdata;
	header.n_label = labels->len;
	header.label = (char **)labels->pdata;
	header.only_level = only_levels;
	part.header = &header;
	pprof_sink_put(sink, &part);
	json_object_put(accounting);
}

/* The value that other tools show first. Where periods differ, samples would give wrong shares. */
static const char *default_type(const struct profile *profile)
{
	for (guint i = 0; i < profile->events->len && profile_has_event_of(profile, true); i++)
		if (profile_event(profile, i)->waits == profile_is_of_waits(profile))
			return pprof_weight_type(profile_event(profile, i));
	if (!profile->samples->len || !periods_differ(profile) || !weights_add_up(profile))
		return PPROF_SAMPLES;

	uint8_t event = profile_sample(profile, 0)->key.event;

	/* Each event has a value of its own, and none may hide another. */
	for (guint i = 0; i < profile->samples->len; i++)
		if (profile_sample(profile, i)->key.event != event)
			return PPROF_SAMPLES;
	return pprof_weight_type(event_or_default(profile, event));
}

/* What other tools show above a profile. hotmap reads none of it back. */
static void put_description(struct pprof_sink *sink, const struct profile *profile)
{
	const struct profile_event *event = event_or_default(profile, 0);
	Pprof__ValueType period_type = value_type(sink, pprof_weight_type(event), event->unit);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	g_autofree char *headline = summary_headline(profile);
	g_autofree char *writer = g_strdup_printf("hotmap " HOTMAP_VERSION ", format version %d",
						  format_version(profile));
	struct sample_values sum = {};

	for (guint i = 0; i < profile->samples->len; i++)
		if (!profile_sample(profile, i)->key.event)
			sample_values_add(&sum, &profile_sample(profile, i)->values);
	part.period_type = &period_type;
	PPROF_SET(part, period, MAX(sum.weight / MAX(sum.samples, 1), 1));
	PPROF_SET(part, time_nanos, summary_span(profile).start_ns);
	PPROF_SET(part, duration_nanos, summary_duration_ns(profile));
	PPROF_SET(part, default_sample_type, pprof_sink_string(sink, default_type(profile)));
	pprof_sink_put(sink, &part);
	PPROF_APPEND(sink, comment, pprof_sink_string(sink, writer));
	PPROF_APPEND(sink, comment, pprof_sink_string(sink, headline));
}

static void put_event(struct pprof_sink *sink, const struct profile_event *event, uint32_t column)
{
	Pprof__Event message = PPROF__EVENT__INIT;

	message.name = (char *)event->name;
	message.detail = (char *)event->detail;
	message.unit = (char *)event->unit;
	message.source = event->source ? (char *)source_names[event->source] : NULL;
	PPROF_SET(message, count, event->count);
	PPROF_SET(message, counted_only, event->counted_only);
	PPROF_SET(message, skids, event->skids);
	PPROF_SET(message, waits, event->waits);
	PPROF_SET(message, weight_value, column);
	PPROF_APPEND(sink, event, &message);
}

static void put_window(struct pprof_sink *sink, const struct window *window)
{
	Pprof__Window message = PPROF__WINDOW__INIT;

	PPROF_SET(message, start_ns, window->start_ns);
	PPROF_SET(message, duration_ns, window->duration_ns);
	PPROF_APPEND(sink, window, &message);
}

static void put_histogram(struct pprof_sink *sink, const uint64_t *counts, enum op op,
			  enum level level)
{
	Pprof__Histogram message = PPROF__HISTOGRAM__INIT;
	uint64_t pairs[2 * LATENCY_BUCKETS];

	for (uint32_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
		if (counts[bucket]) {
			pairs[message.n_bucket++] = latency_bucket_floor(bucket);
			pairs[message.n_bucket++] = counts[bucket];
		}
	}
	message.op = (char *)op_names[op];
	message.level = (char *)level_names[level];
	message.bucket = pairs;
	PPROF_APPEND(sink, histogram, &message);
}

/* Fills and returns `message`, or returns NULL for no line. */
static Pprof__ListingLine *line_message(struct pprof_sink *sink, const struct listing_line *line,
					Pprof__ListingLine *message)
{
	if (!line->file)
		return NULL;
	pprof__listing_line__init(message);
	PPROF_SET(*message, file, pprof_sink_string(sink, line->file));
	message->has_source = line->source != NULL;
	message->source = pprof_sink_string(sink, line->source);
	PPROF_SET(*message, line, line->line);
	return message;
}

static void put_listing(struct pprof_sink *sink, const struct listing *listing)
{
	Pprof__Listing message = PPROF__LISTING__INIT;
	g_autofree Pprof__ListingLine *lines =
		g_new(Pprof__ListingLine, 2UL * listing->instruction_count);
	g_autofree Pprof__Instruction *items =
		g_new(Pprof__Instruction, listing->instruction_count);
	g_autofree Pprof__Instruction **pointers =
		g_new(Pprof__Instruction *, listing->instruction_count);

	for (uint32_t i = 0; i < listing->instruction_count; i++) {
		const struct listing_instruction *instruction = &listing->instructions[i];

		pprof__instruction__init(pointers[i] = &items[i]);
		PPROF_SET(items[i], address, instruction->address);
		PPROF_SET(items[i], text, pprof_sink_string(sink, instruction->text));
		PPROF_SET(items[i], file, pprof_sink_string(sink, instruction->file));
		items[i].has_source = instruction->source != NULL; /* it may be an empty line */
		items[i].source = pprof_sink_string(sink, instruction->source);
		PPROF_SET(items[i], line, instruction->line);
		PPROF_SET(items[i], likely_access, instruction->likely_access);
		PPROF_SET(items[i], traversal,
			  pprof_sink_string(sink,
					    pprof_traversal_kinds[instruction->traversal.kind]));
		PPROF_SET(items[i], step, instruction->traversal.step);
		PPROF_SET(items[i], used_bytes, instruction->traversal.used_bytes);
		items[i].own = line_message(sink, &instruction->own, &lines[2UL * i]);
		items[i].outer = line_message(sink, &instruction->outer, &lines[2UL * i + 1]);
	}
	PPROF_SET(message, module, pprof_sink_module(sink, listing->module));
	message.function = (char *)listing->function;
	message.n_instruction = listing->instruction_count;
	message.instruction = pointers;
	PPROF_APPEND(sink, listing, &message);
}

static uint64_t location_id(struct pprof_sink *sink, const struct location *location)
{
	return location ? g_array_index(pprof_sink_stack(sink, &(struct stack){ NULL, location }),
					uint64_t, 0)
			: 0;
}

static void put_branch(struct pprof_sink *sink, const struct branch *branch)
{
	const struct branch_key *key = &branch->key;
	Pprof__Branch message = PPROF__BRANCH__INIT;

	PPROF_SET(message, start_location_id, location_id(sink, key->start));
	PPROF_SET(message, from_location_id, location_id(sink, key->from));
	PPROF_SET(message, to_location_id, location_id(sink, key->to));
	PPROF_SET(message, count, branch->count);
	PPROF_SET(message, mispredicted, branch->mispredicted);
	PPROF_SET(message, event, key->event);
	PPROF_SET(message, window, key->window);
	PPROF_SET(message, pid, key->task->pid);
	PPROF_SET(message, tid, key->task->tid);
	PPROF_SET(message, thread, pprof_sink_string(sink, key->task->comm));
	PPROF_SET(message, process, pprof_sink_string(sink, key->task->process));
	PPROF_SET(message, cgroup, pprof_sink_string(sink, key->task->cgroup));
	PPROF_APPEND(sink, branch, &message);
}

static void put_layout(struct pprof_sink *sink, const struct layout *layout)
{
	Pprof__Layout message = PPROF__LAYOUT__INIT;
	g_autofree Pprof__Member *items = g_new(Pprof__Member, layout->member_count);
	g_autofree Pprof__Member **pointers = g_new(Pprof__Member *, layout->member_count);

	for (uint32_t i = 0; i < layout->member_count; i++) {
		const struct layout_member *member = &layout->members[i];

		pprof__member__init(pointers[i] = &items[i]);
		items[i].name = (char *)member->name;
		items[i].type = (char *)member->type;
		items[i].field = (char *)member->field;
		PPROF_SET(items[i], offset, member->offset);
		PPROF_SET(items[i], size, member->size);
	}
	message.type = (char *)layout->type;
	PPROF_SET(message, size, layout->size);
	message.n_member = layout->member_count;
	message.member = pointers;
	PPROF_APPEND(sink, layout, &message);
}

static void label_sample(struct labels *labels, const struct profile *profile,
			 const struct sample_key *key)
{
	sample_labels_fill(&labels->plain, profile, key);
	for (size_t i = 0; i < labels->plain.count; i++) {
		const struct sample_label *plain = &labels->plain.items[i];
		int64_t *name = &labels->keys[plain->name];
		Pprof__Label *label = labels->pointers[i] = &labels->items[i];

		*name = *name ?: pprof_sink_string(labels->sink, pprof_label_names[plain->name]);
		pprof__label__init(label);
		PPROF_SET(*label, key, *name);
		/* pprof drops a zero that has no unit, and takes the key for the unit of the
		 * others. */
		if (plain->text)
			PPROF_SET(*label, str, pprof_sink_string(labels->sink, plain->text));
		else if (!PPROF_SET(*label, num, plain->number))
			PPROF_SET(*label, num_unit, *name);
	}
}

static void put_samples(struct pprof_sink *sink, const struct profile *profile,
			const struct columns *columns)
{
	struct labels labels = { sink };
	int64_t values[MOST_VALUES];

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		Pprof__Sample message = PPROF__SAMPLE__INIT;

		memset(values, 0, columns->count * sizeof(*values));
		values[columns->weights[sample->key.event]] = sample->values.weight;
		if (columns->latency) {
			values[columns->latency] = sample->values.latency_cycles;
			values[columns->latency + 1] = sample->values.latency_samples;
		}
		values[0] = sample->values.samples;
		label_sample(&labels, profile, &sample->key);
		PPROF_SET(message, event, sample->key.event);
		PPROF_SET(message, window, sample->key.window);
		PPROF_SET(message, object, pprof_sink_object(sink, sample->key.object));
		PPROF_SET(message, unfinished, sample->key.unfinished);
		if (sample->key.length_class)
			PPROF_SET(message, least_length_ns,
				  length_class_floor(sample->key.length_class));

		GArray *stack = pprof_sink_stack(sink, sample->key.stack);

		message.n_location_id = stack->len;
		message.location_id = (uint64_t *)stack->data;
		message.n_value = columns->count;
		message.value = values;
		message.n_label = labels.plain.count;
		message.label = labels.pointers;
		PPROF_APPEND(sink, sample, &message);
	}
}

bool pprof_write(const struct profile *profile, const struct view *view, FILE *stream,
		 GError **error)
{
	struct columns columns = {};
	struct pprof_sink sink;

	pprof_sink_init(&sink, stream);
	put_columns(&sink, profile, &columns);
	put_header(&sink, profile);
	put_description(&sink, profile);
	for (guint i = 0; i < profile->events->len; i++)
		put_event(&sink, profile_event(profile, i), columns.weights[i]);
	for (guint i = 0; i < profile->windows->len; i++)
		put_window(&sink, &g_array_index(profile->windows, struct window, i));
	for (enum op op = 0; op < OP_COUNT; op++)
		for (enum level level = 0; level < LEVEL_COUNT; level++)
			if (profile->histograms[op][level])
				put_histogram(&sink, profile->histograms[op][level], op, level);
	put_samples(&sink, profile, &columns);
	for (guint i = 0; i < profile->branches->len; i++)
		put_branch(&sink, profile_branch(profile, i));
	for (guint i = 0; i < profile->listings->len; i++)
		put_listing(&sink, g_ptr_array_index(profile->listings, i));
	for (guint i = 0; i < profile->layouts->len; i++)
		put_layout(&sink, g_ptr_array_index(profile->layouts, i));
	pprof_sink_finish(&sink);
	return true;
}
