#include "mem/naming.h"

#include "elf/symbols.h"
#include "mem/fields.h"
#include "mem/kernel_fields.h"
#include "mem/listings.h"
#include "mem/places.h"
#include "mem/site.h"
#include "objects.h"
#include "symbol/demangle.h"
#include "symbol/kallsyms.h"
#include "symbol/symbolizer.h"

struct naming {
	struct profile *profile;
	const struct detail *detail;
	struct kallsyms *kallsyms; /* or NULL */
	GHashTable *blocks;	   /* from a heap block or a mapping to the same with its name */
};

G_GNUC_PRINTF(3, 4)
static const struct data_object *named(struct naming *naming, struct data_object object,
				       const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *name = g_strdup_vprintf(format, args);
	va_end(args);

	object.name = name;
	return profile_object(naming->profile, &object);
}

/* Without the number that a compiler adds to a function's static variable. */
static char *variable_name(const char *linked)
{
	char *name = demangle_or_copy(linked), *dot = strrchr(name, '.');

	if (dot && dot > name && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
	return name;
}

static bool name_variable(struct naming *naming, struct sample_key *key)
{
	const struct module *module = key->object->module;
	bool thread_local = key->object->kind == DATA_THREAD_LOCAL;
	struct symbol symbol;
	uint64_t address;

	if (!sample_link_address(key, &address) ||
	    !(thread_local ? binary_thread_local_at : binary_object_at)(module->binary, address,
									&symbol))
		return false;

	g_autofree char *name = variable_name(symbol.name);
	struct data_object object = { .kind = thread_local ? DATA_THREAD_LOCAL : DATA_GLOBAL,
				      .module = module,
				      .size = symbol.size };

	key->object = named(naming, object, "%s%s", name, thread_local ? " (thread-local)" : "");
	key->object_offset = address - symbol.start;
	return true;
}

static void name_file(struct naming *naming, struct sample_key *key)
{
	struct data_object object = *key->object;
	const char *path = object.module ? object.module->path : NULL;
	uint64_t address;

	if (object.kind == DATA_SHARED) {
		g_autofree char *site = site_describe(object.site).name;

		path = site ? site : path;
		key->object = named(naming, object, "%s (shared)", path ? path : "[anonymous]");
	} else if (sample_link_address(key, &address)) {
		g_autofree char *name = g_path_get_basename(path ? path : "[unknown]");

		key->object = named(naming, object, "%s (no symbol)", name);
	} else {
		key->object = named(naming, object, "%s (file)", path ? path : "[unknown]");
	}
}

static void name_kernel(struct naming *naming, struct sample_key *key)
{
	struct data_object object = { .kind = DATA_KERNEL };
	uint64_t address = key->has_offset ? key->object_offset : key->address;
	struct kernel_symbol symbol;

	key->has_offset = (key->has_offset || key->grain == GRAIN_BYTE) && naming->kallsyms &&
			  kallsyms_object_at(naming->kallsyms, address, &symbol);
	if (!key->has_offset) {
		key->object = named(naming, object, "[kernel]");
		return;
	}
	object.size = symbol.size;
	key->object = named(naming, object, "%s (kernel)", symbol.name);
	key->object_offset = address - symbol.start;
}

static const struct data_object *name_block(struct naming *naming, struct data_object object)
{
	struct site site = site_describe(object.site);
	g_autofree char *name = site.name;

	if (site.through_allocator || site.is_pool)
		object.kind = DATA_HEAP;
	if (!name || site.is_pool) {
		object = (struct data_object){ .kind = object.kind };
		return named(naming, object, object.kind == DATA_HEAP ? "[heap]" : "[anonymous]");
	}
	return named(naming, object, "%s (%s)", name, object.kind == DATA_HEAP ? "heap" : "mmap");
}

static void name_object(struct naming *naming, struct sample_key *key)
{
	const struct data_object *nameless = key->object;

	switch (nameless->kind) {
	case DATA_FILE:
	case DATA_SHARED:
		if (!name_variable(naming, key))
			name_file(naming, key);
		break;
	case DATA_THREAD_LOCAL:
		if (name_variable(naming, key))
			break;
		key->object = named(naming, (struct data_object){ .kind = DATA_THREAD_LOCAL },
				    "[thread-local]");
		key->has_offset = false;
		break;
	case DATA_STACK:
		key->object = named(naming, *nameless, "%s (stack)", key->task->comm);
		break;
	case DATA_KERNEL:
		name_kernel(naming, key);
		break;
	case DATA_HEAP:
	case DATA_ANONYMOUS:
		key->object = g_hash_table_lookup(naming->blocks, nameless);
		if (!key->object) {
			key->object = name_block(naming, *nameless);
			g_hash_table_insert(naming->blocks, (void *)nameless, (void *)key->object);
		}
		key->has_offset &= key->object->site != NULL;
		break;
	default:
		key->object = NULL;
	}
}

static bool shows_offset(const struct detail *detail, const struct sample_key *key)
{
	return detail->grain == GRAIN_BYTE ||
	       (detail->fields && !key->field && sample_offset_tells_field(key));
}

static bool name_sample(struct sample_key *key, void *context)
{
	struct naming *naming = context;

	if (!key->object || key->object->name)
		return true;
	name_object(naming, key);

	if (!key->object || !shows_offset(naming->detail, key))
		key->has_offset = false;
	if (!key->has_offset)
		key->object_offset = 0;
	return true;
}

void data_name(struct profile *profile, const struct detail *detail, struct symbolizer *symbolizer)
{
	g_autoptr(GHashTable) blocks = g_hash_table_new(NULL, NULL);
	struct naming naming = { profile, detail,
				 symbolizer ? symbolizer_kallsyms(symbolizer) : NULL, blocks };

	if (detail->listings || detail->findings)
		listings_add(profile, detail->listings);
	if (profile->kind != PROFILE_MEMORY)
		return;
	if (detail->fields)
		fields_name(profile, detail->listings || detail->findings);
	if (detail->fields && naming.kallsyms)
		kernel_fields_name(profile, naming.kallsyms);
	profile_rekey(profile, name_sample, &naming);
}
