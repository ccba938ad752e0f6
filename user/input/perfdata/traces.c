#include "input/perfdata/traces.h"

#include <fcntl.h>

#include "base/notice.h"
#include "base/text.h"
#include "base/word_hash.h"
#include "elf/symbols.h"
#include "input/trace/intel_pt.h"
#include "input/trace/sideband.h"

#define TRACE_IS_INTEL_PT 1
#define NO_CPU UINT32_MAX
#define MOST_QUEUES 4096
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
	INFO_WORDS,
};

/* The trace of one CPU or one thread. */
struct queue {
	uint32_t index;
	uint32_t cpu; /* or NO_CPU */
	uint32_t tid; /* on a CPU: whose turn it is */
	GArray *pieces;
	GArray *gaps; /* the positions at which the buffer was full */
	struct pt_reader *reader;
	uint64_t time; /* of the reader's next step */
};

struct cached_code {
	uint64_t address, version;
	uint32_t pid;
	bool is_filled;
	struct code_bytes code;
};

struct traces {
	const struct recording *recording;
	struct places places; /* with processes of its own, as they were at the trace's time */
	uint64_t info[INFO_WORDS];
	uint64_t reference_tsc; /* a whole one from near the trace's time */
	bool is_intel_pt, has_other_trace;
	struct sideband sideband;
	GHashTable *queues; /* by the CPU, or else by the TID past 32 bits */
	struct queue *filling;
	struct trace_piece next_piece;
	int fd;	    /* of the pieces */
	FILE *copy; /* which is this file's, if the recording cannot be read twice */
	/* While decoding. */
	struct flow *flow;
	GHashTable *pids; /* by TID */
	uint32_t pid;	  /* of the thread in hand */
	struct sideband_record *next_record;
	bool has_next_record;
	struct cached_code *cache;
};

static void destroy_queue(void *item)
{
	struct queue *queue = item;

	g_array_unref(queue->pieces);
	g_array_unref(queue->gaps);
	g_free(queue);
}

struct traces *traces_create(const struct recording *recording, const struct places *places)
{
	struct traces *traces = g_new0(struct traces, 1);

	traces->recording = recording;
	traces->places.profile = places->profile;
	traces->places.binaries = places->binaries;
	traces->places.detail = places->detail;
	traces->queues = g_hash_table_new_full(word_hash, NULL, NULL, destroy_queue);
	traces->fd = -1;
	sideband_init(&traces->sideband);
	return traces;
}

void traces_destroy(struct traces *traces)
{
	sideband_deinit(&traces->sideband);
	g_hash_table_unref(traces->queues);
	g_clear_pointer(&traces->copy, fclose);
	close_fd(&traces->fd);
	g_free(traces);
}

static void *queue_key(const struct traces *traces, uint32_t cpu, uint32_t tid)
{
	return GSIZE_TO_POINTER(traces->info[INFO_PER_CPU] ? cpu : (1UL << 32 | tid));
}

/* NULL if there are too many. */
static struct queue *queue_of(struct traces *traces, uint32_t cpu, uint32_t tid)
{
	struct queue *queue = g_hash_table_lookup(traces->queues, queue_key(traces, cpu, tid));

	if (queue || g_hash_table_size(traces->queues) == MOST_QUEUES)
		return queue;
	queue = g_new(struct queue, 1);
	*queue = (struct queue){ g_hash_table_size(traces->queues),
				 traces->info[INFO_PER_CPU] ? cpu : NO_CPU, tid,
				 g_array_new(false, false, sizeof(struct trace_piece)),
				 g_array_new(false, false, sizeof(uint64_t)) };
	g_hash_table_insert(traces->queues, queue_key(traces, cpu, tid), queue);
	return queue;
}

bool traces_describe(struct traces *traces, const struct record *record, GError **error)
{
	struct cursor body = record->body;

	if (record->header.type == RECORD_AUXTRACE_INFO && !traces->is_intel_pt &&
	    (uint32_t)cursor_u64(&body) == TRACE_IS_INTEL_PT) {
		for (int i = 0; i < INFO_WORDS; i++)
			traces->info[i] = cursor_u64(&body);
		traces->is_intel_pt = true;
		return sideband_keep_all(&traces->sideband, error);
	}
	if (record->header.type != RECORD_AUXTRACE)
		return true;
	traces->has_other_trace |= !traces->is_intel_pt;
	if (!traces->is_intel_pt)
		return true;
	cursor_u64(&body); /* the size */
	traces->next_piece = (struct trace_piece){ .position = cursor_u64(&body),
						   .follows_gap = traces->info[INFO_SNAPSHOTS] };
	traces->reference_tsc = cursor_u64(&body);
	cursor_take(&body, sizeof(uint32_t)); /* the buffer's index */

	uint32_t tid = cursor_u32(&body);

	traces->filling = queue_of(traces, cursor_u32(&body), tid);
	return traces->filling ||
	       error_failed(error, "its trace is of over %d CPUs or threads; record fewer",
			    MOST_QUEUES);
}

bool traces_add_bytes(struct traces *traces, const struct trace_bytes *bytes, GError **error)
{
	struct trace_piece *piece = &traces->next_piece;

	if (!traces->filling)
		return true;
	if (traces->fd < 0 && bytes->fd < 0)
		traces->copy = tmpfile();
	if (traces->fd < 0 && (bytes->fd >= 0 || traces->copy))
		traces->fd =
			fcntl(traces->copy ? fileno(traces->copy) : bytes->fd, F_DUPFD_CLOEXEC, 3);
	piece->size = bytes->size;
	piece->file_offset = traces->copy ? (uint64_t)ftello(traces->copy) : bytes->file_offset;
	if (traces->fd < 0 ||
	    (traces->copy &&
	     (fwrite(bytes->bytes, bytes->size, 1, traces->copy) != 1 || fflush(traces->copy))))
		return error_errno(error, "cannot make a temporary copy of its trace (name the "
					  "uncompressed file instead)");
	trace_pieces_add(traces->filling->pieces, *piece);
	*piece = (struct trace_piece){ .position = piece->position + piece->size };
	return true;
}

static void note_full_buffer(struct traces *traces, struct record_origin origin, struct cursor body)
{
	uint64_t end = cursor_u64(&body);

	end += cursor_u64(&body);

	struct queue *queue = cursor_u64(&body) & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)
				      ? queue_of(traces, origin.cpu, origin.tid)
				      : NULL;

	if (queue)
		g_array_append_val(queue->gaps, end);
}

void traces_add_sideband(struct traces *traces, const struct record *record)
{
	uint32_t type = record->header.type;

	if (type == PERF_RECORD_SAMPLE || !sideband_is_kept(&traces->sideband))
		return;

	struct record_origin origin = record_origin(traces->recording, record);

	if (type == PERF_RECORD_AUX && traces->is_intel_pt)
		note_full_buffer(traces, origin, record->body);
	else
		sideband_add(&traces->sideband,
			     &(struct sideband_head){ record_time(traces->recording, record),
						      origin.pid, origin.tid, origin.cpu, type,
						      record->header.misc, record->body.left },
			     record->body.at);
}

static void apply_to_processes(struct traces *traces, const struct sideband_record *record)
{
	const struct sideband_head *head = &record->head;

	processes_apply(traces->places.processes,
			&(struct record){ { head->type, head->misc },
					  cursor_over(record->body, head->size) });
}

static void note_thread(struct traces *traces, uint32_t pid, uint32_t tid)
{
	g_hash_table_insert(traces->pids, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(pid));
}

static void switch_to(struct traces *traces, uint32_t cpu, uint32_t pid, uint32_t tid)
{
	struct queue *queue = g_hash_table_lookup(traces->queues, queue_key(traces, cpu, tid));

	note_thread(traces, pid, tid);
	if (queue)
		queue->tid = tid;
}

static void apply_record(struct traces *traces, const struct sideband_record *record)
{
	const struct sideband_head *head = &record->head;
	struct cursor body = cursor_over(record->body, head->size);
	uint32_t ids[4];
	bool leaves = head->misc & PERF_RECORD_MISC_SWITCH_OUT;

	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
		ids[i] = cursor_u32(&body);
	switch (head->type) {
	case PERF_RECORD_ITRACE_START:
		switch_to(traces, head->cpu, ids[0], ids[1]);
		return;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!leaves)
			switch_to(traces, head->cpu, head->pid, head->tid);
		else if (head->type == PERF_RECORD_SWITCH_CPU_WIDE)
			switch_to(traces, head->cpu, ids[0], ids[1]);
		return;
	case PERF_RECORD_COMM:
		note_thread(traces, ids[0], ids[1]);
		break;
	case PERF_RECORD_FORK:
		note_thread(traces, ids[0], ids[2]);
		/* perf makes up those of threads that were already running, with no time. */
		if (head->time)
			flow_fork(traces->flow, ids[2], ids[3], ids[0] == ids[1]);
		break;
	case PERF_RECORD_EXIT:
		flow_exit(traces->flow, ids[2]);
		break;
	default:
		break;
	}
	apply_to_processes(traces, record);
}

static void apply_records_until(struct traces *traces, uint64_t time)
{
	while (traces->has_next_record && traces->next_record->head.time <= time) {
		apply_record(traces, traces->next_record);
		traces->has_next_record = sideband_next(&traces->sideband, traces->next_record);
	}
}

struct sought_code {
	struct traces *traces;
	uint64_t address;
};

static bool apply_if_it_maps(const struct sideband_record *record, void *context)
{
	const struct sought_code *sought = context;
	struct cursor body = cursor_over(record->body, record->head.size);
	uint32_t pid = cursor_u64(&body);
	uint64_t start = cursor_u64(&body);

	if ((record->head.type != PERF_RECORD_MMAP && record->head.type != PERF_RECORD_MMAP2) ||
	    record->head.misc & PERF_RECORD_MISC_MMAP_DATA || pid != sought->traces->pid ||
	    sought->address - start >= cursor_u64(&body))
		return true;
	apply_to_processes(sought->traces, record);
	return false;
}

static const struct region *code_region(struct traces *traces, uint64_t address)
{
	const struct region *region =
		processes_region(traces->places.processes, traces->pid, address);
	struct sought_code sought = { traces, address };

	if ((!region || !region->executable) && traces->has_next_record &&
	    apply_if_it_maps(traces->next_record, &sought))
		sideband_peek(&traces->sideband, MOST_RECORDS_EARLY, apply_if_it_maps, &sought);
	region = processes_region(traces->places.processes, traces->pid, address);
	return region && region->executable ? region : NULL;
}

static struct code_bytes find_code(struct traces *traces, uint64_t address)
{
	if ((int64_t)address < 0)
		return (struct code_bytes){ .failure = LOST_TRACE_IN_KERNEL };

	const struct region *region = code_region(traces, address);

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
	/* Neighbours in the code stay neighbours here, which spares the CPU's caches. */
	uint64_t region = ((address >> CODE_CACHE_BITS) + traces->pid) * 0x9e3779b97f4a7c15UL >> 32;
	struct cached_code *cached = &traces->cache[(region + address) % (1 << CODE_CACHE_BITS)];

	if (!cached->is_filled || cached->address != address || cached->pid != traces->pid ||
	    cached->version != processes_version(traces->places.processes)) {
		struct code_bytes code = find_code(traces, address);

		*cached =
			(struct cached_code){ address, processes_version(traces->places.processes),
					      traces->pid, true, code };
	}
	return &cached->code;
}

static void enter_thread(struct traces *traces, const struct queue *queue)
{
	void *pid = GUINT_TO_POINTER(queue->tid);
	struct sample_key key = {};

	g_hash_table_lookup_extended(traces->pids, GUINT_TO_POINTER(queue->tid), NULL, &pid);
	traces->pid = GPOINTER_TO_UINT(pid);
	key.task = places_task(&traces->places, traces->pid, queue->tid, 0);
	places_set_cpu(&traces->places, traces->recording, queue->cpu, &key);
	flow_enter(traces->flow, queue->tid, &key);
}

/* A trace with no clock comes after all the records. */
static uint64_t time_of(const struct traces *traces, uint64_t tsc)
{
	unsigned int shift = traces->info[INFO_TIME_SHIFT] % 64;
	/* Packets lack the top byte, which is in use after some months of uptime. */
	uint64_t whole =
		traces->reference_tsc + ((int64_t)((tsc - traces->reference_tsc) << 8) >> 8);
	unsigned __int128 scaled =
		(unsigned __int128)whole * (uint32_t)traces->info[INFO_TIME_MULTIPLIER];

	return tsc && scaled ? traces->info[INFO_TIME_ZERO] + (uint64_t)(scaled >> shift)
			     : UINT64_MAX;
}

static int compare_queues(const void *one_item, const void *other_item)
{
	const struct queue *one = one_item, *other = other_item;

	if (one->time != other->time)
		return one->time < other->time ? -1 : 1;
	return (int)one->index - (int)other->index;
}

/* The queue that is furthest behind goes next, so a thread's stack follows it from CPU to CPU. */
static void decode_in_order(struct traces *traces, GTree *waiting, uint64_t *first_time,
			    uint64_t *last_time)
{
	for (GTreeNode *node; (node = g_tree_node_first(waiting));) {
		struct queue *queue = g_tree_node_key(node);
		uint64_t tsc;

		g_tree_remove(waiting, queue);
		apply_records_until(traces, queue->time);
		enter_thread(traces, queue);
		if (!pt_reader_advance(queue->reader, &tsc)) {
			g_clear_pointer(&queue->reader, pt_reader_destroy);
			continue;
		}
		queue->time = time_of(traces, tsc);
		g_tree_insert(waiting, queue, NULL);
		if (queue->time != UINT64_MAX) {
			*first_time = MIN(*first_time ?: UINT64_MAX, queue->time);
			*last_time = MAX(*last_time, queue->time);
		}
	}
}

static uint8_t mtc_frequency(const struct traces *traces)
{
	uint64_t bits = traces->info[INFO_MTC_FREQUENCY_BITS];

	for (guint i = 0; bits && i < traces->recording->events->len; i++) {
		const struct recorded_event *event = traces->recording->events->pdata[i];

		if (event->attr.type == traces->info[INFO_PMU_TYPE])
			return (event->attr.config & bits) >> __builtin_ctzl(bits) & 0xf;
	}
	return 0;
}

static void decode_queues(struct traces *traces, uint64_t *first_time, uint64_t *last_time)
{
	g_autoptr(GTree) waiting = g_tree_new(compare_queues);
	struct pt_setup setup = {
		.fd = traces->fd,
		.cpu_id = traces->recording->cpu_id,
		.mtc_frequency = mtc_frequency(traces),
		.nominal_ratio = traces->info[INFO_NOMINAL_RATIO],
		.tsc_numerator = traces->info[INFO_TSC_NUMERATOR],
		.tsc_denominator = traces->info[INFO_TSC_DENOMINATOR],
		.is_of_snapshots = traces->info[INFO_SNAPSHOTS],
		.flow = traces->flow,
		.lost = traces->places.profile->accounting.lost,
		.read_code = read_code,
		.context = traces,
	};
	GHashTableIter each;
	struct queue *queue;

	g_hash_table_iter_init(&each, traces->queues);
	while (g_hash_table_iter_next(&each, NULL, (void **)&queue)) {
		trace_pieces_cut(queue->pieces, queue->gaps);
		queue->reader = pt_reader_create(&setup, queue->pieces);
		g_tree_insert(waiting, queue, NULL);
	}
	decode_in_order(traces, waiting, first_time, last_time);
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

bool traces_decode(struct traces *traces, const char *path, uint64_t *first_time,
		   uint64_t *last_time, GError **error)
{
	if (traces->has_other_trace)
		notice("%s has a hardware trace that is not Intel PT, which only perf can decode; "
		       "'perf inject --itrace' turns it into samples",
		       path);
	if (traces->fd < 0)
		return true;
	if (!sideband_rewind(&traces->sideband, error))
		return false;

	g_autofree struct sideband_record *next_record = g_new(struct sideband_record, 1);
	g_autofree struct cached_code *cache = g_new0(struct cached_code, 1 << CODE_CACHE_BITS);
	g_autoptr(GHashTable) pids = g_hash_table_new(word_hash, NULL);

	traces->next_record = next_record;
	traces->has_next_record = sideband_next(&traces->sideband, next_record);
	traces->cache = cache;
	traces->pids = pids;
	traces->places.processes = processes_create(traces->places.binaries);
	traces->flow = flow_create(traces->places.profile);
	decode_queues(traces, first_time, last_time);
	flow_finish(traces->flow);
	processes_destroy(traces->places.processes);
	profile_add_note(traces->places.profile,
			 "Intel PT counts instructions, not time, and has no data addresses.");
	tell_of_losses(traces, path);
	return true;
}
