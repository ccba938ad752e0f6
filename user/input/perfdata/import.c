#include "input/perfdata/import.h"

#include "base/notice.h"
#include "base/text.h"
#include "base/word_hash.h"
#include "data_source.h"
#include "input/perfdata/container.h"
#include "input/perfdata/deferred.h"
#include "input/perfdata/events.h"
#include "input/perfdata/order.h"
#include "input/perfdata/places.h"
#include "input/perfdata/traces.h"
#include "mem/naming.h"
#include "profile/names.h"
#include "symbol/link_frames.h"
#include "symbol/skid.h"
#include "symbol/symbolizer.h"

#define SYMBOL_BYTES (1024UL << 20)
#define LOST_BY_BPF_FILTER (1 << 15)
/* No counter is wider, so sums of weights stay far from overflow. */
#define MAX_WEIGHT (1UL << 48)

struct import {
	struct recording recording;
	struct record_order order;
	struct places places;
	struct deferred_chains *deferred;
	struct traces *traces;
	GHashTable *event_indexes; /* from a recorded event to its index in the profile, plus one */
	GHashTable *group_counts;  /* by id: a member's count at the last sample */
	GHashTable *access_rules;  /* from a recorded event to its struct access_rule */
	bool has_kind;
	bool throttled;
	uint64_t first_time, last_time;
	uint64_t unknown_records;
	uint32_t unknown_type; /* of the last of those */
	uint64_t lost_records; /* as the kernel reported them along the way */
	uint64_t lost_in_all;  /* the same losses, as perf read them at the end */
};

static struct access_rule access_rule_of(struct import *import, const struct recorded_event *event)
{
	struct access_rule *rule = g_hash_table_lookup(import->access_rules, event);

	if (!rule) {
		rule = g_new(struct access_rule, 1);
		*rule = recorded_access_rule(&import->recording, event);
		g_hash_table_insert(import->access_rules, (void *)event, rule);
	}
	return *rule;
}

static void classify(struct import *import, const struct recorded_sample *sample,
		     struct sample_key *key, struct sample_values *values)
{
	struct profile *profile = import->places.profile;
	enum source source = recorded_source(&import->recording, sample->event);

	if (source_is_measured(source)) {
		struct access_rule rule = access_rule_of(import, sample->event);
		struct access_class access = data_source_classify(sample->data_source, rule);

		key->op = access.op;
		key->level = access.level;
		key->flags |= access.flags;
		profile->reports_hitm |=
			key->level == LEVEL_HITM || key->level == LEVEL_REMOTE_HITM ||
			key->flags & ACCESS_MODIFIED ||
			((source == SOURCE_PEBS || source == SOURCE_MARKED) && key->op == OP_LOAD &&
			 data_source_level(sample->data_source));
	}
	if (source == SOURCE_NONE || key->op == OP_NONE)
		return;
	places_count_latency(&import->places, sample, key, values);
	places_set_address(&import->places, sample, key);
}

/* -1 if the profile has too many. */
static int index_of_event(struct import *import, const struct recorded_event *event)
{
	int index = GPOINTER_TO_INT(g_hash_table_lookup(import->event_indexes, event)) - 1;

	if (index < 0) {
		index = recorded_event_add(&import->recording, event, import->places.profile);
		g_hash_table_insert(import->event_indexes, (void *)event,
				    GINT_TO_POINTER(index + 1));
	}
	return index;
}

static void add_for_event(struct import *import, const struct recorded_event *event,
			  struct sample_key key, struct sample_values values)
{
	struct profile *profile = import->places.profile;
	int index = index_of_event(import, event);

	if (index < 0) {
		tally_add(profile->accounting.lost, "too-many-events", 1);
		return;
	}
	key.event = index;
	values.weight = CLAMP(values.weight, 1, MAX_WEIGHT);
	profile_add(profile, &key, &values);
}

/* Where a leader samples for its group, each member that has counted on gets a sample. */
static void add_for_group(struct import *import, const struct recorded_sample *sample,
			  struct sample_key key, struct sample_values values)
{
	struct cursor group = sample->group;

	while (group.left) {
		uint64_t count = cursor_u64(&group);
		void *id = GSIZE_TO_POINTER(cursor_u64(&group));
		const struct recorded_event *member =
			g_hash_table_lookup(import->recording.events_by_id, id);

		if (sample->event->attr.read_format & PERF_FORMAT_LOST)
			cursor_u64(&group);
		values.weight =
			count - GPOINTER_TO_SIZE(g_hash_table_lookup(import->group_counts, id));
		if (member && values.weight) {
			g_hash_table_insert(import->group_counts, id, GSIZE_TO_POINTER(count));
			add_for_event(import, member, key, values);
		}
	}
}

static void add_sample(const struct recorded_sample *sample, void *context)
{
	struct import *import = context;
	struct accounting *accounting = &import->places.profile->accounting;
	uint64_t shown_before = accounting->shown;
	const struct perf_event_attr *attr = &sample->event->attr;
	struct sample_key key = {};
	struct sample_values values = { .samples = 1, .weight = sample->period };

	if (!values.weight && !attr->freq)
		values.weight = attr->sample_period;
	if (attr->sample_type & PERF_SAMPLE_TID)
		key.task = places_task(&import->places, sample->pid, sample->tid, sample->cgroup);
	if (attr->sample_type & PERF_SAMPLE_CPU)
		places_set_cpu(&import->places, &import->recording, sample->cpu, &key);

	const char *cut = places_find_stack(&import->places, sample, &key);

	classify(import, sample, &key, &values);
	if (sample->group.left)
		add_for_group(import, sample, key, values);
	else
		add_for_event(import, sample->event, key, values);
	if (sample->branches.left && index_of_event(import, sample->event) >= 0)
		places_add_branches(&import->places, sample, key.task,
				    index_of_event(import, sample->event));
	if (cut)
		tally_add(accounting->incomplete, cut, accounting->shown - shown_before);
	if (!import->first_time || sample->time < import->first_time)
		import->first_time = sample->time;
	import->last_time = MAX(import->last_time, sample->time);
}

static void add_loss(struct import *import, const struct record *record)
{
	GTree *lost = import->places.profile->accounting.lost;
	struct cursor body = record->body;

	if (record->header.type == PERF_RECORD_LOST)
		cursor_u64(&body); /* the event's id */

	uint64_t count = cursor_u64(&body) % MAX_WEIGHT;

	if (record->header.type == PERF_RECORD_LOST)
		import->lost_records += count;
	else if (record->header.misc & LOST_BY_BPF_FILTER)
		tally_add(lost, LOST_FILTERED, count);
	else if (record_time(&import->recording, record))
		tally_add(lost, "dropped-by-hardware", count);
	else
		import->lost_in_all += count;
}

static bool is_from_guest(const struct record *record)
{
	int mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static void note_throttling(struct import *import)
{
	if (!import->throttled)
		notice("the kernel throttled this recording, so its busiest stretches have too few "
		       "samples; record at a lower rate");
	import->throttled = true;
	profile_add_note(import->places.profile, "The kernel throttled the sampling, so the "
						 "busiest stretches have too few samples.");
}

static void apply_record(const struct record *record, void *context)
{
	struct import *import = context;
	uint32_t type = record->header.type;
	struct recorded_sample sample;

	traces_add_sideband(import->traces, record);
	if (type != PERF_RECORD_SAMPLE) {
		recording_note_mapping(&import->recording, record);
		import->places.profile->sizes = recording_sizes(&import->recording);
	}
	if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
		add_loss(import, record);
	else if (type == PERF_RECORD_THROTTLE)
		note_throttling(import);
	else if (type == RECORD_CALLCHAIN_DEFERRED)
		deferred_chains_add_frames(import->deferred, record);
	else if (type != PERF_RECORD_SAMPLE)
		processes_apply(import->places.processes, record);
	else if (is_from_guest(record))
		tally_add(import->places.profile->accounting.lost, "kvm-guest", 1);
	else if (sample_parse(&import->recording, record, &sample))
		deferred_chains_add_sample(import->deferred, record, &sample);
	else
		tally_add(import->places.profile->accounting.lost, "damaged-record", 1);
}

/* In the pipe form the events are known only once the samples start. */
static void choose_kind(struct import *import)
{
	const struct recording *recording = &import->recording;

	for (guint i = 0; i < recording->events->len; i++)
		if (recorded_source(recording, recording->events->pdata[i]) != SOURCE_NONE)
			import->places.profile->kind = PROFILE_MEMORY;
	import->places.profile->sizes = recording_sizes(recording);
	import->has_kind = true;
}

static bool check_regions(const struct import *import, GError **error)
{
	return !processes_overflowed(import->places.processes) ||
	       error_failed(error,
			    "its processes have over %s mappings at once; record fewer of them",
			    COUNT_TEXT(PROCESSES_MAX_REGIONS));
}

static bool take_record(const struct record *record, void *context, GError **error)
{
	struct import *import = context;

	if (!record_type_is_known(record->header.type)) {
		import->unknown_records++;
		import->unknown_type = record->header.type;
		return true;
	}
	if (record->header.type == RECORD_FINISHED_ROUND)
		record_order_end_round(&import->order);
	if (record->header.type >= RECORD_ATTR)
		return recording_add_record(&import->recording, record, error) &&
		       traces_describe(import->traces, record, error);
	if (record->header.type == PERF_RECORD_SAMPLE && !import->has_kind)
		choose_kind(import);
	record_order_add(&import->order, record, record_time(&import->recording, record));
	return check_regions(import, error);
}

static bool take_trace(const struct trace_bytes *bytes, void *context, GError **error)
{
	return traces_add_bytes(((struct import *)context)->traces, bytes, error);
}

static void name_all(struct import *import)
{
	struct profile *profile = import->places.profile;
	g_autoptr(symbolizer) symbolizer = symbolizer_create(&(struct symbolizer_options){
		binaries_kallsyms(import->places.binaries), SYMBOL_BYTES });

	symbolizer_name(symbolizer, profile);
	link_frames_resolve(profile, import->recording.arch);
	skid_resolve(profile);
	if (profile->kind == PROFILE_MEMORY || import->places.detail->listings)
		data_name(profile, import->places.detail, symbolizer);
	binaries_account(import->places.binaries);
}

/* perf waits for an exec only where it profiles a command that it starts itself. */
static bool follows_command(const struct recording *recording)
{
	for (guint i = 0; i < recording->events->len; i++)
		if (((struct recorded_event *)recording->events->pdata[i])->attr.enable_on_exec)
			return true;
	return false;
}

static void describe(struct import *import, const char *path, const struct container_reader *reader)
{
	const struct recording *recording = &import->recording;
	struct profile *profile = import->places.profile;
	g_autofree char *scope = g_strdup_printf(
		"%srecorded by perf%s%s",
		follows_command(recording) && !reader->damage ? "command " : "",
		recording->host ? " on " : "", recording->host ? recording->host : "");
	uint64_t offset_ns = recording->wall_clock_offset_ns;
	struct window window = { offset_ns ? (import->first_time + offset_ns) % (1UL << 62) : 0,
				 (import->last_time - import->first_time) % (1UL << 62) };

	profile->scope = profile_string(profile, scope);
	if (recording->host)
		profile_set_label(profile, "host", recording->host);
	if (import->last_time)
		profile_add_window(profile, window);
	if (reader->damage) {
		notice("%s is incomplete: %s; showing the samples that it holds", path,
		       reader->damage);
		profile_add_note(profile, "The recording is incomplete: %s.", reader->damage);
	}
}

static void tell_what_was_not_understood(const struct import *import, const char *path)
{
	struct profile *profile = import->places.profile;
	uint64_t cut = tally_get(profile->accounting.incomplete, CUT_AT_UNKNOWN_MARKER);

	if (import->unknown_records) {
		notice("%s has records that this hotmap does not know (%s, such as type %u); a "
		       "newer "
		       "one may read them, or give it the output of 'perf script'",
		       path, COUNT_TEXT(import->unknown_records), import->unknown_type);
		profile_add_note(profile, "Records of an unknown type were left out: %s.",
				 COUNT_TEXT(import->unknown_records));
	}
	if (cut)
		notice("%s has call chains that end at an unknown context marker (%s); code "
		       "without frame pointers causes that, as does a newer kernel",
		       path, COUNT_TEXT(cut));
}

static bool read_all(struct import *import, FILE *stream, const char *path, GError **error)
{
	struct container_reader reader = { take_record, take_trace, import };
	struct profile *profile = import->places.profile;
	struct accounting *accounting = &profile->accounting;

	if (!container_read(stream, &import->recording, &reader, error))
		return false;
	if (!import->recording.events->len)
		return error_failed(error,
				    "this perf.data ends before its events; record it again");
	choose_kind(import);
	record_order_flush(&import->order);
	deferred_chains_flush(import->deferred);
	if (!check_regions(import, error) ||
	    !traces_decode(import->traces, path, &import->first_time, &import->last_time, error))
		return false;
	input_account_for_all(profile);
	tally_add(accounting->lost, "perf-buffer-full",
		  MAX(import->lost_records, import->lost_in_all));
	accounting->taken += tally_sum(accounting->lost);
	describe(import, path, &reader);
	tell_what_was_not_understood(import, path);
	name_all(import);
	return true;
}

bool perfdata_recognises(const uint8_t *head, size_t size)
{
	return size >= 8 && (memcmp(head, "PERFILE2", 8) == 0 || memcmp(head, "2ELIFREP", 8) == 0 ||
			     memcmp(head, "PERFFILE", 8) == 0);
}

struct profile *perfdata_read(FILE *stream, const char *path, const struct input_options *options,
			      GError **error)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	struct import import = { .places = { .profile = profile, .detail = &options->detail } };

	import.places.binaries = binaries_create(&import.recording, profile, options, error);
	if (!import.places.binaries)
		return NULL;
	import.places.processes = processes_create(import.places.binaries);
	import.event_indexes = g_hash_table_new(NULL, NULL);
	import.access_rules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	import.group_counts = g_hash_table_new(word_hash, NULL);
	import.deferred = deferred_chains_create(&import.recording, add_sample, &import);
	import.traces = traces_create(&import.recording, &import.places);
	recording_init(&import.recording);
	record_order_init(&import.order, apply_record, &import);

	bool read = read_all(&import, stream, path, error);

	record_order_deinit(&import.order);
	traces_destroy(import.traces);
	deferred_chains_destroy(import.deferred);
	recording_deinit(&import.recording);
	g_hash_table_unref(import.group_counts);
	g_hash_table_unref(import.access_rules);
	g_hash_table_unref(import.event_indexes);
	processes_destroy(import.places.processes);
	binaries_destroy(import.places.binaries);
	return read ? g_steal_pointer(&profile) : NULL;
}
