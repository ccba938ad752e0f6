/* Arm's SPE in a recording: which CPU and event each queue is of, and its records in turn. */
#include "base/notice.h"
#include "base/text.h"

#include "input/perfdata/spe_sample.h"
#include "input/perfdata/traces.h"
#include "input/spe/losses.h"
#include "sys/spe.h"

/* Before Linux 6.13, RECORD_AUXTRACE_INFO has two words, of which the first is the PMU's type. */
#define FIRST_VERSION_WORDS 2

/* Since then it has these, and then a part for each CPU. */
enum info_word {
	INFO_VERSION,
	INFO_WORDS,
	INFO_PMU_TYPE,
	INFO_CPUS,
};

enum cpu_word {
	CPU_NUMBER = 1,
	CPU_MIDR = 3,
	CPU_PMU_TYPE,
	CPU_LEAST_PERIOD,
	CPU_WORDS,
};

struct recorded_cpu {
	uint64_t midr, pmu_type, least_period;
};

struct spe_reader {
	uint64_t midr, period;
	int event; /* in the profile; -1 if that has too many */
	guint next_piece;
	struct stretch stretch;
	uint64_t offset;
	uint64_t latest_ticks;
	uint64_t repeated_ticks; /* a snapshot may hold again what the one before had */
	struct spe_record next;
};

static void describe(struct traces *traces)
{
	traces->is_per_cpu = true;
	traces->places.profile->kind = PROFILE_MEMORY;
}

static void take_flags(struct traces *traces, uint64_t flags)
{
	traces->is_of_snapshots |= flags & PERF_AUX_FLAG_OVERWRITE;
	spe_count_flags(traces->places.profile->accounting.lost, flags);
}

/* A thread may have run on any of the CPUs, so it has a MIDR only if they all have the same. */
static struct recorded_cpu find_cpu(const struct traces *traces, uint32_t cpu)
{
	if (traces->info->len <= FIRST_VERSION_WORDS)
		return (struct recorded_cpu){ strtoull(traces->recording->cpu_id ?: "", NULL, 16),
					      traces_info(traces, 0) };

	struct recorded_cpu found = { .pmu_type = traces_info(traces, INFO_PMU_TYPE) };
	uint64_t first = MIN(traces_info(traces, INFO_WORDS), traces->info->len);
	uint64_t words = (traces->info->len - first) / MAX(traces_info(traces, INFO_CPUS), 1);

	for (uint64_t at = first; words >= CPU_WORDS && at + words <= traces->info->len;
	     at += words) {
		struct recorded_cpu one = { traces_info(traces, at + CPU_MIDR),
					    traces_info(traces, at + CPU_PMU_TYPE),
					    traces_info(traces, at + CPU_LEAST_PERIOD) };

		if (traces_info(traces, at + CPU_NUMBER) == cpu)
			return one;
		if (cpu == NO_CPU && at == first)
			found = one;
		else if (found.midr != one.midr)
			found.midr = 0;
	}
	return found;
}

static const struct recorded_event *find_event(const struct recording *recording, uint64_t type)
{
	static const struct recorded_event unknown;

	for (guint i = 0; i < recording->events->len; i++)
		if (((struct recorded_event *)recording->events->pdata[i])->attr.type == type)
			return recording->events->pdata[i];
	return &unknown;
}

static struct spe_reader *create_reader(struct traces *traces, const struct trace_queue *queue)
{
	struct profile *profile = traces->places.profile;
	struct recorded_cpu cpu = find_cpu(traces, queue->cpu);
	const struct recorded_event *event = find_event(traces->recording, cpu.pmu_type);
	struct spe_reader reader = { cpu.midr,
				     spe_period(event->attr.sample_period, cpu.least_period) };
	g_autofree char *detail = g_strdup_printf("one in %lu (SPE)", reader.period);

	reader.event = profile_add_event(profile, &(struct profile_event){
							  .name = event->name ?: SPE_EVENT,
							  .detail = detail,
							  .unit = "count",
							  .source = SOURCE_SPE,
						  });
	if (queue->pieces->len)
		spe_note_cpu(profile, cpu.midr);
	return g_memdup2(&reader, sizeof(reader));
}

/* False at the end of the queue. */
static bool find_bytes(struct traces *traces, struct trace_queue *queue, struct spe_reader *reader)
{
	while (!reader->stretch.bytes || reader->offset == reader->stretch.size) {
		stretch_close(&reader->stretch);
		if (reader->next_piece == queue->pieces->len)
			return false;
		stretch_open(&reader->stretch, traces->fd, queue->pieces, &reader->next_piece);
		reader->offset = 0;
		reader->repeated_ticks = traces->is_of_snapshots ? reader->latest_ticks : 0;
		if (!reader->stretch.bytes)
			spe_count_outcome(traces->places.profile->accounting.lost, SPE_DAMAGED);
	}
	stretch_reach(&reader->stretch, reader->offset);
	return true;
}

static bool read_next(struct traces *traces, struct trace_queue *queue, struct spe_reader *reader)
{
	while (find_bytes(traces, queue, reader)) {
		size_t size = MIN(reader->stretch.size - reader->offset, 2 * SPE_MOST_RECORD_BYTES);
		struct cursor input = cursor_over(reader->stretch.bytes + reader->offset, size);
		enum spe_outcome outcome = spe_read(&input, &reader->next);
		uint64_t ticks = reader->next.ticks;

		reader->offset += size - input.left;
		spe_count_outcome(traces->places.profile->accounting.lost, outcome);
		if (outcome == SPE_RECORD && (!ticks || ticks > reader->repeated_ticks)) {
			reader->latest_ticks = ticks;
			reader->repeated_ticks = 0;
			return true;
		}
	}
	return false;
}

static void add_record(struct traces *traces, const struct trace_queue *queue,
		       const struct spe_reader *reader)
{
	struct places *places = &traces->places;
	struct record_origin thread = { queue->tid, queue->tid };
	bool is_known = queue->cpu == NO_CPU;

	/* Without a time, the last thread on the CPU is no better a guess than any other. */
	if (is_known)
		processes_pid_of(places->processes, thread.tid, &thread.pid);
	else if (queue->time != NO_TIME)
		is_known = processes_running(places->processes, queue->cpu, &thread);

	struct spe_sample sample = spe_sample_of(&reader->next, queue->cpu, reader->midr,
						 places->processes, is_known ? &thread : NULL);
	struct sample_key key = spe_sample_key(&sample, places, traces->recording);

	sample.recorded.period = reader->period;
	key.event = reader->event;
	spe_sample_add(&sample, &key, places);
	tally_add(places->profile->accounting.degraded, "no-process", !sample.has_thread);
}

static bool advance(struct traces *traces, struct trace_queue *queue)
{
	struct spe_reader *reader = queue->reader;

	if (!reader)
		reader = queue->reader = create_reader(traces, queue);
	else if (reader->event < 0)
		tally_add(traces->places.profile->accounting.lost, "too-many-events", 1);
	else
		add_record(traces, queue, reader);
	if (!read_next(traces, queue, reader)) {
		g_free(reader);
		return false;
	}
	queue->time = tick_clock_time(&traces->clock, reader->next.ticks) ?: NO_TIME;
	return true;
}

static void finish(struct traces *traces, const char *path)
{
	struct profile *profile = traces->places.profile;
	uint64_t threadless = tally_get(profile->accounting.degraded, "no-process");

	spe_explain(profile, "record with a larger one, as with 'perf record -m ,64M'");
	if (threadless)
		notice("%s does not say which thread made %s of its accesses; record with "
		       "ts_enable=1 and --switch-events",
		       path, COUNT_TEXT(threadless));
}

const struct trace_kind spe_trace = {
	.type = 4,
	.describe = describe,
	.take_flags = take_flags,
	.finish = finish,
	.advance = advance,
};
