#include "input/perfdata/sample.h"

#define WORD sizeof(uint64_t)
#define BRANCH_HAS_COUNTERS (1UL << 19)

static size_t words_of(uint64_t sample_type, uint64_t fields)
{
	return __builtin_popcountl(sample_type & fields);
}

static uint64_t word_at(struct cursor body, size_t index)
{
	cursor_take(&body, index * WORD);
	return cursor_u64(&body);
}

static uint64_t word_from_end(struct cursor body, size_t index)
{
	return body.left / WORD > index ? word_at(body, body.left / WORD - 1 - index) : 0;
}

/* perf gives all events of a file a layout that has the id in the same place. */
static const struct recorded_event *event_of(const struct recording *recording,
					     const struct record *record)
{
	if (!recording->events->len)
		return NULL;

	const struct recorded_event *first = recording->events->pdata[0];
	uint64_t type = first->attr.sample_type;
	bool at_edge = type & PERF_SAMPLE_IDENTIFIER;
	uint64_t id;

	if (recording->events->len == 1 || !(at_edge || type & PERF_SAMPLE_ID))
		return first;
	if (record->header.type == PERF_RECORD_SAMPLE)
		id = word_at(record->body,
			     at_edge ? 0
				     : words_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							      PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	else
		id = word_from_end(
			record->body,
			at_edge ? 0 : words_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	return id ? g_hash_table_lookup(recording->events_by_id, GSIZE_TO_POINTER(id)) : first;
}

uint64_t record_time(const struct recording *recording, const struct record *record)
{
	const struct recorded_event *event = event_of(recording, record);
	uint64_t type = event ? event->attr.sample_type : 0;

	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (record->header.type == PERF_RECORD_SAMPLE)
		return word_at(
			record->body,
			words_of(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
	if (!event->attr.sample_id_all)
		return 0;
	return word_from_end(record->body,
			     words_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
}

struct record_origin record_origin(const struct recording *recording, const struct record *record)
{
	const struct recorded_event *event = event_of(recording, record);
	uint64_t type = event && event->attr.sample_id_all ? event->attr.sample_type : 0;
	size_t after_cpu = words_of(type, PERF_SAMPLE_IDENTIFIER);
	size_t after_ids =
		after_cpu + words_of(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
						   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	uint64_t ids = type & PERF_SAMPLE_TID ? word_from_end(record->body, after_ids) : 0;

	return (struct record_origin){ ids, ids >> 32,
				       type & PERF_SAMPLE_CPU
					       ? word_from_end(record->body, after_cpu)
					       : UINT32_MAX };
}

struct recorded_branch sample_branch(const struct recorded_sample *sample, size_t index)
{
	struct recorded_branch branch;

	memcpy(&branch, sample->branches.at + index * sizeof(branch), sizeof(branch));
	return branch;
}

/* A count that could overflow the product fails, like any other that is too large. */
static struct cursor take_words(struct cursor *body, uint64_t count, size_t words_each)
{
	return cursor_split(body, MIN(count, UINT32_MAX) * words_each * WORD);
}

static struct cursor take_counts(struct cursor *body, uint64_t format)
{
	size_t times =
		words_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t each = 1 + words_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);

	if (!(format & PERF_FORMAT_GROUP)) {
		take_words(body, times + each, 1);
		return (struct cursor){};
	}

	uint64_t members = cursor_u64(body);

	take_words(body, times, 1);

	struct cursor group = take_words(body, members, each);

	return format & PERF_FORMAT_ID ? group : (struct cursor){};
}

static struct cursor take_branches(struct cursor *body, uint64_t branch_type)
{
	uint64_t count = cursor_u64(body);

	take_words(body, words_of(branch_type, PERF_SAMPLE_BRANCH_HW_INDEX), 1);

	struct cursor branches = take_words(body, count, sizeof(struct recorded_branch) / WORD);

	take_words(body, count, words_of(branch_type, BRANCH_HAS_COUNTERS));
	return branches;
}

static struct cursor take_registers(struct cursor *body, uint64_t mask, uint64_t *abi)
{
	*abi = cursor_u64(body);
	return take_words(body, *abi ? __builtin_popcountl(mask) : 0, 1);
}

static struct cursor take_stack(struct cursor *body)
{
	struct cursor stack = cursor_split(body, cursor_u64(body));
	uint64_t filled = stack.left ? cursor_u64(body) : 0;

	stack.left = MIN(stack.left, filled);
	return stack;
}

static uint64_t optional(struct cursor *body, uint64_t present)
{
	return present ? cursor_u64(body) : 0;
}

bool sample_parse(const struct recording *recording, const struct record *record,
		  struct recorded_sample *sample)
{
	*sample = (struct recorded_sample){ .event = event_of(recording, record) };
	if (!sample->event)
		return false;

	const struct perf_event_attr *attr = &sample->event->attr;
	uint64_t type = attr->sample_type, abi = PERF_SAMPLE_REGS_ABI_NONE;
	struct cursor body = record->body;

	sample->mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	optional(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = optional(&body, type & PERF_SAMPLE_IP);

	uint64_t ids = optional(&body, type & PERF_SAMPLE_TID);

	sample->pid = ids;
	sample->tid = ids >> 32;
	sample->time = optional(&body, type & PERF_SAMPLE_TIME);
	sample->address = optional(&body, type & PERF_SAMPLE_ADDR);
	take_words(&body, words_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID), 1);
	sample->cpu = optional(&body, type & PERF_SAMPLE_CPU);
	sample->period = optional(&body, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		sample->group = take_counts(&body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_words(&body, cursor_u64(&body), 1);
	if (word_from_end(sample->chain, 1) == CONTEXT_USER_DEFERRED) {
		sample->is_deferred = true;
		sample->cookie = word_from_end(sample->chain, 0);
		sample->chain.left -= 2 * WORD;
	}
	if (type & PERF_SAMPLE_RAW)
		cursor_take(&body, cursor_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = take_branches(&body, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->registers = take_registers(&body, attr->sample_regs_user, &abi);
	if (sample_has_call_stack(sample) || sample->chain.left)
		sample->arch = recording->arch;
	if (abi && recording->arch)
		sample->arch =
			arch_of_process(recording->arch, abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->stack = take_stack(&body);
	sample->latency = (uint32_t)optional(&body, type & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_source = optional(&body, type & PERF_SAMPLE_DATA_SRC);
	optional(&body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(&body, attr->sample_regs_intr, &abi);
	optional(&body, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = optional(&body, type & PERF_SAMPLE_CGROUP);
	return !body.failed;
}
