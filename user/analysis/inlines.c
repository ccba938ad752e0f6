#include "analysis/inlines.h"

/* They match anywhere in a path, as a sysroot or a compiler's prefix may come first. */
static const char *const toolchain_folders[] = {
	"/usr/include/",      "/usr/local/include/", "/include/c++/",	 "/libstdc++-v3/",
	"/lib/gcc/",	      "/lib64/gcc/",	     "/lib/clang/",	 "/lib64/clang/",
	"library/core/src/",  "library/alloc/src/",  "library/std/src/", "library/stdarch/crates/",
	"/rust/deps/",	      "/hashbrown-0.", /* the table inside Rust's HashMap */
	"/vendor/hashbrown/",
};

static const char *const toolchain_namespaces[] = { "std::", "__gnu_cxx::", "hashbrown::" };

bool code_is_toolchain(const char *function, const char *file)
{
	for (size_t i = 0; file && i < G_N_ELEMENTS(toolchain_folders); i++)
		if (strstr(file, toolchain_folders[i]))
			return true;
	for (size_t i = 0; !file && function && i < G_N_ELEMENTS(toolchain_namespaces); i++)
		if (g_str_has_prefix(function + (*function == '<'), toolchain_namespaces[i]))
			return true;
	return false;
}

static bool line_is_toolchain(const struct location *location, uint32_t line)
{
	return line < location->line_count &&
	       code_is_toolchain(location->lines[line].function, location->lines[line].file);
}

/* With its debug package, the C library has source too, and starts every thread. */
static bool is_system_module(const struct module *module)
{
	return module && (module->kind == MODULE_KERNEL ||
			  (module->path && (strstr(module->path, "/libc.so") ||
					    strstr(module->path, "/libpthread.so"))));
}

enum code_origin location_origin(const struct location *location)
{
	bool all_toolchain = location->line_count;

	for (uint32_t line = 0; line < location->line_count; line++) {
		if (line_is_toolchain(location, line))
			continue;
		if (location->lines[line].file && !is_system_module(location->module))
			return ORIGIN_OWN;
		all_toolchain = false;
	}
	return all_toolchain ? ORIGIN_TOOLCHAIN : ORIGIN_OTHER;
}

bool inlines_show(enum inlines inlines, const struct location *location, uint32_t line,
		  bool own_code_called)
{
	bool is_inlined = line + 1 < location->line_count;

	if (inlines == INLINES_NONE)
		return !is_inlined;
	return inlines != INLINES_OWN || !line_is_toolchain(location, line) ||
	       (!is_inlined && !own_code_called);
}

struct charged_line inlines_charge(enum inlines inlines, const struct stack *stack)
{
	struct charged_line charged = { stack->location };
	const struct location *callee = NULL;

	if (inlines == INLINES_OWN) {
		for (; stack && location_origin(stack->location) == ORIGIN_TOOLCHAIN;
		     stack = stack->caller)
			callee = stack->location;
		if (callee && stack && location_origin(stack->location) == ORIGIN_OWN)
			charged = (struct charged_line){
				stack->location,
				.hidden = callee->lines[callee->line_count - 1].function
			};
	}
	for (; !inlines_show(inlines, charged.location, charged.line, false); charged.line++)
		charged.hidden = charged.location->lines[charged.line].function;
	return charged;
}

struct hidden_tally {
	GHashTable *sums; /* a set of struct hidden_sum */
};

struct hidden_sum {
	const void *row;
	struct hidden_code code;
};

static guint hidden_sum_hash(const void *item)
{
	const struct hidden_sum *sum = item;

	return g_direct_hash(sum->row) * 31 + g_direct_hash(sum->code.function);
}

static gboolean hidden_sum_equal(const void *one_item, const void *other_item)
{
	const struct hidden_sum *one = one_item, *other = other_item;

	return one->row == other->row && one->code.function == other->code.function;
}

struct hidden_tally *hidden_tally_create(void)
{
	struct hidden_tally *tally = g_new(struct hidden_tally, 1);

	tally->sums = g_hash_table_new_full(hidden_sum_hash, hidden_sum_equal, g_free, NULL);
	return tally;
}

void hidden_tally_destroy(struct hidden_tally *tally)
{
	if (tally)
		g_hash_table_unref(tally->sums);
	g_free(tally);
}

void hidden_tally_add(struct hidden_tally *tally, const void *row, struct hidden_code *heaviest,
		      const char *function, uint64_t weight)
{
	if (!function)
		return;

	struct hidden_sum empty = { row, { function } };
	struct hidden_sum *sum = g_hash_table_lookup(tally->sums, &empty);

	if (!sum) {
		sum = g_memdup2(&empty, sizeof(empty));
		g_hash_table_add(tally->sums, sum);
	}
	sum->code.weight += weight;
	if (sum->code.weight > heaviest->weight)
		*heaviest = sum->code;
}
