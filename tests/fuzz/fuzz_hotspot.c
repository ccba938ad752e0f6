/*
 * The input is a JVM's memory, in which each byte stands for a word so that pointers often hit. It
 * is walked as each version, and what that describes is named. The input is also a description, and
 * the library's file.
 */
#include "memory_file.h"
#include "runtimes/hotspot/hotspot.h"

/* The table of facts lies here, so that a walk gets past it. */
#define TABLE (1UL << 40)

struct memory {
	struct runtime_port port;
	const uint8_t *data;
	size_t size;
};

struct naming {
	struct runtime_naming common;
	const struct code_message *code;
	size_t bytes;
};

static uint64_t word_at(const struct memory *memory, uint64_t address)
{
	uint8_t byte = memory->data[address / 8 % memory->size];

	if (address == TABLE)
		return TABLE;
#ifdef INSTRUCTIONS
	if (byte >= 0x58 && byte < 0x60)
		return (const uint64_t[]){ INSTRUCTIONS }[byte - 0x58];
#endif
	/* Some have a second half, as the record of a place with inlined scopes does. */
	if (byte >= 0x60 && byte < 0x80)
		return (uint64_t)(byte & 0xf) << 32 | (byte & 0x1f);
	return byte & 0x80 ? (byte & 0x7f) * 8 : byte;
}

static bool read_memory(struct runtime_port *port, void *to, size_t bytes, uint64_t address)
{
	const struct memory *memory = (const void *)port;

	if (!address || (address > 2 * TABLE))
		return false;
	for (size_t done = 0; done < bytes; done += 8) {
		uint64_t word = word_at(memory, address + done);

		memcpy((uint8_t *)to + done, &word, MIN(sizeof(word), bytes - done));
	}
	return true;
}

static const struct code_message *find_itself(struct runtime_naming *naming, uint64_t id,
					      size_t *bytes)
{
	*bytes = ((struct naming *)naming)->bytes;
	return id % 2 ? ((struct naming *)naming)->code : NULL;
}

static void name(struct runtime_port *port, const struct code_message *message, size_t bytes)
{
	static const uint32_t positions[] = { 0, 500, RUNTIME_NO_POSITION };
	g_autofree struct code_message *code = g_memdup2(message, bytes);

	for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
		g_autoptr(GArray) lines = runtime_lines_create();
		struct naming naming = { { lines, find_itself }, code, bytes };

		if (hotspot_name(code, bytes, positions[i], &naming.common))
			g_assert(g_utf8_validate(
				g_array_index(lines, struct source_line, 0).function, -1, NULL));
	}
}

static void name_as_description(const uint8_t *data, size_t size, uint32_t version)
{
	static struct hotspot_code code = { .head.runtime = RUNTIME_HOTSPOT };

	size = MIN(size, sizeof(code.words));
	code.kind = data[0] % (HOTSPOT_CODE_FROZEN + 1);
	code.version = version;
	for (size_t part = 0; part < HOTSPOT_PARTS; part++)
		code.bytes[part] = data[(part + 1) % size];
	memcpy(code.words, data, size);
	name(NULL, &code.head, offsetof(struct hotspot_code, words) + size);
}

static void walk_as(struct memory *memory, uint32_t version)
{
	static struct walk native;
	struct runtime_walk walk = { .state = TABLE };
	struct hotspot_layout layout = { .version = version, .bytes = { 8, 64, 96, 48, 72 } };

	for (int fact = 0; fact < HOTSPOT_FACTS; fact++)
		layout.entries[fact] = fact;
	memcpy(walk.interpreter.layout, &layout, sizeof(layout));
	walk.registers.pc = word_at(memory, 0);
	for (uint64_t i = 0; i < UNWIND_REGISTERS; i++)
		walk.registers.general[i] = word_at(memory, 8 * (i + 1));
	walk_start(&native, &walk.registers);
	native.end = STACK_AT_JIT_CODE;
	/* A loop in the frames soon fills the stack. */
	native.depth = memory->size % 2 ? STACK_MAX_FRAMES - 16 : 0;
	memory->port.native = &native;
	hotspot_walk(&walk, &memory->port);
	g_assert(native.depth <= STACK_MAX_FRAMES && native.end <= STACK_AT_JIT_CODE);
}

static void recognize(const uint8_t *data, size_t size)
{
	g_autoptr(binary) binary = binary_open(memory_file(data, size), "/fuzz", -1, NULL);
	uint8_t layout[RUNTIME_LAYOUT_BYTES];
	uint64_t state;

	if (binary)
		hotspot_recognize(binary, "/" HOTSPOT_LIBRARY, layout, &state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory memory = { { read_memory, name }, data, size };

	if (size > SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0) {
		recognize(data, size);
		return 0;
	}
	for (uint32_t version = 17; size && version <= 25; version += 8) {
		walk_as(&memory, version);
		name_as_description(data, size, version);
	}
	return 0;
}
