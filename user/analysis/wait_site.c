#include "analysis/wait_site.h"

#include "analysis/frame.h"
#include "analysis/inlines.h"

#define ARROW " → "
#define WOKEN_BY "[woken by "
#define MOST_PATH_NAMES 5
#define MOST_WAKER_NAMES 6
#define MOST_KERNEL_WAKER_NAMES 2
/* Where no function has a name. */
#define MOST_UNNAMED 3

static const char *const system_libraries[] = {
	"libc.so", "libc-2.",	"libpthread", "librt.so", "ld-linux", "ld-musl",
	"libc++",  "libstdc++", "libgcc_s",   "libgomp",  "libjvm",   "libjava",
	"libnio",  "libnet.so", "[vdso]",     "[libc.so", NULL,
};

/* Of Go and Java, which have no library of their own to be known by. */
static const char *const runtime_prefixes[] = {
	"runtime.", "runtime/", "syscall.", "internal/", "java.", "jdk.", "sun.", NULL,
};

/* What runs in the kernel on the way to sleep, and in a waker on the way to the sleeper. */
static const char *const scheduler_words[] = { "sched",	  "task_switch", "context_switch",
					       "wake_up", "wakeup",	 "wake_function",
					       "_trace_", NULL };

static const char *const waiting_words[] = { "wait",  "sleep",	   "poll",    "park", "futex",
					     "mutex", "semaphore", "syscall", NULL };

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (text && *prefixes && !g_str_has_prefix(text, *prefixes))
		prefixes++;
	return text && *prefixes;
}

static bool holds_any(const char *text, const char *const *words)
{
	while (text && *words && !strcasestr(text, *words))
		words++;
	return text && *words;
}

static const char *function_at(const struct location *location, uint32_t line)
{
	return line < location->line_count ? location->lines[line].function : NULL;
}

static const char *outer_function(const struct location *location)
{
	return function_at(location, location_frame_count(location) - 1);
}

static bool is_kernel(const struct location *location)
{
	return location->module && location->module->kind == MODULE_KERNEL;
}

static bool is_runtime_line(const struct location *location, uint32_t line)
{
	return starts_with_any(function_at(location, line), runtime_prefixes);
}

uint32_t wait_own_line(const struct location *location)
{
	for (uint32_t line = 0; line < location->line_count; line++)
		if (!is_runtime_line(location, line))
			return line;
	return 0;
}

static bool is_java(const struct location *location)
{
	return location->module && g_strcmp0(location->module->path, "[java]") == 0;
}

/* What a JVM generates for itself has no class in its name. */
static bool is_java_stub(const struct location *location)
{
	return is_java(location) && !strchr(outer_function(location) ?: "", '.');
}

static bool is_own(const struct location *location)
{
	return !is_kernel(location) && !location_is_state(location) && !is_java_stub(location) &&
	       !starts_with_any(module_short_name(location->module), system_libraries) &&
	       !is_runtime_line(location, wait_own_line(location)) &&
	       location_origin(location) != ORIGIN_TOOLCHAIN;
}

/* The interpreter waits on behalf of the function that called it, if the stack has one. */
static const struct stack *past_interpreter(const struct stack *own, const struct stack *end)
{
	static const char *const interpreters[] = { "python", "libpython", "node", "libnode",
						    NULL };
	const struct stack *at = own;

	while (at != end && starts_with_any(module_short_name(at->location->module), interpreters))
		at = at->caller;
	return at != end && at->location->module && at->location->module->kind == MODULE_JIT ? at
											     : own;
}

/* Of the frames from `leaf` up to `end`, which is not one of them. */
static const struct stack *innermost_own(const struct stack *leaf, const struct stack *end)
{
	const struct stack *at = leaf;

	while (at != end && !is_own(at->location))
		at = at->caller;
	if (at != end)
		return past_interpreter(at, end);
	/* An idle thread of a pool runs only the JDK's methods. */
	for (at = leaf; at != end; at = at->caller)
		if (is_java(at->location) && !is_java_stub(at->location))
			return at;
	for (at = leaf; at != end && at->caller != end;) {
		if (!is_kernel(at->location) ||
		    !holds_any(outer_function(at->location), scheduler_words))
			break;
		at = at->caller;
	}
	return at;
}

const struct stack *sample_charged_stack(const struct sample_key *key)
{
	const struct stack *stack = wait_stack_of(key).waiter;

	return key->state > STATE_RUNNING ? innermost_own(stack, NULL) : stack;
}

/* A walk towards the root, which puts each name before those that it has. */
struct path {
	GString *text;
	gsize start;
	unsigned int names;
	bool has_gap; /* frames with no name lie between the last name and the next */
};

static void prepend(struct path *path, const char *name)
{
	if (path->text->len > path->start)
		g_string_insert(path->text, path->start, path->has_gap ? ARROW "…" ARROW : ARROW);
	g_string_insert(path->text, path->start, name);
	path->has_gap = false;
	path->names++;
}

static void prepend_unnamed(struct path *path, const struct location *location, bool by_file)
{
	g_autoptr(GString) name = g_string_new(NULL);

	(by_file ? location_append_name_or_file : location_append_name)(location, 0, name);
	prepend(path, name->str);
}

/* The leaf is always there. Other frames with no name are "…", unless no frame has one. */
static void append_calls(const struct stack *leaf, const struct stack *end, unsigned int most_names,
			 bool only_waiting, bool by_file, GString *text)
{
	struct path path = { text, text->len };
	bool has_name = false;

	for (const struct stack *at = leaf; at != end; at = at->caller) {
		const struct location *location = at->location;

		if (at != leaf && is_own(leaf->location) && !is_own(location)) {
			path.has_gap = true;
			continue;
		}
		if (!location->line_count && at == leaf)
			prepend_unnamed(&path, location, by_file);
		else if (!location->line_count)
			path.has_gap = true;
		for (uint32_t line = 0; line < location->line_count; line++) {
			const char *name = function_at(location, line);

			if (!name || !inlines_show(INLINES_OWN, location, line, false))
				continue;
			if (is_runtime_line(location, line) && is_own(location)) {
				path.has_gap = true;
				continue;
			}
			prepend(&path, name);
			has_name = true;
			if (path.names >= most_names ||
			    (only_waiting && !holds_any(name, waiting_words)))
				return;
		}
	}
	for (const struct stack *at = leaf != end ? leaf->caller : end;
	     !has_name && at != end && is_own(at->location) && path.names < MOST_UNNAMED;
	     at = at->caller) {
		path.has_gap = false;
		prepend_unnamed(&path, at->location, by_file);
	}
}

void wait_append_path(const struct sample_key *key, bool unnamed_by_file, GString *text)
{
	const struct stack *own = sample_charged_stack(key);
	bool has_path = own && key->state != STATE_RUNNING && !is_kernel(own->location);

	append_calls(own, NULL, has_path ? MOST_PATH_NAMES : 1, true, unnamed_by_file, text);
}

void wait_append_call(const struct sample_key *key, GString *text)
{
	const struct stack *own = sample_charged_stack(key), *callee = NULL;

	for (const struct stack *at = wait_stack_of(key).waiter; at != own; at = at->caller)
		callee = at;
	if (own && wait_own_line(own->location))
		g_string_append(text, function_at(own->location, wait_own_line(own->location) - 1));
	else if (callee && !is_kernel(callee->location) && is_own(own->location) &&
		 outer_function(callee->location))
		g_string_append(text, outer_function(callee->location));
}

bool wait_append_waker(const struct sample_key *key, bool unnamed_by_file, GString *text)
{
	const struct stack *woken = wait_stack_of(key).woken;
	const char *name = woken ? function_at(woken->location, 0) : NULL;

	if (!name || !g_str_has_prefix(name, WOKEN_BY))
		return false;
	name += strlen(WOKEN_BY);
	g_string_append_len(text, name, strlen(name) - g_str_has_suffix(name, "]"));

	const struct stack *own = innermost_own(key->stack, woken);

	if (own != woken)
		append_calls(own, woken,
			     is_kernel(own->location) ? MOST_KERNEL_WAKER_NAMES : MOST_WAKER_NAMES,
			     false, unnamed_by_file, g_string_append(text, " in "));
	return true;
}
