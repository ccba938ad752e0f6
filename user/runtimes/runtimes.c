#include "runtimes/runtimes.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/notice.h"
#include "base/page.h"
#include "base/quantity.h"
#include "base/random.h"
#include "messages.h"
#include "registers.h"
#include "runtimes/codes.h"
#include "runtimes/merge.h"
#include "runtimes/table.h"
#include "runtimes/walkers.h"

#define LEAST_CODE_BYTES 512
/* Of the descriptions from one waiting thread. A crafted stack could have hundreds of MiB. */
#define MOST_READING_BYTES (4 * MIB)

struct runtimes {
	struct bpf_object *sampler;
	uint32_t *loaded;
	struct walkers *walkers[RUNTIME_KINDS]; /* NULL until the runtime is met */
	bool cannot_load[RUNTIME_KINDS];
	uint64_t seed;
	uint32_t most_codes;
	size_t map_bytes, most_map_bytes;
	GArray *interpreters;	 /* struct interpreter, from number 1 */
	GHashTable *known_files; /* the number of each file's interpreter, by file_key */
	struct codes *codes;
	GHashTable *sent_stacks; /* the last of each sender */
};

struct runtimes *runtimes_create(struct bpf_object *sampler, uint32_t *loaded_runtimes,
				 size_t code_bytes)
{
	struct runtimes *runtimes = g_new0(struct runtimes, 1);

	runtimes->sampler = sampler;
	runtimes->loaded = loaded_runtimes;
	runtimes->seed = random_seed();
	runtimes->most_map_bytes = 6 * code_bytes;
	runtimes->most_codes = CLAMP(code_bytes / LEAST_CODE_BYTES, 256, 32768);
	runtimes->interpreters = g_array_new(false, false, sizeof(struct interpreter));
	runtimes->known_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	runtimes->codes = codes_create(runtimes->most_codes, code_bytes);
	runtimes->sent_stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return runtimes;
}

void runtimes_destroy(struct runtimes *runtimes)
{
	for (uint32_t kind = 0; kind < RUNTIME_KINDS; kind++)
		g_clear_pointer(&runtimes->walkers[kind], walkers_destroy);
	g_array_unref(runtimes->interpreters);
	g_hash_table_unref(runtimes->known_files);
	codes_destroy(runtimes->codes);
	g_hash_table_unref(runtimes->sent_stacks);
	g_free(runtimes);
}

static bool have_walkers(struct runtimes *runtimes, enum runtime_kind kind)
{
	g_autoptr(GError) error = NULL;

	if (runtimes->walkers[kind] || runtimes->cannot_load[kind])
		return runtimes->walkers[kind];
	/* BPF goes on describing code until the drain that a full store asks for. */
	runtimes->walkers[kind] =
		walkers_load(runtimes->sampler, kind, runtimes->seed, 2 * runtimes->most_codes,
			     runtimes->most_map_bytes - runtimes->map_bytes, &error);
	runtimes->cannot_load[kind] = !runtimes->walkers[kind];
	if (error) {
		notice("the stacks of a runtime stay native: %s", error->message);
		return false;
	}
	runtimes->map_bytes += walkers_bytes(runtimes->walkers[kind]);
	*runtimes->loaded |= 1U << kind;
	return true;
}

void runtimes_expect(struct runtimes *runtimes, uint32_t kinds)
{
	for (uint32_t kind = 0; kind < RUNTIME_KINDS; kind++)
		if (kinds & 1U << kind && runtime_table[kind].walk)
			have_walkers(runtimes, kind);
}

size_t runtimes_bytes(const struct runtimes *runtimes)
{
	return runtimes ? runtimes->map_bytes + codes_bytes(runtimes->codes) : 0;
}

static const struct interpreter *interpreter_of(const struct runtimes *runtimes, uint32_t number)
{
	return &g_array_index(runtimes->interpreters, struct interpreter, number - 1);
}

/* Copies of one build, as containers have, share a number. */
static uint32_t number_of(struct runtimes *runtimes, const struct interpreter *interpreter)
{
	uint32_t number = 1;

	for (; number <= runtimes->interpreters->len; number++)
		if (memcmp(interpreter_of(runtimes, number), interpreter, sizeof(*interpreter)) ==
		    0)
			return number;
	if (number == MAX_INTERPRETERS) {
		notice_once("%u builds of runtimes were met, and the stacks of further ones stay "
			    "native; start hotmap again to read those",
			    number - 1);
		return 0;
	}
	g_array_append_vals(runtimes->interpreters, interpreter, 1);
	walkers_add_interpreter(runtimes->walkers[interpreter->kind], number, interpreter);
	return number;
}

static void measure_distances(const struct binary *binary, uint64_t state,
			      struct interpreter *interpreter)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);
	bool is_first = true;

	for (size_t i = 0; i < count; i++) {
		if (!(segments[i].flags & PF_X))
			continue;
		interpreter->last_code_offset = segments[i].offset & ~(page_bytes() - 1);
		interpreter->distances[1] = state - (segments[i].address - segments[i].offset);
		if (is_first)
			interpreter->distances[0] = interpreter->distances[1];
		is_first = false;
	}
}

static uint32_t recognize(struct runtimes *runtimes, struct binary *binary, const char *path)
{
	for (uint32_t kind = 0; kind < RUNTIME_KINDS; kind++) {
		struct interpreter interpreter = { .kind = kind };
		uint64_t state;

		if (!runtime_table[kind].recognize ||
		    !runtime_table[kind].recognize(binary, path ?: "a file", interpreter.layout,
						   &state))
			continue;
		measure_distances(binary, state, &interpreter);
		return have_walkers(runtimes, kind) ? number_of(runtimes, &interpreter) : 0;
	}
	return 0;
}

static char *file_key(const struct binary *binary)
{
	struct stat status;

	if (fstat(binary_fd(binary), &status) != 0)
		return NULL;
	return g_strdup_printf("%lu %lu %ld.%ld", status.st_dev, status.st_ino,
			       status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/* Reading a large file's symbols takes many samples' time, so it may be done ahead of them. */
uint32_t runtimes_recognize(struct runtimes *runtimes, struct binary *binary, const char *path)
{
	g_autofree char *key = file_key(binary);
	uint32_t number =
		key ? GPOINTER_TO_UINT(g_hash_table_lookup(runtimes->known_files, key)) : 0;

	number = number ?: recognize(runtimes, binary, path);
	if (key && number && g_hash_table_size(runtimes->known_files) < MAX_INTERPRETERS)
		g_hash_table_insert(runtimes->known_files, g_steal_pointer(&key),
				    GUINT_TO_POINTER(number));
	return number;
}

bool runtimes_is_library(const char *path)
{
	const char *name = strrchr(path, '/'), *library = runtime_table[STEPPING_RUNTIME].library;

	/* " (deleted)" may follow. */
	return name && library && g_str_has_prefix(name + 1, library);
}

bool runtimes_steps(const struct runtimes *runtimes, uint32_t interpreter)
{
	return interpreter && interpreter_of(runtimes, interpreter)->kind == STEPPING_RUNTIME;
}

void runtimes_add_process(struct runtimes *runtimes, uint32_t pid, uint32_t interpreter,
			  const struct code_mapping *code)
{
	if (runtimes_steps(runtimes, interpreter))
		walkers_add_process(runtimes->walkers[STEPPING_RUNTIME], pid, interpreter,
				    interpreter_state(interpreter_of(runtimes, interpreter), code));
}

static void *sender_of(uint64_t token)
{
	return GSIZE_TO_POINTER(token % (1UL << RUNTIME_SENDER_BITS));
}

void runtimes_receive(struct runtimes *runtimes, const void *message, size_t bytes)
{
	const struct runtime_stack *stack = message;

	if (*(const uint64_t *)message == MESSAGE_RUNTIME_CODE)
		codes_add(runtimes->codes, message, bytes);
	else
		g_hash_table_insert(runtimes->sent_stacks, sender_of(stack->token),
				    g_memdup2(message, bytes));
}

static void merge_into(struct walk *walk, const struct runtime_stack *stack)
{
	struct runtime_merge merge;

	if (!stack->count)
		return;
	merge_start(&merge);
	while (merge_step(&merge, walk, stack))
		continue;
	memcpy(walk->frames, merge.frames, merge.depth * sizeof(*merge.frames));
	walk->depth = merge.depth;
	if (merge.is_cut)
		walk->end = STACK_TOO_DEEP;
}

static const struct runtime_stack *sent_stack(const struct runtimes *runtimes, uint64_t token)
{
	const struct runtime_stack *stack =
		g_hash_table_lookup(runtimes->sent_stacks, sender_of(token));

	return stack && stack->token == token ? stack : NULL;
}

bool runtimes_start_copy(struct runtimes *runtimes, uint64_t token, struct walk *walk)
{
	const struct runtime_stack *stack = sent_stack(runtimes, token);

	if (!stack || !stack->next.pc)
		return false;
	*walk = (struct walk){ .pc = stack->next.pc,
			       .known = 1U << ARCH_STACK_POINTER | 1U << ARCH_FRAME_POINTER,
			       .depth = stack->count,
			       .word_bytes = sizeof(uint64_t) };
	walk->registers[ARCH_STACK_POINTER] = stack->next.sp;
	walk->registers[ARCH_FRAME_POINTER] = stack->next.fp;
	memcpy(walk->frames, stack->words, stack->count * sizeof(*stack->words));
	return true;
}

void runtimes_finish_copy(struct runtimes *runtimes, uint64_t token, struct walk *walk)
{
	const struct runtime_stack *stack = sent_stack(runtimes, token);

	if (stack && !stack->next.pc)
		merge_into(walk, stack);
}

const char *runtimes_name(struct runtimes *runtimes, uint64_t frame, GArray *lines)
{
	const struct runtime *runtime = codes_name(runtimes->codes, frame, lines);

	return runtime ? runtime->module : NULL;
}

bool runtimes_need_drain(const struct runtimes *runtimes)
{
	return codes_are_full(runtimes->codes);
}

static void withdraw_code(const struct code_message *code, void *runtimes)
{
	walkers_forget_code(((struct runtimes *)runtimes)->walkers[code->runtime], code->id);
}

void runtimes_drained(struct runtimes *runtimes)
{
	codes_drained(runtimes->codes, withdraw_code, runtimes);
}

struct runtime_reading {
	struct runtime_port port;
	uint32_t tid;
	GHashTable *codes; /* descriptions, as GBytes, by id */
	size_t code_bytes;
	struct runtime_walk walk;
	struct walk native;
};

static bool read_thread(struct runtime_port *port, void *to, size_t bytes, uint64_t address)
{
	struct iovec ours = { to, bytes }, theirs = { GSIZE_TO_POINTER(address), bytes };

	return process_vm_readv((pid_t)((struct runtime_reading *)port)->tid, &ours, 1, &theirs, 1,
				0) == (ssize_t)bytes;
}

static void keep_code(struct runtime_port *port, const struct code_message *code, size_t bytes)
{
	struct runtime_reading *reading = (struct runtime_reading *)port;
	void *id = GSIZE_TO_POINTER(code->id);

	if (reading->code_bytes >= MOST_READING_BYTES || g_hash_table_contains(reading->codes, id))
		return;
	reading->code_bytes += bytes;
	g_hash_table_insert(reading->codes, id, g_bytes_new(code, bytes));
}

struct runtime_reading *runtimes_plan_reading(const struct runtimes *runtimes, uint32_t interpreter,
					      const struct code_mapping *code, uint32_t tid,
					      uint64_t thread_pointer,
					      const struct user_registers *registers,
					      const struct walk *native)
{
	struct runtime_reading *reading = g_new0(struct runtime_reading, 1);

	reading->port = (struct runtime_port){ read_thread, keep_code, &reading->native };
	reading->native = *native;
	reading->walk.registers = *registers;
	reading->tid = tid;
	reading->codes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
	reading->walk.interpreter = *interpreter_of(runtimes, interpreter);
	reading->walk.state = interpreter_state(&reading->walk.interpreter, code);
	reading->walk.thread_pointer = thread_pointer;
	reading->walk.seed = runtimes->seed;
	reading->walk.thread_key = random_seed();
	return reading;
}

void runtime_reading_run(void *item)
{
	struct runtime_reading *reading = item;

	runtime_table[reading->walk.interpreter.kind].walk(&reading->walk, &reading->port);
}

void runtime_reading_destroy(void *reading)
{
	g_hash_table_unref(((struct runtime_reading *)reading)->codes);
	g_free(reading);
}

void runtimes_finish_reading(struct runtimes *runtimes, const struct runtime_reading *reading,
			     struct walk *walk)
{
	GHashTableIter each;
	void *description;

	g_hash_table_iter_init(&each, reading->codes);
	while (g_hash_table_iter_next(&each, NULL, &description)) {
		size_t bytes;
		const void *code = g_bytes_get_data(description, &bytes);

		codes_add(runtimes->codes, code, bytes);
	}
	*walk = reading->native;
	merge_into(walk, &reading->walk.stack);
}
