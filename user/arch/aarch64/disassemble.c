/* Capstone's text, with the names that objdump prefers where an instruction has two. */
#include "arch/aarch64/decoder.h"

#include <inttypes.h>

#include "arch/aarch64/capstone.h"
#include "arch/aarch64/extensions.h"
#include "arch/aarch64/words.h"

static const char *mnemonic_of(const struct capstone_instruction *decoded)
{
	static const char *const others[][2] = {
		{ "b.hs", "b.cs" },
		{ "b.lo", "b.cc" },
		{ "ins", "mov" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (strcmp(decoded->mnemonic, others[i][0]) == 0)
			return others[i][1];
	return decoded->mnemonic;
}

/* False unless it is one of the ways to move a constant. */
static bool append_constant_move(GString *text, const struct capstone_instruction *decoded)
{
	const cs_arm64_op *to = decoded->detail.operands;
	const cs_arm64_op *from = to + MAX(decoded->detail.op_count, 1) - 1;
	uint64_t value = (uint64_t)from->imm << from->shift.value % 64;
	bool is_or = decoded->id == ARM64_INS_ORR && from->type == ARM64_OP_IMM &&
		     capstone_is_general(to + 1) &&
		     capstone_register_number(to[1].reg) == REGISTER_NONE;

	if (!is_or && decoded->id != ARM64_INS_MOVZ && decoded->id != ARM64_INS_MOVN)
		return false;
	if (decoded->id == ARM64_INS_MOVN)
		value = ~value;
	g_string_append_printf(text, "mov %.*s, #0x%" PRIx64,
			       (int)strcspn(decoded->operand_text, ","), decoded->operand_text,
			       capstone_register_bytes(to) == 8 ? value : (uint32_t)value);
	return true;
}

/* False unless it only widens the elements of a vector, as a shift by nothing. */
static bool append_widening(GString *text, const struct capstone_instruction *decoded)
{
	const char *operands = decoded->operand_text, *name = decoded->mnemonic;

	if (!g_str_has_prefix(name + 1, "shll") || !g_str_has_suffix(operands, ", #0"))
		return false;
	g_string_append_printf(text, "%cxtl%s %.*s", name[0], name + strlen("sshll"),
			       (int)(strrchr(operands, ',') - operands), operands);
	return true;
}

static void append_known(GString *text, const struct capstone_instruction *decoded,
			 const struct instruction *instruction)
{
	if (append_constant_move(text, decoded) || append_widening(text, decoded))
		return;
	g_string_append_printf(text, "%s %s", mnemonic_of(decoded), decoded->operand_text);

	const char *mark = strrchr(text->str, '#');

	/* An address is no immediate. */
	if (mark && (instruction->target || instruction->accesses[0].base == REGISTER_PC ||
		     decoded->id == ARM64_INS_ADR || decoded->id == ARM64_INS_ADRP))
		g_string_erase(text, mark - text->str, 1);
}

char *a64_disassemble(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct capstone_instruction decoded;
	struct instruction instruction;

	if (!a64_decode(bytes, size, address, &instruction))
		return NULL;

	uint32_t word = a64_word(bytes, 0);
	GString *text = g_string_new(NULL);

	if (!a64_decode_extension(word, &instruction, text)) {
		if (capstone_decode(word, address, &decoded))
			append_known(text, &decoded, &instruction);
		else
			a64_decode_unknown(word, &instruction, text);
	}
	return g_strchomp(g_string_free(text, false));
}
