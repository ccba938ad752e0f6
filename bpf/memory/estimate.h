/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Estimates the memory access that a timer sample waited for, by the recipes of user space. */
#pragma once

#include "core/user_stack.h"
#include "memory/late_accesses.h"

/* Only user space inserts, so this takes memory as it grows. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct recipe);
} recipes SEC(".maps");

struct estimator {
	struct sampled_code code;
	uint64_t line[LEAST_LINE_BYTES / 8];
	struct pt_regs kernel_registers;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct estimator);
} estimators SEC(".maps");

SHARED_INLINE struct estimator *this_estimator(void)
{
	return bpf_map_lookup_elem(&estimators, &(uint32_t){ 0 });
}

/* Code with no file can be replaced at any time, so its key has a hash of the bytes before it. */
VERIFIED_ONCE int make_recipe_key(struct estimator *estimator)
{
	if (!config.estimates || !estimator)
		return false;

	uint64_t key = estimator->code.frame;

	if (!FRAME_IS_FILE(key)) {
		if (!read_memory(estimator->line, LEAST_LINE_BYTES,
				 address_at_grain(estimator->code.slots[RECIPE_SLOT_IP] - 1,
						  GRAIN_LINE, LEAST_SIZES)))
			return false;
		for (uint32_t i = 0; i < LEAST_LINE_BYTES / 8; i++)
			key = hash_step(key, estimator->line[i]);
	}
	estimator->code.recipe_key = key;
	return true;
}

SHARED_INLINE void read_slots(struct sampled_code *code, struct pt_regs *regs, uint64_t ip)
{
	arch_read_general_registers(regs, code->slots);
	code->slots[RECIPE_SLOT_IP] = ip;
	code->slots[RECIPE_SLOT_THREAD] = arch_thread_pointer(bpf_get_current_task_btf());
	code->conditions_met = arch_conditions_met_in(regs);
}

/* Fills in the estimator's code. False if it cannot be decoded. */
VERIFIED_ONCE int find_sampled_code(struct bpf_perf_event_data *context, struct unwinder *unwinder,
				    struct sample *sample)
{
	struct estimator *estimator = this_estimator();

	if (!config.estimates || !estimator || !unwinder || !sample)
		return false;

	struct sampled_code *code = &estimator->code;

	if (sample->in_kernel) {
		struct bpf_perf_event_data_kern *kernel = (void *)context;

		read_kernel(&estimator->kernel_registers, BPF_CORE_READ(kernel, regs));
		read_slots(code, &estimator->kernel_registers, sample->ip);
		code->frame = sample->ip;
		return config.kernel_stacks;
	}
	if (sample->user_mode != USER_64_BIT) {
		sample->key.flags = sample->user_mode == USER_32_BIT ? ESTIMATE_32_BIT : 0;
		return false;
	}
	read_slots(code, (void *)bpf_task_pt_regs(bpf_get_current_task_btf()), sample->ip);
	code->frame = find_frame(&unwinder->code, sample->ip);
	return code->frame && !FRAME_IS_UNMAPPED(code->frame);
}

VERIFIED_ONCE int take_step(struct estimator *estimator, struct recipe *recipe, uint32_t index)
{
	if (!config.estimates || !estimator || !recipe)
		return false;

	const struct recipe_step *step = &recipe->steps[index % RECIPE_STEPS];
	uint64_t value = recipe_compute(step, estimator->code.slots);

	if (step->operation == RECIPE_LOAD && (!could_access(estimator->code.frame, value) ||
					       !read_memory(&value, sizeof(value), value)))
		return false;
	estimator->code.slots[RECIPE_SLOT_RESULTS + index % RECIPE_STEPS] = recipe_cut(step, value);
	return true;
}

/* 0 if a step fails. */
VERIFIED_ONCE uint64_t find_address(struct estimator *estimator, struct recipe *recipe,
				    struct recipe_way *way)
{
	if (!config.estimates || !estimator || !way || way->address == RECIPE_ADDRESS_LOST)
		return 0;
	for (uint32_t i = 0; i < RECIPE_STEPS && way->first_step + i < way->end_step; i++)
		if (!take_step(estimator, recipe, way->first_step + i))
			return 0;

	uint64_t address = estimator->code.slots[way->slot % RECIPE_SLOTS];

	return could_access(estimator->code.frame, address) ? address : 0;
}

/*
 * Sets the key's op, address and flags, and moves its leaf to the instruction that waited. The
 * level is left to user space, as a probe's verdict comes later than its sample. It follows a
 * find_sampled_code that succeeded.
 */
VERIFIED_ONCE int estimate_access(struct sample *sample)
{
	struct estimator *estimator = this_estimator();

	if (!config.estimates || !sample || !estimator || !make_recipe_key(estimator))
		return 0;

	struct recipe *recipe = bpf_map_lookup_elem(&recipes, &estimator->code.recipe_key);
	struct count_key *key = &sample->key;

	if (!recipe) {
		key->object.id = send_undecoded(&estimator->code, key->tid);
		key->object.kind = key->object.id ? OBJECT_UNDECODED : OBJECT_NONE;
		return 0;
	}
	if (recipe->is_unknown)
		return 0;

	bool others;
	int chosen = recipe_choose_way(recipe, estimator->code.conditions_met,
				       ARCH_BRANCHES_TEST_REGISTERS ? estimator->code.slots : NULL,
				       &others);
	struct recipe_way *way = &recipe->ways[(uint32_t)chosen % RECIPE_WAYS];

	key->op = chosen < 0 ? OP_NONE : way->op;
	if (key->op == OP_NONE)
		return 0;
	key->flags = recipe_way_flags(way, others);
	if (key->leaf)
		key->leaf = estimator->code.frame + way->distance;

	uint64_t address = find_address(estimator, recipe, way);

	if (address)
		take_address(key, address, key->leaf, true);
	if (!key->address)
		key->flags |= ESTIMATE_NO_ADDRESS;
	return 0;
}

/* User space runs it once, before any sample. */
SEC("?syscall")
int find_page_tables(struct page_table_hints *hints)
{
	if (!arch_find_page_tables(hints, &estimate_control.page_tables))
		estimate_control.page_tables.direct_map = 0;
	return 0;
}
