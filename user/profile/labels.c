#include "profile/labels.h"

static void label_text(struct sample_labels *labels, enum pprof_label name, const char *text)
{
	if (text)
		labels->items[labels->count++] = (struct sample_label){ name, text };
}

static void label_number(struct sample_labels *labels, enum pprof_label name, bool known,
			 uint64_t number)
{
	if (known)
		labels->items[labels->count++] = (struct sample_label){ name, .number = number };
}

static void label_cgroup(struct sample_labels *labels, const char *cgroup)
{
	const struct cgroup_labels *owner = &labels->owner;

	if (cgroup != labels->cgroup)
		labels->owner = cgroup_labels_of(cgroup);
	labels->cgroup = cgroup;
	label_text(labels, LABEL_CGROUP, cgroup);
	label_text(labels, LABEL_UNIT, *owner->unit ? owner->unit : NULL);
	label_text(labels, LABEL_CONTAINER_ID, *owner->container_id ? owner->container_id : NULL);
	label_text(labels, LABEL_POD_UID, *owner->pod_uid ? owner->pod_uid : NULL);
}

void sample_labels_fill(struct sample_labels *labels, const struct profile *profile,
			const struct sample_key *key)
{
	bool is_memory = profile->kind == PROFILE_MEMORY;

	labels->count = 0;
	label_text(labels, LABEL_PROCESS, key->task->process);
	label_text(labels, LABEL_THREAD, key->task->comm);
	label_cgroup(labels, key->task->cgroup);
	label_text(labels, LABEL_NAMESPACE, key->task->pod_namespace);
	label_text(labels, LABEL_POD, key->task->pod);
	label_text(labels, LABEL_CONTAINER, key->task->container);
	label_text(labels, LABEL_EVENT,
		   profile->events->len > 1 ? profile_event(profile, key->event)->name : NULL);
	label_text(labels, LABEL_OP, is_memory || key->op ? op_names[key->op] : NULL);
	label_text(labels, LABEL_LEVEL, is_memory || key->level ? level_names[key->level] : NULL);
	label_text(labels, LABEL_STATE, key->state ? state_names[key->state] : NULL);
	label_text(labels, LABEL_DATA, key->object ? key->object->name : NULL);
	label_text(labels, LABEL_FIELD, key->field);
	label_text(labels, LABEL_RIVAL, key->rival ? pprof_rivals[key->rival] : NULL);
	label_text(labels, LABEL_TRUNCATED, key->truncated ? "yes" : NULL);
	for (enum pprof_label name = 0; key->flags && name < LABEL_COUNT; name++)
		label_text(labels, name, key->flags & pprof_label_flags[name] ? "yes" : NULL);
	label_number(labels, LABEL_PID, key->task->pid, key->task->pid);
	label_number(labels, LABEL_TID, key->task->tid, key->task->tid);
	label_number(labels, LABEL_CPU, key->cpu_plus_one, key->cpu_plus_one - 1);
	label_number(labels, LABEL_NODE, key->node_plus_one, key->node_plus_one - 1);
	label_number(labels, LABEL_DATA_OFFSET, key->has_offset, key->object_offset);
	label_number(labels, LABEL_PAGE + key->grain - GRAIN_PAGE, key->grain, key->address);
}

static void read_text_label(enum pprof_label name, const char *text, struct labelled *sample)
{
	const char **texts[LABEL_COUNT] = {
		[LABEL_PROCESS] = &sample->task.process,
		[LABEL_THREAD] = &sample->task.comm,
		[LABEL_CGROUP] = &sample->task.cgroup,
		[LABEL_EVENT] = &sample->event,
		[LABEL_STATE] = &sample->state,
		[LABEL_DATA] = &sample->data,
		[LABEL_FIELD] = &sample->key.field,
		[LABEL_NAMESPACE] = &sample->task.pod_namespace,
		[LABEL_POD] = &sample->task.pod,
		[LABEL_CONTAINER] = &sample->task.container,
	};

	if (texts[name])
		*texts[name] = text;
	else if (name == LABEL_OP)
		sample->key.op = PPROF_ENUM(op_names, text);
	else if (name == LABEL_LEVEL)
		sample->key.level = PPROF_ENUM(level_names, text);
	else if (name == LABEL_RIVAL)
		sample->key.rival = PPROF_ENUM(pprof_rivals, text);
	sample->key.truncated |= name == LABEL_TRUNCATED;
	sample->key.flags |= pprof_label_flags[name];
}

static void read_number_label(enum pprof_label name, uint64_t number, struct labelled *sample)
{
	if (name == LABEL_PID) {
		sample->task.pid = number;
	} else if (name == LABEL_TID) {
		sample->task.tid = number;
	} else if (name == LABEL_CPU) {
		sample->key.cpu_plus_one = number + 1;
	} else if (name == LABEL_NODE) {
		sample->key.node_plus_one = number + 1;
	} else if (name == LABEL_DATA_OFFSET) {
		sample->key.has_offset = true;
		sample->key.object_offset = number;
	} else if (name >= LABEL_PAGE) {
		sample->key.grain = GRAIN_PAGE + name - LABEL_PAGE;
		sample->key.address = address_at_grain(number, sample->key.grain, LEAST_SIZES);
	}
}

void labelled_add(struct labelled *sample, const struct sample_label *label)
{
	if (label->text)
		read_text_label(label->name, label->text, sample);
	else
		read_number_label(label->name, label->number, sample);
}

/* Other tools know CPU time as "cpu". */
const char *pprof_weight_type(const struct profile_event *event)
{
	const char *const taken[] = { PPROF_SAMPLES, PPROF_LATENCY, PPROF_LATENCY_SAMPLES, NULL };

	if (!event->waits && g_strcmp0(event->unit, "nanoseconds") == 0)
		return "cpu";
	return !event->name || g_strv_contains(taken, event->name) ? "weight" : event->name;
}
