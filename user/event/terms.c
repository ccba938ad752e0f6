#include "event/terms.h"

#include "base/nearest.h"

#define MOST_PRECISE 3

static bool parse_hex(const char *text, uint64_t *value)
{
	const char *digits = g_ascii_strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;

	return g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, value, NULL);
}

bool terms_parse_number(const char *text, uint64_t *value)
{
	if (g_ascii_strncasecmp(text, "0x", 2) == 0)
		return parse_hex(text, value);
	return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, value, NULL);
}

bool terms_parse_raw_code(const char *text, uint64_t *code)
{
	return g_ascii_tolower(text[0]) == 'r' && parse_hex(text + 1, code);
}

static bool refuse_term(const struct event *event, const char *term, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	if (event->pmu && event->attr.type == event->pmu->type) {
		g_ptr_array_extend_and_steal(names, pmu_names(event->pmu, "format"));
		g_ptr_array_extend_and_steal(names, pmu_names(event->pmu, "events"));
	}
	for (const char *const *name = (const char *[]){ "name", "period", "freq", NULL }; *name;
	     name++)
		g_ptr_array_add(names, g_strdup(*name));

	g_autofree char *hint = nearest_hint(term, names);

	return error_usage(error, "there is no term or event '%s' here; %s", term, hint);
}

static char *format_of(const struct event *event, const char *term)
{
	if (g_strv_contains((const char *[]){ "config", "config1", "config2", NULL }, term))
		return g_strconcat(term, ":0-63", NULL);
	if (!event->pmu || event->attr.type != event->pmu->type)
		return NULL;
	return pmu_lookup(event->pmu, "format", term, "");
}

static bool apply_term(struct event *event, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	g_autofree char *term = g_strstrip(g_ascii_strdown(parts[0], -1));
	char *value_text = parts[1] ? g_strstrip(parts[1]) : NULL;
	uint64_t value = 1;

	if (g_str_equal(term, "name") && value_text && *value_text) {
		g_free(event->name);
		event->name = g_shell_unquote(value_text, NULL) ?: g_strdup(value_text);
		return true;
	}
	if (value_text && !terms_parse_number(value_text, &value))
		return error_usage(error, "'%s' needs a number, such as 30 or 0x1e, not '%s'", term,
				   value_text);
	if (g_str_equal(term, "period") || g_str_equal(term, "freq")) {
		event->attr.freq = g_str_equal(term, "freq");
		event->attr.sample_period = value;
		return true;
	}

	g_autofree char *format = format_of(event, term);

	if (format)
		return pmu_place_term(format, term, value, &event->attr, error);
	if (value_text || !event_is_core(event) || !terms_parse_raw_code(term, &value))
		return refuse_term(event, term, error);
	event->attr.config = value;
	return true;
}

static bool apply_alias(struct event *event, const char *alias, GError **error)
{
	g_autofree char *text = pmu_lookup(event->pmu, "events", alias, "");
	g_autofree char *scale = pmu_lookup(event->pmu, "events", alias, ".scale");
	g_auto(GStrv) terms = g_strsplit(text ? text : "", ",", -1);

	g_free(event->unit);
	event->unit = pmu_lookup(event->pmu, "events", alias, ".unit");
	event->scale = scale ? g_ascii_strtod(scale, NULL) : 1;
	/* A question mark stands for a value that the user gives. */
	for (char **term = terms; *term; term++)
		if (**term && !g_str_has_suffix(*term, "=?") && !apply_term(event, *term, error))
			return false;
	return true;
}

bool terms_apply(struct event *event, const char *terms, GError **error)
{
	g_auto(GStrv) list = g_strsplit(terms, ",", -1);
	g_autofree char *alias = NULL;

	for (char **term = list; *term; term++) {
		if (!event->pmu || event->attr.type != event->pmu->type ||
		    strchr(g_strstrip(*term), '=') || !pmu_has_event(event->pmu, *term))
			continue;
		if (alias)
			return error_usage(error, "'%s' and '%s' are two events; name them apart",
					   alias, *term);
		alias = g_strdup(*term);
		**term = '\0';
	}
	if (alias && !apply_alias(event, alias, error))
		return false;
	for (char **term = list; *term; term++)
		if (*g_strstrip(*term) && !apply_term(event, *term, error))
			return false;
	return true;
}

static unsigned int count_letter(const char *letters, char letter)
{
	unsigned int count = 0;

	for (; *letters; letters++)
		count += *letters == letter;
	return count;
}

/* One "P" is the highest level that is granted. Several are "pp" or "ppp" in capitals. */
static unsigned int precise_level(const char *letters)
{
	unsigned int capitals = count_letter(letters, 'P');

	return count_letter(letters, 'p') + (capitals > 1 ? capitals : 0);
}

bool modifiers_are_valid(const char *letters)
{
	return *letters && !letters[strspn(letters, "uUkKhpPGHD")] &&
	       precise_level(letters) <= MOST_PRECISE;
}

bool modifiers_refuse(const char *letters, GError **error)
{
	return error_usage(error, "'%s' is not a set of modifiers; use u, k, and p, pp, ppp or P",
			   letters);
}

static void apply_modes(struct event *event, const char *letters)
{
	struct perf_event_attr *attr = &event->attr;

	if (!strpbrk(letters, "uUkKh"))
		return;
	if (!attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv)
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = true;
	attr->exclude_user &= !strpbrk(letters, "uU");
	attr->exclude_kernel &= !strpbrk(letters, "kK");
	attr->exclude_hv &= !strchr(letters, 'h');
	event->user_only = attr->exclude_kernel;
	event->kernel_only = attr->exclude_user;
}

void modifiers_apply(struct event *event, const char *letters)
{
	struct perf_event_attr *attr = &event->attr;

	apply_modes(event, letters);
	if (strpbrk(letters, "GH")) {
		attr->exclude_guest = !strchr(letters, 'G');
		attr->exclude_host = !strchr(letters, 'H');
	}
	attr->pinned |= !!strchr(letters, 'D');
	if (precise_level(letters)) {
		attr->precise_ip = MIN(attr->precise_ip + precise_level(letters), MOST_PRECISE);
		event->least_precise = 1;
	} else if (strchr(letters, 'P')) {
		attr->precise_ip = MOST_PRECISE;
	}
}
