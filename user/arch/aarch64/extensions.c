#include "arch/aarch64/extensions.h"

#include <inttypes.h>

#include "arch/aarch64/decoder.h"
#include "arch/aarch64/words.h"

/* Where the registers' numbers lie in a word. 31 is sp as a base, and else the zero register. */
#define DATA(word) a64_field(word, 0, 5)
#define BASE(word) a64_field(word, 5, 5)
#define SECOND_DATA(word) a64_field(word, 10, 5)
#define OPERAND(word) a64_field(word, 16, 5)
#define BIT(word, number) a64_field(word, number, 1)
#define ZERO_REGISTER 31

#define LEAST_VECTOR_BYTES 16

static const char *const size_suffixes[] = { "b", "h", "", "" };

static uint32_t data_mask(uint32_t number)
{
	return number == ZERO_REGISTER ? 0 : REGISTER_MASK(number);
}

static void append_data(GString *text, bool is_wide, uint32_t number)
{
	if (number == ZERO_REGISTER)
		g_string_append(text, is_wide ? "xzr, " : "wzr, ");
	else
		g_string_append_printf(text, "%c%u, ", is_wide ? 'x' : 'w', number);
}

static void append_place(GString *text, const struct memory_access *access)
{
	if (access->base == A64_STACK_POINTER)
		g_string_append(text, "[sp");
	else
		g_string_append_printf(text, "[x%u", access->base);
	if (access->displacement)
		g_string_append_printf(text, ", #%" PRId64, access->displacement);
	g_string_append_c(text, ']');
}

static struct memory_access *add_access(uint32_t word, struct instruction *instruction, enum op op,
					uint16_t bytes)
{
	instruction->access_count = 1;
	instruction->accesses[0] = (struct memory_access){
		.bytes = bytes, .base = BASE(word), .index = REGISTER_NONE, .op = op
	};
	return instruction->accesses;
}

static struct memory_access *add_atomic(uint32_t word, struct instruction *instruction,
					uint16_t bytes)
{
	struct memory_access *access = add_access(word, instruction, OP_LOAD, bytes);

	access->modifies = access->locked = true;
	return access;
}

static bool decode_atomic(uint32_t word, struct instruction *instruction, GString *text)
{
	static const char *const names[] = { "add",  "clr",  "eor",  "set", "smax",
					     "smin", "umax", "umin", "swp" };
	uint32_t size = a64_field(word, 30, 2), operation = a64_field(word, 12, 4);
	bool swaps = operation == 8,
	     drops = !swaps && DATA(word) == ZERO_REGISTER && !BIT(word, 23);

	if (operation >= G_N_ELEMENTS(names))
		return false;
	add_atomic(word, instruction, 1 << size);
	instruction->writes = data_mask(DATA(word));
	if (!text)
		return true;
	if (!swaps)
		g_string_append(text, drops ? "st" : "ld");
	g_string_append_printf(text, "%s%s%s%s ", names[operation], BIT(word, 23) ? "a" : "",
			       BIT(word, 22) ? "l" : "", size_suffixes[size]);
	append_data(text, size == 3, OPERAND(word));
	if (!drops)
		append_data(text, size == 3, DATA(word));
	append_place(text, instruction->accesses);
	return true;
}

static bool decode_compare_and_swap(uint32_t word, struct instruction *instruction, GString *text)
{
	bool paired = !BIT(word, 23);
	uint32_t size = paired ? 2 + BIT(word, 30) : a64_field(word, 30, 2);

	if (paired && (OPERAND(word) | DATA(word)) % 2)
		return false;
	add_atomic(word, instruction, 1 << (size + paired))->paired = paired;
	instruction->writes = data_mask(OPERAND(word)) | data_mask(OPERAND(word) + paired);
	if (!text)
		return true;
	g_string_append_printf(text, "cas%s%s%s%s ", paired ? "p" : "", BIT(word, 22) ? "a" : "",
			       BIT(word, 15) ? "l" : "", size_suffixes[size]);
	for (uint32_t i = 0; i <= paired; i++)
		append_data(text, size == 3, OPERAND(word) + i);
	for (uint32_t i = 0; i <= paired; i++)
		append_data(text, size == 3, DATA(word) + i);
	append_place(text, instruction->accesses);
	return true;
}

/* Those that extend a sign are left unknown. */
static bool decode_ordered(uint32_t word, struct instruction *instruction, GString *text)
{
	bool has_offset = !BIT(word, 29), loads = !has_offset || BIT(word, 22);
	uint32_t size = a64_field(word, 30, 2);
	struct memory_access *access =
		add_access(word, instruction, loads ? OP_LOAD : OP_STORE, 1 << size);

	access->displacement = has_offset ? a64_signed_field(word, 12, 9) : 0;
	instruction->writes = loads ? data_mask(DATA(word)) : 0;
	if (!text)
		return true;
	g_string_append_printf(text, "%s%s%s ", loads ? "ldap" : "stl", has_offset ? "ur" : "r",
			       size_suffixes[size]);
	append_data(text, size == 3, DATA(word));
	append_place(text, access);
	return true;
}

static void append_word(GString *text, uint32_t word, const char *remark)
{
	if (text)
		g_string_append_printf(text, ".inst 0x%08x%s", word, remark);
}

/* The size in memory of an element, as a shift, or -1 unless they lie one after another. */
static int contiguous_element_shift(uint32_t word)
{
	uint32_t high = a64_field(word, 23, 2), low = a64_field(word, 21, 2);

	if (a64_field(word, 29, 3) == 5)
		return (int)(low >= high ? high : 3 - high);
	return a64_field(word, 29, 3) == 7 && low >= high ? (int)high : -1;
}

/* An offset in vectors, whose length a sample does not hold, leaves the address unknown. */
static bool decode_vector_access(uint32_t word, struct instruction *instruction, GString *text)
{
	bool stores = a64_field(word, 29, 3) == 7;
	uint32_t form = a64_field(word, 13, 3);
	int shift = contiguous_element_shift(word);
	struct memory_access *access =
		add_access(word, instruction, stores ? OP_STORE : OP_LOAD, LEAST_VECTOR_BYTES);

	if (shift >= 0 && form == 2 && OPERAND(word) != ZERO_REGISTER) {
		access->index = OPERAND(word);
		access->scale = 1 << shift;
	} else if (shift < 0 || form != (stores ? 7 : 5) || OPERAND(word) != 0) {
		access->base = REGISTER_NONE;
		access->scattered = true;
	}
	append_word(text, word, stores ? " ; SVE store" : " ; SVE load");
	return true;
}

static bool decode_authenticated_branch(uint32_t word, struct instruction *instruction,
					GString *text)
{
	static const char *const names[] = { "br", "blr", "ret" };
	static const uint8_t flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_END };
	uint32_t kind = a64_field(word, 21, 2);

	if (kind >= G_N_ELEMENTS(names))
		return false;
	instruction->flow = flows[kind];
	if (!text)
		return true;
	g_string_append_printf(text, "%sa%c", names[kind], BIT(word, 10) ? 'b' : 'a');
	if (instruction->flow != FLOW_END)
		g_string_append_printf(text, "%s x%u", BIT(word, 24) ? "" : "z", BASE(word));
	if (BIT(word, 24))
		g_string_append_printf(text, DATA(word) == A64_STACK_POINTER ? ", sp" : ", x%u",
				       DATA(word));
	return true;
}

/* Older CPUs take these for no-ops. */
static bool decode_hint(uint32_t word, struct instruction *instruction, GString *text)
{
	static const char *const names[] = {
		[7] = "xpaclri",    [8] = "pacia1716", [10] = "pacib1716", [12] = "autia1716",
		[14] = "autib1716", [20] = "csdb",     [24] = "paciaz",	   [25] = "paciasp",
		[26] = "pacibz",    [27] = "pacibsp",  [28] = "autiaz",	   [29] = "autiasp",
		[30] = "autibz",    [31] = "autibsp",  [32] = "bti",	   [34] = "bti c",
		[36] = "bti j",	    [38] = "bti jc",
	};
	uint32_t number = a64_field(word, 5, 7);

	if (number >= G_N_ELEMENTS(names) || !names[number])
		return false;
	if (number / 8 == 1)
		instruction->writes = REGISTER_MASK(17);
	else if (number == 7 || number / 8 == 3)
		instruction->writes = REGISTER_MASK(A64_LINK_REGISTER);
	if (text)
		g_string_append(text, names[number]);
	return true;
}

static bool decode_undefined(uint32_t word, struct instruction *instruction, GString *text)
{
	instruction->flow = FLOW_END;
	if (text)
		g_string_append_printf(text, "udf #%u", word);
	return true;
}

bool a64_decode_extension(uint32_t word, struct instruction *instruction, GString *text)
{
	static const struct {
		uint32_t mask, bits;
		bool (*decode)(uint32_t word, struct instruction *instruction, GString *text);
	} forms[] = {
		{ 0x3ffffc00, 0x38bfc000, decode_ordered },
		{ 0x3fa00c00, 0x19000000, decode_ordered },
		{ 0x3f200c00, 0x38200000, decode_atomic },
		{ 0x3fa07c00, 0x08a07c00, decode_compare_and_swap },
		{ 0xbfa07c00, 0x08207c00, decode_compare_and_swap },
		{ 0x9e000000, 0x84000000, decode_vector_access },
		{ 0xfe9ff800, 0xd61f0800, decode_authenticated_branch },
		{ 0xfffff01f, 0xd503201f, decode_hint },
		{ 0xffff0000, 0x00000000, decode_undefined },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		if ((word & forms[i].mask) == forms[i].bits)
			return forms[i].decode(word, instruction, text);
	return false;
}

void a64_decode_unknown(uint32_t word, struct instruction *instruction, GString *text)
{
	bool is_access = BIT(word, 27) && !BIT(word, 25);
	bool is_matrix_access = a64_field(word, 25, 7) == 0x70;
	/* Arithmetic on tagged pointers, and SVE's addvl and addpl. */
	bool may_write_sp = a64_field(word, 25, 4) == 8 || a64_field(word, 24, 8) == 0x9a ||
			    (word & 0xffa0f000) == 0x04205000;

	instruction->writes = may_write_sp ? REGISTER_MASK(DATA(word)) : data_mask(DATA(word));
	if (is_access)
		instruction->writes |= REGISTER_MASK(BASE(word)) | data_mask(SECOND_DATA(word)) |
				       data_mask(OPERAND(word));
	if (is_access || is_matrix_access) {
		struct memory_access *access = add_access(word, instruction, OP_UNKNOWN, 1);

		access->base = REGISTER_NONE;
		access->scattered = true;
	}
	append_word(text, word, "");
}
