#include "analysis/frame.h"
#include "output/common/writer.h"
#include "output/text/data_views.h"
#include "output/text/level_counts.h"
#include "profile/listing.h"

#define MAX_FUNCTIONS 3
/* Instructions that are shown on each side of one with samples. */
#define CONTEXT 4
/* An instruction is worth showing, or remarking on, with one in this many of the samples. */
#define SHOWN_SHARE 100
#define REMARKED_SHARE 50

struct annotated {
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

static int compare_to_instruction(const void *address_item, const void *instruction_item)
{
	uint64_t wanted = *(const uint64_t *)address_item;
	uint64_t address = ((const struct listing_instruction *)instruction_item)->address;

	return (wanted > address) - (wanted < address);
}

/* The index of the instruction, or -1. */
static ptrdiff_t find_instruction(const struct listing *listing, uint64_t address)
{
	const struct listing_instruction *found =
		bsearch(&address, listing->instructions, listing->instruction_count, sizeof(*found),
			compare_to_instruction);

	return found ? found - listing->instructions : -1;
}

static struct annotated annotate(const struct profile *profile, const struct listing *listing)
{
	struct annotated annotated = {
		.listing = listing,
		.counts = g_new0(struct level_counts, listing->instruction_count),
		.skidded = g_new0(uint64_t, listing->instruction_count),
	};

	for (guint i = 0; i < profile->samples->len && listing->instruction_count; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct location *leaf =
			sample->key.stack ? sample->key.stack->location : NULL;
		ptrdiff_t index = leaf && leaf->module == listing->module
					  ? find_instruction(listing, leaf->address)
					  : -1;

		if (index < 0)
			continue;
		level_counts_add(&annotated.counts[index], sample);
		level_counts_add(&annotated.total, sample);
		index = find_instruction(listing, listing->instructions[index].likely_access);
		if (index >= 0) {
			annotated.skidded[index] += sample->values.samples;
			annotated.skids = true;
		}
	}
	return annotated;
}

static bool on_same_line(const struct listing_instruction *one,
			 const struct listing_instruction *other)
{
	return one->line == other->line && one->file == other->file;
}

static char *place_text(const struct listing_instruction *instruction)
{
	g_autofree char *file = g_path_get_basename(instruction->file ? instruction->file : "?");

	return g_strdup_printf("%s:%u", file, instruction->line);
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
		if (instruction->line &&
		    (!i || in_gap || !on_same_line(instruction, instruction - 1))) {
			g_autofree char *place = place_text(instruction);
			const char *source = instruction->source ? instruction->source : "";

			add_row(table, annotated, NULL, place, source + strspn(source, " "), NULL);
		}
		left_out = (struct level_counts){};
		in_gap = false;

		g_autofree char *address = g_strdup_printf("0x%lx", instruction->address);
		g_autofree char *cause = g_strdup_printf("0x%lx", instruction->likely_access);
		g_autofree char *code = g_strconcat("    ", instruction->text, NULL);
		g_autofree char *remark =
			remark_on(annotated, annotated->counts[i].samples, annotated->skidded[i],
				  instruction->likely_access ? cause : NULL);

		add_row(table, annotated, &annotated->counts[i], address, code, remark);
	}
	if (in_gap)
		add_row(table, annotated, &left_out, "", "...", NULL);
}

static int compare_by_line(const void *one_item, const void *other_item)
{
	const struct listing_instruction *one = *(void *const *)one_item;
	const struct listing_instruction *other = *(void *const *)other_item;
	int order = g_strcmp0(one->file, other->file);

	return order ? order : (one->line > other->line) - (one->line < other->line);
}

static void add_lines(struct text_table *table, const struct annotated *annotated)
{
	const struct listing *listing = annotated->listing;
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	struct level_counts counts = {};
	bool is_near = false;
	uint64_t skidded = 0;

	for (uint32_t i = 0; i < listing->instruction_count; i++)
		g_ptr_array_add(order, &listing->instructions[i]);
	g_ptr_array_sort(order, compare_by_line);
	for (guint i = 0; i < order->len; i++) {
		const struct listing_instruction *instruction = g_ptr_array_index(order, i);
		uint32_t index = instruction - listing->instructions;

		level_counts_merge(&counts, &annotated->counts[index]);
		skidded += annotated->skidded[index];
		is_near |= is_near_samples(annotated, index);
		if (i + 1 < order->len &&
		    on_same_line(instruction, g_ptr_array_index(order, i + 1)))
			continue;
		if (is_near || counts.samples) {
			g_autofree char *place = place_text(instruction);
			g_autofree char *remark =
				remark_on(annotated, counts.samples, skidded, NULL);

			add_row(table, annotated, &counts, place, instruction->source, remark);
		}
		counts = (struct level_counts){};
		skidded = 0;
		is_near = false;
	}
}

static void write_function(const struct annotated *annotated, bool with_code, FILE *stream)
{
	const struct listing *listing = annotated->listing;
	g_autoptr(text_table) table = text_table_create();

	fprintf(stream, "\n%s in %s: %s samples\n",
		listing->function ? listing->function : "[unknown]",
		module_short_name(listing->module), COUNT_TEXT(annotated->total.samples));
	if (annotated->skids)
		fputs("The event is not precise, so blame skids: a sample lands a little after the "
		      "access that caused it.\n",
		      stream);
	level_counts_columns(table);
	text_table_column(table, "Where", COLUMN_NAME);
	text_table_column(table, "Code", COLUMN_TEXT);
	if (with_code || !listing->instructions->line)
		add_instructions(table, annotated);
	else
		add_lines(table, annotated);
	text_table_print(table, stream);
}

static int compare_annotated(const void *one_item, const void *other_item)
{
	const struct annotated *one = one_item, *other = other_item;

	return (one->total.samples < other->total.samples) -
	       (one->total.samples > other->total.samples);
}

void annotation_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct annotated));

	g_array_set_clear_func(functions, annotated_clear);
	for (guint i = 0; i < profile->listings->len; i++) {
		struct annotated annotated = annotate(profile, profile->listings->pdata[i]);

		g_array_append_val(functions, annotated);
		g_array_sort(functions, compare_annotated);
		g_array_set_size(functions, MIN(functions->len, MAX_FUNCTIONS));
	}
	for (guint i = 0; i < functions->len; i++) {
		const struct annotated *annotated = &g_array_index(functions, struct annotated, i);
		uint64_t most = g_array_index(functions, struct annotated, 0).total.samples;

		if (annotated->total.samples && annotated->total.samples * REMARKED_SHARE >= most)
			write_function(annotated, by_keys_has(&view->by, BY_INSTRUCTION), stream);
	}
}
