#include "input/spe/packets.h"

#include "level.h"

enum header {
	HEADER_PADDING = 0x00,
	HEADER_END = 0x01,
	HEADER_EXTENDED = 0x20, /* its low bits are the high ones of the next header's index */
	HEADER_EVENTS = 0x42,
	HEADER_SOURCE = 0x43,
	HEADER_OPERATION = 0x48,
	HEADER_CONTEXT = 0x64,
	HEADER_TIME = 0x71,
	HEADER_COUNTER = 0x98,
	HEADER_ADDRESS = 0xb0,
	HEADER_UNKNOWN = 0xff,
};

#define SIZE_BITS 0x30
#define ADDRESS_OF_PC 0
#define ADDRESS_OF_DATA 2
#define COUNTER_OF_TOTAL 0
#define CLASS_OF_ACCESSES 1
#define TOP_BYTE (0xffUL << 56)

struct packet {
	enum header kind;
	unsigned int index;
	uint64_t payload;
};

static struct packet parse_header(uint8_t header)
{
	if (header == HEADER_PADDING || header == HEADER_END || header == HEADER_TIME)
		return (struct packet){ header };
	if ((header & ~SIZE_BITS) == HEADER_EVENTS || (header & ~SIZE_BITS) == HEADER_SOURCE)
		return (struct packet){ header & ~SIZE_BITS };
	if ((header & ~3) == HEADER_OPERATION || (header & ~3) == HEADER_CONTEXT)
		return (struct packet){ header & ~3, header & 3 };
	if ((header & ~7) == HEADER_COUNTER || (header & ~7) == HEADER_ADDRESS)
		return (struct packet){ header & ~7, header & 7 };
	return (struct packet){ HEADER_UNKNOWN };
}

static struct packet read_packet(struct cursor *input)
{
	uint8_t first = cursor_u8(input);
	bool is_extended = (first & ~3) == HEADER_EXTENDED;
	uint8_t header = is_extended ? cursor_u8(input) : first;
	struct packet packet = parse_header(header);

	if (is_extended && packet.kind != HEADER_ADDRESS && packet.kind != HEADER_COUNTER)
		packet.kind = header == HEADER_PADDING ? HEADER_PADDING : HEADER_UNKNOWN;
	else if (is_extended)
		packet.index |= (first & 3) << 3;
	if (packet.kind > HEADER_END && packet.kind != HEADER_UNKNOWN)
		packet.payload = cursor_number(input, 1 << ((header & SIZE_BITS) >> 4));
	return packet;
}

/* The top byte has other things: the exception level beside a PC, and a tag beside data. */
static uint64_t whole_address(uint64_t payload)
{
	return payload >> 55 & 1 ? payload | TOP_BYTE : payload & ~TOP_BYTE;
}

static void set_operation(struct spe_record *record, struct packet packet)
{
	/* Such an access is atomic, exclusive, or merely ordered. */
	bool is_special = (packet.payload & 0xe2) == 0x02;

	record->op = OP_NONE;
	if (packet.index != CLASS_OF_ACCESSES)
		return;
	record->op = packet.payload & 1 ? OP_STORE : OP_LOAD;
	record->is_atomic = is_special && packet.payload & 0x0c;
}

static void apply_packet(struct spe_record *record, struct packet packet)
{
	switch (packet.kind) {
	case HEADER_ADDRESS:
		if (packet.index == ADDRESS_OF_DATA)
			record->address = whole_address(packet.payload);
		if (packet.index == ADDRESS_OF_PC) {
			record->pc = whole_address(packet.payload);
			record->in_kernel = packet.payload >> 61 & 3;
		}
		break;
	case HEADER_COUNTER:
		if (packet.index == COUNTER_OF_TOTAL)
			record->latency = packet.payload;
		break;
	case HEADER_OPERATION:
		set_operation(record, packet);
		break;
	case HEADER_EVENTS:
		record->events = packet.payload;
		break;
	case HEADER_SOURCE:
		record->source = packet.payload > UINT16_MAX ? UINT16_MAX : packet.payload;
		record->has_source = true;
		break;
	case HEADER_CONTEXT:
		record->context = packet.payload;
		record->has_context = true;
		break;
	case HEADER_TIME:
		record->ticks = packet.payload;
		break;
	default:
		break;
	}
}

enum spe_outcome spe_read(struct cursor *input, struct spe_record *record)
{
	const uint8_t *start = input->at;
	bool has_pc = false, is_damaged = false;

	while (input->left && *input->at == HEADER_PADDING)
		cursor_take(input, 1);
	if (input->at != start)
		return SPE_PADDING;
	*record = (struct spe_record){};
	while (input->left) {
		struct cursor before = *input;
		struct packet packet = read_packet(input);
		bool is_pc = packet.kind == HEADER_ADDRESS && packet.index == ADDRESS_OF_PC;

		if (input->failed)
			break;
		/* A record has one PC, so this is already the next one. */
		if ((is_pc && (has_pc || is_damaged)) ||
		    (size_t)(input->at - start) > SPE_MOST_RECORD_BYTES) {
			*input = before;
			return SPE_DAMAGED;
		}
		has_pc |= is_pc;
		is_damaged |= packet.kind == HEADER_UNKNOWN;
		apply_packet(record, packet);
		if (packet.kind == HEADER_END || packet.kind == HEADER_TIME)
			return has_pc && record->op && !is_damaged ? SPE_RECORD : SPE_DAMAGED;
	}
	return SPE_CUT_OFF;
}
