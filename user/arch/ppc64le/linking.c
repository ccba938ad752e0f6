/* Relocations, call stubs and thread-local layout, for POWER. */
#include "arch/ppc64le/linking.h"

#include <elf.h>
#include <glib.h>

#include "arch/ppc64le/words.h"

#define THREAD_POINTER_BIAS 0x7000
/* r2 points this far into the GOT. */
#define TOC_BIAS 0x8000
/* The lazy stubs start this far after the address in DT_PPC64_GLINK. */
#define GLINK_BIAS 32
#define SAVE_TOC POWER_STD(2, 24, 1)
#define ADDIS_R12_R2 POWER_WORD(POWER_OP_ADDIS, 12, 2, 0)
#define LD_R12(base) POWER_WORD(POWER_OP_LD, 12, base, 0)
/* pld r12, OFFSET(pc), of Power10 */
#define PLD_PREFIX 0x04100000U
#define PLD_R12 0xe5800000U

static enum relocation_kind relocation_kind(uint32_t type)
{
	switch (type) {
	case R_PPC64_JMP_SLOT:
	case R_PPC64_GLOB_DAT:
		return RELOCATION_SYMBOL;
	case R_PPC64_IRELATIVE:
		return RELOCATION_RESOLVER;
	case R_PPC64_DTPMOD64:
		return RELOCATION_TLS_MODULE;
	case R_PPC64_TPREL64:
		return RELOCATION_TLS_OFFSET;
	default:
		return RELOCATION_OTHER;
	}
}

/* By its distance in words from the one at the address. */
static uint32_t word_near(const struct stub_search *search, int distance)
{
	uint32_t word;

	memcpy(&word, search->code + STUB_MAX_BYTES + (ptrdiff_t)distance * POWER_BYTES,
	       sizeof(word));
	return word;
}

/* Each lazy stub is one branch, back to the resolver's stub that lies just before the first. */
static bool find_lazy_stub(const struct stub_search *search, uint64_t address, struct stub *stub)
{
	uint32_t word = word_near(search, 0);

	if (POWER_OPCODE(word) != POWER_OP_B || word & 3)
		return false;

	uint64_t glink = search->dynamic_value(search->file, DT_PPC64_GLINK);
	uint64_t first = glink + GLINK_BIAS;
	uint64_t target = address + POWER_JUMP_DISTANCE(word);

	if (!glink || address < first || first - target - 1 >= 2UL * GLINK_BIAS)
		return false;
	*stub = (struct stub){ address,
			       POWER_BYTES,
			       { STUB_BY_INDEX, (address - first) / POWER_BYTES } };
	return true;
}

/* With several, nothing says which one a stub's callers have. The linker may say so needlessly. */
static bool has_one_toc(const struct stub_search *search)
{
	return search->got_bytes <= 2UL * TOC_BIAS ||
	       !(search->dynamic_value(search->file, DT_PPC64_OPT) & PPC64_OPT_MULTI_TOC);
}

/* [std r2, 24(r1)]; a load of the slot into r12; mtctr r12; bctr */
static bool find_stub(const struct stub_search *search, struct stub *stub)
{
	uint64_t address = search->address, slot;
	int last = 0, first;

	while (last < 4 && !power_is_branch(word_near(search, last)))
		last++;
	if (word_near(search, last) != POWER_BCTR || word_near(search, last - 1) != POWER_MTCTR_R12)
		return find_lazy_stub(search, address, stub);

	uint32_t high = word_near(search, last - 3), low = word_near(search, last - 2);

	first = last - 3;
	slot = search->got + TOC_BIAS + POWER_DISPLACEMENT(low);
	if ((high & ~0x3ffffU) == PLD_PREFIX && (low & ~0xffffU) == PLD_R12)
		slot = address + (int64_t)first * POWER_BYTES +
		       ((int64_t)((uint64_t)high << 46) >> 30) + (uint16_t)low;
	else if (has_one_toc(search) && (high & ~0xffffU) == ADDIS_R12_R2 &&
		 (low & ~0xfffcU) == LD_R12(12))
		slot += (int16_t)high * 0x10000L;
	else if (has_one_toc(search) && (low & ~0xfffcU) == LD_R12(2))
		first++;
	else
		return false;
	first -= word_near(search, first - 1) == SAVE_TOC;
	*stub = (struct stub){ address + (int64_t)first * POWER_BYTES,
			       (uint64_t)(last + 1 - first) * POWER_BYTES,
			       { STUB_BY_SLOT, slot } };
	return first <= 0;
}

static uint64_t thread_locals_distance(uint64_t address, uint64_t size, uint64_t alignment)
{
	return THREAD_POINTER_BIAS - (address & (MAX(alignment, 1) - 1));
}

/* Callers in the same file skip the instructions that set r2. */
static uint8_t local_entry_bytes(uint8_t other)
{
	return PPC64_LOCAL_ENTRY_OFFSET(other);
}

const struct arch_linking power_linking = {
	.relocation_kind = relocation_kind,
	.thread_locals_distance = thread_locals_distance,
	.module_block_bias = 0x8000,
	.find_stub = find_stub,
	.local_entry_bytes = local_entry_bytes,
};
