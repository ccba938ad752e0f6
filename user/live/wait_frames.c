#include "live/wait_frames.h"

#include "arch/arch.h"
#include "event/event.h"
#include "profile/state_frames.h"
#include "profile/waits.h"

#define MAX_TRACING_FRAMES 8

static const char *const tracing_prefixes[] = {
	"__traceiter_",	  "__bpf_trace_", "bpf_trace_run", "perf_trace_",
	"trace_call_bpf", "bpf_prog_",	  "perf_syscall_", NULL,
};

static bool is_kernel_frame(const struct stack *stack)
{
	return stack && stack->location->module->kind == MODULE_KERNEL;
}

static bool starts_with_any(const struct stack *stack, const char *const *prefixes)
{
	const struct location *location = stack->location;

	for (; is_kernel_frame(stack) && location->line_count && *prefixes; prefixes++)
		if (g_str_has_prefix(location->lines[0].function, *prefixes))
			return true;
	return false;
}

const struct stack *stack_without_tracing(const struct stack *stack)
{
	const struct stack *frame = stack;

	for (int i = 0; i < MAX_TRACING_FRAMES && is_kernel_frame(frame);
	     i++, frame = frame->caller)
		if (starts_with_any(frame, tracing_prefixes))
			stack = frame->caller;
	return stack;
}

/* The frames from `leaf` up to but not including `end`, on top of `base`. */
static const struct stack *graft(struct profile *profile, const struct stack *base,
				 const struct stack *leaf, const struct stack *end)
{
	if (leaf == end)
		return base;
	return profile_stack(profile, graft(profile, base, leaf->caller, end), leaf->location);
}

/* Puts the waker, whose frames follow `woken`, on top of `base`. */
static const struct stack *tidy_waker(struct profile *profile, const struct stack *base,
				      const struct stack *leaf, const struct stack *woken)
{
	leaf = stack_without_tracing(leaf);
	for (const struct stack *frame = leaf; is_kernel_frame(frame); frame = frame->caller) {
		if (starts_with_any(frame, arch_native()->interrupt_entries))
			return graft(
				profile,
				profile_stack(profile, base, waker_frame(profile, "interrupt")),
				leaf, frame->caller);
	}
	return graft(profile, base, leaf, woken->caller);
}

static bool tidy(struct sample_key *key, void *context)
{
	struct profile *profile = context;
	const struct stack *state = NULL, *woken = NULL;

	if (key->state <= STATE_RUNNING)
		return true;
	for (const struct stack *frame = key->stack; frame; frame = frame->caller) {
		if (location_is_state(frame->location)) {
			woken = state;
			state = frame;
		}
	}
	if (!state)
		return true;

	const struct stack *base =
		profile_stack(profile, stack_without_tracing(state->caller), state->location);

	key->stack = woken ? tidy_waker(profile, base, key->stack, woken) : base;
	return true;
}

void wait_frames_tidy(struct profile *profile)
{
	if (g_tree_nnodes(profile->accounting.time_ns))
		profile_rekey(profile, tidy, profile);
}

static bool tidy_hit(struct sample_key *key, void *is_tracepoint)
{
	if (((const bool *)is_tracepoint)[key->event])
		key->stack = stack_without_tracing(key->stack);
	return true;
}

void tracepoint_frames_tidy(struct profile *profile, const GPtrArray *events)
{
	bool is_tracepoint[PROFILE_MAX_EVENTS] = {}, any = false;

	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		for (guint j = 0; j < profile->events->len && event_is_tracepoint(event); j++)
			if (g_str_equal(profile_event(profile, j)->name, event->name))
				any = is_tracepoint[j] = true;
	}
	if (any)
		profile_rekey(profile, tidy_hit, is_tracepoint);
}
