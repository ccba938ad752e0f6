/*
 * An OTLP profile holds one value. Those of one scope, time and event are read as the counts, the
 * weights and the latencies of the same samples.
 */
#include "input/formats/otlp.h"

#include "input/formats/limits.h"
#include "input/formats/otlp_tables.h"
#include "input/formats/protobuf.h"
#include "profile/merge.h"

#define DAMAGED                                                                                    \
	"its OTLP data is damaged, cut off, or older than version 1.10 of the protocol; copy or "  \
	"save the file again"
#define RESOURCE_FIELD 1
#define DICTIONARY_FIELD 2
#define MOST_NOTES 1000
#define ALLOCATION_OVERHEAD 32

/* What the values of an OTLP profile are. Counts come first, since the others add to them. */
enum role {
	ROLE_COUNT,
	ROLE_WEIGHT,
	ROLE_LATENCY,
	ROLE_LATENCY_COUNT,
	ROLES,
};

struct part {
	const Otlp__Profile *message;
	enum role role;
	uint32_t window;
	uint8_t event;
};

struct reader {
	struct otlp_tables tables;
	struct profile *profile;
	GHashTable *windows; /* a struct window, as GBytes, to its index */
	bool is_ours;
	bool has_accounting;
};

/* The start of a field that holds a message, which may go on past the cursor's end. */
static uint64_t message_number(struct cursor *cursor)
{
	uint64_t tag = cursor_uleb128(cursor);

	cursor_uleb128(cursor);
	return !cursor->failed && (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? tag >> 3 : 0;
}

/*
 * A request starts with messages in messages, where pprof's field 1 holds numbers. Our dictionary
 * comes first only if there are no samples, and starts with an empty mapping.
 */
bool otlp_recognises(const uint8_t *head, size_t size)
{
	struct cursor cursor = cursor_over(head, size);
	uint64_t outer = message_number(&cursor);
	struct cursor inside = cursor;
	uint64_t inner = message_number(&cursor);

	if (outer == DICTIONARY_FIELD)
		return inner == 1 && inside.at[1] == 0;
	return outer == RESOURCE_FIELD && head[1] && (inner == 1 || inner == 2) &&
	       protobuf_is_binary(head, size);
}

static void *allocate_within(void *left, size_t size)
{
	int64_t *bytes = left;

	*bytes -= (int64_t)size + ALLOCATION_OVERHEAD;
	return *bytes < 0 ? NULL : g_malloc(MAX(size, 1));
}

static void release(void *left, void *block)
{
	g_free(block);
}

static Otlp__Request *unpack(const GByteArray *bytes, ProtobufCAllocator *allocator, GError **error)
{
	struct cursor cursor = cursor_over(bytes->data, bytes->len);
	struct protobuf_field field;
	int dictionaries = 0;

	while (protobuf_next_field(&cursor, &field))
		dictionaries += field.number == DICTIONARY_FIELD;
	if (dictionaries > 1 && !cursor.failed) {
		error_failed(error,
			     "it is several OTLP requests joined into one file; give them to "
			     "'hotmap report' as separate files");
		return NULL;
	}

	Otlp__Request *request = dictionaries == 1
					 ? otlp__request__unpack(allocator, bytes->len, bytes->data)
					 : NULL;

	if (!request && *(int64_t *)allocator->allocator_data < 0)
		error_failed(error, "its OTLP data takes more than %lu MiB, which is the limit",
			     INPUT_MOST_PPROF_BYTES / MIB);
	else if (!request)
		error_failed(error, DAMAGED);
	return request;
}

static void read_run_fact(struct reader *reader, struct otlp_attribute fact)
{
	struct profile *profile = reader->profile;

	if (!fact.text)
		return;
	if (strcmp(fact.key, OTLP_KIND) == 0) {
		profile->kind = PPROF_ENUM(pprof_profile_kinds, fact.text);
		reader->is_ours = true;
	} else if (strcmp(fact.key, OTLP_SCOPE) == 0) {
		profile->scope = fact.text;
	} else if (g_str_has_prefix(fact.key, OTLP_ONLY_LEVEL)) {
		profile->only_levels |= 1U << PPROF_ENUM(level_names, fact.text);
	} else if (g_str_has_prefix(fact.key, OTLP_NOTE) && profile->notes->len < MOST_NOTES &&
		   !g_ptr_array_find(profile->notes, fact.text, NULL)) {
		g_ptr_array_add(profile->notes, (void *)fact.text);
	} else if (strcmp(fact.key, OTLP_ACCOUNTING) == 0 && !reader->has_accounting) {
		json_object *json = json_tokener_parse(fact.text);

		accounting_add_json(&profile->accounting, json);
		json_object_put(json);
		reader->has_accounting = true;
	}
}

static bool read_window(struct reader *reader, struct part *part, GError **error)
{
	const Otlp__Profile *message = part->message;
	struct window window = { message->start_ns, message->duration_ns };
	g_autoptr(GBytes) key = g_bytes_new(&window, sizeof(window));
	void *index;

	if (window.start_ns < 0 || window.duration_ns < 0 ||
	    window.duration_ns > INT64_MAX - window.start_ns)
		return error_failed(error, "its OTLP data is damaged: a time is out of range");
	if (!g_hash_table_lookup_extended(reader->windows, key, NULL, &index)) {
		index = GUINT_TO_POINTER(profile_add_window(reader->profile, window));
		g_hash_table_insert(reader->windows, g_steal_pointer(&key), index);
	}
	part->window = GPOINTER_TO_UINT(index);
	return true;
}

static bool read_head(struct reader *reader, struct part *part, GError **error)
{
	struct otlp_tables *tables = &reader->tables;
	const Otlp__Profile *message = part->message;
	const Otlp__ValueType none = OTLP__VALUE_TYPE__INIT;
	const Otlp__ValueType *type = message->sample_type ?: &none;
	const char *name = otlp_tables_string(tables, type->type) ?: PPROF_SAMPLES;
	const char *ours = OTLP_FIND(tables, message, OTLP_EVENT).text;

	part->role = strcmp(name, PPROF_SAMPLES) == 0			? ROLE_COUNT
		     : ours && strcmp(name, PPROF_LATENCY) == 0		? ROLE_LATENCY
		     : ours && strcmp(name, PPROF_LATENCY_SAMPLES) == 0 ? ROLE_LATENCY_COUNT
									: ROLE_WEIGHT;
	if (part->role != ROLE_WEIGHT && message->period_type && message->period > 0)
		type = message->period_type;
	for (size_t i = 0; i < message->n_attributes; i++)
		read_run_fact(reader, otlp_tables_attribute(tables, message->attributes[i]));

	const char *source = OTLP_FIND(tables, message, OTLP_EVENT_SOURCE).text;
	struct profile_event event = {
		.name = ours ?: otlp_tables_string(tables, type->type) ?: PPROF_SAMPLES,
		.detail = OTLP_FIND(tables, message, OTLP_EVENT_DETAIL).text,
		.unit = otlp_tables_string(tables, type->unit) ?: "count",
		.source = PPROF_ENUM(source_names, source),
		.waits = OTLP_FIND(tables, message, OTLP_EVENT_WAITS).number,
	};
	int index = profile_add_event(reader->profile, &event);

	if (index < 0)
		return error_failed(error, "it has more than %d kinds of value, which is the limit",
				    PROFILE_MAX_EVENTS);
	part->event = index;
	return read_window(reader, part, error);
}

static void read_label(struct otlp_attribute attribute, struct labelled *sample)
{
	if (attribute.label == LABEL_CGROUP && attribute.text &&
	    g_str_has_prefix(attribute.text, OTLP_CGROUP_PREFIX))
		attribute.text += strlen(OTLP_CGROUP_PREFIX);
	if (attribute.label >= 0)
		labelled_add(sample, &(struct sample_label){ attribute.label, attribute.text,
							     attribute.number });
	else if (strcmp(attribute.key, OTLP_SERVICE_NAME) == 0 && !sample->task.process)
		sample->task.process = attribute.text;
	else if (strcmp(attribute.key, OTLP_LEAST_LENGTH) == 0 && attribute.number)
		sample->key.length_class = length_class_of(MIN(attribute.number, INT64_MAX));
	else if (strcmp(attribute.key, OTLP_UNFINISHED) == 0)
		sample->key.unfinished = true;
}

static struct sample_key key_of(struct reader *reader, const struct part *part,
				const Otlp__Sample *message, struct labelled sample)
{
	struct profile *profile = reader->profile;

	for (size_t i = 0; i < message->n_attributes; i++)
		read_label(otlp_tables_attribute(&reader->tables, message->attributes[i]), &sample);
	sample.task.comm = sample.task.comm ?: sample.task.process;
	sample.key.task = profile_task(profile, &sample.task);
	sample.key.stack = otlp_tables_stack(&reader->tables, message->stack);
	sample.key.window = part->window;
	sample.key.event = part->event;
	if (sample.data)
		sample.key.object =
			profile_object(profile, &(struct data_object){ .name = sample.data });
	if (profile_event(profile, part->event)->waits) {
		sample.key.state = PPROF_ENUM(state_names, sample.state);
	} else {
		sample.key.length_class = 0;
		sample.key.unfinished = false;
	}
	return sample.key;
}

/* With no values, each timestamp is worth 1. */
static bool sum_values(const Otlp__Sample *message, int64_t *sum, GError **error)
{
	*sum = message->n_values ? 0 : message->n_timestamps;
	if (!message->n_values && !message->n_timestamps)
		return error_failed(error, DAMAGED);
	for (size_t i = 0; i < message->n_values; i++)
		if (message->values[i] < 0 || __builtin_add_overflow(*sum, message->values[i], sum))
			return error_failed(error,
					    "it has values that are negative, or above 2^63");
	return true;
}

/* `roles` is the mask of those that the part's samples have in some profile. */
static bool read_samples(struct reader *reader, const struct part *part, uint32_t roles,
			 const struct labelled *process, GError **error)
{
	struct profile *profile = reader->profile;
	uint64_t period = roles & 1U << ROLE_WEIGHT ? 0 : MAX(part->message->period, 1);
	bool counts_itself = part->role == ROLE_WEIGHT && !(roles & 1U << ROLE_COUNT);
	bool has_uncounted = false;

	for (size_t i = 0; i < part->message->n_samples; i++) {
		const Otlp__Sample *message = part->message->samples[i];
		struct sample_key key = key_of(reader, part, message, *process);
		struct sample_values values = {};
		uint64_t *const members[ROLES] = { &values.samples, &values.weight,
						   &values.latency_cycles,
						   &values.latency_samples };

		if (!sum_values(message, (int64_t *)members[part->role], error))
			return false;
		if (part->role == ROLE_COUNT &&
		    __builtin_mul_overflow(values.samples, period, (int64_t *)&values.weight))
			return error_failed(error, "a count times its period is above 2^63");
		if (counts_itself)
			values.samples = message->n_timestamps ?: values.weight;
		has_uncounted |= counts_itself && !message->n_timestamps;
		if (values.samples > INT64_MAX - profile->accounting.shown)
			return error_failed(error, "its counts add up to more than 2^63");
		if (values.samples || profile_has(profile, &key))
			profile_add(profile, &key, &values);
	}
	if (has_uncounted)
		profile_add_note(profile, "The file counts no samples; its %.100s stand for them.",
				 profile_event(profile, part->event)->name);
	return true;
}

static void *series_of(const struct part *part)
{
	return GSIZE_TO_POINTER((size_t)part->window * PROFILE_MAX_EVENTS + part->event);
}

static bool read_scope(struct reader *reader, const Otlp__ScopeProfiles *scope,
		       const struct labelled *process, GError **error)
{
	g_autofree struct part *parts = g_new0(struct part, scope->n_profiles);
	g_autoptr(GHashTable) roles = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < scope->n_profiles; i++) {
		parts[i].message = scope->profiles[i];
		if (!read_head(reader, &parts[i], error))
			return false;

		guint mask = GPOINTER_TO_UINT(g_hash_table_lookup(roles, series_of(&parts[i])));

		g_hash_table_insert(roles, series_of(&parts[i]),
				    GUINT_TO_POINTER(mask | 1U << parts[i].role));
	}
	for (enum role role = 0; role < ROLES; role++) {
		for (size_t i = 0; i < scope->n_profiles; i++) {
			void *mask = g_hash_table_lookup(roles, series_of(&parts[i]));

			if (parts[i].role == role &&
			    !read_samples(reader, &parts[i], GPOINTER_TO_UINT(mask), process,
					  error))
				return false;
		}
	}
	return true;
}

static gboolean label_differs(void *name, void *value, void *labels)
{
	return g_strcmp0(value, g_hash_table_lookup(labels, name)) != 0;
}

static void set_label(void *name, void *value, void *profile)
{
	profile_set_label(profile, name, value);
}

/* The host, and the keys that belong to no convention, are labels if all resources agree. */
static bool read_resource(struct reader *reader, const Otlp__ResourceProfiles *message,
			  bool is_first, GError **error)
{
	g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
	struct labelled process = {};

	for (size_t i = 0; message->resource && i < message->resource->n_attributes; i++) {
		struct otlp_attribute attribute =
			otlp_tables_pair(&reader->tables, message->resource->attributes[i]);
		const char *name =
			strcmp(attribute.key, OTLP_HOST_NAME) ? attribute.key : OTLP_HOST_LABEL;

		read_label(attribute, &process);
		if (attribute.text && !strchr(name, '.'))
			g_hash_table_insert(labels, (void *)name, (void *)attribute.text);
	}
	if (is_first)
		g_hash_table_foreach(labels, set_label, reader->profile);
	else
		g_hash_table_foreach_remove(reader->profile->labels, label_differs, labels);
	for (size_t i = 0; i < message->n_scope_profiles; i++)
		if (!read_scope(reader, message->scope_profiles[i], &process, error))
			return false;
	return true;
}

static int compare_windows(const void *one_item, const void *other_item)
{
	const struct window *one = one_item, *other = other_item;

	return (one->start_ns > other->start_ns) - (one->start_ns < other->start_ns);
}

static bool renumber_window(struct sample_key *key, void *numbers)
{
	key->window = ((const uint32_t *)numbers)[key->window];
	return true;
}

/* They came process by process. The times of other tools' profiles overlap, so those are joined. */
static void order_windows(struct reader *reader)
{
	GArray *windows = reader->profile->windows;
	g_autofree uint32_t *numbers = g_new(uint32_t, windows->len);

	if (!reader->is_ours && windows->len > 1)
		profile_join_windows(reader->profile);
	if (windows->len == 1 && !g_array_index(windows, struct window, 0).start_ns &&
	    !g_array_index(windows, struct window, 0).duration_ns)
		g_array_set_size(windows, 0);
	if (windows->len < 2)
		return;
	g_array_sort(windows, compare_windows);
	for (guint i = 0; i < windows->len; i++) {
		g_autoptr(GBytes) key = g_bytes_new_static(
			&g_array_index(windows, struct window, i), sizeof(struct window));

		numbers[GPOINTER_TO_UINT(g_hash_table_lookup(reader->windows, key))] = i;
	}
	profile_rekey(reader->profile, renumber_window, numbers);
}

static bool read_request(struct reader *reader, const Otlp__Request *request, GError **error)
{
	struct accounting *accounting = &reader->profile->accounting;

	if (!otlp_tables_init(&reader->tables, reader->profile, request->dictionary, error))
		return false;
	for (size_t i = 0; i < request->n_resource_profiles; i++)
		if (!read_resource(reader, request->resource_profiles[i], !i, error))
			return false;
	if (reader->tables.is_damaged)
		return error_failed(error, DAMAGED);
	order_windows(reader);
	/* A collector may have dropped or added samples since we wrote the accounting. */
	if (!reader->has_accounting ||
	    accounting->taken != accounting->shown + tally_sum(accounting->lost)) {
		uint64_t shown = accounting->shown;

		accounting_deinit(accounting);
		accounting_init(accounting);
		accounting->shown = shown;
		input_account_for_all(reader->profile);
	}
	return true;
}

struct profile *otlp_read(FILE *stream, const char *path, const struct input_options *options,
			  GError **error)
{
	g_autoptr(GByteArray) bytes = protobuf_read_all(stream, "OTLP", error);
	int64_t bytes_left = INPUT_MOST_PPROF_BYTES;
	ProtobufCAllocator allocator = { allocate_within, release, &bytes_left };
	Otlp__Request *request = bytes ? unpack(bytes, &allocator, error) : NULL;

	if (!request)
		return NULL;

	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	g_autoptr(GHashTable) windows = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							      (GDestroyNotify)g_bytes_unref, NULL);
	struct reader reader = { .profile = profile, .windows = windows };
	bool is_read = read_request(&reader, request, error);

	otlp_tables_deinit(&reader.tables);
	otlp__request__free_unpacked(request, &allocator);
	return is_read ? g_steal_pointer(&profile) : NULL;
}
