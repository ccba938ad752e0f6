/* Our listings beside objdump's, on the C library's code. */
#include <stdio.h>

#include "arch/x86_64/decoder.h"
#include "support/test.h"

#define LIBRARIES "/lib/x86_64-linux-gnu/libc.so.6 /lib/x86_64-linux-gnu/libm.so.6"

/* The first word that is no prefix. */
static char *mnemonic_of(const char *text)
{
	static const char *const prefixes[] = { "",	  "lock",   "rep",     "repz",
						"repnz",  "repe",   "repne",   "cs",
						"ds",	  "data16", "notrack", "bnd",
						"addr32", "rex.W",  "fs",      NULL };
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);

	for (char **word = words; *word; word++)
		if (!g_strv_contains(prefixes, *word))
			return g_strdup(*word);
	return g_strdup("");
}

/* The text of a line such as "  26000:\tff 35 ea \tpush   0x1abfea(%rip)", or NULL. */
static const char *parse_line(char *line, GByteArray *bytes)
{
	char *at = strchr(line, '\t'), *text = at ? strchr(at + 1, '\t') : NULL;

	g_byte_array_set_size(bytes, 0);
	for (; text && g_ascii_isxdigit(at[1]); at += 3)
		g_byte_array_append(bytes, &(uint8_t){ strtoul(at + 1, NULL, 16) }, 1);
	return text ? text + 1 : NULL;
}

static bool is_same(const char *theirs, const char *ours)
{
	static const char *const strings[] = { "stos", "lods", "scas", NULL };

	/* We give these a size in place of their fixed operands. */
	if (g_strv_contains(strings, theirs))
		return g_str_has_prefix(ours, theirs);
	/* objdump joins this with the next instruction. */
	return strcmp(theirs, ours) == 0 || (strcmp(ours, "fwait") == 0 && *theirs == 'f');
}

static void every_mnemonic_is_objdumps(void **state)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *objdump = popen("objdump -d --insn-width=15 --no-addresses " LIBRARIES, "r");
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	size_t count = 0, different = 0;
	char line[4096];

	while (fgets(line, sizeof(line), objdump)) {
		const char *theirs = parse_line(line, bytes);
		g_autofree char *ours = theirs ? x86_disassemble(bytes->data, bytes->len, 0) : NULL;

		if (!theirs)
			continue;

		g_autofree char *wanted = mnemonic_of(theirs), *got = mnemonic_of(ours ?: "");

		count++;
		if (is_same(wanted, got))
			continue;
		different++;
		if (g_hash_table_add(seen, g_strdup(wanted)))
			print_message("ours '%s', objdump's %s", ours, theirs);
	}
	assert_int_equal(pclose(objdump), 0);
	assert_true(count > 100000);
	assert_int_equal(different, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_mnemonic_is_objdumps) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
