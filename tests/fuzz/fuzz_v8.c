/*
 * The input is a process's memory, in which each byte stands for a word so that pointers often hit.
 * Its stack is walked, and the frames are named. It is also the parts of each form of description,
 * and the text of their script.
 */
#include "registers.h"
#include "runtimes/merge.h"
#include "runtimes/v8/v8.h"

#define OBJECT_BYTES 64
#define NATIVE_FRAMES 8

struct process {
	struct runtime_port port;
	struct runtime_naming naming;
	const uint8_t *data;
	size_t size;
	GHashTable *descriptions; /* of GBytes, by id */
};

/* clang-format off */
static const struct v8_layout layout = {
	.first_function_type = 128, .last_function_type = 129, .shared_type = 130,
	.script_type = 131, .scope_type = 132, .code_type = 133, .bytecode_type = 134,
	.bytes_type = 135, .trusted_bytes_type = 136,
	.function_shared = 8, .shared_scope = 16, .shared_script = 24, .shared_flags = 32,
	.scope_flags = 8, .scope_first_local_index = 3, .stream_header = 16,
	.code_data = 8, .code_table = 16, .code_flags = 28, .code_size = 32, .baseline_kind = 4,
	.bytecode_table = 16, .bytecode_start = 24,
	.inlined_count_index = 0, .literals_index = 1, .number_index = 2, .shared_index = 3,
	.inlinings_index = 4, .opcode_sizes = { 1, 1, 1, 0x12, 0x23 },
};
/* clang-format on */

/* An address of code, a tagged integer, or a tagged pointer. */
static uint64_t word_of(uint8_t byte)
{
	if (byte & 0x80)
		return (byte & 0x7f) * OBJECT_BYTES + 1;
	return byte & 0x40 ? (uint64_t)(byte & 0x3f) << 32 : (uint64_t)byte * OBJECT_BYTES;
}

static bool read_memory(struct runtime_port *port, void *to, size_t bytes, uint64_t address)
{
	const struct process *process = (const void *)port;

	if (address / 8 >= process->size || bytes / 8 >= process->size - address / 8)
		return false;
	for (size_t done = 0; done < bytes; done += 8) {
		uint8_t byte = process->data[(address + done) / 8];
		/* Only a map's type has two bytes. */
		uint64_t word = bytes == sizeof(uint16_t) ? byte : word_of(byte);

		memcpy((uint8_t *)to + done, &word, MIN(sizeof(word), bytes - done));
	}
	return true;
}

static void describe(struct runtime_port *port, const struct code_message *code, size_t bytes)
{
	g_hash_table_insert(((struct process *)port)->descriptions, GSIZE_TO_POINTER(code->id),
			    v8_shrink(code, bytes) ?: g_bytes_new(code, bytes));
}

static const struct code_message *find(struct runtime_naming *naming, uint64_t id, size_t *bytes)
{
	struct process *process = G_STRUCT_MEMBER_P(naming, -offsetof(struct process, naming));
	GBytes *found = g_hash_table_lookup(process->descriptions, GSIZE_TO_POINTER(id));

	return found ? g_bytes_get_data(found, bytes) : NULL;
}

static void name(struct process *process, uint64_t frame)
{
	g_autoptr(GArray) lines = runtime_lines_create();
	size_t bytes;
	const struct code_message *code = find(&process->naming, FRAME_CODE_ID(frame), &bytes);

	process->naming.lines = lines;
	if (!code || !v8_name(code, bytes, FRAME_POSITION(frame), &process->naming))
		return;
	g_assert(lines->len);
	for (guint i = 0; i < lines->len; i++) {
		const struct source_line *line = &g_array_index(lines, struct source_line, i);

		g_assert(g_utf8_validate(line->function, -1, NULL) &&
			 g_utf8_validate(line->file ?: "", -1, NULL));
	}
}

static void walk_and_name(struct process *process)
{
	static struct walk native = { .depth = NATIVE_FRAMES };
	struct runtime_walk walk = {};
	struct runtime_merge merge;

	for (uint32_t i = 0; i < NATIVE_FRAMES; i++) {
		native.frames[i] = process->data[0] >> i & 1 ? FRAME_OF_FILE(1, i) : 1024 + 100 * i;
		native.stack_pointers[i] = OBJECT_BYTES * i;
		walk_note_frame_pointer(&native, i);
	}
	native.end = process->size % 2 ? STACK_TABLE_NOT_READY : STACK_WHOLE;
	native.registers[ARCH_FRAME_POINTER] = OBJECT_BYTES * NATIVE_FRAMES;
	memcpy(walk.interpreter.layout, &layout, sizeof(layout));
	process->port.native = &native;
	v8_walk(&walk, &process->port);
	g_assert(walk.stack.count == walk.stack.used);
	merge_start(&merge);
	while (merge_step(&merge, &native, &walk.stack))
		continue;
	g_assert(native.end != STACK_WHOLE ||
		 (merge.word == walk.stack.count && merge.depth >= NATIVE_FRAMES));
	for (uint32_t i = 0; i < merge.depth; i++)
		if (FRAME_IS_RUNTIME(merge.frames[i]))
			name(process, merge.frames[i]);
}

static void describe_input(struct process *process, uint64_t id, enum v8_form form)
{
	struct v8_description head = { .head.id = id, .form = form };
	struct v8_part text = { .width = 1 + process->size % 2, .bytes = process->size / 8 * 8 };
	g_autoptr(GByteArray) message = g_byte_array_new();

	g_byte_array_append(message, (const void *)&head, sizeof(head));
	if (form == V8_PIECE)
		g_byte_array_append(message, (const void *)&text, sizeof(text));
	g_byte_array_append(message, process->data, process->size);
	describe(&process->port, (const void *)message->data, message->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	g_autoptr(GHashTable) descriptions =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
	struct process process = {
		{ read_memory, describe }, { .find = find }, data, size, descriptions
	};

	walk_and_name(&process);
	describe_input(&process, 0, V8_SCRIPT);
	for (uint64_t index = 0; index < 3; index++)
		describe_input(&process, V8_PIECE_ID(0, index), V8_PIECE);
	for (enum v8_form form = V8_FUNCTION; form <= V8_LINE_ENDS; form++) {
		describe_input(&process, 1, form);
		for (uint32_t position = 0; position < RUNTIME_NO_POSITION;
		     position = 8 * position + 1)
			name(&process, FRAME_OF_RUNTIME(1UL, position));
	}
	return 0;
}
