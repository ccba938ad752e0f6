/* Takes the input for a whole ELF file, for either kind of frame section, and for machine code. */
#include "base/quantity.h"
#include "support/unwind_tables.h"
#include "unwind/bounds.h"
#include "unwind/cfi.h"
#include "unwind/flow.h"

#define CODE_ADDRESS 0x1000

static void check(struct unwind_table *table)
{
	g_assert(!table || table_is_well_formed(table));
	unwind_table_destroy(table);
}

static void begin(struct rows *rows, size_t size)
{
	rows_init(rows, 100, 100 + size, MIB);
	rows_begin_segment(rows, CODE_ADDRESS, 100, size);
}

static void as_frame_section(const uint8_t *data, size_t size, bool is_eh_frame)
{
	struct cfi cfi = { data, size, 2 * KIB + CODE_ADDRESS, is_eh_frame };
	struct cfi_function function;
	size_t position = 0;
	struct rows rows;

	begin(&rows, 64 * KIB);
	while (cfi_next_function(&cfi, &position, &function))
		cfi_write_rows(&cfi, &function, &rows);
	check(rows_finish(&rows));
}

static void as_code(const uint8_t *data, size_t size)
{
	struct flow_code code = {
		data, size, CODE_ADDRESS, CODE_ADDRESS, CODE_ADDRESS + size, CODE_ADDRESS + size / 2
	};
	int64_t budget = 1500;
	struct rows rows;

	begin(&rows, size);
	flow_write_rows(&code, &budget, &rows);
	check(rows_finish(&rows));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(binary) binary = binary_of_bytes(data, size);
	uint64_t start, end;

	if (binary) {
		unwind_function_bounds(binary, binary_entry_point(binary), &start, &end);
		check(unwind_table_build(binary, MIB));
		return 0;
	}
	as_frame_section(data, size, true);
	as_frame_section(data, size, false);
	as_code(data, size);
	return 0;
}
