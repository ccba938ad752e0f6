/* Takes the input as a binary, and names the fields of its variables and of its instructions. */
#include "capture/memory/large_variables.h"
#include "elf/symbols.h"
#include "mem/naming.h"
#include "mem/places.h"
#include "memory_file.h"
#include "output/common/writer.h"
#include "output/text/data_views.h"
#include "symbol/symbolizer.h"

#define MAX_SAMPLES 2000
#define BYTES_OF_EACH 96

struct input {
	struct profile *profile;
	const struct module *module;
};

static bool sample_function(const struct symbol *symbol, void *context)
{
	struct input *input = context;
	uint64_t offset;

	for (uint64_t i = 0; i < MIN(symbol->size, BYTES_OF_EACH) &&
			     binary_offset_of(input->module->binary, symbol->start + i, &offset);
	     i++) {
		const struct location *leaf =
			profile_location(input->profile, input->module, offset);
		struct sample_key key = { .stack = profile_stack(input->profile, NULL, leaf) };

		profile_add(input->profile, &key, &(struct sample_values){ 1, 1 });
	}
	return input->profile->samples->len < MAX_SAMPLES / 2;
}

static bool sample_variable(const struct symbol *symbol, void *context)
{
	struct input *input = context;
	struct data_object object = { DATA_FILE, .module = input->module };
	struct sample_key key = { .object = profile_object(input->profile, &object),
				  .has_offset = true };

	for (uint64_t i = 0; i < BYTES_OF_EACH; i += 8)
		if (data_offset_of(input->module->binary, symbol->start + i, &key.object_offset))
			profile_add(input->profile, &key, &(struct sample_values){ 1, 1 });
	return input->profile->samples->len < MAX_SAMPLES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(binary) binary = binary_open(memory_file(data, size), "/input", -1, NULL);

	if (!binary)
		return 0;

	g_autoptr(profile) profile = profile_create(PROFILE_MEMORY);
	g_autoptr(symbolizer) symbolizer =
		symbolizer_create(&(struct symbolizer_options){ .memory_bytes = 64 << 20 });
	g_autoptr(FILE) nowhere = fopen("/dev/null", "w");
	struct module module = { MODULE_FILE, .path = "/input", .binary = binary };
	struct input input = { profile, profile_module(profile, &module) };

	g_array_unref(large_variables_list(binary, true, &(struct space){}));
	binary_each_function(binary, sample_function, &input);
	binary_each_object(binary, sample_variable, &input);

	uint64_t shown = profile->accounting.shown;

	symbolizer_name(symbolizer, profile);
	data_name(profile, &(struct detail){ .fields = true, .listings = true }, symbolizer);
	g_assert(profile->accounting.shown == shown);
	layouts_write(profile, &(struct view){}, nowhere);
	annotation_write(profile, &(struct view){ .by = { { BY_INSTRUCTION }, 1 } }, nowhere);
	return 0;
}
