/* Zydis's AT&T syntax has Intel's mnemonics. Users know those of objdump, gdb and perf. */
#include <glib.h>

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/zydis.h"

struct respelling {
	const char *intel;
	const char *gnu;
};

static const struct respelling conditions[] = {
	{ "z", "e" },
	{ "nz", "ne" },
	{ "nb", "ae" },
	{ "nbe", "a" },
	{ "nl", "ge" },
	{ "nle", "g" },
	{},
};

static const struct respelling whole_names[] = {
	{ "cbw", "cbtw" },     { "cwde", "cwtl" },  { "cdqe", "cltq" },
	{ "cwd", "cwtd" },     { "cdq", "cltd" },   { "cqo", "cqto" },
	{ "pushfq", "pushf" }, { "popfq", "popf" }, {},
};

static const char *respell(const struct respelling *table, const char *intel)
{
	for (; table->intel; table++)
		if (strcmp(table->intel, intel) == 0)
			return table->gnu;
	return intel;
}

static const char *size_letter(unsigned int bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const ZydisDecodedOperand *find_operand(const struct zydis_instruction *decoded,
					       ZydisOperandType type)
{
	for (int i = 0; i < decoded->info.operand_count_visible; i++)
		if (decoded->operands[i].type == type)
			return &decoded->operands[i];
	return NULL;
}

static const char *x87_suffix(const char *name, unsigned int bits)
{
	if (g_str_has_prefix(name, "fi"))
		return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
	return bits == 32 ? "s" : bits == 64 ? "l" : bits == 80 ? "t" : "";
}

/* The size of the operand in memory, where no register tells it. */
static const char *size_suffix(const struct zydis_instruction *decoded, const char *name)
{
	const ZydisDecodedOperand *memory = find_operand(decoded, ZYDIS_OPERAND_TYPE_MEMORY);
	bool has_register = find_operand(decoded, ZYDIS_OPERAND_TYPE_REGISTER);

	if (!memory)
		return "";
	if (strstr(name, "cvtsi2") || strcmp(name, "crc32") == 0)
		return size_letter(memory->size);
	switch (decoded->info.meta.category) {
	case ZYDIS_CATEGORY_X87_ALU:
		return x87_suffix(name, memory->size);
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
		/* The count in %cl tells nothing. */
		return decoded->info.operand_count_visible > 2 ? "" : size_letter(memory->size);
	case ZYDIS_CATEGORY_WIDENOP:
		return size_letter(memory->size);
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_BITBYTE:
		return has_register ? "" : size_letter(memory->size);
	default:
		return "";
	}
}

/* "cmpsd $1" is "cmpltsd". NULL for other instructions. */
static char *comparison_name(const struct zydis_instruction *decoded, const char *name)
{
	static const char *const predicates[] = { "eq",	 "lt",	"le",  "unord",
						  "neq", "nlt", "nle", "ord" };
	const ZydisDecodedOperand *immediate = find_operand(decoded, ZYDIS_OPERAND_TYPE_IMMEDIATE);
	const char *type = strstr(name, "cmp");

	if (!immediate || immediate->imm.value.u >= G_N_ELEMENTS(predicates) || !type || !type[3] ||
	    (type != name && *name != 'v'))
		return NULL;
	type += strlen("cmp");
	return g_strdup_printf("%.*s%s%s", (int)(type - name), name,
			       predicates[immediate->imm.value.u], type);
}

/* AT&T's assemblers have always swapped "fsub" and "fsubr" where the result is not in %st. */
static char *swapped_x87_name(const struct zydis_instruction *decoded, const char *name)
{
	if ((decoded->info.opcode != 0xdc && decoded->info.opcode != 0xde) ||
	    decoded->info.raw.modrm.mod != 3 ||
	    (!g_str_has_prefix(name, "fsub") && !g_str_has_prefix(name, "fdiv")))
		return NULL;
	return g_strdup_printf("%.4s%s", name, name[4] == 'r' ? name + 5 : name[4] ? "rp" : "r");
}

static char *gnu_name(const struct zydis_instruction *decoded, const char *name)
{
	static const char *const conditionals[] = { "j", "set", "cmov" };
	const ZydisDecodedInstruction *info = &decoded->info;
	char *swapped = swapped_x87_name(decoded, name);

	if (swapped)
		return swapped;
	for (size_t i = 0; i < G_N_ELEMENTS(conditionals); i++)
		if (g_str_has_prefix(name, conditionals[i]))
			return g_strconcat(conditionals[i],
					   respell(conditions, name + strlen(conditionals[i])),
					   NULL);
	if (info->mnemonic == ZYDIS_MNEMONIC_MOVZX || info->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
	    info->mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		return g_strdup_printf("%.4s%s%s", name, size_letter(decoded->operands[1].size),
				       size_letter(decoded->operands[0].size));
	if (info->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    (info->raw.imm[0].size == 64 || info->raw.disp.size == 64))
		return g_strdup("movabs");
	/* objdump names the operands instead; without them, the size has to stay. */
	if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
		return g_strdup_printf("%.4s%s", name, size_letter(info->operand_width));
	return g_strconcat(respell(whole_names, name), size_suffix(decoded, name), NULL);
}

static bool format_with_zydis(const struct zydis_instruction *decoded, uint64_t address, char *text,
			      size_t size)
{
	ZydisFormatter formatter;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	formatter.hex_uppercase = ZYAN_FALSE;
	formatter.addr_padding_absolute = ZYDIS_PADDING_DISABLED;
	formatter.disp_padding = ZYDIS_PADDING_DISABLED;
	formatter.imm_padding = ZYDIS_PADDING_DISABLED;
	return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		&formatter, &decoded->info, decoded->operands, decoded->info.operand_count_visible,
		text, size, address, NULL));
}

char *x86_disassemble(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct zydis_instruction decoded;
	char text[256];

	if (!zydis_decode(bytes, size, &decoded) ||
	    !format_with_zydis(&decoded, address, text, sizeof(text)))
		return NULL;

	const char *intel = ZydisMnemonicGetString(decoded.info.mnemonic);
	const char *start = strstr(text, intel); /* after prefixes such as "lock" */

	if (!start)
		return g_strdup(text);
	if (decoded.info.mnemonic == ZYDIS_MNEMONIC_NOP && decoded.info.length == 2 &&
	    *bytes == 0x66)
		return g_strdup("xchg %ax, %ax");

	const char *operands = strchrnul(start, ' ');
	g_autofree char *comparison = comparison_name(&decoded, intel);
	g_autofree char *name = gnu_name(&decoded, intel);
	bool is_indirect = decoded.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && *operands &&
			   decoded.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			   operands[1] != '*';

	/* The first operand is a comparison's predicate, or a register that a no-op ignores. */
	if ((comparison || decoded.info.meta.category == ZYDIS_CATEGORY_WIDENOP) &&
	    strstr(operands, ", "))
		operands = strstr(operands, ", ") + 1;
	return g_strdup_printf("%.*s%s%s%s", (int)(start - text), text, comparison ?: name,
			       is_indirect ? " *" : "", operands + is_indirect);
}
