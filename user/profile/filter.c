#include "profile/filter.h"

#include "profile/merge.h"
#include "profile/names.h"

enum {
	JUDGED = 1,
	FOCUSED = 2,
	IGNORED = 4,
};

struct sample_sieve {
	const struct profile_filter *filter;
	const struct profile *profile;
	GHashTable *locations; /* to their marks */
	bool event_passes[PROFILE_MAX_EVENTS];
};

static bool is_set(const GPtrArray *items)
{
	return items && items->len;
}

/* Whether `event` is `name` with modifiers, as cycles:pp, or as cpu/cycles,period=9/P. */
static bool is_variant(const char *event, const char *name)
{
	const char *slash = strchr(event, '/');

	if (slash)
		event = slash + 1;
	return g_str_has_prefix(event, name) && strchr(":,/", event[strlen(name)]);
}

/* A name that no event has exactly stands for its variants. */
static void pass_events(struct sample_sieve *sieve, const char *name)
{
	const struct profile *profile = sieve->profile;
	bool exact = false;

	for (guint i = 0; i < profile->events->len; i++)
		exact |= strcmp(profile_event(profile, i)->name, name) == 0;
	for (guint i = 0; i < profile->events->len; i++) {
		const char *event = profile_event(profile, i)->name;

		sieve->event_passes[i] |=
			exact ? strcmp(event, name) == 0 : is_variant(event, name);
	}
}

struct sample_sieve *sample_sieve_create(const struct profile_filter *filter,
					 const struct profile *profile)
{
	struct sample_sieve sieve = { filter, profile, g_hash_table_new(NULL, NULL) };

	for (guint i = 0; is_set(filter->events) && i < filter->events->len; i++)
		pass_events(&sieve, g_ptr_array_index(filter->events, i));
	return g_memdup2(&sieve, sizeof(sieve));
}

void sample_sieve_destroy(struct sample_sieve *sieve)
{
	if (sieve)
		g_hash_table_unref(sieve->locations);
	g_free(sieve);
}

static bool is_named(const GPtrArray *items, const char *name, uint32_t id)
{
	for (guint i = 0; is_set(items) && i < items->len; i++) {
		const char *item = g_ptr_array_index(items, i);

		if (strcmp(item, name) == 0 ||
		    (id && g_ascii_string_to_unsigned(item, 10, id, id, NULL, NULL)))
			return true;
	}
	return !is_set(items);
}

static bool is_below(const char *cgroup, const char *ancestor)
{
	size_t length = strlen(ancestor += strspn(ancestor, "/"));

	while (length && ancestor[length - 1] == '/')
		length--;
	cgroup += strspn(cgroup, "/");
	return !length || (strncmp(cgroup, ancestor, length) == 0 &&
			   (!cgroup[length] || cgroup[length] == '/'));
}

static bool names_cgroup(const GPtrArray *items, const char *cgroup)
{
	for (guint i = 0; is_set(items) && cgroup && i < items->len; i++)
		if (is_below(cgroup, g_ptr_array_index(items, i)))
			return true;
	return !is_set(items);
}

static unsigned int name_marks(const struct profile_filter *filter, const char *name)
{
	bool focused = name && filter->focus && g_regex_match(filter->focus, name, 0, NULL);
	bool ignored = name && filter->ignore && g_regex_match(filter->ignore, name, 0, NULL);

	return JUDGED | (focused ? FOCUSED : 0) | (ignored ? IGNORED : 0);
}

/* A frame without a symbol matches in both of its forms: "[libfoo.so.1]" and with its offset. */
static unsigned int location_marks(struct sample_sieve *sieve, const struct location *location)
{
	unsigned int marks = GPOINTER_TO_UINT(g_hash_table_lookup(sieve->locations, location));

	if (marks)
		return marks;
	for (uint32_t i = 0; i < location->line_count; i++)
		marks |= name_marks(sieve->filter, location->lines[i].function);
	if (!marks) {
		const char *path = location->module ? location->module->path : NULL;
		g_autofree char *name = g_path_get_basename(path ? path : "unknown");
		g_autofree char *shown = g_strdup_printf(*name == '[' ? "%s" : "[%s]", name);
		g_autofree char *with_offset = g_strdup_printf(
			"%.*s+0x%lx]", (int)strlen(shown) - 1, shown, location->function_start);

		marks = name_marks(sieve->filter, shown) |
			name_marks(sieve->filter, location->function_start ? with_offset : NULL);
	}
	g_hash_table_insert(sieve->locations, (void *)location, GUINT_TO_POINTER(marks));
	return marks;
}

static bool frames_pass(struct sample_sieve *sieve, const struct sample_key *key)
{
	if (!sieve->filter->focus && !sieve->filter->ignore)
		return true;

	unsigned int marks = name_marks(sieve->filter, key->task->comm);

	for (const struct stack *stack = key->stack; stack; stack = stack->caller)
		marks |= location_marks(sieve, stack->location);
	return !(marks & IGNORED) && (marks & FOCUSED || !sieve->filter->focus);
}

bool sample_sieve_passes_event(const struct sample_sieve *sieve, uint8_t event)
{
	return !is_set(sieve->filter->events) || sieve->event_passes[event];
}

bool sample_sieve_passes(struct sample_sieve *sieve, const struct sample_key *key)
{
	const struct profile_filter *filter = sieve->filter;
	const struct task *task = key->task;

	return (!filter->levels || filter->levels & 1U << key->level) &&
	       (!filter->states || filter->states & 1U << key->state) &&
	       (!filter->op || filter->op == key->op) &&
	       sample_sieve_passes_event(sieve, key->event) &&
	       is_named(filter->processes, task->process, task->pid) &&
	       is_named(filter->threads, task->comm, task->tid) &&
	       names_cgroup(filter->cgroups, task->cgroup) && frames_pass(sieve, key);
}

static void describe_items(GString *phrase, const char *what, const GPtrArray *items)
{
	for (guint i = 0; is_set(items) && i < items->len; i++)
		g_string_append_printf(phrase, "%s%s", i ? " or " : what,
				       (const char *)g_ptr_array_index(items, i));
}

char *profile_filter_describe(const struct profile_filter *filter)
{
	g_autoptr(GString) phrase = g_string_new(NULL);

	describe_items(phrase, ", process ", filter->processes);
	describe_items(phrase, ", thread ", filter->threads);
	describe_items(phrase, ", cgroup ", filter->cgroups);
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (filter->states & 1U << state)
			g_string_append_printf(phrase, "%s%s",
					       filter->states % (1U << state) ? " or " : ", ",
					       state_names[state]);
	if (filter->focus)
		g_string_append_printf(phrase, ", frames matching %s",
				       g_regex_get_pattern(filter->focus));
	if (filter->ignore)
		g_string_append_printf(phrase, ", no frames matching %s",
				       g_regex_get_pattern(filter->ignore));
	return phrase->len ? g_strdup(phrase->str + strlen(", ")) : NULL;
}

bool profile_filter_keeps_all(const struct profile_filter *filter)
{
	g_autofree char *phrase = profile_filter_describe(filter);

	return !phrase && !filter->levels && !filter->op && !is_set(filter->events);
}

bool profile_narrow(struct profile **profile, const struct profile_filter *filter, GError **error)
{
	if (profile_filter_keeps_all(filter))
		return true;

	g_autoptr(profile) whole = *profile;

	*profile = profile_create(whole->kind);
	return profile_merge(*profile, whole, filter, error);
}
