/* Our listings and operands beside objdump's, on Debian's arm64 libraries and on newer extensions.
 */
#include <stdio.h>

#include "arch/aarch64/decoder.h"
#include "support/test.h"

#define OBJDUMP "aarch64-linux-gnu-objdump -d "
#define LIBRARIES "/usr/aarch64-linux-gnu/lib/libc.so.6 /usr/aarch64-linux-gnu/lib/libm.so.6"

struct tally {
	size_t count, unknown, places, different;
};

static bool has_same_mnemonic(const char *theirs, const char *ours)
{
	size_t length = strcspn(ours, " ");

	/* Capstone gives the operations on tags by their numbers. */
	if (g_str_has_prefix(theirs, "dc g"))
		return g_str_has_prefix(ours, "sys ");
	return length == strcspn(theirs, " ") && strncmp(theirs, ours, length) == 0;
}

static uint8_t number_of(const char *name)
{
	return name[0] == 's' ? A64_STACK_POINTER : strtoul(name + 1, NULL, 10);
}

/* `place` is as "[x1, w2, sxtw #2]" or "[sp, #-16]". */
static bool is_same_place(const char *place, const struct memory_access *access)
{
	g_autofree char *inside = g_strndup(place + 1, strcspn(place, "]") - 1);
	g_auto(GStrv) parts = g_strsplit(inside, ", ", 3);
	const char *second = parts[1] ?: "#0", *shift = strchr(second[0] == '#' ? "" : inside, '#');

	if (strchr(inside, 'z') || strstr(inside, "mul vl"))
		return access->scattered || strstr(inside, "zr");
	if (access->scattered || access->base != number_of(parts[0]))
		return access->op == OP_UNKNOWN;
	if (second[0] == '#')
		return access->index == REGISTER_NONE &&
		       access->displacement == strtol(second + 1, NULL, 10);
	return access->index == number_of(second) && !access->displacement &&
	       access->scale == 1 << (shift ? shift[1] - '0' : 0) &&
	       access->index_form == (second[0] == 'x'	       ? INDEX_WHOLE
				      : strstr(inside, "sxtw") ? INDEX_SIGNED_32
							       : INDEX_UNSIGNED_32);
}

static bool has_same_access(const char *theirs, const struct instruction *ours, struct tally *tally)
{
	const char *place = strstr(theirs, " [");
	const struct memory_access *access = ours->accesses;
	bool stores = g_str_has_prefix(theirs, "st") && !access->modifies;

	if (!place)
		return !ours->access_count || access->base == REGISTER_PC ||
		       g_str_has_prefix(theirs, "dc zva");
	tally->places++;
	return ours->access_count && is_same_place(place + 1, access) &&
	       (access->op == OP_UNKNOWN || access->op == (stores ? OP_STORE : OP_LOAD));
}

static struct tally compare(const char *command, bool whole_text)
{
	FILE *objdump = popen(command, "r"); /* NOLINT(cert-env33-c) */
	struct tally tally = {};
	char line[4096], *end;

	/* Such as "   27240:\ta9bf7bf0 \tstp\tx16, x30, [sp, #-16]!" */
	while (fgets(line, sizeof(line), objdump)) {
		uint64_t address = strtoul(line, &end, 16);
		struct instruction decoded;

		if (!g_str_has_prefix(end, ":\t"))
			continue;

		uint32_t word = strtoul(end + 1, &end, 16);
		const char *theirs = g_strstrip(g_strdelimit(end, "\t", ' '));
		g_autofree char *ours = a64_disassemble((uint8_t *)&word, sizeof(word), address);

		assert_true(a64_decode((uint8_t *)&word, sizeof(word), address, &decoded));

		bool is_unknown = g_str_has_prefix(ours, ".inst");

		tally.count++;
		tally.unknown += is_unknown;
		if ((is_unknown ||
		     (whole_text ? g_str_equal(theirs, ours) : has_same_mnemonic(theirs, ours))) &&
		    has_same_access(theirs, &decoded, &tally))
			continue;
		if (tally.different++ < 50)
			print_message("%08x: ours '%s', objdump's '%s'\n", word, ours, theirs);
	}
	assert_int_equal(pclose(objdump), 0);
	print_message("%zu instructions, %zu unknown, %zu accesses\n", tally.count, tally.unknown,
		      tally.places);
	assert_int_equal(tally.different, 0);
	return tally;
}

static void libraries_have_objdumps_mnemonics_and_addresses(void **state)
{
	struct tally tally = compare(OBJDUMP LIBRARIES, false);

	assert_true(tally.count > 100000 && tally.places > 30000);
	assert_true(tally.unknown * 500 < tally.count);
}

static void extensions_have_objdumps_text_and_addresses(void **state)
{
	struct tally tally = compare(OBJDUMP "build/a64/extensions.o", true);

	assert_true(tally.places > 190);
	/* SVE's, and the store of a tag. */
	assert_int_equal(tally.unknown, 18);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libraries_have_objdumps_mnemonics_and_addresses),
		cmocka_unit_test(extensions_have_objdumps_text_and_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
