/*
 * DWARF call frame information: the records of .eh_frame and .debug_frame. libdw runs a function's
 * whole program again for each row that is asked of it; this runs each once.
 */
#pragma once

#include "arch/unwinding.h"
#include "base/cursor.h"
#include "unwind/rows.h"

/* What a CIE says about the FDEs that refer to it. */
struct cfi_common {
	struct cursor program;
	uint64_t code_factor;
	int64_t data_factor;
	uint8_t address_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
};

struct cfi {
	const struct arch_unwinding *arch;
	const uint8_t *data;
	size_t size;
	uint64_t address;
	bool is_eh_frame;
	/* The CIE that was read last. */
	struct cfi_common common;
	const uint8_t *common_at;
};

/* The code that one FDE covers. */
struct cfi_function {
	uint64_t start;
	uint32_t size;
	uint32_t position; /* of the FDE in its section */
};

/* The next sound FDE from *position on, which starts at 0. False at the end. */
bool cfi_next_function(struct cfi *cfi, size_t *position, struct cfi_function *function);
void cfi_write_rows(struct cfi *cfi, const struct cfi_function *function, struct rows *rows);
/*
 * If the FDE goes in one step from the function's entry to its body, and never leaves that, the
 * body's rule. It is then wrong in the prologue and in each epilogue. Otherwise RULE_NONE.
 */
uint64_t cfi_body_rule(struct cfi *cfi, const struct cfi_function *function);
/* Where the .eh_frame lies that this .eh_frame_hdr belongs to. */
bool cfi_address_from_header(struct cursor header, uint64_t header_address, uint64_t *address);
