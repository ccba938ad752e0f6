#include <fcntl.h>

#include "base/notice.h"
#include "base/word_hash.h"
#include "input/perfdata/traces.h"

#define MOST_QUEUES 4096

static const struct trace_kind *const kinds[] = { &intel_pt_trace, &spe_trace };

static void destroy_queue(void *item)
{
	struct trace_queue *queue = item;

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
	traces->info = g_array_new(false, false, sizeof(uint64_t));
	traces->fd = -1;
	sideband_init(&traces->sideband);
	return traces;
}

void traces_destroy(struct traces *traces)
{
	sideband_deinit(&traces->sideband);
	g_hash_table_unref(traces->queues);
	g_array_unref(traces->info);
	g_clear_pointer(&traces->copy, fclose);
	close_fd(&traces->fd);
	g_free(traces);
}

/* NULL if there are too many. */
static struct trace_queue *queue_of(struct traces *traces, uint32_t cpu, uint32_t tid)
{
	cpu = traces->is_per_cpu ? cpu : NO_CPU;

	void *key = GSIZE_TO_POINTER(cpu != NO_CPU ? cpu : (1UL << 32 | tid));
	struct trace_queue *queue = g_hash_table_lookup(traces->queues, key);

	if (queue || g_hash_table_size(traces->queues) == MOST_QUEUES)
		return queue;
	queue = g_new(struct trace_queue, 1);
	*queue = (struct trace_queue){ g_hash_table_size(traces->queues), cpu, tid,
				       g_array_new(false, false, sizeof(struct trace_piece)),
				       g_array_new(false, false, sizeof(uint64_t)) };
	g_hash_table_insert(traces->queues, key, queue);
	return queue;
}

static bool read_info(struct traces *traces, struct cursor body, GError **error)
{
	uint32_t type = cursor_u64(&body);

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (kinds[i]->type == type)
			traces->kind = kinds[i];
	if (!traces->kind)
		return true;
	g_array_append_vals(traces->info, body.at, body.left / sizeof(uint64_t));
	traces->kind->describe(traces);
	return sideband_keep_all(&traces->sideband, error);
}

static void read_clock(struct tick_clock *clock, struct cursor body)
{
	clock->shift = cursor_u64(&body);
	clock->multiplier = (uint32_t)cursor_u64(&body);
	clock->zero = cursor_u64(&body);
	/* Older perf stops here. */
	clock->cycles = cursor_u64(&body);
	clock->mask = cursor_u64(&body);
	cursor_take(&body, 1); /* whether there is a zero */
	if (!cursor_u8(&body))
		clock->mask = 0;
}

bool traces_describe(struct traces *traces, const struct record *record, GError **error)
{
	struct cursor body = record->body;

	if (record->header.type == RECORD_TIME_CONV)
		read_clock(&traces->clock, body);
	if (record->header.type == RECORD_AUXTRACE_INFO && !traces->kind)
		return read_info(traces, body, error);
	if (record->header.type != RECORD_AUXTRACE)
		return true;
	traces->has_other_trace |= !traces->kind;
	if (!traces->kind)
		return true;
	cursor_u64(&body); /* the size */
	traces->next_piece = (struct trace_piece){ .position = cursor_u64(&body),
						   .follows_gap = traces->is_of_snapshots };
	traces->reference_ticks = cursor_u64(&body);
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

	uint64_t flags = cursor_u64(&body);
	struct trace_queue *queue = flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)
					    ? queue_of(traces, origin.cpu, origin.tid)
					    : NULL;

	if (queue)
		g_array_append_val(queue->gaps, end);
	if (traces->kind->take_flags)
		traces->kind->take_flags(traces, flags);
}

void traces_add_sideband(struct traces *traces, const struct record *record)
{
	uint32_t type = record->header.type;

	if (type == PERF_RECORD_SAMPLE || !sideband_is_kept(&traces->sideband))
		return;

	struct record_origin origin = record_origin(traces->recording, record);

	if (type == PERF_RECORD_AUX && traces->kind)
		note_full_buffer(traces, origin, record->body);
	else
		sideband_add(&traces->sideband,
			     &(struct sideband_head){ record_time(traces->recording, record),
						      origin.pid, origin.tid, origin.cpu, type,
						      record->header.misc, record->body.left },
			     record->body.at);
}

static void apply_record(struct traces *traces, const struct sideband_record *kept)
{
	const struct sideband_head *head = &kept->head;
	struct record record = sideband_as_record(kept);

	if (traces->kind->take_record)
		traces->kind->take_record(traces, kept);
	processes_follow(traces->places.processes, &record,
			 (struct record_origin){ head->pid, head->tid, head->cpu });
}

static void apply_records_until(struct traces *traces, uint64_t time)
{
	while (traces->has_next_record && traces->next_record->head.time <= time) {
		apply_record(traces, traces->next_record);
		traces->has_next_record = sideband_next(&traces->sideband, traces->next_record);
	}
}

static int compare_queues(const void *one_item, const void *other_item)
{
	const struct trace_queue *one = one_item, *other = other_item;

	if (one->time != other->time)
		return one->time < other->time ? -1 : 1;
	return (int)one->index - (int)other->index;
}

/* The queue that is furthest behind goes next, so a thread's stack follows it from CPU to CPU. */
static void decode_in_order(struct traces *traces, uint64_t *first_time, uint64_t *last_time)
{
	g_autoptr(GTree) waiting = g_tree_new(compare_queues);
	GHashTableIter each;
	struct trace_queue *queue;

	g_hash_table_iter_init(&each, traces->queues);
	while (g_hash_table_iter_next(&each, NULL, (void **)&queue)) {
		trace_pieces_cut(queue->pieces, queue->gaps);
		g_tree_insert(waiting, queue, NULL);
	}
	for (GTreeNode *node; (node = g_tree_node_first(waiting));) {
		queue = g_tree_node_key(node);
		g_tree_remove(waiting, queue);
		apply_records_until(traces, queue->time);
		if (!traces->kind->advance(traces, queue))
			continue;
		g_tree_insert(waiting, queue, NULL);
		if (queue->time != NO_TIME) {
			*first_time = MIN(*first_time ?: UINT64_MAX, queue->time);
			*last_time = MAX(*last_time, queue->time);
		}
	}
}

bool traces_decode(struct traces *traces, const char *path, uint64_t *first_time,
		   uint64_t *last_time, GError **error)
{
	if (traces->has_other_trace)
		notice("%s has a hardware trace that is not Intel PT or SPE, which only perf can "
		       "decode; 'perf inject --itrace' turns it into samples",
		       path);
	if (traces->fd < 0)
		return true;
	if (!sideband_rewind(&traces->sideband, error))
		return false;

	g_autofree struct sideband_record *next_record = g_new(struct sideband_record, 1);

	traces->next_record = next_record;
	traces->has_next_record = sideband_next(&traces->sideband, next_record);
	traces->places.processes = processes_create(traces->places.binaries);
	if (traces->kind->begin)
		traces->kind->begin(traces);
	decode_in_order(traces, first_time, last_time);
	traces->kind->finish(traces, path);
	processes_destroy(traces->places.processes);
	return true;
}
