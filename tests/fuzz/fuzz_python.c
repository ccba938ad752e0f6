/*
 * The input is a process's memory, in which each byte stands for a word so that pointers often hit.
 * It is walked as each version, and what that describes is named. It is a description itself too.
 */
#include "runtimes/merge.h"
#include "runtimes/python/python.h"

struct memory {
	struct runtime_port port;
	const uint8_t *data;
	size_t size;
};

static bool read_memory(struct runtime_port *port, void *to, size_t bytes, uint64_t address)
{
	const struct memory *memory = (const void *)port;

	if (!address || address / 8 >= memory->size || bytes / 8 >= memory->size - address / 8)
		return false;
	for (size_t done = 0; done < bytes; done += 8) {
		uint8_t byte = memory->data[(address + done) / 8];
		uint64_t word = byte & 0x80 ? (byte & 0x7f) * 8 : byte;

		memcpy((uint8_t *)to + done, &word, MIN(sizeof(word), bytes - done));
	}
	return true;
}

static void name(struct runtime_port *port, const struct code_message *code, size_t bytes)
{
	static const uint32_t positions[] = { 0, 1, 9, 500, RUNTIME_NO_POSITION };

	for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
		g_autoptr(GArray) lines = runtime_lines_create();

		if (python_name(code, bytes, positions[i], &(struct runtime_naming){ lines }))
			g_assert(g_utf8_validate(
				g_array_index(lines, struct source_line, 0).function, -1, NULL));
	}
}

static void merge_with_native(const struct runtime_stack *stack)
{
	static struct walk native = { .depth = 16 };
	struct runtime_merge merge;
	uint32_t steps = 0;

	for (uint32_t i = 0; i < native.depth; i++)
		native.stack_pointers[i] = 64 * i;
	merge_start(&merge);
	while (merge_step(&merge, &native, stack))
		g_assert(++steps < MERGE_MOST_STEPS);
}

static void name_as_description(const uint8_t *data, size_t size, uint32_t minor)
{
	size_t bytes = offsetof(struct python_code, lines) + size;
	g_autofree uint8_t *description = g_malloc0(bytes);
	struct python_code head = { .minor = minor, .first_line = 1 };

	memcpy(&head.name, data, MIN(size, sizeof(head.name)));
	head.name.width = 1U << size % 3;
	memcpy(description, &head, bytes - size);
	memcpy(description + bytes - size, data, size);
	name(NULL, (const void *)description, bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory memory = { { read_memory, name }, data, size };

	for (uint32_t minor = 10; size && python_layout_of(minor); minor++) {
		struct runtime_walk walk = { .state = 8, .thread = 8UL * (data[0] & 1) };

		memcpy(walk.interpreter.layout, python_layout_of(minor),
		       sizeof(struct python_layout));
		python_walk(&walk, &memory.port);
		g_assert(walk.stack.count <= walk.stack.used &&
			 walk.stack.used <= STACK_MAX_FRAMES);
		merge_with_native(&walk.stack);
		name_as_description(data, size, minor);
	}
	return 0;
}
