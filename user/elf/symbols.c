/* Only addresses are held in memory. A name is read from its file when it is asked for. */
#include "elf/symbols.h"

#include <dwarf.h>

#include "arch/linking.h"
#include "base/quantity.h"
#include "elf/internal.h"
#include "elf/plt.h"

#define MAX_NAME_BYTES (16 * KIB)
#define MAX_TABLE_BYTES (512 * MIB)
/* How many aliases are ranked, and how many symbols may lie inside the one that is sought. */
#define MAX_NEIGHBOURS 64
#define BYTES_PER_NAME 48

enum kind {
	KIND_FUNCTION,
	KIND_OBJECT,
	KIND_THREAD_LOCAL,
	KIND_COUNT
};
enum origin {
	ORIGIN_DYNAMIC,
	ORIGIN_FULL,
	ORIGIN_MINI,
	ORIGIN_COUNT
};

struct table {
	const struct image *image;
	const Elf64_Shdr *symbols; /* NULL if there is no such table */
	const Elf64_Shdr *strings;
};

struct entry {
	uint64_t start;
	uint64_t size;
	uint32_t name;
	uint16_t section;
	uint8_t info;
	uint8_t origin : 2;
	uint8_t local_entry_words : 6;
};

struct symbols {
	struct table tables[ORIGIN_COUNT];
	struct image *mini_image;
	GArray *entries[KIND_COUNT]; /* by address; each is read on first use */
	struct plt plt;
	GHashTable *names; /* those that were handed out */
	size_t name_bytes;
	/* Addresses come in order, and most are in the same function as the one before. */
	struct {
		const struct entry *last;
		size_t candidates;
		struct symbol symbol;
	} picked;
};

static struct table table_of(const struct image *image, uint32_t type)
{
	const Elf64_Shdr *symbols = image ? image_section_of_type(image, type) : NULL;
	const Elf64_Shdr *strings = symbols ? image_section_at(image, symbols->sh_link) : NULL;

	if (!strings || strings->sh_type != SHT_STRTAB || symbols->sh_size > MAX_TABLE_BYTES ||
	    (symbols->sh_flags | strings->sh_flags) & SHF_COMPRESSED)
		return (struct table){ 0 };
	return (struct table){ image, symbols, strings };
}

static struct symbols *symbols_of(struct binary *binary)
{
	if (binary->symbols)
		return binary->symbols;

	struct symbols *symbols = binary->symbols = g_new0(struct symbols, 1);
	struct table *full = &symbols->tables[ORIGIN_FULL];

	symbols->plt = plt_of(binary->image);
	symbols->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	symbols->tables[ORIGIN_DYNAMIC] = table_of(binary->image, SHT_DYNSYM);
	*full = table_of(binary_debug_image(binary), SHT_SYMTAB);
	if (!full->symbols)
		*full = table_of(binary->image, SHT_SYMTAB);
	if (!full->symbols)
		symbols->mini_image = binary_open_mini_image(binary);
	symbols->tables[ORIGIN_MINI] = table_of(symbols->mini_image, SHT_SYMTAB);
	return symbols;
}

static size_t array_bytes(GArray *array)
{
	return array ? (size_t)array->len * g_array_get_element_size(array) : 0;
}

size_t symbols_bytes(const struct symbols *symbols)
{
	if (!symbols)
		return 0;

	size_t bytes = symbols->name_bytes + array_bytes(symbols->plt.slots) +
		       (symbols->mini_image ? symbols->mini_image->bytes : 0);

	for (int kind = 0; kind < KIND_COUNT; kind++)
		bytes += array_bytes(symbols->entries[kind]);
	return bytes;
}

void symbols_destroy(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (int kind = 0; kind < KIND_COUNT; kind++)
		g_clear_pointer(&symbols->entries[kind], g_array_unref);
	g_clear_pointer(&symbols->plt.slots, g_array_unref);
	g_hash_table_unref(symbols->names);
	image_close(symbols->mini_image);
	g_free(symbols);
}

static bool is_of_kind(const struct table *table, const Elf64_Sym *symbol, enum kind kind)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	if (!symbol->st_name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	if (kind != KIND_FUNCTION)
		return symbol->st_size && type == (kind == KIND_OBJECT ? STT_OBJECT : STT_TLS);
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;

	/* A label in assembly. */
	const Elf64_Shdr *section = image_section_at(table->image, symbol->st_shndx);

	return section && section->sh_flags & SHF_EXECINSTR &&
	       symbol->st_value - section->sh_addr < section->sh_size;
}

/* The part of a string table that was read last. Names mostly come in the order of their symbols.
 */
struct name_window {
	uint64_t start, size;
	char bytes[KIB];
};

/* On arm64, $x and $d mark where code and data start. Some linkers add a dot and a number. */
static bool is_mapping_symbol(const struct table *table, const Elf64_Sym *symbol,
			      struct name_window *window)
{
	uint64_t at = symbol->st_name, end = at + sizeof("$x");

	if (symbol->st_info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) ||
	    end > table->strings->sh_size)
		return false;
	if (at < window->start || end > window->start + window->size) {
		window->start = at;
		window->size = MIN(table->strings->sh_size - at, sizeof(window->bytes));
		if (!image_read(table->image, table->strings->sh_offset + at, window->bytes,
				window->size)) {
			window->size = 0;
			return false;
		}
	}

	const char *name = window->bytes + (at - window->start);

	return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

static void read_table(struct binary *binary, enum origin origin, enum kind kind, GArray *entries)
{
	const struct table *table = &binary->symbols->tables[origin];
	const struct arch_linking *linking = binary_arch(binary)->linking;
	size_t count = image_entry_count(table->image, table->symbols);
	struct name_window window = { 0 };
	Elf64_Sym batch[1024];

	for (size_t first = 0; first < count; first += G_N_ELEMENTS(batch)) {
		size_t size = image_read_symbols(table->image, table->symbols, first, batch,
						 G_N_ELEMENTS(batch));

		if (!size || !binary_affords(binary, array_bytes(entries)))
			return;
		for (const Elf64_Sym *symbol = batch; symbol < batch + size; symbol++) {
			struct entry entry = { symbol->st_value, symbol->st_size, symbol->st_name,
					       symbol->st_shndx, symbol->st_info, origin };

			if (linking->local_entry_bytes)
				entry.local_entry_words =
					linking->local_entry_bytes(symbol->st_other) / 4;
			if (is_of_kind(table, symbol, kind) &&
			    !is_mapping_symbol(table, symbol, &window))
				g_array_append_val(entries, entry);
		}
	}
}

/* At one address, exported symbols come last, where a search looks first. */
static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	if (left->start != right->start)
		return left->start < right->start ? -1 : 1;
	return right->origin - left->origin;
}

static GArray *entries_of(struct binary *binary, enum kind kind)
{
	struct symbols *symbols = symbols_of(binary);

	if (!symbols->entries[kind]) {
		symbols->entries[kind] = g_array_new(false, false, sizeof(struct entry));
		for (int origin = 0; origin < ORIGIN_COUNT; origin++)
			read_table(binary, origin, kind, symbols->entries[kind]);
		g_array_sort(symbols->entries[kind], compare_entries);
	}
	return symbols->entries[kind];
}

/* A new string, which may end in @VERSION; NULL if it is empty or cannot be read. */
static char *read_name(const struct table *table, uint64_t offset)
{
	uint64_t left = table->strings->sh_size - MIN(offset, table->strings->sh_size);
	char name[MAX_NAME_BYTES];

	for (size_t wanted = 256;; wanted *= 8) {
		size_t size = MIN(left, wanted);

		if (!size ||
		    !image_read(table->image, table->strings->sh_offset + offset, name, size))
			return NULL;
		if (memchr(name, 0, size) || size == left || size == sizeof(name))
			return name[0] ? g_strndup(name, strnlen(name, size)) : NULL;
	}
}

static char *without_version(char *name)
{
	*strchrnul(name + 1, '@') = 0;
	return name;
}

/* Takes over the name. */
static const char *keep_name(struct symbols *symbols, char *name)
{
	const char *kept = g_hash_table_lookup(symbols->names, without_version(name));

	if (kept) {
		g_free(name);
		return kept;
	}
	g_hash_table_add(symbols->names, name);
	symbols->name_bytes += strlen(name) + BYTES_PER_NAME;
	return name;
}

/* Of the names for one address, the user most likely wrote the one that scores lowest. */
static uint64_t obscurity(const struct entry *entry, const char *name)
{
	int binding = ELF64_ST_BIND(entry->info);
	uint64_t underscores = g_str_has_prefix(name, "_Z") ? 0 : strspn(name, "_");
	uint64_t score = binding == STB_LOCAL;

	score = score << 1 | g_str_has_prefix(name, "__GI_");
	score = score << 16 | underscores;
	score = score << 1 | (binding == STB_WEAK);
	return score << 16 | strcspn(name, "@");
}

static struct symbol symbol_of(const struct entry *entry, const char *name)
{
	return (struct symbol){
		.name = name,
		.start = entry->start,
		.size = entry->size,
		.is_resolver = ELF64_ST_TYPE(entry->info) == STT_GNU_IFUNC,
		.is_local = ELF64_ST_BIND(entry->info) == STB_LOCAL,
		.local_entry_bytes = entry->local_entry_words * 4,
	};
}

/* Picks among the entries from `first` to `last` that start where `last` does and reach so far. */
static bool pick_alias(struct symbols *symbols, const struct entry *first, const struct entry *last,
		       uint64_t least_size, struct symbol *symbol)
{
	g_autofree char *best = NULL;
	uint64_t best_score = UINT64_MAX;
	size_t candidates = 0;

	for (ptrdiff_t i = last - first; i >= 0 && first[i].start == last->start; i--)
		candidates += first[i].size >= least_size;
	if (symbols->picked.last == last && symbols->picked.candidates == candidates) {
		*symbol = symbols->picked.symbol;
		return true;
	}
	for (ptrdiff_t i = last - first; i >= 0 && first[i].start == last->start; i--) {
		const struct entry *entry = &first[i];
		g_autofree char *name =
			entry->size >= least_size
				? read_name(&symbols->tables[entry->origin], entry->name)
				: NULL;
		uint64_t score = name ? obscurity(entry, name) : UINT64_MAX;

		if (score < best_score ||
		    (name && score == best_score && g_strcmp0(name, best) < 0)) {
			g_free(best);
			best = g_steal_pointer(&name);
			best_score = score;
			*symbol = symbol_of(entry, NULL);
		}
	}
	if (!best)
		return false;
	symbol->name = keep_name(symbols, g_steal_pointer(&best));
	symbols->picked = (typeof(symbols->picked)){ last, candidates, *symbol };
	return true;
}

/* How many entries start at or before the address. */
static size_t count_up_to(GArray *entries, uint64_t address)
{
	size_t low = 0, high = entries->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (g_array_index(entries, struct entry, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct entry *neighbourhood(GArray *entries, size_t count)
{
	return &g_array_index(entries, struct entry, count - MIN(count, MAX_NEIGHBOURS));
}

static bool sized_symbol_at(struct binary *binary, enum kind kind, uint64_t address,
			    struct symbol *symbol)
{
	GArray *entries = entries_of(binary, kind);
	size_t count = count_up_to(entries, address);

	for (size_t i = count; i > 0 && count - i < MAX_NEIGHBOURS; i--) {
		const struct entry *entry = &g_array_index(entries, struct entry, i - 1);

		if (address - entry->start < entry->size)
			return pick_alias(binary->symbols, neighbourhood(entries, i), entry,
					  address - entry->start + 1, symbol);
	}
	return false;
}

/* Where the next function with unwind data begins, by the search table in .eh_frame_hdr. */
static uint64_t next_unwound_function(struct binary *binary, uint64_t after)
{
	struct {
		uint8_t version, pointer_encoding, count_encoding, table_encoding;
		uint32_t pointer, count;
	} header;
	struct segment segment;
	uint64_t next = UINT64_MAX;

	if (!binary_find_segment(binary, PT_GNU_EH_FRAME, &segment) ||
	    !binary_read(binary, segment.offset, &header, sizeof(header)) ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return next;
	for (uint64_t low = 0, high = header.count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		int32_t row[2];

		if (!binary_read(binary, segment.offset + sizeof(header) + middle * sizeof(row),
				 row, sizeof(row)))
			break;
		if (segment.address + row[0] > after) {
			next = segment.address + row[0];
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

/*
 * Assembly often gives no size. Such a function ends where anything else is known to begin, which
 * the dynamic table, with its gaps, cannot tell.
 */
static bool unsized_function_at(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	GArray *entries = entries_of(binary, KIND_FUNCTION);
	size_t count = count_up_to(entries, address);
	const struct entry *first = count ? neighbourhood(entries, count) : NULL;
	const struct entry *last = count ? &g_array_index(entries, struct entry, count - 1) : NULL;
	const Elf64_Shdr *section = NULL;

	for (ptrdiff_t i = last ? last - first : -1; i >= 0 && first[i].start == last->start; i--) {
		if (first[i].size)
			return false;
		if (first[i].origin != ORIGIN_DYNAMIC)
			section = image_section_at(binary->symbols->tables[first[i].origin].image,
						   first[i].section);
	}
	/* A label inside a function ends with it. */
	if (!section || sized_symbol_at(binary, KIND_FUNCTION, last->start, symbol))
		return false;

	uint64_t end = MIN(section->sh_addr + section->sh_size,
			   next_unwound_function(binary, last->start));

	if (count < entries->len)
		end = MIN(end, last[1].start);
	if (address >= end || !pick_alias(binary->symbols, first, last, 0, symbol))
		return false;
	symbol->size = end - symbol->start;
	return true;
}

static bool stub_at(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	struct symbols *symbols = symbols_of(binary);
	const struct table *table = &symbols->tables[ORIGIN_DYNAMIC];
	struct symbol target = { 0 };
	struct plt_entry entry;
	Elf64_Sym imported;

	if (!plt_entry_at(&symbols->plt, address, &entry))
		return false;
	if (!entry.symbol) {
		sized_symbol_at(binary, KIND_FUNCTION, entry.resolver, &target);
	} else if (image_read_symbols(binary->image, table->symbols, entry.symbol, &imported, 1)) {
		char *name = read_name(table, imported.st_name);

		target.name = name ? keep_name(symbols, name) : NULL;
	}
	*symbol = (struct symbol){ target.name, entry.start, entry.size, .is_stub = true };
	return target.name;
}

bool binary_function_at(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	return sized_symbol_at(binary, KIND_FUNCTION, address, symbol) ||
	       stub_at(binary, address, symbol) || unsized_function_at(binary, address, symbol);
}

bool binary_object_at(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	return sized_symbol_at(binary, KIND_OBJECT, address, symbol);
}

bool binary_thread_local_at(struct binary *binary, uint64_t offset, struct symbol *symbol)
{
	return sized_symbol_at(binary, KIND_THREAD_LOCAL, offset, symbol);
}

static void each_symbol(struct binary *binary, enum kind kind,
			bool (*visit)(const struct symbol *symbol, void *context), void *context)
{
	GArray *entries = entries_of(binary, kind);

	for (size_t i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		g_autofree char *name =
			read_name(&binary->symbols->tables[entry->origin], entry->name);
		struct symbol symbol = symbol_of(entry, name ? without_version(name) : NULL);

		if (name && !visit(&symbol, context))
			return;
	}
}

void binary_each_function(struct binary *binary,
			  bool (*visit)(const struct symbol *symbol, void *context), void *context)
{
	each_symbol(binary, KIND_FUNCTION, visit, context);
}

void binary_each_object(struct binary *binary,
			bool (*visit)(const struct symbol *symbol, void *context), void *context)
{
	each_symbol(binary, KIND_OBJECT, visit, context);
}

struct search {
	const char *name;
	struct symbol *found;
};

static bool is_another(const struct symbol *symbol, void *context)
{
	struct search *search = context;

	if (strcmp(symbol->name, search->name) != 0)
		return true;
	*search->found = *symbol;
	return false;
}

bool binary_function_named(struct binary *binary, const char *name, struct symbol *symbol)
{
	struct search search = { name, symbol };

	symbol->name = NULL;
	each_symbol(binary, KIND_FUNCTION, is_another, &search);
	if (symbol->name)
		symbol->name = keep_name(binary->symbols, g_strdup(name));
	return symbol->name;
}
