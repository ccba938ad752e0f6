/* Relocations, PLT stubs and thread-local layout, for arm64. */
#include "arch/aarch64/linking.h"

#include <elf.h>
#include <glib.h>

#include "arch/aarch64/words.h"

#define PLT_HEAD_BYTES 32
/* The two words at the thread pointer, before the program's variables. */
#define THREAD_HEADER_BYTES 16

static enum relocation_kind relocation_kind(uint32_t type)
{
	switch (type) {
	case R_AARCH64_JUMP_SLOT:
	case R_AARCH64_GLOB_DAT:
		return RELOCATION_SYMBOL;
	case R_AARCH64_IRELATIVE:
		return RELOCATION_RESOLVER;
	case R_AARCH64_TLS_DTPMOD:
		return RELOCATION_TLS_MODULE;
	case R_AARCH64_TLS_TPREL:
		return RELOCATION_TLS_OFFSET;
	case R_AARCH64_TLSDESC:
		return RELOCATION_TLS_DESCRIPTOR;
	default:
		return RELOCATION_OTHER;
	}
}

/* A static program's PLT has none. */
static size_t head_bytes(const uint8_t first[STUB_MIN_BYTES])
{
	return a64_word(first, a64_word(first, 0) == A64_BTI_C) == A64_PUSH_X16_X30 ? PLT_HEAD_BYTES
										    : 0;
}

/* A stub has four instructions, or six where there is room for a landing pad and for a check. */
static size_t stub_bytes(const uint8_t first[STUB_MAX_BYTES], uint64_t entry_size)
{
	return a64_word(first, 3) == A64_BR_X17 && a64_word(first, 4) != A64_NOP ? 16 : 24;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static struct stub_target decode_stub(struct cursor code, uint64_t address)
{
	uint32_t page = cursor_u32(&code), load;

	if (page == A64_BTI_C) {
		page = cursor_u32(&code);
		address += A64_BYTES;
	}
	load = cursor_u32(&code);
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return (struct stub_target){ STUB_UNKNOWN };

	uint64_t pages = a64_signed_field(page, 5, 19) * 4 + a64_field(page, 29, 2);

	return (struct stub_target){ STUB_BY_SLOT, (((address >> 12) + pages) << 12) +
							   8UL * a64_field(load, 10, 12) };
}

/* The block lies above the thread pointer, and keeps its link-time address's remainder. */
static uint64_t thread_locals_distance(uint64_t address, uint64_t size, uint64_t alignment)
{
	return -(THREAD_HEADER_BYTES + ((address - THREAD_HEADER_BYTES) & (MAX(alignment, 1) - 1)));
}

const struct arch_linking arm64_linking = {
	.relocation_kind = relocation_kind,
	.stub_bytes = stub_bytes,
	.decode_stub = decode_stub,
	.thread_locals_distance = thread_locals_distance,
	.head_bytes = head_bytes,
};
