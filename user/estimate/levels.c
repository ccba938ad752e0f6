#include "estimate/levels.h"

/* Reasons in the accounting's "degraded". */
#define IN_KERNEL "estimate_kernel_code"
#define IN_JIT "estimate_jit_code"
#define NOT_DECODED "estimate_code_not_decoded"
#define ADDRESS_LOST "estimate_address_overwritten"
#define NEXT_NODE "estimate_address_of_next_node"
#define DEVICE "estimate_device_memory"
#define NOT_PROBED "estimate_not_probed"

static bool is_empty(struct verdict verdict)
{
	return verdict.cache + verdict.dram == 0;
}

static struct verdict verdict_for(const struct sample_key *key,
				  const struct level_evidence *evidence)
{
	uint32_t instruction = key->stack ? key->stack->location->offset : 0;
	struct verdict verdict =
		verdicts_find(evidence->latest, key->task->pid, instruction, key->address);

	if (is_empty(verdict) && evidence->earlier)
		return verdicts_find(evidence->earlier, key->task->pid, instruction, key->address);
	return verdict;
}

/* Why the sample can have no level, whatever the probes say; or NULL. */
static const char *obstacle_of(const struct sample_key *key)
{
	const struct module *module = key->stack ? key->stack->location->module : NULL;

	if (key->op == OP_UNKNOWN && module && module->kind == MODULE_KERNEL)
		return IN_KERNEL;
	if (key->op == OP_UNKNOWN)
		return module && module->kind == MODULE_JIT ? IN_JIT : NOT_DECODED;
	if (key->flags & ESTIMATE_DEVICE)
		return DEVICE;
	return key->flags & ESTIMATE_NO_ADDRESS ? ADDRESS_LOST : NULL;
}

/* Moves `count` of the samples, with their share of the weight, into the profile. */
static void move_samples(struct profile *profile, struct sample *from, uint64_t count,
			 enum level level)
{
	struct sample_values part = { .samples = count };

	if (!count)
		return;
	part.weight =
		(uint64_t)((unsigned __int128)from->values.weight * count / from->values.samples);
	from->values.samples -= part.samples;
	from->values.weight -= part.weight;
	from->key.level = level;
	profile_add(profile, &from->key, &part);
}

/* `carry` holds the fraction of a sample that rounding owes to DRAM, so that none is biased. */
static void place_sample(struct profile *profile, struct sample *sample,
			 const struct level_evidence *evidence, double *carry)
{
	struct sample_key *key = &sample->key;
	uint64_t samples = sample->values.samples;
	const char *reason = key->op == OP_NONE ? NULL : obstacle_of(key);
	struct verdict verdict = {};

	if (key->op != OP_NONE && !reason) {
		verdict = verdict_for(key, evidence);
		if (is_empty(verdict))
			reason = NOT_PROBED;
		else if (key->flags & ESTIMATE_NEXT_NODE)
			reason = NEXT_NODE;
	}
	if (reason)
		tally_add(profile->accounting.degraded, reason, samples);
	if (key->flags & ESTIMATE_NEXT_NODE)
		profile_add_note(profile,
				 "A pointer chase overwrites its own address, so its data is "
				 "taken to be the same field of the next node.");
	key->flags &= ~ESTIMATE_FLAGS;
	key->grain = MIN(key->grain, evidence->grain);
	key->address = address_at_grain(key->address, key->grain);
	if (!is_empty(verdict)) {
		double dram =
			*carry + (double)samples * verdict.dram / (verdict.cache + verdict.dram);
		uint64_t whole = MIN((uint64_t)dram, samples);

		*carry = dram - (double)whole;
		move_samples(profile, sample, whole, LEVEL_DRAM);
	}
	move_samples(profile, sample, sample->values.samples,
		     is_empty(verdict) ? LEVEL_UNKNOWN : LEVEL_CACHE);
}

static bool is_from_timer(const struct profile *profile, const struct sample_key *key)
{
	return profile_event(profile, key->event)->source == SOURCE_TIMER;
}

static bool is_from_hardware(struct sample_key *key, void *profile)
{
	return !is_from_timer(profile, key);
}

void levels_estimate(struct profile *profile, const struct level_evidence *evidence)
{
	g_autoptr(GArray) taken = g_array_new(false, false, sizeof(struct sample));
	double carry = 0.5;

	/* A sample may split in two, so all are taken out, and put back one by one. */
	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = g_ptr_array_index(profile->samples, i);

		if (!is_from_timer(profile, &sample->key))
			continue;
		g_array_append_val(taken, *sample);
		profile->accounting.shown -= sample->values.samples;
		sample->values = (struct sample_values){};
	}
	profile_rekey(profile, is_from_hardware, profile);
	for (guint i = 0; i < taken->len; i++)
		place_sample(profile, &g_array_index(taken, struct sample, i), evidence, &carry);
}
