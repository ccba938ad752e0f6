#include "profile/python/interpreter.h"

#define FRAMES_MODULE "[python]"

bool module_is_interpreter(const struct module *module)
{
	const char *name = module && module->path ? strrchr(module->path, '/') : NULL;

	if (!name)
		return false;
	name += g_str_has_prefix(name, "/lib") ? strlen("/lib") : strlen("/");
	if (!g_str_has_prefix(name, "python"))
		return false;
	name += strlen("python");
	return !*name || g_ascii_isdigit(*name);
}

bool interpreter_loop_runs(const struct location *location, const struct location *frame)
{
	if (!location->line_count || !frame->module || frame->module->kind != MODULE_JIT ||
	    g_strcmp0(frame->module->path, FRAMES_MODULE) != 0)
		return false;

	const char *function = location->lines[location->line_count - 1].function;

	/* From 3.14, the loop may be built as a function for each opcode. */
	return g_str_has_prefix(function, "_PyEval_EvalFrameDefault") ||
	       g_str_has_prefix(function, "_TAIL_CALL_");
}

static bool ends_in_loop(const struct stack *stack)
{
	return stack && stack->caller &&
	       interpreter_loop_runs(stack->location, stack->caller->location);
}

static bool drop_loop(struct sample_key *key, void *unused)
{
	if (ends_in_loop(key->stack))
		key->stack = key->stack->caller;
	return true;
}

void interpreter_hide_loop(struct profile *profile)
{
	for (guint i = 0; i < profile->samples->len; i++) {
		if (ends_in_loop(profile_sample(profile, i)->key.stack)) {
			profile_rekey(profile, drop_loop, NULL);
			return;
		}
	}
}

double interpreter_share_without_callers(const struct profile *profile)
{
	uint64_t count = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct stack *stack = sample->key.stack;

		if (stack && !stack->caller && module_is_interpreter(stack->location->module))
			count += sample->values.samples;
	}
	return (double)count / (double)MAX(profile->accounting.shown, 1);
}
