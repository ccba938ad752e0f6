/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Estimates the memory access that a timer sample waited for, by the recipes of user space. */
#pragma once

#include "core/user_stack.h"
#include "memory/probe.h"

/* Only user space inserts, so these take memory as they grow. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct recipe_page);
} recipe_pages SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct recipe);
} recipes SEC(".maps");

struct recipe_slots {
	uint64_t values[RECIPE_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct recipe_slots);
} recipe_slots SEC(".maps");

SHARED_INLINE uint32_t recipe_id_at(uint64_t frame)
{
	uint64_t first = frame & ~(PAGE_BYTES - 1);
	struct recipe_page *page = bpf_map_lookup_elem(&recipe_pages, &first);

	if (page)
		return page->ids[frame % PAGE_BYTES];
	if (!estimate_control.recipes_full)
		send_id_message(MESSAGE_ESTIMATE, first);
	return RECIPE_ID_UNKNOWN;
}

VERIFIED_ONCE int take_step(struct recipe_slots *slots, struct recipe *recipe, uint32_t index)
{
	if (!config.estimates || !slots || !recipe)
		return false;

	const struct recipe_step *step = &recipe->steps[index % RECIPE_STEPS];
	uint64_t value = recipe_compute(step, slots->values);

	if (step->operation == RECIPE_LOAD &&
	    (!may_read(value, sizeof(value)) ||
	     bpf_probe_read_user(&value, sizeof(value), (void *)value) != 0))
		return false;
	slots->values[RECIPE_SLOT_RESULTS + index % RECIPE_STEPS] = recipe_cut(step, value);
	return true;
}

VERIFIED_ONCE int find_address(struct unwinder *unwinder, struct sample *sample,
			       struct recipe *recipe, struct recipe_way *way)
{
	struct recipe_slots *slots = bpf_map_lookup_elem(&recipe_slots, &(uint32_t){ 0 });

	if (!config.estimates || !unwinder || !sample || !way || !slots)
		return false;
	__builtin_memcpy(slots->values, unwinder->registers.general,
			 sizeof(unwinder->registers.general));
	slots->values[RECIPE_SLOT_IP] = sample->ip;
	slots->values[RECIPE_SLOT_THREAD] = arch_thread_pointer(bpf_get_current_task_btf());
	for (uint32_t i = 0; i < RECIPE_STEPS && way->first_step + i < way->end_step; i++)
		if (!take_step(slots, recipe, way->first_step + i))
			return false;

	uint64_t address = slots->values[way->slot % RECIPE_SLOTS];
	struct mapping mapping = {};

	if (!find_mapping(CONTEXT_SAMPLE, address, &mapping))
		return false;
	sample->key.address = address;
	if (way->address == RECIPE_ADDRESS_NEXT_NODE)
		sample->key.flags |= ESTIMATE_NEXT_NODE | ACCESS_DOUBTFUL;
	if (mapping_is_plain_memory(&mapping))
		return true;
	sample->key.flags |= ESTIMATE_DEVICE;
	return false;
}

/*
 * Sets the key's op, address and flags, and moves its leaf to the instruction that waited. The
 * level is left to user space, as a probe's verdict comes later than its sample.
 */
VERIFIED_ONCE int estimate_access(struct unwinder *unwinder, struct sample *sample)
{
	if (!config.estimates || !unwinder || !sample || sample->in_kernel ||
	    sample->user_mode != USER_64_BIT)
		return 0;

	uint64_t frame = find_frame(&unwinder->code, sample->ip);

	if (!FRAME_IS_FILE(frame))
		return 0;

	uint32_t id = recipe_id_at(frame);
	struct recipe *recipe = bpf_map_lookup_elem(&recipes, &id);

	if (id == RECIPE_ID_NO_ACCESS || recipe)
		sample->key.op = OP_NONE;
	if (!recipe)
		return 0;

	struct pt_regs *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	bool others;
	int chosen = recipe_choose_way(recipe, arch_condition_flags(registers), &others);
	struct recipe_way *way = &recipe->ways[(uint32_t)chosen % RECIPE_WAYS];

	if (chosen < 0 || way->op == OP_NONE)
		return 0;
	sample->key.op = way->op;
	sample->key.flags = way->flags | (others ? ACCESS_DOUBTFUL : 0);
	frame += way->distance;
	if (sample->key.leaf)
		sample->key.leaf = frame;
	if (way->address != RECIPE_ADDRESS_LOST && find_address(unwinder, sample, recipe, way))
		queue_probe(sample, FRAME_FILE_OFFSET(frame));
	if (!sample->key.address)
		sample->key.flags |= ESTIMATE_NO_ADDRESS;
	return 0;
}
