// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Puts a runtime's frames into the native stack that the sampler has just walked. It shares the
 * sampler's unwinders and ring, and is reached through core/runtime_frames.h.
 */
#include "core/user_stack.h"
#include "runtimes/merge.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile uint64_t id_seed;
struct interpreter interpreters[MAX_INTERPRETERS];

/* The ids of the code that user space has been told of. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, uint32_t);
} described SEC(".maps");

SHARED_INLINE bool runtime_read(struct runtime_walk *walk, void *to, uint64_t bytes,
				uint64_t address)
{
	return bpf_probe_read_user(to, bytes, (void *)address) == 0;
}

SHARED_INLINE bool runtime_code_is_new(struct runtime_walk *walk, uint64_t id)
{
	return !bpf_map_lookup_elem(&described, &id) &&
	       bpf_map_update_elem(&described, &id, &(uint32_t){ 0 }, BPF_NOEXIST) == 0;
}

SHARED_INLINE void runtime_send_code(struct runtime_walk *walk, struct code_message *message,
				     uint64_t bytes)
{
	message->kind = MESSAGE_RUNTIME_CODE;
	if (!send_message(message, bytes))
		bpf_map_delete_elem(&described, &(uint64_t){ message->id });
}

#define RUNTIME_FUNCTION VERIFIED_ONCE
#define RUNTIME_LOOP(name, type, step)                                                             \
	static long name##_next(uint32_t index, typeof(type) **walk)                               \
	{                                                                                          \
		return !step(*walk);                                                               \
	}                                                                                          \
	SHARED_INLINE void name(typeof(type) *walk, uint32_t limit)                                \
	{                                                                                          \
		bpf_loop(limit, name##_next, &(typeof(type) *){ walk }, 0);                        \
	}

#include "runtimes/python/walk.h"

/* A merge takes the room of what a walk no longer needs. */
struct runtime_work {
	union {
		struct {
			struct runtime_walk walk;
			struct runtime_merge merge;
		};
		struct python_walk python;
	};
};

PER_CONTEXT(runtime_work)

SHARED_INLINE void walk_by_kind(struct runtime_work *work)
{
	if (work->walk.interpreter.kind == RUNTIME_PYTHON)
		python_walk_thread(&work->python);
}

/* What was learnt of a process or a thread. All CPUs share them; a torn entry matches no key. */
#define HINTS 4096

struct hint {
	uint64_t key_xor_value;
	uint64_t value;
};

struct hint hints[HINTS];

SHARED_INLINE uint64_t recall(uint64_t key)
{
	volatile struct hint *hint = &hints[key % HINTS];
	uint64_t value = hint->value;

	return (hint->key_xor_value ^ value) == key ? value : 0;
}

SHARED_INLINE void remember(uint64_t key, uint64_t value)
{
	if (recall(key) != value)
		hints[key % HINTS] = (struct hint){ key ^ value, value };
}

/* User addresses have at most 56 bits, which leaves room for an interpreter's number. */
#define NUMBER_SHIFT 56

/*
 * The number of the process's interpreter and the address of its state, or 0. A walk that ended for
 * want of a table may not have reached the interpreter's code, hence the hint.
 */
VERIFIED_ONCE uint64_t find_interpreter(struct code_cache *cache, uint64_t process_key)
{
	if (!cache)
		return 0;

	struct process_code *process = current_process_code(cache);

	for (uint32_t i = 0; i < CACHED_MAPPINGS && i < process->count; i++) {
		struct code *code = &process->recent[i];
		uint64_t number = code->file.interpreter % MAX_INTERPRETERS;

		if (!number)
			continue;

		uint64_t state = interpreter_state(&interpreters[number], &code->mapping);
		uint64_t place = number << NUMBER_SHIFT | state % (1UL << NUMBER_SHIFT);

		remember(process_key, place);
		return place;
	}
	return recall(process_key);
}

/* Fills the walk's stack. False if the process has no runtime. */
SHARED_INLINE bool walk_runtime(struct runtime_work *work, struct code_cache *cache)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint64_t process_key = hash_step(id_seed, arch_address_space(task->mm));
	uint64_t place = find_interpreter(cache, process_key);

	if (!place)
		return false;

	struct runtime_walk *walk = &work->walk;
	uint64_t thread_key = hash_step(process_key, task->pid);

	walk->interpreter = interpreters[place >> NUMBER_SHIFT];
	walk->state = place % (1UL << NUMBER_SHIFT);
	walk->thread_pointer = arch_thread_pointer(task);
	walk->thread = recall(thread_key);
	walk->seed = id_seed;
	walk->stack.count = walk->stack.used = walk->stack.is_cut = 0;
	walk_by_kind(work);
	remember(thread_key, walk->thread);
	return true;
}

VERIFIED_ONCE int merge_one(struct runtime_work *work, struct walk *walk)
{
	return work && walk && merge_step(&work->merge, walk, &work->walk.stack);
}

struct merge_loop {
	struct runtime_work *work;
	struct walk *walk;
};

static long merge_next(uint32_t index, struct merge_loop *loop)
{
	return !merge_one(loop->work, loop->walk);
}

SHARED_INLINE void merge_into(struct walk *walk, struct runtime_work *work)
{
	merge_start(&work->merge);
	bpf_loop(MERGE_MOST_STEPS, merge_next, &(struct merge_loop){ work, walk }, 0);

	uint64_t depth = work->merge.depth;

	opaque(depth);
	if (depth > STACK_MAX_FRAMES ||
	    bpf_probe_read_kernel(walk->frames, depth * 8, work->merge.frames) != 0)
		return;
	walk->depth = depth;
	if (work->merge.is_cut)
		walk->end = STACK_TOO_DEEP;
}

/* Returns the token that the stack's copy is to carry, or 0. */
SHARED_INLINE uint64_t send_ahead_of_copy(struct runtime_stack *stack, uint32_t context)
{
	stack->kind = MESSAGE_RUNTIME_STACK;
	stack->token = bpf_ktime_get_ns() << RUNTIME_SENDER_BITS |
		       (bpf_get_smp_processor_id() * CONTEXTS + context);

	uint64_t count = stack->count;

	opaque(count);
	if (count > STACK_MAX_FRAMES ||
	    !send_message(stack, offsetof(struct runtime_stack, words) + count * 8))
		return 0;
	return stack->token;
}

SHARED_INLINE int add_frames(uint32_t context)
{
	struct unwinder *unwinder = unwinder_of(context);
	struct runtime_work *work = runtime_work_of(context);

	if (!unwinder || !work || unwinder->registers.is_32_bit ||
	    !walk_runtime(work, &unwinder->code))
		return 0;
	/* The same native words do not mean the same frames, so no later wait may reuse these. */
	unwinder->reads.count = 0;
	if (!work->walk.stack.count)
		return 0;
	if (unwinder->walk.end == STACK_TABLE_NOT_READY)
		unwinder->runtime_token = send_ahead_of_copy(&work->walk.stack, context);
	else
		merge_into(&unwinder->walk, work);
	return 0;
}

SEC("?perf_event")
int walk_at_sample(void *context)
{
	return add_frames(CONTEXT_SAMPLE);
}

SEC("?tracepoint")
int walk_at_hit(void *context)
{
	return add_frames(CONTEXT_TRACEPOINT);
}

SEC("?tp_btf/sched_switch")
int walk_at_switch(void *context)
{
	return add_frames(CONTEXT_SCHEDULER);
}

SEC("?tp_btf/sched_waking")
int walk_at_waking(void *context)
{
	return add_frames(CONTEXT_SCHEDULER);
}
