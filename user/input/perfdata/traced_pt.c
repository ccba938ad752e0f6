/* Intel PT in a recording: its settings, its clock, and the code that it runs through. */
#include "base/notice.h"
#include "base/text.h"
#include "elf/symbols.h"
#include "input/perfdata/traces.h"
#include "input/trace/intel_pt.h"

#define CODE_CACHE_BITS 15
/* A trace's clock is coarse, so code may seem to run a few records before it is mapped. */
#define MOST_RECORDS_EARLY 256

/* The words of RECORD_AUXTRACE_INFO. */
enum info_word {
	INFO_PMU_TYPE,
	INFO_TIME_SHIFT,
	INFO_TIME_MULTIPLIER,
	INFO_TIME_ZERO,
	INFO_SNAPSHOTS = 8,
	INFO_PER_CPU,
	INFO_MTC_FREQUENCY_BITS = 11,
	INFO_TSC_NUMERATOR,
	INFO_TSC_DENOMINATOR,
	INFO_NOMINAL_RATIO = 15,
};

struct cached_code {
	uint64_t address, version;
	uint32_t pid;
	bool is_filled;
	struct code_bytes code;
};

struct pt_decoder {
	struct pt_setup setup;
	uint32_t pid; /* of the thread in hand */
	struct cached_code cache[1 << CODE_CACHE_BITS];
};

static void describe(struct traces *traces)
{
	traces->is_per_cpu = traces_info(traces, INFO_PER_CPU);
	traces->is_of_snapshots = traces_info(traces, INFO_SNAPSHOTS);
}

static void take_record(struct traces *traces, const struct sideband_record *record)
{
	struct pt_decoder *decoder = traces->decoder;
	struct cursor body = cursor_over(record->body, record->head.size);
	uint32_t pid = cursor_u32(&body), parent_pid = cursor_u32(&body);
	uint32_t tid = cursor_u32(&body), parent_tid = cursor_u32(&body);

	/* perf makes up those of threads that were already running, with no time. */
	if (record->head.type == PERF_RECORD_FORK && record->head.time)
		flow_fork(decoder->setup.flow, tid, parent_tid, pid == parent_pid);
	else if (record->head.type == PERF_RECORD_EXIT)
		flow_exit(decoder->setup.flow, tid);
}

struct sought_code {
	struct traces *traces;
	uint32_t pid;
	uint64_t address;
};

static bool apply_if_it_maps(const struct sideband_record *record, void *context)
{
	const struct sought_code *sought = context;
	struct cursor body = cursor_over(record->body, record->head.size);
	uint32_t pid = cursor_u64(&body);
	uint64_t start = cursor_u64(&body);

	if ((record->head.type != PERF_RECORD_MMAP && record->head.type != PERF_RECORD_MMAP2) ||
	    record->head.misc & PERF_RECORD_MISC_MMAP_DATA || pid != sought->pid ||
	    sought->address - start >= cursor_u64(&body))
		return true;

	struct record mapping = sideband_as_record(record);

	processes_apply(sought->traces->places.processes, &mapping);
	return false;
}

static const struct region *code_region(struct traces *traces, uint32_t pid, uint64_t address)
{
	const struct region *region = processes_region(traces->places.processes, pid, address);
	struct sought_code sought = { traces, pid, address };

	if ((!region || !region->executable) && traces->has_next_record &&
	    apply_if_it_maps(traces->next_record, &sought))
		sideband_peek(&traces->sideband, MOST_RECORDS_EARLY, apply_if_it_maps, &sought);
	region = processes_region(traces->places.processes, pid, address);
	return region && region->executable ? region : NULL;
}

static struct code_bytes find_code(struct traces *traces, uint32_t pid, uint64_t address)
{
	if ((int64_t)address < 0)
		return (struct code_bytes){ .failure = LOST_TRACE_IN_KERNEL };

	const struct region *region = code_region(traces, pid, address);

	if (!region || !region->file)
		return (struct code_bytes){ .failure = LOST_TRACE_NO_CODE };

	const struct module *module = binaries_module(traces->places.binaries, region->file);
	uint64_t offset = address - region->start + region->file_offset, linked;
	struct code_bytes code = { { profile_location(traces->places.profile, module, offset) } };
	struct symbol function;

	if (!module->binary)
		return (struct code_bytes){ .failure = LOST_TRACE_NO_BINARY };
	code.size = sizeof(code.bytes);
	while (code.size && !binary_read(module->binary, offset, code.bytes, code.size))
		code.size--;
	if (!code.size || !binary_address_of(module->binary, offset, &linked))
		return (struct code_bytes){ .failure = LOST_TRACE_NO_CODE };
	if (binary_function_at(module->binary, linked, &function))
		code.code.function = address - (linked - function.start);
	code.code.starts_process = linked == binary_entry_point(module->binary);
	return code;
}

static const struct code_bytes *read_code(uint64_t address, void *context)
{
	struct traces *traces = context;
	struct pt_decoder *decoder = traces->decoder;
	uint32_t pid = decoder->pid;
	/* Neighbours in the code stay neighbours here, which spares the CPU's caches. */
	uint64_t region = ((address >> CODE_CACHE_BITS) + pid) * 0x9e3779b97f4a7c15UL >> 32;
	struct cached_code *cached = &decoder->cache[(region + address) % (1 << CODE_CACHE_BITS)];

	if (!cached->is_filled || cached->address != address || cached->pid != pid ||
	    cached->version != processes_version(traces->places.processes)) {
		struct code_bytes code = find_code(traces, pid, address);

		*cached =
			(struct cached_code){ address, processes_version(traces->places.processes),
					      pid, true, code };
	}
	return &cached->code;
}

static void enter_thread(struct traces *traces, const struct trace_queue *queue)
{
	struct pt_decoder *decoder = traces->decoder;
	struct record_origin thread = { .tid = queue->tid };
	struct sample_key key = {};

	if (!processes_running(traces->places.processes, queue->cpu, &thread) &&
	    !processes_pid_of(traces->places.processes, thread.tid, &thread.pid))
		thread.pid = thread.tid;
	decoder->pid = thread.pid;
	key.task = places_task(&traces->places, thread.pid, thread.tid, 0);
	places_set_cpu(&traces->places, traces->recording, queue->cpu, &key);
	flow_enter(decoder->setup.flow, thread.tid, &key);
}

static uint64_t time_of(const struct traces *traces, uint64_t tsc)
{
	unsigned int shift = traces_info(traces, INFO_TIME_SHIFT) % 64;
	/* Packets lack the top byte, which is in use after some months of uptime. */
	uint64_t whole =
		traces->reference_ticks + ((int64_t)((tsc - traces->reference_ticks) << 8) >> 8);
	unsigned __int128 scaled =
		(unsigned __int128)whole * (uint32_t)traces_info(traces, INFO_TIME_MULTIPLIER);

	return tsc && scaled ? traces_info(traces, INFO_TIME_ZERO) + (uint64_t)(scaled >> shift)
			     : NO_TIME;
}

static bool advance(struct traces *traces, struct trace_queue *queue)
{
	struct pt_decoder *decoder = traces->decoder;
	uint64_t tsc;

	if (!queue->reader)
		queue->reader = pt_reader_create(&decoder->setup, queue->pieces);
	enter_thread(traces, queue);
	if (!pt_reader_advance(queue->reader, &tsc)) {
		pt_reader_destroy(queue->reader);
		return false;
	}
	queue->time = time_of(traces, tsc);
	return true;
}

static uint8_t mtc_frequency(const struct traces *traces)
{
	uint64_t bits = traces_info(traces, INFO_MTC_FREQUENCY_BITS);

	for (guint i = 0; bits && i < traces->recording->events->len; i++) {
		const struct recorded_event *event = traces->recording->events->pdata[i];

		if (event->attr.type == traces_info(traces, INFO_PMU_TYPE))
			return (event->attr.config & bits) >> __builtin_ctzl(bits) & 0xf;
	}
	return 0;
}

static void begin(struct traces *traces)
{
	struct pt_decoder *decoder = traces->decoder = g_new0(struct pt_decoder, 1);

	decoder->setup = (struct pt_setup){
		.fd = traces->fd,
		.cpu_id = traces->recording->cpu_id,
		.mtc_frequency = mtc_frequency(traces),
		.nominal_ratio = traces_info(traces, INFO_NOMINAL_RATIO),
		.tsc_numerator = traces_info(traces, INFO_TSC_NUMERATOR),
		.tsc_denominator = traces_info(traces, INFO_TSC_DENOMINATOR),
		.is_of_snapshots = traces->is_of_snapshots,
		.flow = flow_create(traces->places.profile),
		.lost = traces->places.profile->accounting.lost,
		.read_code = read_code,
		.context = traces,
	};
}

static void tell_of_losses(const struct traces *traces, const char *path)
{
	static const char *const losses[][2] = {
		{ LOST_TRACE_GAP, "its trace has gaps, as where perf's buffer was full; a larger "
				  "one, as with 'perf record -m ,64M', has fewer" },
		{ LOST_TRACE_OVERFLOW, "the CPU dropped packets of its trace; it drops fewer with "
				       "intel_pt/cyc=0,mtc_period=9/u" },
		{ LOST_TRACE_DAMAGED, "its trace is damaged, or does not fit the code in the "
				      "binaries; copy or record it again" },
		{ LOST_TRACE_NO_BINARY,
		  "its trace runs through binaries that are not here; copy "
		  "them, at their paths, under a folder and give --symfs FOLDER" },
		{ LOST_TRACE_NO_CODE, "its trace runs through code that no file holds, such as a "
				      "JIT compiler's" },
		{ LOST_TRACE_IN_KERNEL, "its trace runs through the kernel, which we do not "
					"decode; record with -e intel_pt//u" },
		{ LOST_TRACE_NO_DECODER, "only hotmap for x86-64 decodes Intel PT; read it there" },
	};
	struct profile *profile = traces->places.profile;

	for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
		uint64_t count = tally_get(profile->accounting.lost, losses[i][0]);

		if (!count)
			continue;
		notice("%s: %s (%s: %s)", path, losses[i][1], losses[i][0], COUNT_TEXT(count));
		profile_add_note(profile, "Stretches of the trace are missing, so counts are too "
					  "low. Each stretch counts as one lost sample.");
	}
}

static void finish(struct traces *traces, const char *path)
{
	struct pt_decoder *decoder = traces->decoder;

	flow_finish(decoder->setup.flow);
	g_free(decoder);
	profile_add_note(traces->places.profile,
			 "Intel PT counts instructions, not time, and has no data addresses.");
	tell_of_losses(traces, path);
}

const struct trace_kind intel_pt_trace = {
	.type = 1,
	.describe = describe,
	.take_record = take_record,
	.begin = begin,
	.finish = finish,
	.advance = advance,
};
