/* Takes the input for a whole ELF file, for either kind of frame section, and for machine code. */
#include "arch/aarch64/unwinding.h"
#include "arch/ppc64le/unwinding.h"
#include "arch/x86_64/unwinding.h"
#include "base/quantity.h"
#include "support/unwind_tables.h"
#include "unwind/bounds.h"
#include "unwind/cfi.h"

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

static void as_frame_section(const struct arch_unwinding *arch, const uint8_t *data, size_t size,
			     bool is_eh_frame)
{
	struct cfi cfi = { arch, data, size, 2 * KIB + CODE_ADDRESS, is_eh_frame };
	struct cfi_function function;
	size_t position = 0;
	struct rows rows;

	begin(&rows, 64 * KIB);
	while (cfi_next_function(&cfi, &position, &function)) {
		cfi_body_rule(&cfi, &function);
		cfi_write_rows(&cfi, &function, &rows);
	}
	check(rows_finish(&rows));
}

static void as_code(const struct arch_unwinding *arch, const uint8_t *data, size_t size)
{
	struct bare_code code = { data,
				  size,
				  CODE_ADDRESS,
				  CODE_ADDRESS,
				  CODE_ADDRESS + size,
				  CODE_ADDRESS + size / 2,
				  arch->word_bytes };
	int64_t budget = 1500;
	struct rows rows;

	begin(&rows, size);
	arch->follow_code(&code, &budget, &rows);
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

	const struct arch_unwinding *const archs[] = { &x86_64_unwinding, &i386_unwinding,
						       &arm64_unwinding, &power_unwinding };
	const struct arch_unwinding *arch = archs[size % G_N_ELEMENTS(archs)];

	as_frame_section(arch, data, size, true);
	as_frame_section(arch, data, size, false);
	as_code(arch, data, size);
	return 0;
}
