/* Runs the instructions of one FDE, for the few x86-64 registers that a row holds. */
#pragma once

#include "unwind/cfi.h"

#define CFI_RETURN_COLUMN 16

/* From an instruction that is malformed or unknown on, the rule is UNWIND_UNSUPPORTED. */
void cfi_program_run(const struct cfi_common *common, struct cursor program,
		     const struct cfi_function *function, struct rows *rows);
