/*
 * Each executable segment is written from its start to its end: by call frame information where
 * there is some, and by gaps.c in between.
 */
#include "unwind/table.h"

#include "unwind/gaps.h"
#include "unwind/marks.h"
#include "unwind/sources.h"

#define MAX_SEGMENTS 16
/* A section is read whole, and freed again. It may be this many times the table's limit. */
#define SECTION_LIMIT_FACTOR 2

static int compare_segments(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The executable ones, by file offset. The bounds keep all later sums from overflowing. */
static size_t find_code(struct binary *binary, struct segment code[MAX_SEGMENTS])
{
	size_t total, count = 0;
	const struct segment *all = binary_segments(binary, &total);

	for (size_t i = 0; i < total && count < MAX_SEGMENTS; i++)
		if (all[i].flags & PF_X && all[i].file_size &&
		    !((all[i].offset | all[i].file_size) >> 40) && !(all[i].address >> 56))
			code[count++] = all[i];
	qsort(code, count, sizeof(*code), compare_segments);
	return count;
}

/* The first that ends after the address, which may only rise from call to call. */
static const struct code_mark *next_mark(GArray *marks, guint *next, uint64_t address)
{
	for (; *next < marks->len; ++*next)
		if (g_array_index(marks, struct code_mark, *next).end > address)
			return &g_array_index(marks, struct code_mark, *next);
	return NULL;
}

/* Writes the gap from the address on, and then the function. A trampoline's mark covers it all. */
static void write_function(uint64_t address, struct cfi *cfi, struct cfi_function function,
			   const struct code_mark *mark, struct gaps *gaps, struct rows *rows)
{
	uint64_t end = function.start + function.size;
	bool is_planted = mark && mark->is_planted && mark->start == function.start;
	bool is_marked = is_planted || (mark && !mark->is_planted && mark->start < end);
	struct cfi_function unmarked = function;

	gaps_write_rows(gaps, address, MAX(address, function.start - is_planted), rows);
	if (is_planted)
		rows_add(rows, function.start - 1,
			 RULE_PLANTED(cfi->arch->stack_pointer, cfi->arch->word_bytes));
	if (!is_marked &&
	    gaps_complete_function(gaps, function.start, end, cfi_body_rule(cfi, &function), rows))
		return;
	if (is_marked)
		unmarked.size = MAX(mark->start, function.start) - function.start;
	cfi_write_rows(cfi, &unmarked, rows);
	if (!is_planted && gaps_correct_function(gaps, function.start, end, rows))
		return;
	if (is_marked)
		rows_add(rows, unmarked.start + unmarked.size, mark->rule);
	if (is_marked && !is_planted && mark->end < end) {
		/* Of the rules that come next, those before this address have no effect. */
		rows_add(rows, mark->end, RULE_NONE);
		cfi_write_rows(cfi, &function, rows);
	}
}

static void write_segment(const struct segment *segment, struct sources *sources, struct gaps *gaps,
			  struct rows *rows)
{
	uint64_t address = segment->address, end = address + segment->file_size;
	g_autoptr(GArray) marks = marks_find(gaps->binary, segment);
	guint mark = 0;

	rows_begin_segment(rows, address, segment->offset, segment->file_size);
	sources_rewind(sources);
	while (address < end && !rows->too_large) {
		struct cfi *cfi;
		const struct cfi_function *function = sources_next(sources, address, &cfi);

		if (!function || function->start >= end) {
			gaps_write_rows(gaps, address, end, rows);
			break;
		}
		write_function(address, cfi, *function, next_mark(marks, &mark, function->start),
			       gaps, rows);
		address = function->start + function->size;
	}
	rows_add(rows, end, RULE_NONE);
}

struct unwind_table *unwind_table_build(struct binary *binary, size_t limit_bytes)
{
	struct segment code[MAX_SEGMENTS] = { 0 };
	size_t count = find_code(binary, code);
	struct unwind_table *table = NULL;
	struct sources sources;
	struct gaps gaps;
	struct rows rows;
	uint64_t end = 0;

	limit_bytes = MIN(limit_bytes, UINT32_MAX);
	for (size_t i = 0; i < count; i++)
		end = MAX(end, code[i].offset + code[i].file_size);
	gaps_init(&gaps, binary);
	/* Go's .debug_frame says nothing of the frame pointer, or of switching stacks. */
	if (sources_init(&sources, binary, !gaps.go.table, SECTION_LIMIT_FACTOR * limit_bytes) &&
	    rows_init(&rows, code[0].offset, end, limit_bytes)) {
		for (size_t i = 0; i < count; i++)
			write_segment(&code[i], &sources, &gaps, &rows);
		table = rows_finish(&rows);
	}
	sources_deinit(&sources);
	gaps_deinit(&gaps);
	return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (table)
		g_free(table->words);
	g_free(table);
}
