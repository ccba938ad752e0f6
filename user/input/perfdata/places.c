#include "input/perfdata/places.h"

#include <asm/perf_regs.h>

#include "elf/symbols.h"
#include "mem/places.h"

#define WORD sizeof(uint64_t)

static bool is_kernel(uint64_t address)
{
	return (int64_t)address < 0;
}

static const struct location *locate(const struct places *places, uint32_t pid, uint64_t address)
{
	struct profile *profile = places->profile;
	const struct region *region = processes_region(places->processes, pid, address);
	struct module other = { .kind = MODULE_UNKNOWN };

	if (is_kernel(address))
		other = (struct module){ .kind = MODULE_KERNEL, .path = "[kernel]" };
	else if (region && region->executable && region->file)
		return profile_location(profile, binaries_module(places->binaries, region->file),
					address - region->start + region->file_offset);
	else if (region && region->executable)
		return profile_location(profile, binaries_jit_module(places->binaries, pid),
					address);
	return profile_location(profile, profile_module(profile, &other), address);
}

static uint64_t recorded_register(const struct recorded_sample *sample, int number)
{
	uint64_t mask = sample->event->attr.sample_regs_user;
	struct cursor registers = sample->registers;

	cursor_take(&registers, __builtin_popcountl(mask & ((1UL << number) - 1)) * WORD);
	return mask >> number & 1 ? cursor_u64(&registers) : 0;
}

static struct user_registers recorded_registers(const struct recorded_sample *sample)
{
	static const int numbers[UNWIND_R8] = { PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX,
						PERF_REG_X86_BX, PERF_REG_X86_SI, PERF_REG_X86_DI,
						PERF_REG_X86_BP, PERF_REG_X86_SP };
	struct user_registers registers = { .pc = recorded_register(sample, PERF_REG_X86_IP) };

	for (int i = 0; i < UNWIND_REGISTERS; i++)
		registers.general[i] = recorded_register(
			sample, i < UNWIND_R8 ? numbers[i] : PERF_REG_X86_R8 + i - UNWIND_R8);
	return registers;
}

/* The process whose stack is being walked. */
struct walked {
	const struct places *places;
	uint32_t pid;
	struct code_mapping found;
};

static const struct code_mapping *find_code(uint64_t address, void *context)
{
	struct walked *walked = context;
	const struct region *region =
		processes_region(walked->places->processes, walked->pid, address);

	if (!region || !region->executable)
		return NULL;
	walked->found = (struct code_mapping){ region->start, region->end, region->file_offset,
					       region->file ? region->file->id : 0 };
	return &walked->found;
}

static struct saved_file find_table(uint32_t file_id, void *context)
{
	struct binaries *binaries = ((struct walked *)context)->places->binaries;

	return binaries_unwind_table(binaries, binaries_file_of_id(binaries, file_id));
}

static const struct location *locate_walked(const struct places *places, uint32_t pid,
					    uint64_t frame)
{
	struct recorded_file *file =
		FRAME_IS_FILE(frame) ? binaries_file_of_id(places->binaries, FRAME_FILE_ID(frame))
				     : NULL;

	if (!file)
		return locate(places, pid, frame & ~FRAME_UNMAPPED);
	return profile_location(places->profile, binaries_module(places->binaries, file),
				FRAME_FILE_OFFSET(frame));
}

static void unwind_copied_stack(const struct places *places, const struct recorded_sample *sample,
				struct sample_key *key)
{
	struct saved_stack stack = {
		.registers = recorded_registers(sample),
		.bytes = sample->stack.at,
		.size = sample->stack.left,
		.find_mapping = find_code,
		.find_file = find_table,
		.context = &(struct walked){ places, sample->pid },
	};
	struct walk walk;

	stack.start = stack.registers.general[UNWIND_RSP];
	saved_stack_unwind(&stack, &walk);
	key->truncated = walk.end != STACK_WHOLE;
	for (uint32_t i = walk.depth; i-- > 0;)
		key->stack = profile_stack(places->profile, key->stack,
					   locate_walked(places, sample->pid, walk.frames[i]));
}

static uint64_t chain_entry(const struct recorded_sample *sample, size_t index)
{
	struct cursor entry = cursor_over(sample->chain.at + index * WORD, WORD);

	return cursor_u64(&entry);
}

/* What follows a marker was interrupted. The other entries are return addresses. */
static void add_chain(const struct places *places, const struct recorded_sample *sample,
		      bool kernel_only, struct sample_key *key)
{
	for (size_t i = sample->chain.left / WORD; i-- > 0;) {
		uint64_t address = chain_entry(sample, i);
		bool returns =
			address && i && chain_entry(sample, i - 1) < (uint64_t)PERF_CONTEXT_MAX;

		if (address < (uint64_t)PERF_CONTEXT_MAX && (is_kernel(address) || !kernel_only))
			key->stack = profile_stack(places->profile, key->stack,
						   locate(places, sample->pid, address - returns));
	}
}

void places_find_stack(const struct places *places, const struct recorded_sample *sample,
		       struct sample_key *key)
{
	bool copied = sample->registers.left && sample->stack.left;
	const struct location *leaf = locate(places, sample->pid, sample->ip);

	if (places->detail->callers) {
		if (copied)
			unwind_copied_stack(places, sample, key);
		add_chain(places, sample, copied, key);
	}
	if (!key->stack) {
		key->stack = profile_stack(places->profile, NULL, leaf);
	} else if (places->profile->kind == PROFILE_MEMORY && key->stack->location != leaf) {
		key->stack = profile_stack(places->profile, key->stack, leaf);
		key->flags |= ACCESS_SKIDDED;
	}
}

/* False if the offset is in no segment. Offsets that will not be shown are merged here. */
static bool place_in_file(const struct places *places, struct recorded_file *file, uint64_t offset,
			  struct sample_key *key)
{
	const struct module *module = binaries_module(places->binaries, file);
	uint64_t address;
	struct symbol variable;
	bool loaded = module->binary && data_address_of(module->binary, offset, &address);

	key->object = profile_object(places->profile,
				     &(struct data_object){ .kind = DATA_FILE, .module = module });
	key->has_offset = places->detail->fields && (loaded || places->detail->grain == GRAIN_BYTE);
	key->object_offset = key->has_offset || loaded ? offset : 0;
	if (loaded && !key->has_offset && binary_object_at(module->binary, address, &variable))
		key->object_offset -= address - variable.start;
	return loaded;
}

void places_find_object(const struct places *places, const struct recorded_sample *sample,
			struct sample_key *key)
{
	static const enum data_kind kinds[] = {
		[REGION_SHARED] = DATA_SHARED,
		[REGION_ANONYMOUS] = DATA_ANONYMOUS,
		[REGION_HEAP] = DATA_HEAP,
		[REGION_STACK] = DATA_STACK,
	};
	uint64_t address = sample->address;
	const struct region *region = processes_region(places->processes, sample->pid, address);

	if (is_kernel(address)) {
		key->object = profile_object(places->profile, &(struct data_object){ DATA_KERNEL });
		key->object_offset = address;
		key->has_offset = true;
	}
	if (!region)
		return;
	if (region->kind == REGION_FILE) {
		place_in_file(places, region->file, address - region->start + region->file_offset,
			      key);
		return;
	}

	/* Past the file's last page, .bss is anonymous memory. */
	const struct region *below =
		processes_region(places->processes, sample->pid, region->start - 1);

	if (!region->file && below && below->kind == REGION_FILE &&
	    place_in_file(places, below->file, address - below->start + below->file_offset, key))
		return;

	struct data_object object = {
		.kind = kinds[region->kind],
		.module = region->file ? binaries_module(places->binaries, region->file) : NULL,
	};

	key->object = profile_object(places->profile, &object);
	key->object_offset = 0;
	key->has_offset = false;
}
