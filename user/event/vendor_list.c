/*
 * Reads a JSON event list: Intel's, an object with an "Events" array, or perf's, the bare array.
 * In both, an event is an object whose numbers are strings.
 */
#include <json.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "event/terms.h"
#include "event/vendor.h"

#define INSTRUCTIONS_CODE 0xc0
#define CYCLES_CODE 0x3c

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

/* The event-select register, which is laid out alike on Intel and AMD. */
static const struct {
	const char *key;
	const char *format;
} fields[] = {
	{ "EventCode", "config:0-7,32-35" },
	{ "UMask", "config:8-15" },
	{ "EdgeDetect", "config:18" },
	{ "AnyThread", "config:21" },
	{ "Invert", "config:23" },
	{ "CounterMask", "config:24-31" },
	{ "Equal", "config:36" },
	{ "UMaskExt", "config:40-47" },
	{ "MSRValue", "config1:0-63" },
};

static void vendor_event_destroy(void *data)
{
	struct vendor_event *event = data;

	g_free(event->name);
	g_free(event->description);
	g_free(event->unit);
	g_free(event);
}

GPtrArray *vendor_events_create(void)
{
	return g_ptr_array_new_with_free_func(vendor_event_destroy);
}

static const char *text_of(json_object *entry, const char *key)
{
	json_object *value = json_object_object_get(entry, key);

	return json_object_is_type(value, json_type_string) ||
			       json_object_is_type(value, json_type_int)
		       ? json_object_get_string(value)
		       : NULL;
}

/* An absent number is 0. Of "0xB7, 0xBB" the first will do: the kernel picks a free register. */
static bool number_of(json_object *entry, const char *key, uint64_t *value)
{
	const char *text = text_of(entry, key) ?: "";
	g_autofree char *first = g_strstrip(g_strndup(text, strcspn(text, ",")));

	*value = 0;
	return !*first || terms_parse_number(first, value);
}

static bool is_set(json_object *entry, const char *key)
{
	uint64_t value;

	return number_of(entry, key, &value) && value;
}

/* The lists give fixed counters a code of 0. Linux knows these two by their general codes. */
static void encode_fixed_counter(const char *name, __u64 *config)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	if ((uint8_t)*config)
		return;
	if (g_str_equal(lower, "inst_retired.any"))
		*config = (*config & ~0xffffUL) | INSTRUCTIONS_CODE;
	else if (g_str_has_prefix(lower, "cpu_clk_unhalted.thread") ||
		 g_str_equal(lower, "cpu_clk_unhalted.core"))
		*config = (*config & ~0xffffUL) | CYCLES_CODE;
}

static bool encode(json_object *entry, struct vendor_event *event, GError **error)
{
	struct perf_event_attr attr = {};
	uint64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		if (!number_of(entry, fields[i].key, &value))
			return error_failed(error, "its %s is no number", fields[i].key);
		/* Newer lists of perf fold UMaskExt into UMask. */
		const char *format = value > UINT8_MAX && g_str_equal(fields[i].key, "UMask")
					     ? "config:8-15,40-47"
					     : fields[i].format;

		if (value && !pmu_place_term(format, fields[i].key, value, &attr, error))
			return false;
	}
	encode_fixed_counter(event->name, &attr.config);
	event->code = (struct vendor_code){ .type = PERF_TYPE_RAW,
					    .config = attr.config,
					    .config1 = attr.config1 };
	return true;
}

static bool encode_whole(json_object *entry, struct vendor_event *event, GError **error)
{
	event->code.type = PERF_TYPE_RAW;
	return number_of(entry, "EventCode", &event->code.config) ||
	       error_failed(error, "its EventCode is no number");
}

static bool add_event(json_object *entry, const char *file_name, bool for_x86, GPtrArray *events,
		      GError **error)
{
	const char *name = text_of(entry, "EventName");
	const char *unit = text_of(entry, "Unit");

	/* perf's files hold metrics too, and references to events that are defined elsewhere. */
	if (!name || !*name || !(text_of(entry, "EventCode") || text_of(entry, "UMask")))
		return true;

	struct vendor_event *event = g_new0(struct vendor_event, 1);
	g_autofree char *base_name = g_path_get_basename(file_name);

	g_ptr_array_add(events, event);
	event->name = g_strdup(name);
	event->description = g_strdup(text_of(entry, "BriefDescription") ?: "");
	/* Intel names the file of a hybrid CPU's small cores after them: Gracemont, Skymont. */
	event->unit = g_strdup(unit ?: strstr(base_name, "mont_") ? "cpu_atom" : NULL);
	event->can_be_precise = is_set(entry, "PEBS") || is_set(entry, "Precise");
	event->gives_address = is_set(entry, "Data_LA");
	if ((unit && !g_str_has_prefix(unit, "cpu")) ||
	    (for_x86 ? encode : encode_whole)(entry, event, error))
		return true;
	g_prefix_error(error, "%s: event %s: ", file_name, name);
	return false;
}

static json_object *parse_json(const char *text, size_t size, const char *file_name, GError **error)
{
	g_autoptr(json_tokener) tokener = json_tokener_new();
	json_object *root = json_tokener_parse_ex(tokener, text, size);

	if (root)
		return root;
	if (memchr(text, '\0', size))
		error_failed(error, "%s is not UTF-8 text; unpack it, or save it as UTF-8",
			     file_name);
	else if (json_tokener_get_error(tokener) == json_tokener_continue)
		error_failed(error, "%s ends before its JSON does; fetch it again", file_name);
	else
		error_failed(error, "%s is not JSON: %s at byte %zu; fetch the raw file", file_name,
			     json_tokener_error_desc(json_tokener_get_error(tokener)),
			     json_tokener_get_parse_end(tokener));
	return NULL;
}

GPtrArray *vendor_list_parse(const char *text, size_t size, const char *file_name, bool for_x86,
			     GError **error)
{
	static const char mark[] = BYTE_ORDER_MARK;
	size_t start = size >= strlen(mark) && !memcmp(text, mark, strlen(mark)) ? strlen(mark) : 0;
	g_autoptr(json_object) root = parse_json(text + start, size - start, file_name, error);
	json_object *entries = json_object_object_get(root, "Events") ?: root;
	g_autoptr(GPtrArray) events = vendor_events_create();

	if (!root)
		return NULL;
	if (json_object_is_type(entries, json_type_array))
		for (size_t i = 0; i < json_object_array_length(entries); i++)
			if (!add_event(json_object_array_get_idx(entries, i), file_name, for_x86,
				       events, error))
				return NULL;
	if (events->len)
		return g_steal_pointer(&events);
	error_failed(error,
		     "%s has no events; name a core event list of Intel's perfmon, or one of "
		     "perf's pmu-events",
		     file_name);
	return NULL;
}

GPtrArray *vendor_list_read(const char *path, bool for_x86, GError **error)
{
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *text = g_malloc(VENDOR_LIST_MAX_BYTES + 1); /* pages come when touched */
	size_t size = file ? fread(text, 1, VENDOR_LIST_MAX_BYTES + 1, file) : 0;

	if (!file || ferror(file))
		error_errno(error, "cannot read the event list %s", path);
	else if (size > VENDOR_LIST_MAX_BYTES)
		error_failed(error, "%s is over %lu MiB, which no event list is", path,
			     VENDOR_LIST_MAX_BYTES >> 20);
	else
		return vendor_list_parse(text, size, path, for_x86, error);
	return NULL;
}
