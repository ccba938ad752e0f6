/*
 * A whole profile as one OTLP request: a resource for each process, and in it a few OTLP profiles
 * for each window and event, since each of those holds one value. docs/otlp.md describes it.
 */
#include "analysis/rows.h"
#include "output/export/otlp_dictionary.h"
#include "output/export/writers.h"
#include "profile/cgroup_labels.h"
#include "profile/pprof.h"

struct writer {
	const struct profile *profile;
	struct otlp_dictionary *dictionary;
	struct sample_labels labels;
	GPtrArray *memory; /* all that the messages of the resource in hand point to */
	bool has_described_run;
};

/* The samples of one process, window and event. */
struct group {
	const struct sample *const *samples;
	guint count;
	Otlp__Profile shared; /* what its OTLP profiles have in common */
	Otlp__Sample *identities;
};

static void *allocate(struct writer *writer, size_t count, size_t size)
{
	void *block = g_malloc0_n(count, size);

	g_ptr_array_add(writer->memory, block);
	return block;
}

static void *keep(struct writer *writer, const void *items, size_t count, size_t size)
{
	return count ? memcpy(allocate(writer, count, size), items, count * size) : NULL;
}

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static int compare_processes(const struct task *one, const struct task *other)
{
	if (one == other)
		return 0;
	return COMPARE(one->pid, other->pid)				  ?:
	       g_strcmp0(one->process, other->process)			  ?:
	       g_strcmp0(one->cgroup, other->cgroup)			  ?:
	       g_strcmp0(one->pod_namespace, other->pod_namespace)	  ?:
	       g_strcmp0(one->pod, other->pod) ?: g_strcmp0(one->container, other->container);
}

static int compare_groups(const void *one_item, const void *other_item)
{
	const struct sample_key *one = &(*(const struct sample *const *)one_item)->key;
	const struct sample_key *other = &(*(const struct sample *const *)other_item)->key;

	return compare_processes(one->task, other->task) ?:
	       COMPARE(one->window, other->window)	 ?: COMPARE(one->event, other->event);
}

/* Keys must be unique, so the first of a name stays. */
static void add_pair(struct writer *writer, GPtrArray *pairs, const char *key, const char *text,
		     uint64_t number)
{
	Otlp__KeyValue pair = OTLP__KEY_VALUE__INIT;
	Otlp__Value value =
		otlp_value(text ? keep(writer, text, strlen(text) + 1, 1) : NULL, number);

	for (guint i = 0; i < pairs->len; i++)
		if (strcmp(((Otlp__KeyValue *)pairs->pdata[i])->key, key) == 0)
			return;
	pair.key = (char *)key;
	pair.value = keep(writer, &value, 1, sizeof(value));
	g_ptr_array_add(pairs, keep(writer, &pair, 1, sizeof(pair)));
}

/* A new text. Back ends file a profile under it. */
static char *service_name(const struct profile *profile, const struct task *task)
{
	const char *given = g_hash_table_lookup(profile->labels, OTLP_SERVICE_LABEL);
	struct cgroup_labels owner = cgroup_labels_of(task->cgroup);

	if (given || task->container || !g_str_has_suffix(owner.unit, ".service"))
		return g_strdup(given ?: task->container ?: task->process);
	return g_strndup(owner.unit, strlen(owner.unit) - strlen(".service"));
}

static void describe_process(struct writer *writer, const struct sample_key *key, GPtrArray *pairs)
{
	GHashTable *labels = writer->profile->labels;
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(labels), (GCompareFunc)strcmp);
	g_autofree char *service = service_name(writer->profile, key->task);

	add_pair(writer, pairs, OTLP_SERVICE_NAME, service, 0);
	sample_labels_fill(&writer->labels, writer->profile, key);
	for (size_t i = 0; i < writer->labels.count; i++) {
		const struct sample_label *label = &writer->labels.items[i];
		g_autofree char *cgroup =
			label->name == LABEL_CGROUP
				? g_strconcat(OTLP_CGROUP_PREFIX, label->text, NULL)
				: NULL;

		if (otlp_label_is_of_resource(label->name))
			add_pair(writer, pairs, otlp_label_key(label->name), cgroup ?: label->text,
				 label->number);
	}
	for (GList *name = names; name; name = name->next)
		if (strcmp(name->data, OTLP_SERVICE_LABEL) != 0)
			add_pair(writer, pairs,
				 strcmp(name->data, OTLP_HOST_LABEL) ? name->data : OTLP_HOST_NAME,
				 g_hash_table_lookup(labels, name->data), 0);
}

static void add_numbered(const struct otlp_attributes *attributes, const char *start, guint number,
			 const char *text)
{
	g_autofree char *key = g_strdup_printf("%s%u", start, number);

	otlp_attributes_add_text(attributes, key, text);
}

static void describe_run(const struct otlp_attributes *attributes, const struct profile *profile)
{
	uint64_t samples = 0;

	otlp_attributes_add_text(attributes, OTLP_SCOPE, profile->scope);
	for (guint i = 0; i < profile->notes->len; i++)
		add_numbered(attributes, OTLP_NOTE, i + 1, profile->notes->pdata[i]);
	for (guint level = 0, count = 0; level < LEVEL_COUNT; level++)
		if (profile->only_levels & 1U << level)
			add_numbered(attributes, OTLP_ONLY_LEVEL, ++count, level_names[level]);
	for (guint i = 0; i < profile->samples->len; i++)
		samples += profile_sample(profile, i)->values.samples;
	/* The accounting is not that of a part of a window. */
	if (samples != profile->accounting.shown)
		return;

	json_object *json = accounting_to_json(&profile->accounting);

	otlp_attributes_add_text(attributes, OTLP_ACCOUNTING, json_object_to_json_string(json));
	json_object_put(json);
}

/* Another tool's profile may have a value with no name. */
static const char *name_of(const struct profile_event *event)
{
	return event->name && *event->name ? event->name : PPROF_SAMPLES;
}

static void describe_event(struct writer *writer, Otlp__Profile *message,
			   const struct profile_event *event)
{
	g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(int32_t));
	struct otlp_attributes attributes = { writer->dictionary, indexes };

	otlp_attributes_add_text(&attributes, OTLP_KIND,
				 pprof_profile_kinds[writer->profile->kind]);
	otlp_attributes_add_text(&attributes, OTLP_EVENT, name_of(event));
	otlp_attributes_add_text(&attributes, OTLP_EVENT_DETAIL, event->detail);
	otlp_attributes_add_text(&attributes, OTLP_EVENT_SOURCE,
				 event->source ? source_names[event->source] : NULL);
	otlp_attributes_add_number(&attributes, OTLP_EVENT_WAITS, event->waits);
	if (!writer->has_described_run)
		describe_run(&attributes, writer->profile);
	writer->has_described_run = true;
	message->n_attributes = indexes->len;
	message->attributes = keep(writer, indexes->data, indexes->len, sizeof(int32_t));
}

static void identify(struct writer *writer, const struct sample_key *key, Otlp__Sample *message)
{
	g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(int32_t));
	struct otlp_attributes attributes = { writer->dictionary, indexes };

	sample_labels_fill(&writer->labels, writer->profile, key);
	for (size_t i = 0; i < writer->labels.count; i++) {
		const struct sample_label *label = &writer->labels.items[i];

		if (!otlp_label_is_of_resource(label->name) && label->name != LABEL_EVENT)
			otlp_attributes_add(&attributes, otlp_label_key(label->name),
					    otlp_value(label->text, label->number));
	}
	if (key->length_class)
		otlp_attributes_add(&attributes, OTLP_LEAST_LENGTH,
				    otlp_value(NULL, length_class_floor(key->length_class)));
	otlp_attributes_add_text(&attributes, OTLP_UNFINISHED, key->unfinished ? "yes" : NULL);
	otlp__sample__init(message);
	message->stack = otlp_dictionary_stack(writer->dictionary, key->stack);
	message->n_attributes = indexes->len;
	message->attributes = keep(writer, indexes->data, indexes->len, sizeof(int32_t));
}

static Otlp__ValueType *value_type(struct writer *writer, const char *name, const char *unit)
{
	Otlp__ValueType message = OTLP__VALUE_TYPE__INIT;

	message.type = otlp_dictionary_string(writer->dictionary, name);
	message.unit = otlp_dictionary_string(writer->dictionary, unit ?: "count");
	return keep(writer, &message, 1, sizeof(message));
}

/* Receivers take "cpu" for CPU time, which memory samples must not add to, and refuse a dash. */
static Otlp__ValueType *weight_type(struct writer *writer, const struct profile_event *event)
{
	g_autofree char *name = writer->profile->kind == PROFILE_MEMORY
					? g_strconcat("mem_", source_names[event->source], NULL)
					: g_strdup(name_of(event));
	struct profile_event plain = *event;

	plain.name = g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	return value_type(
		writer, writer->profile->kind == PROFILE_MEMORY ? name : pprof_weight_type(&plain),
		event->unit);
}

/* Adds a profile of the member of struct sample_values at that offset, without its zeros. */
static void add_values(struct writer *writer, const struct group *group, Otlp__ValueType *type,
		       size_t offset, GPtrArray *profiles)
{
	Otlp__Profile *message = keep(writer, &group->shared, 1, sizeof(*message));
	Otlp__Sample *samples = keep(writer, group->identities, group->count, sizeof(*samples));

	message->sample_type = type;
	message->samples = allocate(writer, group->count, sizeof(Otlp__Sample *));
	for (guint i = 0; i < group->count; i++) {
		samples[i].n_values = 1;
		samples[i].values = G_STRUCT_MEMBER_P(&group->samples[i]->values, offset);
		if (*samples[i].values)
			message->samples[message->n_samples++] = &samples[i];
	}
	g_ptr_array_add(profiles, message);
}

static void add_group(struct writer *writer, struct group *group, GPtrArray *profiles)
{
	const struct profile *profile = writer->profile;
	const struct sample_key *first = &group->samples[0]->key;
	const struct profile_event *event = event_or_default(profile, first->event);
	Otlp__Profile *shared = &group->shared;
	struct sample_values sum = {};
	bool periods_tell_weights = !event->waits;

	otlp__profile__init(shared);
	if (first->window < profile->windows->len) {
		struct window window =
			g_array_index(profile->windows, struct window, first->window);

		shared->start_ns = window.start_ns;
		shared->duration_ns = window.duration_ns;
	}
	group->identities = allocate(writer, group->count, sizeof(*group->identities));
	for (guint i = 0; i < group->count; i++) {
		identify(writer, &group->samples[i]->key, &group->identities[i]);
		sample_values_add(&sum, &group->samples[i]->values);
	}
	shared->period_type = weight_type(writer, event);
	shared->period = CLAMP(sum.weight / MAX(sum.samples, 1), 1, INT64_MAX);
	for (guint i = 0; i < group->count; i++)
		periods_tell_weights &= group->samples[i]->values.weight ==
					group->samples[i]->values.samples * shared->period;
	describe_event(writer, shared, event);

	/* Viewers show the first by default. */
	if (!periods_tell_weights)
		add_values(writer, group, shared->period_type,
			   offsetof(struct sample_values, weight), profiles);
	add_values(writer, group, value_type(writer, PPROF_SAMPLES, "count"),
		   offsetof(struct sample_values, samples), profiles);
	if (!sum.latency_samples && !sum.latency_cycles)
		return;
	add_values(writer, group, value_type(writer, PPROF_LATENCY, "cycles"),
		   offsetof(struct sample_values, latency_cycles), profiles);
	add_values(writer, group, value_type(writer, PPROF_LATENCY_SAMPLES, "count"),
		   offsetof(struct sample_values, latency_samples), profiles);
}

/* Writes the process of the first sample, and returns how many of the samples are its. */
static guint put_process(struct writer *writer, const struct sample *const *samples, guint count,
			 FILE *stream)
{
	g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) pairs = g_ptr_array_new(), profiles = g_ptr_array_new();
	Otlp__Request request = OTLP__REQUEST__INIT;
	Otlp__ResourceProfiles process = OTLP__RESOURCE_PROFILES__INIT, *processes = &process;
	Otlp__ScopeProfiles ours = OTLP__SCOPE_PROFILES__INIT, *scopes = &ours;
	Otlp__Resource resource = OTLP__RESOURCE__INIT;
	Otlp__Scope scope = OTLP__SCOPE__INIT;
	guint done = 0;

	writer->memory = memory;
	while (done < count && !compare_processes(samples[0]->key.task, samples[done]->key.task)) {
		struct group group = { samples + done };

		for (; done < count && !compare_groups(group.samples, samples + done); done++)
			group.count++;
		add_group(writer, &group, profiles);
	}
	describe_process(writer, &samples[0]->key, pairs);
	resource.n_attributes = pairs->len;
	resource.attributes = (Otlp__KeyValue **)pairs->pdata;
	scope.name = "hotmap";
	scope.version = HOTMAP_VERSION;
	ours.scope = &scope;
	ours.n_profiles = profiles->len;
	ours.profiles = (Otlp__Profile **)profiles->pdata;
	process.resource = &resource;
	process.n_scope_profiles = 1;
	process.scope_profiles = &scopes;
	request.n_resource_profiles = 1;
	request.resource_profiles = &processes;
	otlp_write_message(&request.base, stream);
	return done;
}

bool otlp_write(const struct profile *profile, const struct view *view, FILE *stream,
		GError **error)
{
	struct writer writer = { profile, otlp_dictionary_create() };
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	g_ptr_array_extend(sorted, profile->samples, NULL, NULL);
	g_ptr_array_sort(sorted, compare_groups);
	for (guint done = 0; done < sorted->len;)
		done += put_process(&writer, (const struct sample *const *)sorted->pdata + done,
				    sorted->len - done, stream);
	otlp_dictionary_finish(writer.dictionary, stream);
	return true;
}
