#include "mem/kernel_fields.h"

#include <bpf/btf.h>

#include "mem/btf_pointers.h"
#include "mem/places.h"
#include "symbol/kallsyms.h"

/* The types are read for one in this many of the samples. */
#define LEAST_SHARE 100

struct typing {
	struct kallsyms *kallsyms;
	struct btf_functions *functions;
	struct function_code *code; /* the last function that was looked at */
	struct btf_pointers *pointers;
};

static const char *name_function(void *kallsyms, uint64_t address)
{
	struct kernel_symbol symbol;

	return kallsyms_function_at(kallsyms, address, &symbol) && symbol.start == address &&
			       !symbol.module
		       ? symbol.name
		       : NULL;
}

static void leave_function(struct typing *typing)
{
	g_clear_pointer(&typing->pointers, btf_pointers_destroy);
	g_clear_pointer(&typing->code, function_code_destroy);
}

/* The name must still be the sampled one: a recording may be from another boot. */
static bool enter_function(struct typing *typing, const struct location *location)
{
	const struct arch_decoder *decoder = arch_native()->decoder;
	struct kernel_symbol symbol;

	if (typing->code && location->offset - typing->code->address < typing->code->size)
		return true;
	leave_function(typing);
	if (!decoder || !kallsyms_function_at(typing->kallsyms, location->offset, &symbol) ||
	    symbol.module || symbol.size > FUNCTION_MAX_BYTES ||
	    g_strcmp0(symbol.name, location->lines[location->line_count - 1].function) != 0)
		return false;

	g_autofree uint8_t *bytes = g_malloc(symbol.size);

	if (!kallsyms_read_code(typing->kallsyms, symbol.start, bytes, symbol.size))
		return false;
	typing->code = function_code_decode(decoder, bytes, symbol.size, symbol.start);
	typing->pointers = btf_pointers_follow(typing->functions, typing->code, name_function,
					       typing->kallsyms);
	return true;
}

static void name_field(struct typing *typing, struct profile *profile, struct sample_key *key)
{
	const struct location *location = key->stack->location;
	const struct instruction *instruction =
		enter_function(typing, location) ? function_code_at(typing->code, location->offset)
						 : NULL;

	if (!instruction || !instruction->access_count)
		return;

	g_autofree char *field = btf_pointers_field(
		typing->pointers, instruction,
		&instruction->accesses[instruction->access_count > 1 && key->op == OP_STORE]);

	if (field)
		key->field = profile_string(profile, field);
}

static bool may_get_field(const struct profile *profile, const struct sample_key *key)
{
	const struct location *location = key->stack ? key->stack->location : NULL;

	return location && location->module && location->module->kind == MODULE_KERNEL &&
	       location->line_count && (key->op == OP_LOAD || key->op == OP_STORE) && !key->field &&
	       (!key->object || key->object->kind == DATA_KERNEL) && !sample_skids(profile, key);
}

static int compare_by_code(const void *one_item, const void *other_item)
{
	uint64_t one = (*(struct sample *const *)one_item)->key.stack->location->offset;
	uint64_t other = (*(struct sample *const *)other_item)->key.stack->location->offset;

	return (one > other) - (one < other);
}

void kernel_fields_name(struct profile *profile, struct kallsyms *kallsyms)
{
	g_autoptr(GPtrArray) samples = g_ptr_array_new();
	uint64_t count = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = g_ptr_array_index(profile->samples, i);

		if (may_get_field(profile, &sample->key)) {
			g_ptr_array_add(samples, sample);
			count += sample->values.samples;
		}
	}
	if (!count || count * LEAST_SHARE < profile->accounting.shown)
		return;

	struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");

	if (!btf)
		return;

	struct typing typing = { kallsyms, btf_functions_create(btf) };

	g_ptr_array_sort(samples, compare_by_code);
	for (guint i = 0; i < samples->len; i++)
		name_field(&typing, profile, &((struct sample *)samples->pdata[i])->key);
	leave_function(&typing);
	btf_functions_destroy(typing.functions);
	btf__free(btf);
}
