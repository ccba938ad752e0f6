#include "runtimes/v8/maglev.h"

#include "arch/arch.h"
#include "runtimes/v8/positions.h"

#define EXIT_BYTES 4
#define SAFEPOINTS_HEAD_BYTES 16
#define LONG_RELOCATION 3
#define MOST_LOOPS 64

/* A jump to an exit, or the last byte of a call. */
struct mark {
	uint32_t offset;
	bool is_call;
	uint64_t position;
};

/* From the target of a jump backwards to that jump. */
struct loop {
	uint32_t head, jump;
};

/* Relocations are written from the end of their array, so the last exit's four come first. */
struct exit_record {
	uint32_t index;
	uint8_t index_head[2], reason, reason_head[2];
	uint32_t inlining;
	uint8_t inlining_head[2];
	uint32_t character;
	uint8_t character_head[2];
} __attribute__((packed));

static bool is_exit_record(const struct exit_record *record)
{
	uint8_t first = record->character_head[1];

	/* Their four kinds follow one another. */
	return first % 4 == LONG_RELOCATION && record->inlining_head[1] == first + 4 &&
	       record->reason_head[1] == first + 8 && record->index_head[1] == first + 12;
}

static uint64_t position_of_exit(struct cursor relocations, uint64_t index)
{
	const struct exit_record *records = (const void *)relocations.at;
	size_t count = relocations.left / sizeof(*records);
	uint64_t place = count ? GUINT32_FROM_BE(records[0].index) - index : 0;

	if (place >= count || !is_exit_record(&records[place]) ||
	    GUINT32_FROM_BE(records[place].index) != index)
		return NO_POSITION;
	return POSITION_OF_CHARACTER(GUINT32_FROM_BE(records[place].character)) |
	       POSITION_OF_INLINING(GUINT32_FROM_BE(records[place].inlining));
}

static void add_mark(GArray *marks, struct mark mark)
{
	if (mark.position != NO_POSITION)
		g_array_append_val(marks, mark);
}

/* An entry has a return address, its exit's index plus one, that exit's address, and more. */
static void mark_calls(GArray *marks, struct part safepoints, const struct part *code,
		       struct cursor relocations)
{
	struct cursor head = cursor_split(&safepoints.data, SAFEPOINTS_HEAD_BYTES);

	cursor_take(&head, (uint32_t)safepoints.head.start);

	uint32_t count = cursor_u32(&head), sizes = cursor_u32(&head);
	uint32_t register_bytes = sizes >> 1 & 7, offset_bytes = sizes >> 4 & 7;
	bool has_exits = sizes & 1;

	for (uint32_t i = 0; has_exits && i < count && !safepoints.data.failed; i++) {
		uint64_t offset = cursor_number(&safepoints.data, offset_bytes) - 1;
		uint64_t exit = cursor_number(&safepoints.data, sizes >> 7 & 7);

		if (cursor_take(&safepoints.data, offset_bytes + 1 + register_bytes) && exit &&
		    offset - (uint32_t)code->head.start < code->data.left)
			add_mark(marks, (struct mark){ offset, true,
						       position_of_exit(relocations, exit - 1) });
	}
}

/* The bytes may start inside an instruction. A decoder soon falls into step. */
static void mark_checks(GArray *marks, GArray *loops, const struct part *code,
			const struct part *relocations)
{
	const struct arch_decoder *decoder = arch_native()->decoder;
	struct instruction jump;

	for (size_t i = 0; decoder && i < code->data.left; i += jump.length) {
		uint64_t offset = (uint32_t)code->head.start + i;

		if (!decoder->decode(code->data.at + i, code->data.left - i, offset, &jump))
			jump = (struct instruction){ .length = 1 };

		uint64_t exit = jump.target - (uint32_t)relocations->head.start;

		if (jump.flow != FLOW_BRANCH && jump.flow != FLOW_JUMP)
			continue;
		if (jump.target && jump.target - (uint32_t)code->head.start < i)
			g_array_append_vals(loops, &(struct loop){ jump.target, offset }, 1);
		else if (exit % EXIT_BYTES == 0)
			add_mark(marks, (struct mark){ offset, false,
						       position_of_exit(relocations->data,
									exit / EXIT_BYTES) });
	}
}

static int compare_marks(const void *a, const void *b)
{
	uint32_t first = ((const struct mark *)a)->offset,
		 second = ((const struct mark *)b)->offset;

	return (first > second) - (first < second);
}

/* The position, or that of the call that it is in, in the innermost function that has both. */
static uint64_t common_position(struct cursor inlinings, uint64_t position, uint64_t other)
{
	for (int i = 0; i < 2 * MOST_NESTED; i++) {
		if (POSITION_INLINING(position) == POSITION_INLINING(other))
			return position;
		/* A caller's inlining is made before its callee's. */
		if (POSITION_INLINING(position) > POSITION_INLINING(other))
			position = v8_inlining_of(inlinings, position).call;
		else
			other = v8_inlining_of(inlinings, other).call;
	}
	return NO_POSITION;
}

/* Whether the position is inside the inlined function that `inner` is in. */
static bool is_within(struct cursor inlinings, uint64_t position, uint64_t inner)
{
	return POSITION_INLINING(common_position(inlinings, inner, position)) ==
	       POSITION_INLINING(inner);
}

/*
 * A function's loop often has its first mark, or its last. Marks at the loop's ends keep the rest
 * of it from counting as the caller's. The marks are sorted, and stay so.
 */
static void mark_loop(GArray *marks, struct loop loop, struct cursor inlinings)
{
	const struct mark *mark = (const void *)marks->data;
	guint first = 0, end;

	while (first < marks->len && mark[first].offset < loop.head)
		first++;
	if (first == marks->len || mark[first].offset > loop.jump)
		return;

	uint64_t at_head = mark[first].position;

	for (end = first; end < marks->len && mark[end].offset <= loop.jump; end++)
		at_head = common_position(inlinings, at_head, mark[end].position);

	uint64_t at_jump = common_position(inlinings, mark[end - 1].position, at_head);
	bool opens = !first || !is_within(inlinings, mark[first - 1].position, at_head);

	if (end == marks->len || !is_within(inlinings, mark[end].position, at_jump))
		g_array_insert_vals(marks, end, &(struct mark){ loop.jump, false, at_jump }, 1);
	if (opens)
		g_array_insert_vals(marks, first, &(struct mark){ loop.head, false, at_head }, 1);
}

/* Each mark has an entry for itself, and one for what follows it. */
static void write_table(GByteArray *table, const GArray *marks, struct cursor inlinings)
{
	const struct mark *mark = (const void *)marks->data;
	uint32_t offset = 0;
	uint64_t position = NO_POSITION;

	v8_add_position(table, 1, 0);
	for (guint left = marks->len; left; left--, mark++) {
		uint64_t after = NO_POSITION;

		if (mark->offset < offset)
			continue;
		/* What comes before a call mostly makes its arguments. */
		if (left > 1 && mark[1].is_call)
			after = common_position(inlinings, mark[1].position, mark->position);
		else if (left > 1)
			after = common_position(inlinings, mark->position, mark[1].position);
		v8_add_position(table, mark->offset - offset, mark->position - position);
		v8_add_position(table, 1, after - mark->position);
		offset = mark->offset + 1;
		position = after;
	}
}

GBytes *v8_give_maglev_positions(const struct v8_description *description, struct cursor parts)
{
	g_autoptr(GArray) all = v8_all_parts(parts);

	if (all->len < 5)
		return NULL;

	const struct part *inlinings = &g_array_index(all, struct part, all->len - 4);
	const struct part *safepoints = inlinings + 1, *code = inlinings + 2;
	const struct part *relocations = inlinings + 3;

	/* Without room for all four, a function's part is in the first one's place. */
	if (inlinings->head.script || !safepoints->data.at)
		return NULL;

	g_autoptr(GArray) marks = g_array_new(false, false, sizeof(struct mark));
	g_autoptr(GArray) loops = g_array_new(false, false, sizeof(struct loop));
	g_autoptr(GByteArray) table = g_byte_array_new();

	mark_calls(marks, *safepoints, code, relocations->data);
	mark_checks(marks, loops, code, relocations);
	g_array_sort(marks, compare_marks);
	for (guint i = 0; i < MIN(loops->len, MOST_LOOPS); i++)
		mark_loop(marks, g_array_index(loops, struct loop, i), inlinings->data);
	write_table(table, marks, inlinings->data);

	struct v8_description head = { description->head, V8_OPTIMISED, description->base };
	struct v8_part table_head = { .width = 1, .bytes = table->len };
	GByteArray *shrunk = g_byte_array_new();

	g_byte_array_append(shrunk, (const void *)&head, sizeof(head));
	g_byte_array_append(shrunk, parts.at,
			    safepoints->data.at - sizeof(struct v8_part) - parts.at);
	g_byte_array_append(shrunk, (const void *)&table_head, sizeof(table_head));
	g_byte_array_append(shrunk, table->data, table->len);
	g_byte_array_append(shrunk, (const uint8_t[8]){}, -table->len % 8);
	return g_byte_array_free_to_bytes(shrunk);
}
