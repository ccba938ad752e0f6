#include "symbol/kallsyms.h"

#include "base/quantity.h"
#include "base/text.h"
#include "symbol/running_kernel.h"

#define MAX_LAST_SYMBOL_BYTES (4 * KIB)
#define MAX_LINE_BYTES 1024
#define MAX_TEXT_BYTES (64 * MIB)

struct entry {
	uint64_t address;
	uint32_t text; /* the type letter, the name, a zero, the module, a zero */
};

struct kallsyms {
	char *path;
	bool is_ready;
	struct running_kernel *kernel; /* if it can be asked, the file is not read */
	GArray *entries;	       /* by address */
	GString *text;
};

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	running_kernel_close(kallsyms->kernel);
	g_array_unref(kallsyms->entries);
	g_string_free(kallsyms->text, true);
	g_free(kallsyms->path);
	g_free(kallsyms);
}

/* "ffffffffc0201000 t name\t[module]" */
static void add_line(struct kallsyms *kallsyms, char *line)
{
	char *end, *rest;
	struct entry entry = { g_ascii_strtoull(line, &end, 16), kallsyms->text->len };
	const char *type = strtok_r(end, " \t\r\n", &rest);
	const char *name = strtok_r(NULL, " \t\r\n", &rest);
	const char *module = strtok_r(NULL, " \t\r\n[]", &rest) ?: "";

	if (!entry.address || !name || type[1] || g_ascii_tolower(*type) == 'a')
		return;
	g_string_append_c(kallsyms->text, g_ascii_tolower(*type));
	g_string_append_len(kallsyms->text, name, strlen(name) + 1);
	g_string_append_len(kallsyms->text, module, strlen(module) + 1);
	g_array_append_val(kallsyms->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

static void read_file(struct kallsyms *kallsyms, size_t most_entries)
{
	g_autoptr(FILE) file = fopen(kallsyms->path, "re");
	char line[MAX_LINE_BYTES];

	g_array_set_size(kallsyms->entries, 0);
	while (file && kallsyms->entries->len < most_entries &&
	       kallsyms->text->len < MAX_TEXT_BYTES && fgets(line, sizeof(line), file))
		add_line(kallsyms, line + text_mark_length(line));
	/* The sort is stable, and the kernel lists the best of several names first. */
	g_array_sort(kallsyms->entries, compare_entries);
}

struct kallsyms *kallsyms_create(const char *path)
{
	struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);

	kallsyms->path = g_strdup(path);
	kallsyms->text = g_string_new(NULL);
	kallsyms->entries = g_array_new(false, false, sizeof(struct entry));
	if (strcmp(path, "/proc/kallsyms") != 0)
		return kallsyms;
	/* The kernel is asked only if its list shows addresses, since hiding them is a policy. */
	read_file(kallsyms, 1);
	if (kallsyms->entries->len)
		kallsyms->kernel = running_kernel_open();
	kallsyms->is_ready = kallsyms->kernel || !kallsyms->entries->len;
	return kallsyms;
}

void kallsyms_catch_up(struct kallsyms *kallsyms)
{
	if (kallsyms->kernel)
		running_kernel_catch_up(kallsyms->kernel);
}

static const char *name_of(const struct kallsyms *kallsyms, const struct entry *entry)
{
	return kallsyms->text->str + entry->text + 1;
}

static const char *module_of(const struct kallsyms *kallsyms, const struct entry *entry)
{
	return strchr(name_of(kallsyms, entry), 0) + 1;
}

/* Labels for where the kernel's image, or a part of it, ends. */
static bool marks_an_end(const char *name)
{
	static const char *const ends[] = { "_etext",	  "_einittext",	  "_edata", "_end",
					    "__bss_stop", "__end_rodata", NULL };

	return g_strv_contains(ends, name);
}

static bool search(struct kallsyms *kallsyms, uint64_t address, const char *types,
		   struct kernel_symbol *symbol)
{
	const struct entry *entries = (const struct entry *)kallsyms->entries->data;
	size_t next = 0, high = kallsyms->entries->len;

	while (next < high) {
		size_t middle = next + (high - next) / 2;

		if (entries[middle].address <= address)
			next = middle + 1;
		else
			high = middle;
	}
	if (!next)
		return false;

	const struct entry *entry = &entries[next - 1];

	while (entry > entries && entry[-1].address == entry->address)
		entry--;

	const char *name = name_of(kallsyms, entry), *module = module_of(kallsyms, entry);
	uint64_t size = next < kallsyms->entries->len ? entries[next].address - entry->address : 0;

	/* Nothing says where the last symbol of a module ends, and other code may lie after it. */
	if (!size || strcmp(module, module_of(kallsyms, &entries[next])) != 0)
		size = MIN(size ?: MAX_LAST_SYMBOL_BYTES, MAX_LAST_SYMBOL_BYTES);
	*symbol = (struct kernel_symbol){ name, *module ? module : NULL, entry->address, size };
	return address - entry->address < size && strchr(types, name[-1]);
}

static bool look_up(struct kallsyms *kallsyms, uint64_t address, const char *types,
		    struct kernel_symbol *symbol)
{
	if (!kallsyms->is_ready)
		read_file(kallsyms, SIZE_MAX);
	kallsyms->is_ready = true;
	if (kallsyms->kernel ? !running_kernel_symbol_at(kallsyms->kernel, address, symbol)
			     : !search(kallsyms, address, types, symbol))
		return false;
	return !marks_an_end(symbol->name);
}

bool kallsyms_function_at(struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	return look_up(kallsyms, address, "tw", symbol);
}

bool kallsyms_object_at(struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	return look_up(kallsyms, address, "bdrv", symbol);
}

bool kallsyms_read_code(struct kallsyms *kallsyms, uint64_t address, uint8_t *bytes, size_t size)
{
	return kallsyms->kernel && running_kernel_read_code(kallsyms->kernel, address, bytes, size);
}

bool kallsyms_is_hidden(const struct kallsyms *kallsyms)
{
	return kallsyms->is_ready && !kallsyms->entries->len;
}

size_t kallsyms_bytes(const struct kallsyms *kallsyms)
{
	return kallsyms->text->len + kallsyms->entries->len * sizeof(struct entry);
}
