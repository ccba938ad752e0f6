#include "input/trace/intel_pt.h"

#include <intel-pt.h>

/* libipt would follow `jmp .` for ever, as that needs no packet. */
#define MOST_STEPS_PER_PACKET 65536
#define JUMP_NEAR 0xe9
#define JUMP_SHORT 0xeb
#define PREFIX_BND 0xf2

/* The packet at which decoding can start. */
static const char psb[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
#define PSB_BYTES (sizeof(psb) - 1)

struct pt_reader {
	const struct pt_setup *setup;
	const GArray *pieces;
	guint next_piece;
	struct stretch stretch;
	struct pt_insn_decoder *decoder; /* NULL between stretches */
	int status;			 /* libipt's last */
	bool is_synchronized;
	bool is_enabled;
	bool should_start_with_psb; /* not after a gap, nor in a snapshot */
	uint64_t next_sync;	    /* where to look for a PSB */
	uint64_t offset;	    /* as far as libipt has read */
	uint32_t steps_at_offset;
	uint64_t tsc;
	uint64_t repeats_until_tsc; /* a snapshot may start with what the last one had */
	const char *code_failure;
};

struct pt_reader *pt_reader_create(const struct pt_setup *setup, const GArray *pieces)
{
	return g_memdup2(&(struct pt_reader){ setup, pieces }, sizeof(struct pt_reader));
}

static void close_stretch(struct pt_reader *reader)
{
	g_clear_pointer(&reader->decoder, pt_insn_free_decoder);
	stretch_close(&reader->stretch);
	reader->is_synchronized = false;
}

void pt_reader_destroy(struct pt_reader *reader)
{
	close_stretch(reader);
	g_free(reader);
}

static int read_memory(uint8_t *buffer, size_t size, const struct pt_asid *space, uint64_t address,
		       void *context)
{
	struct pt_reader *reader = context;
	const struct code_bytes *code = reader->setup->read_code(address, reader->setup->context);

	reader->code_failure = code->failure;
	if (code->failure)
		return -pte_nomap;
	/* The usual case has a fixed size, and so needs no call. */
	if (size == sizeof(code->bytes))
		memcpy(buffer, code->bytes, sizeof(code->bytes));
	else
		memcpy(buffer, code->bytes, MIN(size, code->size));
	return (int)MIN(size, code->size);
}

/* libipt works round the errata of the CPUs that it knows. */
static void name_cpu(struct pt_config *config, const char *cpu_id)
{
	g_auto(GStrv) parts = g_strsplit_set(cpu_id ?: "", ",", 4);

	if (g_strv_length(parts) != 4 || strcmp(parts[0], "GenuineIntel") != 0)
		return;
	config->cpu = (struct pt_cpu){ pcv_intel, g_ascii_strtoull(parts[1], NULL, 10),
				       g_ascii_strtoull(parts[2], NULL, 10),
				       g_ascii_strtoull(parts[3], NULL, 10) };
	pt_cpu_errata(&config->errata, &config->cpu);
}

static void lose(struct pt_reader *reader, const char *reason)
{
	tally_add(reader->setup->lost, reason, 1);
	flow_lose_track(reader->setup->flow);
}

static void open_stretch(struct pt_reader *reader)
{
	const struct pt_setup *setup = reader->setup;
	struct pt_config config;

	if (reader->next_piece)
		lose(reader, LOST_TRACE_GAP);
	reader->should_start_with_psb = !reader->next_piece && !setup->is_of_snapshots;
	stretch_open(&reader->stretch, setup->fd, reader->pieces, &reader->next_piece);
	reader->next_sync = 0;
	reader->repeats_until_tsc = setup->is_of_snapshots ? reader->tsc : 0;
	pt_config_init(&config);
	config.begin = reader->stretch.bytes;
	config.end = config.begin ? config.begin + reader->stretch.size : NULL;
	config.mtc_freq = setup->mtc_frequency;
	config.nom_freq = setup->nominal_ratio;
	config.cpuid_0x15_ebx = setup->tsc_numerator;
	config.cpuid_0x15_eax = setup->tsc_denominator;
	name_cpu(&config, setup->cpu_id);
	reader->decoder = pt_insn_alloc_decoder(&config);
	if (reader->decoder) {
		pt_image_set_callback(pt_insn_get_image(reader->decoder), read_memory, reader);
	} else {
		lose(reader, LOST_TRACE_DAMAGED);
		close_stretch(reader);
	}
}

/* Goes to the next PSB of the stretch, or closes that. */
static void synchronize(struct pt_reader *reader)
{
	uint64_t offset = stretch_find(&reader->stretch, reader->next_sync, psb, PSB_BYTES);
	uint64_t tsc = 0;

	if (offset >= PSB_BYTES && !reader->next_sync && reader->should_start_with_psb)
		lose(reader, LOST_TRACE_DAMAGED);
	if (offset == reader->stretch.size) {
		close_stretch(reader);
		return;
	}
	reader->offset = offset;
	reader->next_sync = offset + PSB_BYTES;
	reader->steps_at_offset = 0;
	reader->is_enabled = false;
	reader->status = pt_insn_sync_set(reader->decoder, offset);
	if (reader->status < 0 && reader->status != -pte_eos)
		lose(reader, LOST_TRACE_DAMAGED);
	if (reader->status < 0)
		return;
	if (pt_insn_time(reader->decoder, &tsc, NULL, NULL) < 0)
		tsc = 0;
	if (tsc && tsc <= reader->repeats_until_tsc)
		return;
	reader->repeats_until_tsc = 0;
	reader->tsc = tsc ?: reader->tsc;
	reader->is_synchronized = true;
}

static void give_up_until_next_psb(struct pt_reader *reader, const char *reason)
{
	uint64_t last_psb = 0;

	lose(reader, reason);
	pt_insn_get_sync_offset(reader->decoder, &last_psb);
	/* libipt reads ahead, so it may have passed a PSB whose code it has not reached. */
	reader->next_sync = MAX(reader->next_sync, MAX(last_psb + PSB_BYTES, reader->offset));
	reader->is_synchronized = false;
}

/* Keeps the bytes ahead of libipt in memory. False if it ran past them, or makes no progress. */
static bool keep_up(struct pt_reader *reader)
{
	uint64_t offset = reader->offset;

	pt_insn_get_offset(reader->decoder, &offset);
	if (offset == reader->offset)
		return ++reader->steps_at_offset < MOST_STEPS_PER_PACKET;
	reader->offset = offset;
	reader->steps_at_offset = 0;
	if (offset > reader->stretch.filled)
		return false;
	stretch_reach(&reader->stretch, offset);
	return true;
}

/* Returns whether another thread may run from here on, or the time is worth a look. */
static bool take_event(struct pt_reader *reader)
{
	struct pt_event event;

	reader->status = pt_insn_event(reader->decoder, &event, sizeof(event));
	if (reader->status < 0)
		return false;
	if (event.has_tsc)
		reader->tsc = event.tsc;
	switch (event.type) {
	case ptev_async_disabled:
		flow_interrupt(reader->setup->flow, event.variant.async_disabled.at);
		reader->is_enabled = false;
		return false;
	case ptev_disabled:
		reader->is_enabled = false;
		return false;
	case ptev_overflow:
		lose(reader, LOST_TRACE_OVERFLOW);
		return true;
	case ptev_exec_mode:
		return event.status_update;
	default:
		return event.type == ptev_enabled;
	}
}

static enum step_kind kind_of(const struct pt_insn *instruction)
{
	uint8_t opcode = instruction->raw[instruction->raw[0] == PREFIX_BND];

	switch (instruction->iclass) {
	case ptic_call:
		return STEP_CALL;
	case ptic_return:
		return STEP_RETURN;
	case ptic_cond_jump:
		return STEP_JUMP;
	case ptic_jump:
		return opcode == JUMP_NEAR || opcode == JUMP_SHORT ? STEP_JUMP : STEP_INDIRECT_JUMP;
	case ptic_far_call:
		return STEP_SYSTEM_CALL;
	default:
		return STEP_PLAIN;
	}
}

/* An instruction may have run though libipt cannot tell which is the next. */
static void take_instruction(struct pt_reader *reader)
{
	const struct pt_setup *setup = reader->setup;
	struct pt_insn instruction = { .iclass = ptic_error };

	reader->code_failure = NULL;
	reader->status = pt_insn_next(reader->decoder, &instruction, sizeof(instruction));
	if (instruction.iclass == ptic_error)
		return;

	const struct code_bytes *code = setup->read_code(instruction.ip, setup->context);

	reader->is_enabled = true;
	if (!code->failure)
		flow_step(setup->flow, &(struct step){ instruction.ip, instruction.size,
						       kind_of(&instruction), code->code });
}

/* False if it has to synchronize again, or the stretch has ended. */
static bool decode(struct pt_reader *reader)
{
	for (bool pauses = false;;) {
		bool has_event = reader->status >= 0 && reader->status & pts_event_pending;

		if (!keep_up(reader)) {
			give_up_until_next_psb(reader, LOST_TRACE_DAMAGED);
			return false;
		}
		if (reader->status == -pte_eos ||
		    (reader->status >= 0 && !has_event && reader->status & pts_eos)) {
			if (reader->is_enabled && reader->next_piece == reader->pieces->len)
				lose(reader, LOST_TRACE_GAP);
			close_stretch(reader);
			return false;
		}
		if (reader->status < 0) {
			give_up_until_next_psb(reader,
					       reader->status == -pte_nomap && reader->code_failure
						       ? reader->code_failure
						       : LOST_TRACE_DAMAGED);
			return false;
		}
		if (pauses)
			return true;
		if (has_event)
			pauses = take_event(reader);
		else
			take_instruction(reader);
	}
}

bool pt_reader_advance(struct pt_reader *reader, uint64_t *tsc)
{
	if (!reader->is_synchronized || !decode(reader)) {
		while (!reader->is_synchronized) {
			if (reader->decoder)
				synchronize(reader);
			else if (reader->next_piece < reader->pieces->len)
				open_stretch(reader);
			else
				return false;
		}
	}
	*tsc = reader->tsc;
	return true;
}
