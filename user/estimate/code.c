#include "estimate/code.h"

#include <stdlib.h>

#include "elf/go_table.h"
#include "elf/symbols.h"
#include "unwind/sources.h"

#define MAX_ALIGNMENT 64

struct file_code {
	GArray *described; /* struct cfi_function, by address; NULL if there is no .eh_frame */
	struct function_code *last;
};

struct file_code *file_code_create(struct binary *binary, size_t limit_bytes)
{
	struct file_code *code = g_new0(struct file_code, 1);
	struct sources sources;

	if (sources_init(&sources, binary, false, limit_bytes) && sources.each[0].functions)
		code->described = g_array_ref(sources.each[0].functions);
	sources_deinit(&sources);
	return code;
}

void file_code_destroy(struct file_code *code)
{
	if (!code)
		return;
	g_clear_pointer(&code->described, g_array_unref);
	function_code_destroy(code->last);
	g_free(code);
}

static int compare_with_range(const void *key, const void *element)
{
	const struct cfi_function *function = element;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address - function->start >= function->size;
}

static const struct cfi_function *described_at(const struct file_code *code, uint64_t address)
{
	if (!code->described || !code->described->len)
		return NULL;
	return bsearch(&address, code->described->data, code->described->len,
		       sizeof(struct cfi_function), compare_with_range);
}

/* Whether the address is in the few bytes that align the next function. */
static bool is_padding(const struct file_code *code, uint64_t address)
{
	for (uint64_t alignment = 2; alignment <= MAX_ALIGNMENT; alignment *= 2)
		if (described_at(code, (address | (alignment - 1)) + 1))
			return true;
	return false;
}

/* Unwind data comes first, as it survives stripping and is quicker to load than symbols. */
static bool find_bounds(const struct file_code *code, struct binary *binary, uint64_t address,
			struct symbol *bounds)
{
	const struct cfi_function *described = described_at(code, address);
	const struct go_table *go_table;
	struct go_function go;

	if (described) {
		*bounds = (struct symbol){ .start = described->start, .size = described->size };
		return true;
	}
	if (is_padding(code, address))
		return false;
	go_table = binary_go_table(binary);
	if (go_table && go_function_at(go_table, address, &go)) {
		*bounds = (struct symbol){ .start = go.start, .size = go.end - go.start };
		return true;
	}
	return binary_function_at(binary, address, bounds);
}

const struct function_code *file_code_function_at(struct file_code *code, struct binary *binary,
						  uint64_t address)
{
	const struct arch_decoder *decoder = binary_arch(binary)->decoder;
	g_autofree uint8_t *bytes = NULL;
	struct symbol bounds;
	uint64_t offset;

	if (code->last && address - code->last->address < code->last->size)
		return code->last;
	if (!decoder || !find_bounds(code, binary, address, &bounds) ||
	    address - bounds.start >= bounds.size || bounds.size > FUNCTION_MAX_BYTES ||
	    !binary_offset_of(binary, bounds.start, &offset))
		return NULL;
	bytes = g_malloc(bounds.size);
	if (!binary_read(binary, offset, bytes, bounds.size))
		return NULL;
	function_code_destroy(code->last);
	code->last = function_code_decode(decoder, bytes, bounds.size, bounds.start);
	return code->last;
}

void file_code_rest(struct file_code *code)
{
	g_clear_pointer(&code->last, function_code_destroy);
}
