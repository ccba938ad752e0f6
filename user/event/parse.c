/* The event syntax: lists, groups, PMU terms, breakpoints and modifiers. Names are the catalog's.
 */
#include <linux/hw_breakpoint.h>

#include "event/catalog.h"
#include "event/terms.h"

static bool is_breakpoint(const char *text)
{
	return g_ascii_strncasecmp(text, "mem:", 4) == 0;
}

/* How far the item reaches: to the first comma or closing brace outside its slashes. */
static size_t item_length(const char *text)
{
	bool in_terms = false;
	size_t length = 0;

	for (; text[length] && (in_terms || !strchr(",}", text[length])); length++)
		in_terms ^= text[length] == '/' && !is_breakpoint(text);
	return length;
}

/* Cuts ":u" or ":k:pp" from the end of the name, and gives the letters. */
static char *cut_modifiers(char *name)
{
	GString *letters = g_string_new(NULL);

	for (char *colon; (colon = strrchr(name, ':')) && modifiers_are_valid(colon + 1);) {
		g_string_prepend(letters, colon + 1);
		*colon = '\0';
	}
	return g_string_free(letters, false);
}

/* ADDRESS[/LENGTH][:ACCESS] */
static bool parse_breakpoint(const struct machine *machine, const char *text, GPtrArray *events,
			     GError **error)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);
	char *rest = lower;
	char *place = strsep(&rest, ":");
	const char *access = rest ? rest : "rw";
	const char *address_text = strsep(&place, "/");
	uint64_t address, length = strchr(access, 'x') ? sizeof(long) : HW_BREAKPOINT_LEN_4;

	if (!terms_parse_number(address_text, &address) ||
	    (place && !terms_parse_number(place, &length)) || !*access ||
	    access[strspn(access, "rwx")])
		return error_usage(error, "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], such as "
					  "mem:0x404040/8:rw");

	struct event *event = event_create(machine, NULL);

	event->attr.type = PERF_TYPE_BREAKPOINT;
	event->attr.bp_addr = address;
	event->attr.bp_len = length;
	event->attr.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			      (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			      (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	g_ptr_array_add(events, event);
	return true;
}

/* Appends the events of an item, which it cuts up, and gives its modifiers. */
static char *parse_unmodified(struct catalog *catalog, char *item, GPtrArray *events,
			      GError **error)
{
	if (is_breakpoint(item) || !strchr(item, '/')) {
		g_autofree char *letters = cut_modifiers(item);
		bool found = is_breakpoint(item)
				     ? parse_breakpoint(catalog->machine, item + 4, events, error)
				     : catalog_find_name(catalog, item, events, error);

		return found ? g_steal_pointer(&letters) : NULL;
	}

	const char *pmu_name = strsep(&item, "/");
	const char *terms = strsep(&item, "/");

	if (!item) {
		error_usage(error, "the terms need a closing slash, as in cpu/mem-loads/");
		return NULL;
	}
	if (!catalog_find_terms(catalog, pmu_name, terms, events, error))
		return NULL;
	return g_strdup(item + (*item == ':'));
}

static bool apply_modifiers(const char *letters, GPtrArray *events, guint first, GError **error)
{
	if (*letters && !modifiers_are_valid(letters))
		return modifiers_refuse(letters, error);
	for (guint i = first; i < events->len; i++)
		modifiers_apply(events->pdata[i], letters);
	return true;
}

static bool parse_item(struct catalog *catalog, const char **text, GPtrArray *events,
		       GError **error)
{
	*text += strspn(*text, " \t\r\n");

	size_t length = item_length(*text);
	g_autofree char *item = g_strchomp(g_strndup(*text, length));
	g_autofree char *pieces = g_strdup(item);
	guint first = events->len;

	*text += length;
	if (!*item)
		return error_usage(error, "an event name is missing; 'hotmap list' has the names");
	if (*item == '{')
		return error_usage(error, "a group cannot hold another group");

	g_autofree char *letters = parse_unmodified(catalog, pieces, events, error);

	if (!letters || !apply_modifiers(letters, events, first, error)) {
		g_prefix_error(error, "event '%s': ", item);
		return false;
	}
	catalog->item_count++;
	for (guint i = first; i < events->len; i++) {
		struct event *event = events->pdata[i];

		event->item = catalog->item_count;
		if (!event->name)
			event->name = g_strdup(item);
		/* As perf does, leave out what virtual machines run. Other PMUs refuse the bit. */
		if (event_is_core(event) && !strpbrk(letters, "GH"))
			event->attr.exclude_guest = true;
	}
	return true;
}

static bool parse_group(struct catalog *catalog, const char **text, GPtrArray *events,
			GError **error)
{
	guint first = events->len;

	do {
		++*text;
		if (!parse_item(catalog, text, events, error))
			return false;
	} while (**text == ',');
	if (**text != '}')
		return error_usage(error, "a group of events needs a closing brace, as in {a,b}");
	*text += 1 + ((*text)[1] == ':');

	size_t length = strcspn(*text, ",");
	g_autofree char *letters = g_strstrip(g_strndup(*text, length));

	*text += length;
	catalog->group_count++;
	for (guint i = first; i < events->len; i++)
		((struct event *)events->pdata[i])->group = catalog->group_count;
	return apply_modifiers(letters, events, first, error);
}

bool catalog_parse(struct catalog *catalog, const char *text, GPtrArray *events, GError **error)
{
	if (strlen(text) > EVENT_TEXT_MAX_BYTES)
		return error_usage(error, "an event text may have at most %d bytes",
				   EVENT_TEXT_MAX_BYTES);
	do {
		text += strspn(text, " \t\r\n");
		if (!(*text == '{' ? parse_group : parse_item)(catalog, &text, events, error))
			return false;
		if (*text == '}')
			return error_usage(error, "a '}' closes no group of events");
	} while (*text++ == ',');
	return true;
}
