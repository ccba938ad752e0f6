#include "input/perfdata/places.h"

#include "data_source.h"
#include "elf/symbols.h"
#include "mem/places.h"
#include "sys/cpus.h"

#define WORD sizeof(uint64_t)
#define BRANCH_MISPREDICTED 1

const struct task *places_task(const struct places *places, uint32_t pid, uint32_t tid,
			       uint64_t cgroup)
{
	const struct processes *processes = places->processes;
	const char *comm = processes_comm(processes, tid);
	char number[16];

	if (!comm) {
		g_snprintf(number, sizeof(number), ":%d", (int)tid);
		comm = number;
	}
	return profile_task(places->profile,
			    &(struct task){ pid, tid, comm, processes_comm(processes, pid),
					    processes_cgroup(processes, cgroup) });
}

void places_set_cpu(const struct places *places, const struct recording *recording, uint32_t cpu,
		    struct sample_key *key)
{
	if (!places->detail->cpus || cpu >= CPUS_MAX)
		return;
	key->cpu_plus_one = cpu + 1;
	key->node_plus_one =
		GPOINTER_TO_UINT(g_hash_table_lookup(recording->cpu_nodes, GUINT_TO_POINTER(cpu)));
}

static bool is_kernel(uint64_t address)
{
	return (int64_t)address < 0;
}

/* The mode tells whose address it is: a 32-bit kernel's are low, and junk in a user chain high. */
static const struct location *locate(const struct places *places, uint32_t pid, uint16_t mode,
				     uint64_t address)
{
	struct profile *profile = places->profile;
	const struct region *region = processes_region(places->processes, pid, address);
	struct module other = { .kind = MODULE_UNKNOWN };

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		other.path = "[guest]";
	else if (mode == PERF_RECORD_MISC_HYPERVISOR)
		other.path = "[hypervisor]";
	else if (region && region->executable && region->file)
		return profile_location(profile, binaries_module(places->binaries, region->file),
					address - region->start + region->file_offset);
	else if (region && region->executable)
		return profile_location(profile, binaries_jit_module(places->binaries, pid),
					address);
	else if (mode == PERF_RECORD_MISC_KERNEL ? address != 0 : !mode && is_kernel(address))
		other = (struct module){ .kind = MODULE_KERNEL, .path = "[kernel]" };
	return profile_location(profile, profile_module(profile, &other), address);
}

static uint64_t recorded_register(const struct recorded_sample *sample, int number)
{
	uint64_t mask = sample->event->attr.sample_regs_user;
	struct cursor registers = sample->registers;

	cursor_take(&registers, __builtin_popcountl(mask & ((1UL << number) - 1)) * WORD);
	return mask >> number & 1 ? cursor_u64(&registers) : 0;
}

static struct user_registers recorded_registers(const struct recorded_sample *sample,
						const struct arch_unwinding *arch)
{
	struct user_registers registers = { .pc = recorded_register(sample, arch->perf_pc_number),
					    .is_32_bit = arch->word_bytes == 4 };

	for (int i = 0; i < UNWIND_REGISTERS; i++)
		if (arch->perf_numbers[i] != NO_REGISTER_NUMBER)
			registers.general[i] = recorded_register(sample, arch->perf_numbers[i]);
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
		return locate(places, pid, PERF_RECORD_MISC_USER, frame & ~FRAME_UNMAPPED);
	return profile_location(places->profile, binaries_module(places->binaries, file),
				FRAME_FILE_OFFSET(frame));
}

static void walk_from(const struct places *places, const struct recorded_sample *sample,
		      struct user_registers registers, struct walk *walk)
{
	struct saved_stack stack = {
		.arch = sample->arch->unwinding,
		.registers = registers,
		.start = registers.general[sample->arch->unwinding->stack_pointer],
		.bytes = sample->stack.at,
		.size = sample->stack.left,
		.find_mapping = find_code,
		.find_file = find_table,
		.context = &(struct walked){ places, sample->pid },
	};

	/* The vDSO lies near the top of the address space, and so shows how wide that is. */
	uint64_t end = processes_end_of_mappings(places->processes, sample->pid);

	if (end > 1)
		stack.registers.signature_mask = ~(~0UL >> __builtin_clzl(end - 1));
	saved_stack_unwind(&stack, walk);
}

static void unwind_copied_stack(const struct places *places, const struct recorded_sample *sample,
				struct sample_key *key)
{
	key->truncated = true;
	if (!sample->arch)
		return;

	struct walk walk;

	walk_from(places, sample, recorded_registers(sample, sample->arch->unwinding), &walk);
	key->truncated = walk.end != STACK_WHOLE;
	for (uint32_t i = walk.depth; i-- > 0;)
		key->stack = profile_stack(places->profile, key->stack,
					   locate_walked(places, sample->pid, walk.frames[i]));
}

static uint64_t chain_entry(struct cursor chain, size_t index)
{
	cursor_take(&chain, index * WORD);
	return cursor_u64(&chain);
}

static bool is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

/* The mode of the entries that follow it; -1 if we do not know the marker. */
static int marker_mode(uint64_t marker)
{
	switch (marker) {
	case PERF_CONTEXT_HV:
		return PERF_RECORD_MISC_HYPERVISOR;
	case PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	case PERF_CONTEXT_GUEST:
	case PERF_CONTEXT_GUEST_KERNEL:
	case PERF_CONTEXT_GUEST_USER:
		return PERF_RECORD_MISC_GUEST_KERNEL;
	default:
		return -1;
	}
}

/* What follows a marker that we do not know may be no addresses. False if there is one. */
static bool cut_at_unknown_marker(struct cursor *chain)
{
	for (size_t i = 0; i < chain->left / WORD; i++) {
		if (is_marker(chain_entry(*chain, i)) && marker_mode(chain_entry(*chain, i)) < 0) {
			chain->left = i * WORD;
			return false;
		}
	}
	return true;
}

/* No call comes before a trampoline. A uprobe's lies at the first byte of a mapping. */
static uint64_t inside_call(const struct places *places, uint32_t pid, uint64_t return_address)
{
	const struct region *region = processes_region(places->processes, pid, return_address);

	if (!return_address || (region && region->start == return_address))
		return return_address;
	if (region && region->executable && region->file &&
	    binaries_has_trampoline(places->binaries, region->file,
				    return_address - region->start + region->file_offset))
		return return_address;
	return return_address - 1;
}

/* As locate, of the call if the address is a return address. */
static const struct location *locate_recent(struct places *places, uint32_t pid, uint16_t mode,
					    uint64_t address, bool is_return)
{
	uint64_t version = processes_version(places->processes);
	struct recent_place *recent =
		&places->recent[(address + pid) * 0x9e3779b97f4a7c15UL >> (64 - RECENT_PLACE_BITS)];

	if (!recent->location || recent->address != address || recent->version != version ||
	    recent->pid != pid || recent->mode != mode || recent->is_return != is_return) {
		*recent = (struct recent_place){ address, version, pid, mode, is_return };
		recent->location = locate(places, pid, mode,
					  is_return ? inside_call(places, pid, address) : address);
	}
	return recent->location;
}

/*
 * POWER's kernel follows an interrupted address with the link register, and then with the return
 * address that is saved for the newest frame. In user code, the unwind table tells which is false.
 * Returns its index in the run, or 0. For the kernel's own code, see symbol/link_frames.h.
 */
static size_t false_entry(const struct places *places, const struct recorded_sample *sample,
			  struct cursor chain, size_t start)
{
	struct user_registers registers = { .pc = chain_entry(chain, start) };
	uint64_t link = chain_entry(chain, start + 1);
	struct walk walk;

	for (int i = 0; i < UNWIND_REGISTERS; i++)
		registers.general[i] = link;
	walk_from(places, sample, registers, &walk);
	if (walk.depth > 1)
		return walk.stack_pointers[1] == walk.stack_pointers[0] ? 0 : 2;
	return walk.end == STACK_UNREADABLE || walk.end == STACK_WHOLE || link == registers.pc ||
	       link == chain_entry(chain, start + 2);
}

/*
 * On arm64, frame pointers skip the caller of code that has not saved its link register, so perf
 * records that too. Returns it if the unwind table says that it is such a caller's, or else 0.
 */
static uint64_t skipped_caller(const struct places *places, const struct recorded_sample *sample,
			       struct cursor chain, size_t start)
{
	const struct arch_unwinding *arch = sample->arch ? sample->arch->unwinding : NULL;
	struct user_registers registers = { .pc = chain_entry(chain, start) };
	struct walk walk;

	if (!arch || arch->columns[arch->second_register] != arch->return_column)
		return 0;

	uint64_t link = recorded_register(sample, arch->perf_numbers[arch->second_register]);

	if (!link)
		return 0;
	registers.general[arch->second_register] = link;
	walk_from(places, sample, registers, &walk);
	link &= ~walk.signature_mask;
	return walk.depth > 1 && link != chain_entry(chain, start + 1) ? link : 0;
}

/*
 * Each run of entries after a marker is an interrupted address, then return addresses. `first_mode`
 * is for a run that has no marker.
 */
static void add_chain(struct places *places, const struct recorded_sample *sample,
		      struct cursor chain, uint16_t first_mode, bool without_user,
		      struct sample_key *key)
{
	bool has_link = sample->arch && sample->arch->chains_have_link_register;

	for (size_t end = chain.left / WORD, start; end; end = start - (start > 0)) {
		for (start = end; start && !is_marker(chain_entry(chain, start - 1));)
			start--;

		uint16_t mode = start ? marker_mode(chain_entry(chain, start - 1)) : first_mode;

		if (without_user && mode == PERF_RECORD_MISC_USER)
			continue;

		size_t skipped = has_link && mode == PERF_RECORD_MISC_USER
					 ? false_entry(places, sample, chain, start)
					 : 0;
		uint64_t caller = !has_link && mode == PERF_RECORD_MISC_USER
					  ? skipped_caller(places, sample, chain, start)
					  : 0;

		for (size_t i = end; i-- > start;) {
			uint64_t entry = chain_entry(chain, i);

			if (has_link && i > start && (!entry || i == start + skipped))
				continue;
			if (caller && i == start)
				key->stack = profile_stack(
					places->profile, key->stack,
					locate_recent(places, sample->pid, mode, caller, true));
			key->stack = profile_stack(
				places->profile, key->stack,
				locate_recent(places, sample->pid, mode, entry, i > start));
		}
	}
}

/* Whether the unwind data says that the code at this address has no caller. */
static bool is_root(const struct places *places, const struct recorded_sample *sample,
		    uint64_t address)
{
	struct walk walk;

	if (!sample->arch)
		return false;
	walk_from(places, sample, (struct user_registers){ .pc = address }, &walk);
	return walk.end == STACK_WHOLE && walk.depth == 1;
}

/* Where the thread was in user code; 0 if the sample does not say. */
static uint64_t user_address(const struct recorded_sample *sample)
{
	for (size_t i = 0; i + 1 < sample->chain.left / WORD; i++)
		if (chain_entry(sample->chain, i) == PERF_CONTEXT_USER)
			return chain_entry(sample->chain, i + 1);
	return is_kernel(sample->ip) ? 0 : sample->ip;
}

/* The CPU keeps only the latest calls, and none from before the recording. False if it lacks any.
 */
static bool add_recorded_calls(struct places *places, const struct recorded_sample *sample,
			       struct sample_key *key)
{
	uint64_t outermost = 0;

	for (size_t i = sample_branch_count(sample) + 1; i-- > 0;) {
		uint64_t address = i ? sample_branch(sample, i - 1).from : user_address(sample);

		outermost = outermost ?: address;
		if (address)
			key->stack =
				profile_stack(places->profile, key->stack,
					      locate_recent(places, sample->pid,
							    PERF_RECORD_MISC_USER, address, false));
	}
	return !outermost || is_root(places, sample, outermost);
}

static const char *add_callers(struct places *places, const struct recorded_sample *sample,
			       struct sample_key *key)
{
	struct cursor chain = sample->chain, user_chain = sample->user_chain;
	bool copied = sample->registers.left && sample->stack.left;
	bool whole = cut_at_unknown_marker(&chain);

	if (whole && !copied && sample_has_call_stack(sample)) {
		whole = add_recorded_calls(places, sample, key);
		add_chain(places, sample, chain, PERF_RECORD_MISC_CPUMODE_UNKNOWN, true, key);
		return whole ? NULL : CUT_BY_LBR;
	}
	if (whole && copied) {
		unwind_copied_stack(places, sample, key);
	} else if (whole) {
		whole = cut_at_unknown_marker(&user_chain);
		add_chain(places, sample, user_chain, PERF_RECORD_MISC_USER, false, key);
	}
	add_chain(places, sample, chain, PERF_RECORD_MISC_CPUMODE_UNKNOWN, copied, key);
	if (!whole)
		return CUT_AT_UNKNOWN_MARKER;
	return sample->is_deferred && !copied && !user_chain.left ? CUT_WITHOUT_USER_CHAIN : NULL;
}

const char *places_find_stack(struct places *places, const struct recorded_sample *sample,
			      struct sample_key *key)
{
	/* A precise address may lie in the kernel though the interrupt came after the return. */
	uint16_t mode = sample->mode == PERF_RECORD_MISC_USER ? PERF_RECORD_MISC_CPUMODE_UNKNOWN
							      : sample->mode;
	const struct location *leaf = locate_recent(places, sample->pid, mode, sample->ip, false);
	const char *cut = places->detail->callers ? add_callers(places, sample, key) : NULL;

	key->truncated |= cut != NULL;
	if (!key->stack) {
		key->stack = profile_stack(places->profile, NULL, leaf);
	} else if (places->profile->kind == PROFILE_MEMORY && key->stack->location != leaf) {
		key->stack = profile_stack(places->profile, key->stack, leaf);
		key->flags |= ACCESS_SKIDDED;
	}
	return cut;
}

void places_add_branches(struct places *places, const struct recorded_sample *sample,
			 const struct task *task, uint32_t event)
{
	/* With a filter, as of `perf record -j any_call`, other branches lie between those
	 * recorded. */
	bool has_all = sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY;
	const struct location *start = NULL;

	if (!places->detail->branches || sample_has_call_stack(sample))
		return;
	for (size_t i = sample_branch_count(sample); i-- > 0;) {
		struct recorded_branch recorded = sample_branch(sample, i);
		struct branch branch = { { task, start, .event = event },
					 1,
					 recorded.flags & BRANCH_MISPREDICTED };

		start = NULL;
		/* The CPU has had too few branches to fill it. */
		if (!recorded.from && !recorded.to)
			continue;
		branch.key.from =
			locate_recent(places, sample->pid, PERF_RECORD_MISC_CPUMODE_UNKNOWN,
				      recorded.from, false);
		branch.key.to = locate_recent(places, sample->pid, PERF_RECORD_MISC_CPUMODE_UNKNOWN,
					      recorded.to, false);
		profile_add_branch(places->profile, &branch);
		start = has_all ? branch.key.to : NULL;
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

static void find_object(const struct places *places, const struct recorded_sample *sample,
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

void places_set_address(const struct places *places, const struct recorded_sample *sample,
			struct sample_key *key)
{
	if (!sample->address || sample->address == SRC_NO_ADDRESS)
		return;
	key->grain = places->detail->grain;
	key->address = address_at_grain(sample->address, key->grain, places->profile->sizes);
	if (places->detail->objects)
		find_object(places, sample, key);
}

void places_count_latency(const struct places *places, const struct recorded_sample *sample,
			  const struct sample_key *key, struct sample_values *values)
{
	if (!sample->latency || key->op == OP_UNKNOWN)
		return;
	values->latency_cycles = sample->latency;
	values->latency_samples = 1;
	profile_histogram(places->profile, key->op, key->level)[latency_bucket(sample->latency)]++;
}
