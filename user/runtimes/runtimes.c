#include "runtimes/runtimes.h"

#include <elf.h>
#include <sys/uio.h>

#include "base/notice.h"
#include "machine.h"
#include "messages.h"
#include "runtimes/codes.h"
#include "runtimes/merge.h"
#include "runtimes/table.h"
#include "runtimes/walkers.h"

#define LEAST_CODE_BYTES 512

struct runtimes {
	struct bpf_object *sampler;
	uint32_t *has_walkers;
	struct walkers *walkers; /* NULL until a runtime is met */
	bool cannot_load;
	uint64_t seed;
	uint32_t most_codes;
	GArray *interpreters; /* struct interpreter, from number 1 */
	struct codes *codes;
	GHashTable *sent_stacks; /* the last of each sender */
};

struct runtimes *runtimes_create(struct bpf_object *sampler, uint32_t *has_runtime_walkers,
				 size_t memory_bytes)
{
	struct runtimes *runtimes = g_new0(struct runtimes, 1);

	runtimes->sampler = sampler;
	runtimes->has_walkers = has_runtime_walkers;
	runtimes->most_codes = CLAMP(memory_bytes / LEAST_CODE_BYTES, 256, 32768);
	runtimes->interpreters = g_array_new(false, false, sizeof(struct interpreter));
	runtimes->codes = codes_create(runtimes->most_codes, memory_bytes);
	runtimes->sent_stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return runtimes;
}

void runtimes_destroy(struct runtimes *runtimes)
{
	g_clear_pointer(&runtimes->walkers, walkers_destroy);
	g_array_unref(runtimes->interpreters);
	codes_destroy(runtimes->codes);
	g_hash_table_unref(runtimes->sent_stacks);
	g_free(runtimes);
}

static bool have_walkers(struct runtimes *runtimes)
{
	g_autoptr(GError) error = NULL;

	if (runtimes->walkers || runtimes->cannot_load)
		return runtimes->walkers;
	runtimes->seed = (uint64_t)g_random_int() << 32 | g_random_int();
	/* BPF goes on describing code until the drain that a full store asks for. */
	runtimes->walkers =
		walkers_load(runtimes->sampler, runtimes->seed, 2 * runtimes->most_codes, &error);
	runtimes->cannot_load = !runtimes->walkers;
	if (error)
		notice("the stacks of runtimes stay native: %s", error->message);
	*runtimes->has_walkers = runtimes->walkers != NULL;
	return runtimes->walkers;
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
	walkers_add_interpreter(runtimes->walkers, number, interpreter);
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
		interpreter->last_code_offset = segments[i].offset & ~(PAGE_BYTES - 1UL);
		interpreter->distances[1] = state - (segments[i].address - segments[i].offset);
		if (is_first)
			interpreter->distances[0] = interpreter->distances[1];
		is_first = false;
	}
}

uint32_t runtimes_recognize(struct runtimes *runtimes, struct binary *binary, const char *path)
{
	for (uint32_t kind = 0; kind < RUNTIME_KINDS; kind++) {
		struct interpreter interpreter = { .kind = kind };
		uint64_t state;

		if (!runtime_table[kind].recognize(binary, path ?: "a file", interpreter.layout,
						   &state))
			continue;
		measure_distances(binary, state, &interpreter);
		return have_walkers(runtimes) ? number_of(runtimes, &interpreter) : 0;
	}
	return 0;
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

void runtimes_finish_copy(struct runtimes *runtimes, uint64_t token, struct walk *walk)
{
	const struct runtime_stack *stack =
		g_hash_table_lookup(runtimes->sent_stacks, sender_of(token));

	if (stack && stack->token == token)
		merge_into(walk, stack);
}

const char *runtimes_name(struct runtimes *runtimes, uint64_t frame, struct runtime_line *line)
{
	const struct runtime *runtime = codes_name(runtimes->codes, frame, line);

	return runtime ? runtime->module : NULL;
}

bool runtimes_need_drain(const struct runtimes *runtimes)
{
	return codes_are_full(runtimes->codes);
}

static void withdraw_code(uint64_t id, void *walkers)
{
	walkers_forget_code(walkers, id);
}

void runtimes_drained(struct runtimes *runtimes)
{
	codes_drained(runtimes->codes, withdraw_code, runtimes->walkers);
}

struct runtime_reading {
	struct runtime_port port;
	uint32_t tid;
	GPtrArray *codes; /* of GBytes, each a description */
	struct runtime_walk walk;
};

static bool read_thread(struct runtime_port *port, void *to, size_t bytes, uint64_t address)
{
	struct iovec ours = { to, bytes }, theirs = { GSIZE_TO_POINTER(address), bytes };

	return process_vm_readv((pid_t)((struct runtime_reading *)port)->tid, &ours, 1, &theirs, 1,
				0) == (ssize_t)bytes;
}

static void keep_code(struct runtime_port *port, const struct code_message *code, size_t bytes)
{
	g_ptr_array_add(((struct runtime_reading *)port)->codes, g_bytes_new(code, bytes));
}

struct runtime_reading *runtimes_plan_reading(const struct runtimes *runtimes, uint32_t interpreter,
					      const struct code_mapping *code, uint32_t tid,
					      uint64_t thread_pointer)
{
	struct runtime_reading *reading = g_new0(struct runtime_reading, 1);

	reading->port = (struct runtime_port){ read_thread, keep_code };
	reading->tid = tid;
	reading->codes = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	reading->walk.interpreter = *interpreter_of(runtimes, interpreter);
	reading->walk.state = interpreter_state(&reading->walk.interpreter, code);
	reading->walk.thread_pointer = thread_pointer;
	reading->walk.seed = runtimes->seed;
	return reading;
}

void runtime_reading_run(void *item)
{
	struct runtime_reading *reading = item;

	runtime_table[reading->walk.interpreter.kind].walk(&reading->walk, &reading->port);
}

void runtime_reading_destroy(void *reading)
{
	g_ptr_array_unref(((struct runtime_reading *)reading)->codes);
	g_free(reading);
}

void runtimes_finish_reading(struct runtimes *runtimes, const struct runtime_reading *reading,
			     struct walk *walk)
{
	for (guint i = 0; i < reading->codes->len; i++) {
		size_t bytes;
		const void *code = g_bytes_get_data(reading->codes->pdata[i], &bytes);

		codes_add(runtimes->codes, code, bytes);
	}
	merge_into(walk, &reading->walk.stack);
}
