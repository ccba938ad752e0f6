/* One object. Its long arrays are written item by item, never held as a tree. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/level_totals.h"
#include "analysis/summary.h"
#include "base/quantity.h"
#include "findings/findings.h"
#include "output/common/branch_list.h"
#include "output/common/records.h"
#include "output/export/writers.h"

static void print_member(const char *name, json_object *value, FILE *stream)
{
	fprintf(stream, ",\"%s\":", name);
	json_print(value, stream);
}

static struct records begin_array(const char *name, const struct view *view, FILE *stream)
{
	fprintf(stream, ",\"%s\":[", name);
	return (struct records){ stream, view->interval ? RECORDS_JSON_LINE : RECORDS_JSON };
}

static void write_events(struct records records, const struct profile *profile)
{
	for (guint i = 0; i < profile->events->len; i++) {
		const struct profile_event *event = profile_event(profile, i);

		records_text(&records, "name", event->name);
		records_text(&records, "detail", event->detail);
		records_text(&records, "unit", event->unit);
		records_text(&records, "source",
			     event->source ? source_names[event->source] : NULL);
		records_number(&records, "estimate",
			       source_is_estimate(event->source) ? "true" : "false");
		if (event->count)
			records_count(&records, "count", event->count);
		records_end(&records);
	}
	fputc(']', records.stream);
}

static void write_percentile(struct records *records, const char *name, double share,
			     const struct profile *profile, const struct row_part *part)
{
	uint64_t cycles;

	if (part->values.latency_samples &&
	    summary_latency_percentile(profile, part->op, part->level, part->values.latency_samples,
				       share, &cycles))
		records_count(records, name, cycles);
	else
		records_number(records, name, NULL);
}

static void write_levels(struct records records, const struct profile *profile)
{
	g_autoptr(rows) rows = rows_group(profile, &(struct by_keys){}, NULL, NULL);
	const struct row *row = rows->list->len ? g_ptr_array_index(rows->list, 0) : NULL;

	for (const struct row_part *part = row ? row->parts : NULL; part; part = part->next) {
		g_autofree char *event = series_name(profile, part->series);
		struct level_totals totals;
		double missed = 0;

		level_totals_of_row(&totals, row, part->series, part->op);

		bool has_missed = part->op == OP_LOAD && !profile->only_levels &&
				  level_missed_share(&totals, part->level, &missed);

		records_text(&records, "event", event);
		records_text(&records, "op", op_names[part->op]);
		records_text(&records, "level", level_names[part->level]);
		records_count(&records, "samples", part->values.samples);
		records_ratio(&records, "share", part->values.weight, totals.all.values.weight);
		records_ratio(&records, "missed_share", missed, has_missed);
		records_ratio(&records, "latency_share", part->values.latency_cycles,
			      totals.all.values.latency_cycles);
		write_percentile(&records, "latency_p50", 0.5, profile, part);
		write_percentile(&records, "latency_p99", 0.99, profile, part);
		records_end(&records);
	}
	fputc(']', records.stream);
}

static void write_findings(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(findings) findings = findings_create(profile);

	if (!findings)
		return;

	struct records records = begin_array("findings", view, stream);

	for (guint i = 0; i < findings->list->len; i++) {
		const struct finding *finding = &g_array_index(findings->list, struct finding, i);

		records_text(&records, "kind", finding_kind_names[finding->kind]);
		records_text(&records, "title", finding->title);
		records_ratio(&records, "share", finding->share, 1);
		records_text(&records, "share_of", findings->measure);
		records_count(&records, "samples", finding->samples);
		records_text(&records, "evidence", finding->evidence);
		records_text(&records, "remedy", finding->remedy);
		records_end(&records);
	}
	fputc(']', stream);
	print_member("no_findings", json_text(findings->summary), stream);
}

static void write_stacks(struct records records, const struct profile *profile,
			 const struct view *view)
{
	g_autoptr(call_tree) tree = call_tree_build(
		profile, NULL,
		&(struct call_tree_options){ view->by, .memory_bytes = view->memory_bytes });
	g_autofree size_t *ends = g_new0(size_t, tree->max_depth + 1);
	g_autoptr(GString) path = g_string_new(NULL);

	for (uint32_t i = 1; i < tree->node_count; i++) {
		const struct call_node *node = &tree->nodes[i];
		json_object *text = json_object_new_string(node->frame->text);

		g_string_truncate(path, ends[node->depth - 1]);
		g_string_append_c(path, node->depth > 1 ? ',' : '[');
		g_string_append(
			path, json_object_to_json_string_ext(text, JSON_C_TO_STRING_NOSLASHESCAPE));
		json_object_put(text);
		ends[node->depth] = path->len;
		if (!node->self)
			continue;
		records_number(&records, "frames", g_string_append_c(path, ']')->str);
		records_count(&records, "samples", node->self);
		records_count(&records, "weight", node->self_weight);
		records_end(&records);
	}
	fputc(']', records.stream);
}

/* As "from_module", "from_address" and so on. */
static void write_branch_end(struct records *records, const char *const *names,
			     const struct location *location)
{
	static const struct source_line unnamed;
	const struct source_line *line = location->line_count ? location->lines : &unnamed;
	g_autofree char *address = g_strdup_printf("0x%" PRIx64, location->address);

	records_text(records, names[0], location->module ? location->module->path : NULL);
	records_text(records, names[1], address);
	records_text(records, names[2], line->function);
	records_text(records, names[3], line->file);
	if (line->line)
		records_count(records, names[4], line->line);
	else
		records_number(records, names[4], NULL);
}

#define END_NAMES(end)                                                                             \
	((const char *[]){ end "_module", end "_address", end "_function", end "_file",            \
			   end "_line" })

static void write_branches(struct records records, const struct profile *profile)
{
	g_autoptr(GArray) rows = branch_rows_by_instruction(profile);

	for (guint i = 0; i < rows->len; i++) {
		const struct branch_row *row = &g_array_index(rows, struct branch_row, i);

		records_text(&records, "event", event_or_default(profile, row->event)->name);
		write_branch_end(&records, END_NAMES("from"), row->from);
		write_branch_end(&records, END_NAMES("to"), row->to);
		records_count(&records, "taken", row->count);
		records_count(&records, "mispredicted", row->mispredicted);
		records_end(&records);
	}
	fputc(']', records.stream);
}

static void write_facts(const struct profile *profile, FILE *stream)
{
	g_autoptr(GList) names =
		g_list_sort(g_hash_table_get_keys(profile->labels), (GCompareFunc)strcmp);
	json_object *labels = json_object_new_object(), *notes = json_object_new_array();
	bool timed = profile->windows->len;

	for (GList *name = names; name; name = name->next)
		json_object_object_add(labels, name->data,
				       json_text(g_hash_table_lookup(profile->labels, name->data)));
	for (guint i = 0; i < profile->notes->len; i++)
		json_object_array_add(notes, json_text(g_ptr_array_index(profile->notes, i)));
	fprintf(stream, "{\"time\":%s", timed ? END_TIME_TEXT(profile) : "null");
	fprintf(stream, timed ? ",\"duration_seconds\":%.3f" : ",\"duration_seconds\":null",
		(double)summary_duration_ns(profile) / NS_PER_SECOND);
	print_member("kind", json_text(profile->kind == PROFILE_MEMORY ? "memory" : "stacks"),
		     stream);
	print_member("scope", json_text(profile->scope), stream);
	print_member("labels", labels, stream);
	print_member("notes", notes, stream);
	print_member("accounting", accounting_to_json(&profile->accounting), stream);
}

bool json_write(const struct profile *profile, const struct view *view, FILE *stream,
		GError **error)
{
	write_facts(profile, stream);
	write_events(begin_array("events", view, stream), profile);
	if (!view->by.count)
		write_findings(profile, view, stream);
	if (profile->kind == PROFILE_MEMORY)
		write_levels(begin_array("levels", view, stream), profile);
	else
		write_stacks(begin_array("stacks", view, stream), profile, view);
	if (profile->branches->len)
		write_branches(begin_array("branches", view, stream), profile);

	struct records rows = begin_array("rows", view, stream);

	records_write_rows(&rows, profile, view);
	fputs("]}\n", stream);
	return true;
}
