#include "mem/site.h"

#include <fnmatch.h>

static const char *const runtime_files[] = { "libc.so*",    "libc-*.so",   "libc.musl*",  "ld-*",
					     "libstdc++.*", "libc++*.so*", "libpthread*", NULL };
static const char *const pool_files[] = { "libjemalloc*", "libtcmalloc*", "libmimalloc*", NULL };

static const char *const pool_functions[] = {
	"alloc_new_heap",   "new_heap", "sysmalloc_mmap_fallback",
	"runtime.sys*",	    "je_*",	"_rjem_*",
	"tcmalloc::*",	    "mi_*",	"_mi_*",
	"_PyObject_Arena*", NULL,
};

/* As a static program has them, and the best-known wrappers. */
static const char *const allocator_functions[] = {
	"malloc",	 "calloc",	   "realloc",
	"reallocarray",	 "memalign",	   "valloc",
	"aligned_alloc", "posix_memalign", "strdup",
	"strndup",	 "__libc_*alloc",  "__libc_memalign",
	"__GI_*alloc",	 "_int_*",	   "_mid_memalign",
	"sysmalloc*",	 "operator new*",  "xmalloc",
	"xcalloc",	 "xrealloc",	   "g_malloc*",
	"g_realloc*",	 "__rust_*alloc*", "__rdl_*",
	"alloc::*",	 "<alloc::*",	   NULL,
};

/* They pass on a request that their caller made. */
static const char *const library_functions[] = {
	"mmap",	    "mmap64",	      "__mmap*",      "mremap",	      "__mremap",
	"syscall",  "std::*",	      "<std::*",      "__gnu_cxx::*", "core::*",
	"<core::*", "<T as alloc::*", "hashbrown::*", NULL,
};

static bool matches(const char *const *patterns, const char *text)
{
	for (; text && *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

static const char *last_part(const char *path)
{
	return path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static char *line_name(const struct source_line *line)
{
	if (!line->file || !line->line)
		return g_strdup(line->function);
	return g_strdup_printf("%s %s:%u", line->function, last_part(line->file), line->line);
}

struct site site_describe(const struct stack *stack)
{
	struct site site = {};

	for (; stack && !site.name; stack = stack->caller) {
		const struct location *location = stack->location;
		const char *file = last_part(location->module->path);
		bool in_library = matches(runtime_files, file) || matches(pool_files, file);

		site.is_pool |= matches(pool_files, file);
		if (!location->line_count && !in_library && file)
			site.name = g_strdup_printf("%s+0x%lx", file, location->address);
		for (uint32_t i = 0; i < location->line_count && !site.name; i++) {
			const char *function = location->lines[i].function;

			if (matches(pool_functions, function))
				site.is_pool = true;
			else if (matches(allocator_functions, function))
				site.through_allocator = true;
			else if (function && !in_library && !matches(library_functions, function))
				site.name = line_name(&location->lines[i]);
		}
	}
	return site;
}
