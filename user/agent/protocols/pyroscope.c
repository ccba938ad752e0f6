#include "agent/protocols/pyroscope.h"

#include "base/quantity.h"
#include "base/text.h"
#include "output/export/writers.h"
#include "profile/merge.h"
#include "profile/waits.h"

#define MAX_VALUE_BYTES 1024
#define QUERY_SYNTAX "{},="

static const char *const own_labels[] = { "process", "thread",	       "cgroup", "unit",
					  "pod_uid", "container_id",   "op",	 "level",
					  "event",   "hotmap_version", NULL };

bool pyroscope_check_label(const char *name, const char *value, GError **error)
{
	if (!g_regex_match_simple("^(?!__)[A-Za-z_][A-Za-z0-9_]{0,127}\\z", name, 0, 0))
		return error_usage(error,
				   "--label: '%s' is not a label's name; use letters, digits "
				   "and _, and start with a letter",
				   name);
	if (g_strv_contains(own_labels, name))
		return error_usage(error, "--label: hotmap sets '%s' itself; choose another name",
				   name);
	if (!*value || strlen(value) > MAX_VALUE_BYTES || strpbrk(value, QUERY_SYNTAX) ||
	    !text_is_printable(value))
		return error_usage(error,
				   "--label %s needs a value of up to %d bytes of text, with none "
				   "of " QUERY_SYNTAX,
				   name, MAX_VALUE_BYTES);
	return true;
}

/* Each text label of a sample starts a series there, so only those with few values stay. */
static bool keep_coarse_labels(struct sample_key *key, void *profile)
{
	struct task task = *key->task;

	task.pid = task.tid = 0;
	task.comm = task.process;
	*key = (struct sample_key){
		.task = profile_task(profile, &task),
		.stack = key->stack,
		.event = key->event,
		.op = key->op,
		.level = key->level,
		.state = key->state,
		.truncated = key->truncated,
	};
	return true;
}

/* A value's name may have no dash, and one with "cpu" in it makes this a profile of CPU time. */
static void rename_events(struct profile *profile)
{
	for (guint i = 0; i < profile->events->len; i++) {
		struct profile_event *event =
			&g_array_index(profile->events, struct profile_event, i);
		g_autofree char *name = NULL;

		if (profile->kind == PROFILE_MEMORY) {
			name = g_strdup_printf("mem_%s_%u", source_names[event->source], i + 1);
			event->unit = profile_string(profile, "count");
		} else if (event->waits) {
			name = g_strdup(g_strcmp0(event->name, "wall") ? "waits" : "wall");
		} else {
			name = g_strconcat(g_strcmp0(event->name, "cycles") ? "" : "cpu_",
					   event->name, NULL);
			g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
		}
		event->name = profile_string(profile, name);
	}
}

static void make_coarse(struct profile *profile)
{
	g_ptr_array_set_size(profile->listings, 0);
	g_ptr_array_set_size(profile->layouts, 0);
	profile_drop_branches(profile);
	profile_rekey(profile, keep_coarse_labels, profile);
	rename_events(profile);
}

static char *query_of(const struct profile *profile)
{
	g_autoptr(GList) names =
		g_list_sort(g_hash_table_get_keys(profile->labels), (GCompareFunc)strcmp);
	g_autoptr(GString) series =
		g_string_new(profile->kind == PROFILE_MEMORY ? "hotmap.memory{" : "hotmap{");
	struct window window = windows_span(profile->windows);

	for (GList *name = names; name; name = name->next) {
		g_autofree char *value = g_strdup(g_hash_table_lookup(profile->labels, name->data));

		g_string_append_printf(series, "%s=%s%s", (char *)name->data,
				       g_strdelimit(value, QUERY_SYNTAX, '_'),
				       name->next ? "," : "");
	}
	g_string_append_c(series, '}');

	g_autofree char *escaped = g_uri_escape_string(series->str, NULL, false);

	return g_strdup_printf("name=%s&from=%ld&until=%ld&format=pprof&spyName=hotmap", escaped,
			       window.start_ns / NS_PER_SECOND,
			       (window.start_ns + window.duration_ns) / NS_PER_SECOND);
}

/* All values of one request make one kind of profile there, so waits go apart from samples. */
static bool add_events_of(struct upload *upload, const struct profile *profile, bool waits,
			  GError **error)
{
	g_autoptr(profile) part = NULL;

	if (!profile_has_samples_of(profile, waits))
		return true;
	if (profile_has_event_of(profile, !waits)) {
		if (!profile_merge(part = profile_create(profile->kind), profile, NULL, error))
			return false;
		profile_keep_events_of(part, waits);
		profile = part;
	}
	return upload_add(upload, pprof_write, profile, error);
}

static struct upload *prepare(struct profile *profile, GError **error)
{
	g_autoptr(upload) upload = upload_create();

	make_coarse(profile);
	upload->query = query_of(profile);
	if (!add_events_of(upload, profile, false, error) ||
	    !add_events_of(upload, profile, true, error))
		return NULL;
	return g_steal_pointer(&upload);
}

/*
 * Whatever fails behind /ingest is answered with 422 and the code "unknown". The true code is a
 * word of the message: {"code":"unknown","message":"pushing IngestInput-pprof failed unavailable:
 * ..."}.
 */
static enum push_result classify(const struct push_answer *answer)
{
	static const char *const passing[] = { "unavailable:", "resource_exhausted:",
					       "deadline_exceeded:" };
	const char *text = answer->text->str;
	long status = answer->status;

	if (status / 100 == 2)
		return PUSH_ACCEPTED;
	if (status == 400 || status == 413 || (status == 422 && strstr(text, "invalid_argument:")))
		return PUSH_REJECTED;
	for (size_t i = 0; i < G_N_ELEMENTS(passing); i++)
		if (status == 422 && strstr(text, passing[i]))
			return PUSH_UNAVAILABLE;
	return status == 422 || status == 500 ? PUSH_FAILED : PUSH_UNAVAILABLE;
}

const struct push_protocol pyroscope_protocol = {
	.option = "--push",
	.example_url = "https://pyroscope.example:4040",
	.path = "/ingest",
	.content_type = "application/octet-stream",
	.prepare = prepare,
	.classify = classify,
};
