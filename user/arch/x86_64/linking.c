/* Relocations, PLT stubs and thread-local layout, for 64-bit and 32-bit x86. */
#include "arch/x86_64/linking.h"

#include <elf.h>
#include <glib.h>

static enum relocation_kind relocation_kind_64(uint32_t type)
{
	switch (type) {
	case R_X86_64_JUMP_SLOT:
	case R_X86_64_GLOB_DAT:
		return RELOCATION_SYMBOL;
	case R_X86_64_IRELATIVE:
		return RELOCATION_RESOLVER;
	case R_X86_64_DTPMOD64:
		return RELOCATION_TLS_MODULE;
	case R_X86_64_TPOFF64:
		return RELOCATION_TLS_OFFSET;
	default:
		return RELOCATION_OTHER;
	}
}

/* BPF does not read a 32-bit process's thread-locals, so their relocations are left out. */
static enum relocation_kind relocation_kind_32(uint32_t type)
{
	if (type == R_386_JMP_SLOT || type == R_386_GLOB_DAT)
		return RELOCATION_SYMBOL;
	return type == R_386_IRELATIVE ? RELOCATION_RESOLVER : RELOCATION_OTHER;
}

/* A short stub is a jump and a two-byte no-op. sh_entsize is not always set. */
static size_t stub_bytes(const uint8_t first[STUB_MAX_BYTES], uint64_t entry_size)
{
	bool jumps = !memcmp(first, "\xff\x25", 2) || !memcmp(first, "\xff\xa3", 2);

	return (jumps && !memcmp(first + 6, "\x66\x90", 2)) || entry_size == 8 ? 8 : 16;
}

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_take(code, size);
}

static struct stub_target decode_stub_64(struct cursor code, uint64_t address)
{
	uint64_t end = address + code.left;

	skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (skip(&code, "\x68"))	 /* push $INDEX: the lazy half of a split stub */
		return (struct stub_target){ STUB_BY_INDEX, cursor_u32(&code) };
	if (skip(&code, "\x41\xbb")) /* mov $INDEX, %r11d */
		cursor_take(&code, sizeof(uint32_t));
	skip(&code, "\xf2");	      /* bnd */
	if (!skip(&code, "\xff\x25")) /* jmp *SLOT(%rip) */
		return (struct stub_target){ STUB_UNKNOWN };

	int32_t displacement = (int32_t)cursor_u32(&code);

	return (struct stub_target){ STUB_BY_SLOT, end - code.left + displacement };
}

static struct stub_target decode_stub_32(struct cursor code, uint64_t address)
{
	skip(&code, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	if (skip(&code, "\x68"))	 /* push $OFFSET: the lazy half of a split stub */
		return (struct stub_target){ STUB_BY_INDEX, cursor_u32(&code) / sizeof(Elf32_Rel) };
	if (skip(&code, "\xff\x25")) /* jmp *SLOT */
		return (struct stub_target){ STUB_BY_SLOT, cursor_u32(&code) };
	if (skip(&code, "\xff\xa3")) /* jmp *OFFSET(%ebx) */
		return (struct stub_target){ STUB_BY_GOT_OFFSET, (int32_t)cursor_u32(&code) };
	return (struct stub_target){ STUB_UNKNOWN };
}

/* The block lies below the aligned thread pointer, and keeps its link-time address's remainder. */
static uint64_t thread_locals_distance(uint64_t address, uint64_t size, uint64_t alignment)
{
	return size + (-(address + size) & (MAX(alignment, 1) - 1));
}

const struct arch_linking x86_64_linking = { relocation_kind_64, stub_bytes, decode_stub_64,
					     thread_locals_distance };
const struct arch_linking i386_linking = { relocation_kind_32, stub_bytes, decode_stub_32,
					   thread_locals_distance };
