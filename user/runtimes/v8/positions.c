#include "runtimes/v8/positions.h"

#define OPCODE_WIDE 0
#define OPCODE_EXTRA_WIDE 1

struct inlining v8_inlining_of(struct cursor inlinings, uint64_t position)
{
	uint64_t index = POSITION_INLINING(position) - 1;
	struct inlining inlining = { .function = INT32_MAX };

	if (index < inlinings.left / sizeof(inlining))
		memcpy(&inlining, inlinings.at + index * sizeof(inlining), sizeof(inlining));
	return inlining;
}

static void write_signed(GByteArray *table, uint64_t number)
{
	uint64_t value = number << 1 ^ -(number >> 63);

	do {
		g_byte_array_append(table, &(uint8_t){ (value & 0x7f) | (value > 0x7f) << 7 }, 1);
	} while (value >>= 7);
}

void v8_add_position(GByteArray *table, uint32_t offset_change, uint64_t position_change)
{
	write_signed(table, offset_change);
	write_signed(table, position_change);
}

static int64_t read_signed(struct cursor *table)
{
	uint64_t value = cursor_uleb128(table);

	return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

/*
 * An entry has the change of the offset, whose sign is a flag, and the change of the source
 * position. What comes before the first entry belongs to the function's start.
 */
uint64_t v8_position_at(const struct part *function, struct part table, int64_t offset)
{
	uint64_t position = 0, found = POSITION_OF_CHARACTER(function->head.start);

	if (!table.data.left || offset < 0)
		return NO_POSITION;
	for (int64_t at = -1; table.data.left;) {
		int32_t change = (int32_t)read_signed(&table.data);

		at += change < 0 ? -(change + 1L) : change;
		position += read_signed(&table.data);
		if (table.data.failed)
			break;
		if (at > offset)
			return found;
		found = position & POSITION_IS_EXTERNAL ? found : position;
	}
	return table.head.is_cut ? NO_POSITION : found;
}

/* Baseline code has the length of its prologue, and of each instruction's machine code. */
int64_t v8_bytecode_offset_at(struct cursor *parts, uint64_t machine_offset)
{
	struct cursor sizes = v8_next_part(parts).data, lengths = v8_next_part(parts).data;
	struct cursor bytecode = v8_next_part(parts).data;
	size_t whole = bytecode.left;
	uint64_t end = cursor_uleb128(&lengths);

	if (machine_offset < end)
		return 0;
	while (!lengths.failed && bytecode.left) {
		int64_t offset = (int64_t)(whole - bytecode.left);
		uint8_t opcode = cursor_u8(&bytecode);
		uint32_t widening = opcode == OPCODE_WIDE ? 1 : opcode == OPCODE_EXTRA_WIDE ? 3 : 0;

		end += cursor_uleb128(&lengths);
		if (machine_offset < end)
			return offset;
		if (widening)
			opcode = cursor_u8(&bytecode);
		if (opcode >= sizes.left || !(sizes.at[opcode] % 16))
			break;
		cursor_take(&bytecode,
			    sizes.at[opcode] % 16 - 1 + sizes.at[opcode] / 16 * widening);
	}
	return -1;
}
