#include "arch/arch.h"

#include <fnmatch.h>
#include <glib.h>

/* Each is defined in its own folder. */
extern const struct arch arch_x86_64, arch_i386, arch_aarch64, arch_ppc64le;

static const struct arch *const table[] = { &arch_x86_64, &arch_i386, &arch_aarch64,
					    &arch_ppc64le };

const struct arch *arch_of_elf(uint16_t machine, uint8_t word_bytes)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (table[i]->machine == machine && table[i]->word_bytes == word_bytes)
			return table[i];
	return NULL;
}

const struct arch *arch_of_uname(const char *machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (fnmatch(table[i]->uname, machine, 0) == 0)
			return table[i];
	return NULL;
}

const struct arch *arch_of_process(const struct arch *kernel, uint8_t word_bytes)
{
	return word_bytes == kernel->word_bytes ? kernel : kernel->compat;
}

const struct arch *arch_native(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (table[i]->host)
			return table[i];
	g_assert_not_reached();
}

char *arch_names(void)
{
	GString *names = g_string_new(table[0]->name);

	for (size_t i = 1; i < G_N_ELEMENTS(table); i++)
		g_string_append_printf(names, "%s%s", i + 1 < G_N_ELEMENTS(table) ? ", " : " or ",
				       table[i]->name);
	return g_string_free(names, false);
}
