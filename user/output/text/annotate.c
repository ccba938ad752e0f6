/* The hottest functions' source lines and instructions, each with its samples. */
#include "analysis/frame.h"
#include "analysis/measure.h"
#include "analysis/wait_site.h"
#include "output/text/data_views.h"
#include "output/text/level_counts.h"
#include "output/text/table.h"
#include "profile/listing.h"

#define FUNCTIONS_IN_TABLE 3
#define MOST_FUNCTIONS 10
/* Instructions that are shown on each side of one with samples. */
#define CONTEXT 4
/* An instruction is worth showing, or remarking on, with one in this many of the samples. */
#define SHOWN_SHARE 100
#define REMARKED_SHARE 50

enum {
	SHOW_LINES = 1,
	SHOW_INSTRUCTIONS = 2
};

struct annotated {
	enum inlines inlines;
	const struct listing *listing;
	struct level_counts total;
	struct level_counts *counts; /* for each instruction */
	uint64_t *skidded;	     /* the samples that each likely caused */
	bool skids;
};

static void annotated_clear(void *item)
{
	g_free(((struct annotated *)item)->counts);
	g_free(((struct annotated *)item)->skidded);
}

/* Where each sample is charged; NULL for one that is not wanted. */
static const struct location **charge_samples(const struct profile *profile,
					      const struct by_keys *by, const char *only_frame)
{
	const struct location **locations = g_new0(const struct location *, profile->samples->len);
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct stack *stack = sample_charged_stack(&profile_sample(profile, i)->key);

		if (!stack)
			continue;

		struct charged_line charged = rows_charge(by, stack);

		if (only_frame) {
			location_append_name(charged.location, charged.line,
					     g_string_truncate(text, 0));
			frame_make_text(text, location_frame_kind(charged.location, charged.line),
					true);
		}
		if (!only_frame || strcmp(text->str, only_frame) == 0)
			locations[i] = charged.location;
	}
	return locations;
}

static struct annotated annotate(const struct profile *profile, const struct listing *listing,
				 const struct location **locations, enum inlines inlines)
{
	struct annotated annotated = {
		.inlines = inlines,
		.listing = listing,
		.counts = g_new0(struct level_counts, listing->instruction_count),
		.skidded = g_new0(uint64_t, listing->instruction_count),
	};

	for (guint i = 0; i < profile->samples->len && listing->instruction_count; i++) {
		const struct sample *sample = profile_sample(profile, i);
		ptrdiff_t index = locations[i] && locations[i]->module == listing->module
					  ? listing_find(listing, locations[i]->address)
					  : -1;

		if (index < 0)
			continue;
		level_counts_add(&annotated.counts[index], sample);
		level_counts_add(&annotated.total, sample);

		uint64_t cause = listing->instructions[index].likely_access;

		index = cause ? listing_find(listing, cause) : -1;
		if (index >= 0) {
			annotated.skidded[index] += sample->values.samples;
			annotated.skids = true;
		}
	}
	return annotated;
}

static struct listing_line line_at(const struct annotated *annotated, uint32_t index)
{
	return listing_line_of(&annotated->listing->instructions[index], annotated->inlines);
}

static bool on_same_line(const struct annotated *annotated, uint32_t one, uint32_t other)
{
	return line_at(annotated, one).line == line_at(annotated, other).line &&
	       line_at(annotated, one).file == line_at(annotated, other).file;
}

static char *place_text(struct listing_line line)
{
	g_autofree char *file = g_path_get_basename(line.file ? line.file : "?");

	return g_strdup_printf("%s:%u", file, line.line);
}

/* Indented. The brackets around a callee's name are no template's. */
static char *code_text(const char *text)
{
	const char *callee = strchrnul(text, '<');
	g_autofree char *name = text_shorten_templates(callee, TEXT_NAME_WIDTH);

	return g_strdup_printf("    %.*s%s", (int)(callee - text), text, name);
}

static void add_row(struct text_table *table, const struct annotated *annotated,
		    const struct level_counts *counts, const char *place, const char *code,
		    const char *remark)
{
	g_autofree char *text = g_strjoin("   ", code ? code : "", remark, NULL);

	level_counts_cells(table, counts, &annotated->total);
	text_table_add(table, place);
	text_table_add(table, text);
}

/* A new string that ties skidded samples to their likely cause, or NULL. */
static char *remark_on(const struct annotated *annotated, uint64_t samples, uint64_t skidded,
		       const char *cause)
{
	if (skidded && skidded * REMARKED_SHARE >= annotated->total.samples)
		return g_strdup_printf("◀ likely cause of %s samples", COUNT_TEXT(skidded));
	if (cause && samples * REMARKED_SHARE >= annotated->total.samples)
		return g_strdup_printf("(skid from %s)", cause);
	return NULL;
}

static bool is_near_samples(const struct annotated *annotated, uint32_t index)
{
	uint32_t end = MIN(index + CONTEXT + 1, annotated->listing->instruction_count);

	for (uint32_t i = index - MIN(index, CONTEXT); i < end; i++)
		if (MAX(annotated->counts[i].samples, annotated->skidded[i]) * SHOWN_SHARE >=
		    annotated->total.samples)
			return true;
	return false;
}

static void add_instructions(struct text_table *table, const struct annotated *annotated)
{
	const struct listing *listing = annotated->listing;
	struct level_counts left_out = {};
	bool in_gap = false;

	for (uint32_t i = 0; i < listing->instruction_count; i++) {
		const struct listing_instruction *instruction = &listing->instructions[i];

		if (!is_near_samples(annotated, i)) {
			level_counts_merge(&left_out, &annotated->counts[i]);
			in_gap = true;
			continue;
		}
		if (in_gap)
			add_row(table, annotated, &left_out, "", "...", NULL);
		if (line_at(annotated, i).line &&
		    (!i || in_gap || !on_same_line(annotated, i, i - 1))) {
			g_autofree char *place = place_text(line_at(annotated, i));
			const char *source = line_at(annotated, i).source ?: "";

			add_row(table, annotated, NULL, place, source + strspn(source, " "), NULL);
		}
		left_out = (struct level_counts){};
		in_gap = false;

		g_autofree char *address = g_strdup_printf("0x%lx", instruction->address);
		g_autofree char *cause = g_strdup_printf("0x%lx", instruction->likely_access);
		g_autofree char *code = code_text(instruction->text ?: "");
		g_autofree char *remark =
			remark_on(annotated, annotated->counts[i].samples, annotated->skidded[i],
				  instruction->likely_access ? cause : NULL);

		add_row(table, annotated, &annotated->counts[i], address, code, remark);
	}
	if (in_gap)
		add_row(table, annotated, &left_out, "", "...", NULL);
}

static int compare_by_line(const void *one_item, const void *other_item, void *annotated)
{
	struct listing_line one = line_at(annotated, *(const uint32_t *)one_item);
	struct listing_line other = line_at(annotated, *(const uint32_t *)other_item);

	return g_strcmp0(one.file, other.file) ?: (one.line > other.line) - (one.line < other.line);
}

static void add_lines(struct text_table *table, const struct annotated *annotated)
{
	const struct listing *listing = annotated->listing;
	g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
	struct level_counts counts = {};
	bool is_near = false;
	uint64_t skidded = 0;

	for (uint32_t i = 0; i < listing->instruction_count; i++)
		g_array_append_val(order, i);
	g_array_sort_with_data(order, compare_by_line, (void *)annotated);
	for (guint i = 0; i < order->len; i++) {
		uint32_t index = g_array_index(order, uint32_t, i);

		level_counts_merge(&counts, &annotated->counts[index]);
		skidded += annotated->skidded[index];
		is_near |= is_near_samples(annotated, index);
		if (i + 1 < order->len &&
		    on_same_line(annotated, index, g_array_index(order, uint32_t, i + 1)))
			continue;
		if (is_near || counts.samples) {
			g_autofree char *place = place_text(line_at(annotated, index));
			g_autofree char *remark =
				remark_on(annotated, counts.samples, skidded, NULL);

			add_row(table, annotated, &counts, place, line_at(annotated, index).source,
				remark);
		}
		counts = (struct level_counts){};
		skidded = 0;
		is_near = false;
	}
}

static void print_rows(const struct annotated *annotated,
		       void (*add_rows)(struct text_table *, const struct annotated *),
		       FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();

	level_counts_columns(table);
	text_table_column(table, "Where", COLUMN_NAME);
	text_table_column(table, "Code", COLUMN_TEXT);
	add_rows(table, annotated);
	text_table_print(table, stream);
}

static void write_function(const struct annotated *annotated, int show, FILE *stream)
{
	const struct listing *listing = annotated->listing;
	g_autofree char *name =
		text_shorten_templates(listing->function ?: "[unknown]", TEXT_NAME_WIDTH);

	fprintf(stream, "\n%s in %s: %s samples\n", name, module_short_name(listing->module),
		COUNT_TEXT(annotated->total.samples));
	if (annotated->skids)
		fputs("The event is not precise, so blame skids: a sample lands a little after the "
		      "access that caused it.\n",
		      stream);
	if (!listing->instructions->line)
		show = SHOW_INSTRUCTIONS;
	if (show & SHOW_LINES)
		print_rows(annotated, add_lines, stream);
	if (show == (SHOW_LINES | SHOW_INSTRUCTIONS))
		fputc('\n', stream);
	if (show & SHOW_INSTRUCTIONS)
		print_rows(annotated, add_instructions, stream);
}

static uint64_t heat(const struct annotated *annotated)
{
	return annotated->total.weight ?: annotated->total.samples;
}

static int compare_annotated(const void *one, const void *other)
{
	return (heat(one) < heat(other)) - (heat(one) > heat(other));
}

/* Returns how many samples are in the functions that it showed. */
static uint64_t write_hottest(const struct profile *profile, const struct by_keys *by,
			      const char *only_frame, int show, guint most, FILE *stream)
{
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct annotated));
	g_autofree const struct location **locations = charge_samples(profile, by, only_frame);
	bool by_weight = weights_add_up(profile);
	uint64_t shown = 0;

	g_array_set_clear_func(functions, annotated_clear);
	for (guint i = 0; i < profile->listings->len; i++) {
		struct annotated annotated =
			annotate(profile, profile->listings->pdata[i], locations, by->inlines);

		annotated.total.weight *= by_weight;
		g_array_append_val(functions, annotated);
		g_array_sort(functions, compare_annotated);
		g_array_set_size(functions, MIN(functions->len, most));
	}
	for (guint i = 0; i < functions->len; i++) {
		const struct annotated *annotated = &g_array_index(functions, struct annotated, i);

		if (!annotated->total.samples ||
		    heat(annotated) < heat((struct annotated *)functions->data) / REMARKED_SHARE)
			continue;
		write_function(annotated, show, stream);
		shown += annotated->total.samples;
	}
	return shown;
}

void annotation_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	write_hottest(profile, &view->by, NULL,
		      by_keys_has(&view->by, BY_INSTRUCTION) ? SHOW_INSTRUCTIONS : SHOW_LINES,
		      FUNCTIONS_IN_TABLE, stream);
}

bool annotation_write_frame(const struct profile *profile, enum inlines inlines, const char *frame,
			    FILE *stream)
{
	return write_hottest(profile, &(struct by_keys){ .inlines = inlines }, frame,
			     SHOW_LINES | SHOW_INSTRUCTIONS, MOST_FUNCTIONS, stream);
}

bool annotate_write(const struct profile *profile, const struct view *view, FILE *stream,
		    GError **error)
{
	table_write_heading(profile, view, stream);

	uint64_t rest = profile->accounting.shown - write_hottest(profile, &view->by, NULL,
								  SHOW_LINES | SHOW_INSTRUCTIONS,
								  MOST_FUNCTIONS, stream);

	if (rest && !profile->listings->len)
		fputs("\nThe profile holds no code. Give 'hotmap report' the program, or the "
		      "library, "
		      "with --debug-file.\n'-f table --by function,line' gives the lines alone.\n",
		      stream);
	else if (rest)
		fprintf(stream,
			"\n… and %s sample%s in colder or very long functions, the kernel or JIT "
			"code; "
			"-f table has them\n",
			COUNT_TEXT(rest), rest == 1 ? "" : "s");
	return true;
}
