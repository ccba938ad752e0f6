#include "unwind/rows.h"

bool rows_init(struct rows *rows, uint64_t start, uint64_t end, size_t limit_bytes)
{
	uint64_t first_page = start >> UNWIND_PAGE_SHIFT;
	uint64_t page_count = end > start ? ((end - 1) >> UNWIND_PAGE_SHIFT) - first_page + 1 : 0;

	*rows = (struct rows){
		.word_limit = MIN(limit_bytes / sizeof(uint64_t), UINT32_MAX),
		.offset = first_page << UNWIND_PAGE_SHIFT,
		.rule = RULE_NONE,
	};
	if (first_page + page_count > UINT32_MAX || page_count > rows->word_limit)
		return false;
	rows->capacity = page_count + 1;
	rows->table = (struct unwind_table){
		.words = g_new(uint64_t, rows->capacity),
		.word_count = page_count,
		.first_page = first_page,
		.page_count = page_count,
	};
	return true;
}

/* Adds a row to the newest page. */
static void append(struct rows *rows, uint64_t row)
{
	struct unwind_table *table = &rows->table;

	if (table->word_count == rows->word_limit) {
		rows->too_large = true;
		return;
	}
	if (table->word_count == rows->capacity) {
		rows->capacity = MIN(2 * rows->capacity, rows->word_limit);
		table->words = g_renew(uint64_t, table->words, rows->capacity);
	}
	table->words[table->word_count++] = row;
	table->words[rows->pages_begun - 1] += UNWIND_PAGE(0, 1);
}

/* Writes the held rule, which lasts until `end`. */
static void flush(struct rows *rows, uint64_t end)
{
	struct unwind_table *table = &rows->table;
	uint64_t last_page = ((end - 1) >> UNWIND_PAGE_SHIFT) - table->first_page;
	uint64_t in_page = rows->offset & UNWIND_PAGE_MASK;

	if (end <= rows->offset || rows->too_large)
		return;
	if (in_page && (table->words[table->word_count - 1] & ~UNWIND_PAGE_MASK) != rows->rule)
		append(rows, rows->rule | in_page);
	while (rows->pages_begun <= last_page && !rows->too_large) {
		/* A page's first row may be the last row of the page before. */
		bool shared =
			rows->pages_begun && table->words[table->word_count - 1] == rows->rule;

		table->words[rows->pages_begun++] = UNWIND_PAGE(table->word_count - shared, shared);
		if (!shared)
			append(rows, rows->rule);
	}
	rows->offset = end;
}

void rows_begin_segment(struct rows *rows, uint64_t address, uint64_t offset, uint64_t size)
{
	rows->start = address;
	rows->end = address + size;
	rows->to_offset = offset - address;
	rows_add(rows, address, RULE_NONE);
}

void rows_add(struct rows *rows, uint64_t address, uint64_t rule)
{
	if (address >= rows->end && rule != RULE_NONE)
		return;
	flush(rows, CLAMP(address, rows->start, rows->end) + rows->to_offset);
	rows->rule = rule;
}

struct unwind_table *rows_finish(struct rows *rows)
{
	struct unwind_table *table = &rows->table;

	flush(rows, (uint64_t)(table->first_page + table->page_count) << UNWIND_PAGE_SHIFT);
	if (rows->too_large) {
		g_free(table->words);
		return NULL;
	}
	table->words = g_renew(uint64_t, table->words, table->word_count);
	return g_memdup2(table, sizeof(*table));
}
