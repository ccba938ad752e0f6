#include "symbol/symbolizer.h"

#include "base/notice.h"
#include "base/quantity.h"
#include "symbol/demangle.h"
#include "symbol/jit_dump.h"
#include "symbol/name_cache.h"
#include "symbol/perf_map.h"

/* Longer than libdebuginfod remembers a download that was given up as a missing file. */
#define SERVER_REST_US (900L * G_USEC_PER_SEC)

/* docs/names.md explains each. */
#define UNNAMED_NO_MAPPING "no-mapping"
#define UNNAMED_FILE_CHANGED "file-changed"
#define UNNAMED_NO_SYMBOL "no-symbol"
#define UNNAMED_NOT_IN_JIT_DUMP "not-in-jitdump"
#define UNNAMED_JIT_DUMP_REFUSED "jitdump-refused"
#define UNNAMED_KERNEL_HIDDEN "kernel-symbols-hidden"

static const char *const perf_map_reasons[] = {
	[PERF_MAP_READ] = "not-in-perf-map",
	[PERF_MAP_ABSENT] = "no-perf-map",
	[PERF_MAP_REFUSED] = "perf-map-refused",
};

/* A binary or a perf map that holds memory for us. It is forgotten when its owner closes it. */
struct holder {
	struct symbolizer *symbolizer;
	struct binary *binary;
	struct perf_map *perf_map;
	struct name_cache *names;
	bool is_large; /* half of the memory was not enough for it */
	GList link;
};

struct symbolizer {
	size_t memory_bytes;
	struct kallsyms *kallsyms;
	GHashTable *holders; /* by binary or perf map */
	GQueue by_use;	     /* the least recent first */
	int64_t ask_servers_after_us;
};

/* The unnamed locations of one module, by offset. */
struct batch {
	struct profile *profile;
	const struct module *module;
	const struct location **locations;
	size_t count;
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options)
{
	struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);

	symbolizer->memory_bytes = options->memory_bytes;
	symbolizer->holders = g_hash_table_new(NULL, NULL);
	if (options->kallsyms_path)
		symbolizer->kallsyms = kallsyms_create(options->kallsyms_path);
	return symbolizer;
}

static void forget(void *data)
{
	struct holder *holder = data;

	g_hash_table_remove(holder->symbolizer->holders,
			    holder->binary ?: (void *)holder->perf_map);
	g_queue_unlink(&holder->symbolizer->by_use, &holder->link);
	g_clear_pointer(&holder->names, name_cache_destroy);
	g_free(holder);
}

static void attach(struct holder *holder, struct holder *attachment)
{
	if (holder->binary)
		binary_attach(holder->binary, attachment, forget);
	else
		perf_map_attach(holder->perf_map, attachment, forget);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	while (symbolizer->by_use.head)
		attach(symbolizer->by_use.head->data, NULL);
	g_hash_table_unref(symbolizer->holders);
	kallsyms_destroy(symbolizer->kallsyms);
	g_free(symbolizer);
}

struct kallsyms *symbolizer_kallsyms(struct symbolizer *symbolizer)
{
	return symbolizer->kallsyms;
}

static struct holder *use(struct symbolizer *symbolizer, struct binary *binary,
			  struct perf_map *map)
{
	void *key = binary ?: (void *)map;
	struct holder *holder = g_hash_table_lookup(symbolizer->holders, key);

	if (holder) {
		g_queue_unlink(&symbolizer->by_use, &holder->link);
	} else {
		holder = g_new(struct holder, 1);
		*holder = (struct holder){ symbolizer, binary, map, .link.data = holder };
		g_hash_table_insert(symbolizer->holders, key, holder);
		attach(holder, holder);
	}
	g_queue_push_tail_link(&symbolizer->by_use, &holder->link);
	return holder;
}

static size_t holder_bytes(const struct holder *holder)
{
	if (!holder->binary)
		return perf_map_bytes(holder->perf_map);
	return binary_bytes(holder->binary) + (holder->names ? name_cache_bytes(holder->names) : 0);
}

size_t symbolizer_bytes(const struct symbolizer *symbolizer)
{
	size_t bytes = symbolizer->kallsyms ? kallsyms_bytes(symbolizer->kallsyms) : 0;

	for (GList *link = symbolizer->by_use.head; link; link = link->next)
		bytes += holder_bytes(link->data);
	return bytes;
}

/* Tables go before finished names, which are small and spare most of the reading. */
static void shrink_to(struct symbolizer *symbolizer, size_t limit_bytes,
		      const struct holder *spared)
{
	size_t bytes = symbolizer_bytes(symbolizer) - (spared ? holder_bytes(spared) : 0);

	for (int names_too = 0; names_too < 2; names_too++) {
		for (GList *link = symbolizer->by_use.head;
		     link && link->data != spared && bytes > limit_bytes; link = link->next) {
			struct holder *holder = link->data;

			bytes -= holder_bytes(holder);
			if (names_too)
				g_clear_pointer(&holder->names, name_cache_destroy);
			else if (holder->binary)
				binary_trim(holder->binary);
			else
				perf_map_trim(holder->perf_map);
			bytes += holder_bytes(holder);
		}
	}
}

static void count_unnamed(const struct batch *batch, const char *reason, size_t count)
{
	tally_add(batch->profile->accounting.unnamed, reason, count);
}

/* Takes over the name. */
static void name_plainly(const struct batch *batch, size_t index, char *name)
{
	const struct location *location = batch->locations[index];
	g_autofree char *function = demangle_or_copy(name);

	profile_name_location(batch->profile, location, location->offset,
			      &(struct source_line){ .function = function }, 1);
	g_free(name);
}

static void ask_servers(struct symbolizer *symbolizer, struct holder *holder)
{
	g_autoptr(GError) error = NULL;

	if (g_get_monotonic_time() < symbolizer->ask_servers_after_us)
		return;

	Elf *before = binary_debug_elf(holder->binary);

	if (!binary_fetch_debug_file(holder->binary, &error)) {
		notice_once("%s; names come from local files only", error->message);
		symbolizer->ask_servers_after_us = g_get_monotonic_time() + SERVER_REST_US;
	}
	if (binary_debug_elf(holder->binary) != before)
		g_clear_pointer(&holder->names, name_cache_destroy);
}

/* The binary in hand may take half of the memory, or nearly all if it must; others keep the rest.
 */
static void make_room(struct symbolizer *symbolizer, struct holder *holder)
{
	size_t others_bytes = symbolizer->memory_bytes / (holder->is_large ? 8 : 2);
	size_t own_bytes = symbolizer->memory_bytes - others_bytes;

	shrink_to(symbolizer, others_bytes, holder);
	if (holder->names && name_cache_bytes(holder->names) > symbolizer->memory_bytes / 4)
		g_clear_pointer(&holder->names, name_cache_destroy);
	if (!holder->names)
		holder->names = name_cache_create(holder->binary, own_bytes);
	binary_limit_memory(holder->binary, own_bytes);
}

static const struct code_name *look_up(struct symbolizer *symbolizer, struct holder *holder,
				       uint64_t address)
{
	const struct code_name *name = name_cache_get(holder->names, address);

	if (holder->is_large || !name_cache_lacked_memory(holder->names))
		return name;
	holder->is_large = true;
	g_clear_pointer(&holder->names, name_cache_destroy);
	binary_trim(holder->binary);
	make_room(symbolizer, holder);
	return name_cache_get(holder->names, address);
}

static void name_from_binary(struct symbolizer *symbolizer, const struct batch *batch)
{
	struct binary *binary = batch->module->binary;
	struct holder *holder = use(symbolizer, binary, NULL);

	ask_servers(symbolizer, holder);
	make_room(symbolizer, holder);
	for (size_t i = 0; i < batch->count; i++) {
		const struct code_name *name = NULL;
		uint64_t address;

		if (binary_address_of(binary, batch->locations[i]->offset, &address))
			name = look_up(symbolizer, holder, address);
		if (name) {
			profile_name_location(batch->profile, batch->locations[i], address,
					      name->lines, name->line_count);
			location_set_function_start(batch->locations[i], name->function_start);
		}
		count_unnamed(batch, UNNAMED_NO_SYMBOL, !name || !name->line_count);
	}
	/* For those who read its types next. */
	binary_limit_memory(binary, symbolizer->memory_bytes);
	if (name_cache_lacked_memory(holder->names))
		notice_once(
			"%s: its debug information does not fit in memory, so some names, lines "
			"or inlined frames are missing; raise --memory",
			batch->module->path);
}

static uint64_t *addresses_of(const struct batch *batch)
{
	uint64_t *addresses = g_new(uint64_t, batch->count);

	for (size_t i = 0; i < batch->count; i++)
		addresses[i] = batch->locations[i]->offset;
	return addresses;
}

/* Returns why the locations that it leaves have no name. */
static const char *name_from_jit_dump(struct jit_dump *dump, const struct batch *batch)
{
	const struct module *module = batch->module;
	g_autofree uint64_t *addresses = addresses_of(batch);
	g_autofree struct jit_name *names = g_new(struct jit_name, batch->count);
	bool was_read = jit_dump_name(dump, module->since_ns, module->until_ns ?: INT64_MAX,
				      addresses, batch->count, names);
	struct module timeless = { MODULE_JIT, module->pid, .perf_map = module->perf_map };

	module = profile_module(batch->profile, &timeless);
	for (size_t i = 0; i < batch->count; i++) {
		g_autofree char *function =
			names[i].function ? demangle_or_copy(names[i].function) : NULL;
		struct source_line line = { function, names[i].file, names[i].line };

		if (function)
			profile_name_location(batch->profile, batch->locations[i], addresses[i],
					      &line, 1);
		profile_move_location(batch->profile, batch->locations[i], module);
		jit_name_clear(&names[i]);
	}
	return was_read ? UNNAMED_NOT_IN_JIT_DUMP : UNNAMED_JIT_DUMP_REFUSED;
}

/* A jitdump file knows times and lines, so it comes before the perf map. */
static void name_jit_code(struct symbolizer *symbolizer, const struct batch *batch)
{
	struct perf_map *map = batch->module->perf_map;
	struct jit_dump *dump = perf_map_jit_dump(map);
	g_autofree uint64_t *addresses = addresses_of(batch);
	g_autofree char **names = g_new(char *, batch->count);

	shrink_to(symbolizer, symbolizer->memory_bytes / 2, use(symbolizer, NULL, map));

	const char *reason = dump ? name_from_jit_dump(dump, batch) : NULL;
	enum perf_map_state state = perf_map_name(map, addresses, batch->count, names);

	for (size_t i = 0; i < batch->count; i++) {
		if (batch->locations[i]->line_count)
			g_free(names[i]);
		else if (names[i])
			name_plainly(batch, i, names[i]);
		else
			count_unnamed(batch, reason ?: perf_map_reasons[state], 1);
	}
}

static void name_in_kernel(const struct batch *batch, size_t index,
			   const struct kernel_symbol *symbol)
{
	name_plainly(batch, index, g_strdup(symbol->name));
	if (!symbol->module)
		return;

	g_autofree char *path = g_strdup_printf("[%s]", symbol->module);
	struct module module = { .kind = MODULE_KERNEL, .path = path };

	profile_move_location(batch->profile, batch->locations[index],
			      profile_module(batch->profile, &module));
}

static void name_from_kernel(struct kallsyms *kallsyms, const struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct kernel_symbol symbol;

		if (kallsyms_function_at(kallsyms, batch->locations[i]->offset, &symbol))
			name_in_kernel(batch, i, &symbol);
		else if (kallsyms_is_hidden(kallsyms))
			count_unnamed(batch, UNNAMED_KERNEL_HIDDEN, 1);
		else
			count_unnamed(batch, UNNAMED_NO_SYMBOL, 1);
	}
	if (kallsyms_is_hidden(kallsyms))
		notice_once("kernel frames have no names, as the kernel's symbols are hidden; "
			    "run as root, with sysctl kernel.kptr_restrict at 0 or 1");
}

static void name_batch(struct symbolizer *symbolizer, const struct batch *batch)
{
	const struct module *module = batch->module;

	switch (module ? module->kind : MODULE_UNKNOWN) {
	case MODULE_FILE:
		if (module->binary && binary_has_changed(module->binary))
			count_unnamed(batch, UNNAMED_FILE_CHANGED, batch->count);
		else if (module->binary)
			name_from_binary(symbolizer, batch);
		break;
	case MODULE_JIT:
		if (module->perf_map)
			name_jit_code(symbolizer, batch);
		else
			count_unnamed(batch, perf_map_reasons[PERF_MAP_ABSENT], batch->count);
		break;
	case MODULE_KERNEL:
		if (symbolizer->kallsyms)
			name_from_kernel(symbolizer->kallsyms, batch);
		else
			count_unnamed(batch, UNNAMED_KERNEL_HIDDEN, batch->count);
		break;
	case MODULE_UNKNOWN:
		count_unnamed(batch, UNNAMED_NO_MAPPING, batch->count);
		break;
	case MODULE_STATE:
		break;
	}
}

static int compare_locations(const void *a, const void *b)
{
	const struct location *left = *(void *const *)a, *right = *(void *const *)b;

	if (left->module != right->module)
		return (uintptr_t)left->module < (uintptr_t)right->module ? -1 : 1;
	return (left->offset > right->offset) - (left->offset < right->offset);
}

void symbolizer_name(struct symbolizer *symbolizer, struct profile *profile)
{
	g_autoptr(GPtrArray) unnamed = g_ptr_array_new();

	for (size_t i = 0; i < profile->locations->len; i++) {
		struct location *location = g_ptr_array_index(profile->locations, i);

		if (!location->line_count)
			g_ptr_array_add(unnamed, location);
	}
	if (symbolizer->kallsyms)
		kallsyms_catch_up(symbolizer->kallsyms);
	g_ptr_array_sort(unnamed, compare_locations);
	for (size_t first = 0; first < unnamed->len;) {
		const struct location **locations =
			(const struct location **)unnamed->pdata + first;
		struct batch batch = { profile, locations[0]->module, locations };

		while (first + batch.count < unnamed->len &&
		       locations[batch.count]->module == batch.module)
			batch.count++;
		name_batch(symbolizer, &batch);
		first += batch.count;
	}
	shrink_to(symbolizer, symbolizer->memory_bytes, NULL);
}
