/* Fields by BTF, in code and types that gcc made from tests/data/fields/btf.c. */
#include "support/test.h"

#include <bpf/btf.h>
#include <dlfcn.h>
#include <link.h>

#include "mem/btf_pointers.h"

#define FIXTURE "build/fields/btf.so"

static const char *name_of(void *context, uint64_t address)
{
	Dl_info found;

	return dladdr((void *)address, &found) && (uint64_t)found.dli_saddr == address
		       ? found.dli_sname
		       : NULL;
}

/* The field of the function's last access, or "". */
static char *last_field(const struct btf_functions *functions, void *start)
{
	const ElfW(Sym) * symbol;
	Dl_info found;

	assert_true(dladdr1(start, &found, (void **)&symbol, RTLD_DL_SYMENT));

	g_autoptr(function_code) code = function_code_decode(arch_native()->decoder, start,
							     symbol->st_size, (uint64_t)start);
	g_autoptr(btf_pointers) pointers = btf_pointers_follow(functions, code, name_of, NULL);
	const struct instruction *last = code->instructions + code->count - 1;

	while (!last->access_count || last->accesses[0].implicit)
		assert_true(last-- > code->instructions);
	return btf_pointers_field(pointers, last, &last->accesses[0]) ?: g_strdup("");
}

static void pointers_are_followed_as_far_as_their_type_is_sure(void **state)
{
	static const char *const cases[][2] = {
		{ "second_argument", "struct file.position" },
		{ "through_a_load", "struct inode.number" },
		{ "from_a_call", "struct file.inode" },
		{ "across_a_call", "struct file.inode" },
		{ "nested", "struct inode.link.previous" },
		{ "in_an_array", "struct inode.blocks[]" },
		{ "in_a_union", "struct inode.{size|target}" },
		{ "in_bits", "struct inode.uses" },
		{ "around_a_loop", "struct link.next" },
		{ "in_the_container", "" },
		{ "of_either_type", "" },
		{ "after_a_struct", "" },
	};
	struct btf *btf = btf__parse_elf(FIXTURE, NULL);
	void *library = dlopen(FIXTURE, RTLD_NOW);

	assert_true(btf && library);

	struct btf_functions *functions = btf_functions_create(btf);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *field = last_field(functions, dlsym(library, cases[i][0]));

		if (strcmp(field, cases[i][1]) != 0)
			fail_msg("%s reads '%s', not '%s'", cases[i][0], cases[i][1], field);
	}
	btf_functions_destroy(functions);
	btf__free(btf);
	dlclose(library);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pointers_are_followed_as_far_as_their_type_is_sure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
