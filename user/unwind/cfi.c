#include "unwind/cfi.h"

#include <dwarf.h>

#include "unwind/cfi_program.h"

/* Each FDE runs its CIE's program, so a long one would multiply the work. Real ones have 30. */
#define MAX_CIE_BYTES 256

struct record {
	struct cursor body;
	bool is_cie;
	uint64_t cie_position;
	size_t end;
};

/* `here` is the address of the cursor. Bases that linkers do not use make it fail. */
static uint64_t read_address(struct cursor *cursor, uint8_t encoding, uint64_t here,
			     uint8_t word_bytes)
{
	uint64_t base = (encoding & 0xf0) == DW_EH_PE_pcrel ? here : 0;

	if (encoding & 0xf0 & ~DW_EH_PE_pcrel)
		cursor->failed = true;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return base + cursor_number(cursor, word_bytes);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(cursor);
	case DW_EH_PE_udata4:
		return base + cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return base + (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata2:
		return base + cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return base + (int16_t)cursor_u16(cursor);
	case DW_EH_PE_uleb128:
		return base + cursor_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return base + cursor_sleb128(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

static bool read_record(const struct cfi *cfi, uint64_t position, struct record *record)
{
	struct cursor cursor = cursor_over(cfi->data, cfi->size);
	uint64_t length, id;
	bool is_wide;

	cursor_take(&cursor, position);
	length = cursor_u32(&cursor);
	is_wide = length == UINT32_MAX;
	if (is_wide)
		length = cursor_u64(&cursor);
	position = cfi->size - cursor.left;
	record->body = cursor_split(&cursor, length);
	record->end = cfi->size - cursor.left;
	id = cursor_number(&record->body, is_wide && !cfi->is_eh_frame ? 8 : 4);
	record->is_cie = id == (cfi->is_eh_frame ? 0 : is_wide ? UINT64_MAX : UINT32_MAX);
	record->cie_position = cfi->is_eh_frame ? position - id : id;
	return !record->body.failed;
}

static bool read_augmentation(const char *letters, struct cursor *body, struct cfi_common *common,
			      uint8_t word_bytes)
{
	struct cursor data;

	if (letters[0] != 'z')
		return !letters[0];
	common->has_augmentation_data = true;
	data = cursor_split(body, cursor_uleb128(body));
	while (*++letters) {
		if (*letters == 'R')
			common->address_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			read_address(&data, cursor_u8(&data) & 0x0f, 0, word_bytes);
		else if (*letters == 'L')
			cursor_take(&data, 1);
		else if (*letters == 'S')
			common->is_signal_frame = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's second key, and its tags */
			return false;
	}
	return !data.failed;
}

/* Into cfi->common. */
static bool read_cie(struct cfi *cfi, uint64_t position)
{
	struct cfi_common common = { 0 };
	struct record record;
	struct cursor *body = &record.body;
	const char *augmentation;
	uint8_t version;

	if (position < cfi->size && cfi->common_at == cfi->data + position)
		return true;
	if (!read_record(cfi, position, &record) || !record.is_cie || body->left > MAX_CIE_BYTES)
		return false;
	version = cursor_u8(body);
	augmentation = cursor_string(body);
	/* Version 4 adds the sizes of an address and of a segment selector. */
	if (!augmentation || version < 1 || version > 4 ||
	    (version == 4 && cursor_u16(body) != cfi->arch->word_bytes))
		return false;
	common.code_factor = cursor_uleb128(body);
	common.data_factor = cursor_sleb128(body);
	if (cursor_uleb128(body) != cfi->arch->return_column ||
	    !read_augmentation(augmentation, body, &common, cfi->arch->word_bytes) || body->failed)
		return false;
	common.program = *body;
	cfi->common = common;
	cfi->common_at = cfi->data + position;
	return true;
}

/* Leaves the record's body at the FDE's program. */
static bool read_fde(struct cfi *cfi, struct record *record, struct cfi_function *function)
{
	struct cursor *body = &record->body;
	uint64_t size;

	if (record->is_cie || !read_cie(cfi, record->cie_position))
		return false;
	function->start =
		read_address(body, cfi->common.address_encoding,
			     cfi->address + (body->at - cfi->data), cfi->arch->word_bytes);
	size = read_address(body, cfi->common.address_encoding & 0x0f, 0, cfi->arch->word_bytes);
	function->size = size;
	if (cfi->common.has_augmentation_data)
		cursor_take(body, cursor_uleb128(body));
	/* Linkers leave the FDEs of functions that they dropped at address 0. */
	return !body->failed && function->start && size && size <= UINT32_MAX &&
	       function->start + size > function->start;
}

bool cfi_next_function(struct cfi *cfi, size_t *position, struct cfi_function *function)
{
	struct record record;

	while (*position <= UINT32_MAX && read_record(cfi, *position, &record)) {
		function->position = *position;
		*position = record.end;
		if (read_fde(cfi, &record, function))
			return true;
	}
	return false;
}

void cfi_write_rows(struct cfi *cfi, const struct cfi_function *function, struct rows *rows)
{
	struct cfi_function same;
	struct record record;

	if (read_record(cfi, function->position, &record) && read_fde(cfi, &record, &same))
		cfi_program_run(cfi, record.body, function, rows);
}

uint64_t cfi_body_rule(struct cfi *cfi, const struct cfi_function *function)
{
	uint8_t factor = cfi->arch->body_only_code_factor;
	struct cfi_function same;
	struct record record;

	if (!factor || !read_record(cfi, function->position, &record) ||
	    !read_fde(cfi, &record, &same) || cfi->common.code_factor != factor)
		return RULE_NONE;
	return cfi_program_body_rule(cfi, record.body);
}

bool cfi_address_from_header(struct cursor header, uint64_t header_address, uint64_t *address)
{
	uint8_t version = cursor_u8(&header);
	uint8_t encoding = cursor_u8(&header);

	cursor_take(&header, 2);
	*address = read_address(&header, encoding, header_address + 4, sizeof(uint64_t));
	return version == 1 && !header.failed;
}
