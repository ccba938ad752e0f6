#include "unwind/gaps.h"

#include <gelf.h>

#include "arch/arch.h"
#include "base/quantity.h"

/* Instructions that may be decoded for one file: about 12 MiB of code, in a few seconds. */
#define DECODE_BUDGET 8000000
/* And to complete call frame information, where instructions are far quicker to decode. */
#define COMPLETION_BUDGET 32000000
/* Other work is charged to the first budget too, by the time that it takes. */
#define BYTES_READ_PER_DECODE 256
#define DECODES_PER_PIECE 16
/* Code is followed this much at a time, which takes five times as much memory. */
#define PIECE_BYTES MIB
#define WINDOW_BYTES (16 * KIB)
#define MAX_PADDING_BYTES (4 * KIB)
#define FUNCTION_ALIGNMENT 16
/* In a larger segment, a few bytes before an aligned function are taken for padding, unread. */
#define MAX_FULLY_READ_BYTES (8 * MIB)

static int compare_ranges(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void gaps_init(struct gaps *gaps, struct binary *binary)
{
	Elf *elf = binary_elf(binary);
	GElf_Shdr header;

	*gaps = (struct gaps){
		.binary = binary,
		.arch = binary_arch(binary)->unwinding,
		.go = go_code_find(binary),
		.budget = DECODE_BUDGET,
		.completion_budget = COMPLETION_BUDGET,
		.window = g_byte_array_new(),
	};
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gaps->code_count < GAPS_MAX_CODE_RANGES && gelf_getshdr(section, &header) &&
		    header.sh_flags & SHF_EXECINSTR)
			gaps->code[gaps->code_count++] =
				(struct address_range){ header.sh_addr,
							header.sh_addr + header.sh_size };
	if (!gaps->code_count || gaps->code_count == GAPS_MAX_CODE_RANGES) {
		gaps->code[0] = (struct address_range){ 0, UINT64_MAX };
		gaps->code_count = 1;
	}
	qsort(gaps->code, gaps->code_count, sizeof(*gaps->code), compare_ranges);
}

void gaps_deinit(struct gaps *gaps)
{
	g_byte_array_unref(gaps->window);
}

static const uint8_t *read_code(struct gaps *gaps, const struct rows *rows, uint64_t address,
				size_t size)
{
	uint64_t offset = address + rows->to_offset;
	GByteArray *window = gaps->window;

	if (offset < gaps->window_offset || offset + size > gaps->window_offset + window->len) {
		gaps->window_offset = offset;
		g_byte_array_set_size(window, MAX(size, MIN(WINDOW_BYTES, rows->end - address)));
		gaps->budget -= window->len / BYTES_READ_PER_DECODE;
		if (!binary_read(gaps->binary, offset, window->data, window->len)) {
			g_byte_array_set_size(window, 0);
			return NULL;
		}
	}
	return window->data + (offset - gaps->window_offset);
}

static void write_code(struct gaps *gaps, uint64_t start, uint64_t end, struct rows *rows)
{
	struct bare_code code = {
		.address = start,
		.gap_start = start,
		.gap_end = end,
		.entry_point = binary_entry_point(gaps->binary),
		.word_bytes = gaps->arch->word_bytes,
	};

	for (; code.address < end && gaps->budget > 0; code.address += code.size) {
		code.size = MIN(end - code.address, PIECE_BYTES);
		code.bytes = read_code(gaps, rows, code.address, code.size);
		if (!code.bytes)
			break;
		/* The rule before it goes on, which saves a row or two for each function. */
		if (end - start <= MAX_PADDING_BYTES &&
		    gaps->arch->is_padding(code.bytes, code.size))
			return;
		if (gaps->arch->keeps_frame_pointers(&code)) {
			rows_add(rows, code.address, RULE_FRAME_POINTER);
			code.address = end;
			break;
		}
		gaps->budget -= DECODES_PER_PIECE;
		gaps->arch->follow_code(&code, &gaps->budget, rows);
	}
	rows_add(rows, code.address, RULE_NONE);
}

static void write_sections(struct gaps *gaps, uint64_t start, uint64_t end, struct rows *rows)
{
	for (size_t i = 0; i < gaps->code_count; i++) {
		uint64_t from = MAX(start, gaps->code[i].start), to = MIN(end, gaps->code[i].end);

		if (from >= to)
			continue;
		if (from > start)
			rows_add(rows, start, RULE_NONE);
		write_code(gaps, from, to, rows);
		start = to;
	}
	if (start < end)
		rows_add(rows, start, RULE_NONE);
}

void gaps_write_rows(struct gaps *gaps, uint64_t start, uint64_t end, struct rows *rows)
{
	uint64_t go_start = MAX(start, gaps->go.start), go_end = MIN(end, gaps->go.end);

	if (go_start < go_end) {
		write_sections(gaps, start, go_start, rows);
		rows_add(rows, go_start, RULE_NONE);
		go_code_write_rows(&gaps->go, go_end, rows);
		rows_add(rows, go_end, RULE_NONE);
		write_sections(gaps, go_end, end, rows);
	} else if (end - start >= FUNCTION_ALIGNMENT || end % FUNCTION_ALIGNMENT ||
		   rows->end - rows->start <= MAX_FULLY_READ_BYTES) {
		write_sections(gaps, start, end, rows);
	}
}

/* It has no bytes if they cannot be read. */
static struct bare_code read_function(struct gaps *gaps, uint64_t start, uint64_t end,
				      const struct rows *rows)
{
	return (struct bare_code){
		.bytes = read_code(gaps, rows, start, end - start),
		.size = end - start,
		.address = start,
		.gap_start = start,
		.gap_end = end,
		.word_bytes = gaps->arch->word_bytes,
		.starts_function = true,
	};
}

bool gaps_correct_function(struct gaps *gaps, uint64_t start, uint64_t end, struct rows *rows)
{
	const struct arch_unwinding *arch = gaps->arch;

	if (!arch->moves_stack_pointer || end - start > WINDOW_BYTES || end > rows->end ||
	    gaps->budget < DECODE_BUDGET / 2 || rows->offset != start + rows->to_offset ||
	    rows->rule != UNWIND_RULE(UNWIND_OFFSET, arch->stack_pointer, arch->word_bytes, 0, 0))
		return false;

	struct bare_code code = read_function(gaps, start, end, rows);

	gaps->budget -= code.size;
	if (!code.bytes || !arch->moves_stack_pointer(&code))
		return false;
	gaps->budget -= DECODES_PER_PIECE;
	arch->follow_code(&code, &gaps->budget, rows);
	return true;
}

bool gaps_complete_function(struct gaps *gaps, uint64_t start, uint64_t end, uint64_t body_rule,
			    struct rows *rows)
{
	if (body_rule == RULE_NONE || end - start > PIECE_BYTES || end > rows->end ||
	    gaps->completion_budget < (int64_t)(end - start))
		return false;

	struct bare_code code = read_function(gaps, start, end, rows);

	if (!code.bytes)
		return false;
	code.body_rule = body_rule;
	gaps->completion_budget -= DECODES_PER_PIECE;
	gaps->arch->follow_code(&code, &gaps->completion_budget, rows);
	return true;
}
