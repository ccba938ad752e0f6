#include "unwind/saved_stack.h"

#include <string.h>

#include "stepper/locate.h"
#include "unwind/walk_port.h"

struct table_port {
	struct saved_file file;
};

static uint64_t table_word(struct table_port *table, uint32_t index)
{
	return index < table->file.word_count ? table->file.words[index] : 0;
}

#include "stepper/search.h"

bool port_read(struct walk_port *port, uint64_t address, uint64_t *word)
{
	const struct saved_stack *stack = port->stack;
	/* A 32-bit process's copy may start in the middle of eight bytes. */
	uint64_t missing = stack->registers.is_32_bit && address + 4 == stack->start ? 4 : 0;
	uint64_t offset = address + missing - stack->start;

	if (stack->size < sizeof(*word) || offset > stack->size - sizeof(*word))
		return false;
	memcpy(word, stack->bytes + offset, sizeof(*word));
	*word <<= 8 * missing;
	return true;
}

static const struct code_mapping *find_mapping(const struct saved_stack *stack, uint64_t address)
{
	if (stack->find_mapping)
		return stack->find_mapping(address, stack->context);
	for (size_t i = 0; i < stack->mapping_count; i++)
		if (stack->mappings[i].start <= address && address < stack->mappings[i].end)
			return &stack->mappings[i];
	return NULL;
}

enum stack_end port_locate(struct walk_port *port, uint64_t pc, uint64_t *frame, uint64_t *row)
{
	const struct saved_stack *stack = port->stack;
	const struct code_mapping *mapping = find_mapping(stack, pc);
	struct table_port table = { { .state = FILE_NOT_ELF } };

	if (!mapping)
		return STACK_BAD_ADDRESS;
	if (mapping->file_id)
		table.file = stack->find_file(mapping->file_id, stack->context);
	*frame = locate_frame(mapping, table.file.state, pc);

	enum stack_end end = locate_end(table.file.state);

	if (end != STACK_GOES_ON)
		return end;
	if (table.file.state == FILE_NOT_ELF)
		*row = JIT_ROW;
	else if (FRAME_IS_FILE(*frame))
		*row = search_row(&table, table.file.first_page, table.file.page_count,
				  FRAME_FILE_OFFSET(*frame));
	else
		return STACK_NO_UNWIND_DATA;
	return STACK_GOES_ON;
}

/* False if the walk is where it was. */
static bool hand_over(const struct saved_stack *stack, struct walk *walk)
{
	const struct code_mapping *mapping =
		stack->hand_over ? find_mapping(stack, walk->pc - !walk->interrupted) : NULL;
	uint32_t depth = walk->depth;

	if (!mapping || mapping->file_id)
		return false;
	walk->end = STACK_AT_JIT_CODE;
	stack->hand_over(walk, stack->context);
	if (walk->end == STACK_AT_JIT_CODE)
		walk->end = STACK_GOES_ON;
	return walk->end != STACK_GOES_ON || walk->depth > depth;
}

void saved_stack_unwind(const struct saved_stack *stack, struct walk *walk)
{
	struct walk_port port;

	port.stack = stack;
	if (stack->walked)
		port.walk = *stack->walked;
	else
		walk_start(&port.walk, &stack->registers);
	while (port.walk.end == STACK_GOES_ON) {
		if (stack->probed)
			port.walk.pc = probed_return_address(
				stack->probed, port.walk.pc,
				port.walk.registers[stack->arch->stack_pointer]);
		if (!hand_over(stack, &port.walk))
			port.walk.end = stack->arch->step(&port);
	}
	memcpy(walk, &port.walk,
	       offsetof(struct walk, frames) + port.walk.depth * sizeof(uint64_t));
	memcpy(walk->stack_pointers, port.walk.stack_pointers, port.walk.depth * sizeof(uint32_t));
	memcpy(walk->by_frame_pointer, port.walk.by_frame_pointer, sizeof(walk->by_frame_pointer));
}
