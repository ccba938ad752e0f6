#include "mem/places.h"

#include "arch/linking.h"
#include "elf/symbols.h"
#include "unwind/bounds.h"

#define KEPT_BINARY_BYTES (1UL << 20)
#define MAX_SKID_INSTRUCTIONS 8

bool data_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);

	if (binary_address_of(binary, offset, address))
		return true;
	while (count--) {
		if (offset - segments[count].offset < segments[count].memory_size) {
			*address = offset - segments[count].offset + segments[count].address;
			return true;
		}
	}
	return false;
}

bool data_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);

	for (size_t i = 0; i < count; i++) {
		if (address - segments[i].address < segments[i].memory_size) {
			*offset = address - segments[i].address + segments[i].offset;
			return true;
		}
	}
	return false;
}

struct thread_block thread_block_of(const struct binary *program)
{
	struct segment block;

	if (!binary_find_segment(program, PT_TLS, &block))
		block = (struct segment){ .alignment = 1 };
	return (struct thread_block){ binary_arch(program)->linking->thread_locals_distance(
					      block.address, block.memory_size, block.alignment),
				      block.memory_size };
}

bool sample_link_address(const struct sample_key *key, uint64_t *address)
{
	const struct data_object *object = key->object;

	if (!object || object->name || !object->module || !object->module->binary)
		return false;
	if (object->kind == DATA_FILE)
		return data_address_of(object->module->binary, key->object_offset, address);

	struct thread_block block = thread_block_of(object->module->binary);

	*address = block.distance - key->object_offset;
	return object->kind == DATA_THREAD_LOCAL && *address < block.bytes;
}

static struct function_code *decode(struct binary *binary, uint64_t start, uint64_t size)
{
	uint64_t offset;

	if (!binary_arch(binary)->decoder || !size || size > FUNCTION_MAX_BYTES ||
	    !binary_offset_of(binary, start, &offset))
		return NULL;

	g_autofree uint8_t *bytes = g_malloc(size);

	if (!binary_read(binary, offset, bytes, size))
		return NULL;
	return function_code_decode(binary_arch(binary)->decoder, bytes, size, start);
}

struct function_code *location_decode_function(const struct location *location)
{
	struct binary *binary = location->module->binary;
	struct symbol symbol;

	if (!binary || !binary_function_at(binary, location->address, &symbol))
		return NULL;
	return decode(binary, symbol.start, symbol.size);
}

struct function_code *location_decode_unnamed_function(const struct location *location)
{
	struct binary *binary = location->module->binary;
	uint64_t start, end;

	if (!binary || !unwind_function_bounds(binary, location->address, &start, &end))
		return NULL;
	return decode(binary, start, end - start);
}

/* The head of a loop is mostly reached from the loop's end. */
static const struct instruction *likely_before(const struct function_code *function,
					       const struct instruction *instruction)
{
	const struct instruction *above = function_code_above(function, instruction);
	size_t count;
	const struct instruction *const *jumps =
		function_code_jumps_to(function, instruction, &count);

	for (size_t i = 0; i < count; i++)
		if (jumps[i] > instruction)
			return jumps[i];
	return !above && count ? jumps[0] : above;
}

const struct instruction *likely_access(const struct function_code *function,
					const struct instruction *sampled)
{
	const struct instruction *instruction = sampled, *store = NULL;

	for (int i = 0; i < MAX_SKID_INSTRUCTIONS; i++) {
		instruction = likely_before(function, instruction);
		if (!instruction || instruction->flow == FLOW_CALL)
			break;
		if (!instruction->access_count || instruction->accesses[0].implicit)
			continue;
		if (instruction->accesses[0].op == OP_LOAD)
			return instruction;
		store = store ? store : instruction;
	}
	return store;
}

bool sample_skids(const struct profile *profile, const struct sample_key *key)
{
	return key->event < profile->events->len && profile_event(profile, key->event)->skids;
}

void release_if_large(struct binary *binary)
{
	if (binary_bytes(binary) > KEPT_BINARY_BYTES)
		binary_trim(binary);
}
