#include "input/trace/flow.h"

#include "base/word_hash.h"
#include "stack.h"

#define PENDING_BITS 14
/* How far down the stack a return, or a jump out of a function, is looked for. */
#define MOST_FRAMES_LEFT 256
/* A fork's record is small and its parent's calls may be many, so only so many get a copy. */
#define MOST_HEIRS 4096

/* A call that has not returned, or the place at which a signal came. */
struct open_call {
	uint64_t return_address;
	uint64_t function;
	const struct stack *stack; /* it ends in the call */
	bool is_signal;
};

struct thread {
	GArray *calls; /* struct open_call, outermost first */
	bool has_root;
	struct step last;	 /* its location is NULL if there was none */
	uint64_t interrupted_at; /* since then; else 0 */
};

/* Loops run the same instructions again and again, so counts gather here first. */
struct pending {
	const struct stack *callers;
	const struct location *location;
	const struct task *task;
	uint16_t cpu_plus_one, node_plus_one;
	bool truncated;
	uint64_t instructions, calls;
};

struct flow {
	struct profile *profile;
	int instructions_event, calls_event;
	GHashTable *threads; /* by TID */
	struct thread *thread;
	struct sample_key key;
	struct pending pending[1 << PENDING_BITS];
};

static void destroy_thread(void *item)
{
	g_array_unref(((struct thread *)item)->calls);
	g_free(item);
}

static int add_event(struct profile *profile, const char *name)
{
	return profile_add_event(profile, &(struct profile_event){ .name = name,
								   .detail = "every one (Intel PT)",
								   .unit = "count" });
}

struct flow *flow_create(struct profile *profile)
{
	struct flow *flow = g_new0(struct flow, 1);

	flow->profile = profile;
	flow->instructions_event = flow->calls_event = -1;
	flow->threads = g_hash_table_new_full(word_hash, NULL, NULL, destroy_thread);
	return flow;
}

static void add_samples(struct profile *profile, struct sample_key key, int event, uint64_t count)
{
	key.event = event;
	if (event < 0)
		tally_add(profile->accounting.lost, "too-many-events", count);
	else if (count)
		profile_add(profile, &key, &(struct sample_values){ count, count });
}

static bool has_room(const struct flow *flow)
{
	return profile_bytes(flow->profile) < FLOW_MOST_PROFILE_BYTES;
}

static void add_events(struct flow *flow)
{
	flow->instructions_event = add_event(flow->profile, "instructions");
	flow->calls_event = add_event(flow->profile, TRACED_CALLS_EVENT);
}

static void flush(struct flow *flow, const struct pending *pending)
{
	struct profile *profile = flow->profile;
	const struct location *location = pending->location;
	struct sample_key key = { .task = pending->task,
				  .cpu_plus_one = pending->cpu_plus_one,
				  .node_plus_one = pending->node_plus_one,
				  .truncated = pending->truncated };

	if (!location)
		return;
	if (flow->instructions_event < 0)
		add_events(flow);
	key.stack = has_room(flow) ? profile_stack(profile, pending->callers, location)
				   : profile_find_stack(profile, pending->callers, location->module,
							location->offset);
	if (!key.stack) {
		key.stack = profile_stack(profile, NULL, location);
		key.truncated = true;
	}
	if (key.truncated && flow->calls_event >= 0)
		tally_add(profile->accounting.incomplete,
			  has_room(flow) ? "callers-not-traced" : "no-memory",
			  pending->instructions + pending->calls);
	add_samples(profile, key, flow->instructions_event, pending->instructions);
	add_samples(profile, key, flow->calls_event, pending->calls);
}

void flow_finish(struct flow *flow)
{
	for (size_t i = 0; i < G_N_ELEMENTS(flow->pending); i++)
		flush(flow, &flow->pending[i]);
	/* A trace of which all is lost still has its losses to show. */
	if (!flow->profile->events->len)
		add_events(flow);
	g_hash_table_unref(flow->threads);
	g_free(flow);
}

static struct thread *thread_of(struct flow *flow, uint32_t tid)
{
	struct thread *thread = g_hash_table_lookup(flow->threads, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->calls = g_array_new(false, false, sizeof(struct open_call));
		g_hash_table_insert(flow->threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

void flow_enter(struct flow *flow, uint32_t tid, const struct sample_key *key)
{
	flow->thread = thread_of(flow, tid);
	flow->key = *key;
}

static void restart(struct thread *thread, bool has_root)
{
	*thread = (struct thread){ g_array_set_size(thread->calls, 0), has_root };
}

void flow_lose_track(struct flow *flow)
{
	restart(flow->thread, false);
}

void flow_interrupt(struct flow *flow, uint64_t address)
{
	/* Of two with no step between them, the second came at the start of the first's handler. */
	flow->thread->interrupted_at = flow->thread->interrupted_at ?: address;
}

void flow_fork(struct flow *flow, uint32_t tid, uint32_t parent_tid, bool is_thread)
{
	const struct thread *parent =
		g_hash_table_size(flow->threads) < MOST_HEIRS
			? g_hash_table_lookup(flow->threads, GUINT_TO_POINTER(parent_tid))
			: NULL;
	struct thread *child = thread_of(flow, tid);

	restart(child, is_thread || (parent && parent->has_root));
	if (!is_thread && parent && parent != child)
		g_array_append_vals(child->calls, parent->calls->data, parent->calls->len);
}

void flow_exit(struct flow *flow, uint32_t tid)
{
	g_hash_table_remove(flow->threads, GUINT_TO_POINTER(tid));
}

static const struct open_call *call_at(const struct thread *thread, guint depth)
{
	return &g_array_index(thread->calls, struct open_call, thread->calls->len - 1 - depth);
}

static const struct stack *callers_of(const struct thread *thread)
{
	return thread->calls->len ? call_at(thread, 0)->stack : NULL;
}

static void open_call(struct flow *flow, uint64_t return_address, bool is_signal)
{
	struct thread *thread = flow->thread;

	if (thread->calls->len + 1 == STACK_MAX_FRAMES || !has_room(flow)) {
		g_array_set_size(thread->calls, 0);
		thread->has_root = false;
	}

	struct open_call call = { return_address, thread->last.code.function,
				  profile_stack(flow->profile, callers_of(thread),
						thread->last.code.location),
				  is_signal };

	g_array_append_val(thread->calls, call);
}

/* Closes the innermost call that returns to the address, or that the function made. */
static bool close_calls(struct thread *thread, uint64_t return_address, uint64_t function)
{
	for (guint depth = 0; depth < MIN(thread->calls->len, MOST_FRAMES_LEFT); depth++) {
		const struct open_call *call = call_at(thread, depth);

		if (function ? call->function == function
			     : call->return_address == return_address) {
			g_array_set_size(thread->calls, thread->calls->len - 1 - depth);
			return true;
		}
	}
	return false;
}

static void follow_return(struct thread *thread, uint64_t address)
{
	if (close_calls(thread, address, 0))
		return;
	/* A handler returns to a stub, which no call came from. A retpoline's return is a jump. */
	if (!thread->calls->len)
		thread->has_root = false;
	else if (!call_at(thread, 0)->is_signal)
		g_array_set_size(thread->calls, thread->calls->len - 1);
}

/* Moves the stack from the last step to `next`. Returns whether that enters a function. */
static bool follow_last_step(struct flow *flow, uint64_t next, uint64_t function)
{
	struct thread *thread = flow->thread;
	const struct step *last = &thread->last;
	uint64_t after = last->address + last->length;
	bool changes_function = function && function != last->code.function;

	switch (last->kind) {
	case STEP_CALL:
		/* A call of the next instruction only asks for its address. */
		if (next != after)
			open_call(flow, after, false);
		return next != after;
	case STEP_RETURN:
		follow_return(thread, next);
		return false;
	case STEP_INDIRECT_JUMP:
		/* As longjmp and exceptions do. */
		if (changes_function && next != function)
			close_calls(thread, 0, function);
		return changes_function && next == function;
	case STEP_JUMP:
		return changes_function && next == function;
	default:
		return false;
	}
}

/* The kernel resumes a thread elsewhere to start a signal's handler, and after that has ended. */
static bool follow_kernel(struct flow *flow, uint64_t expected, const struct step *step)
{
	struct thread *thread = flow->thread;
	bool in_handler = thread->calls->len && call_at(thread, 0)->is_signal;

	if (in_handler && thread->last.kind == STEP_SYSTEM_CALL &&
	    step->address != step->code.function) {
		g_array_set_size(thread->calls, thread->calls->len - 1);
		return false;
	}
	if (step->code.function && step->address != step->code.function)
		return false;
	open_call(flow, expected, true);
	return true;
}

static bool follow(struct flow *flow, const struct step *step)
{
	struct thread *thread = flow->thread;
	const struct step *last = &thread->last;
	bool in_kernel = thread->interrupted_at || last->kind == STEP_SYSTEM_CALL;
	uint64_t expected = thread->interrupted_at ?: last->address + last->length;

	if (step->code.starts_process && (!last->code.location || in_kernel) &&
	    step->address != expected) {
		restart(thread, true);
		return true;
	}
	if (!last->code.location)
		return false;
	/* A system call that is to be made again resumes at itself. */
	if (!in_kernel || step->address == expected || step->address == last->address)
		return follow_last_step(flow, step->address, step->code.function);
	follow_last_step(flow, expected, 0);
	return follow_kernel(flow, expected, step);
}

void flow_step(struct flow *flow, const struct step *step)
{
	struct thread *thread = flow->thread;
	bool enters = follow(flow, step);
	const struct stack *callers = callers_of(thread);
	uint64_t hash = ((uintptr_t)callers * 0x9e3779b97f4a7c15UL >> 32) + step->address;
	struct pending *pending = &flow->pending[hash % G_N_ELEMENTS(flow->pending)];

	if (pending->callers != callers || pending->location != step->code.location ||
	    pending->task != flow->key.task || pending->cpu_plus_one != flow->key.cpu_plus_one ||
	    pending->truncated == thread->has_root) {
		flush(flow, pending);
		*pending = (struct pending){ callers,
					     step->code.location,
					     flow->key.task,
					     flow->key.cpu_plus_one,
					     flow->key.node_plus_one,
					     !thread->has_root };
	}
	pending->instructions++;
	pending->calls += enters;
	thread->last = *step;
	thread->interrupted_at = 0;
}
