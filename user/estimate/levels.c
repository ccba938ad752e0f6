#include "estimate/levels.h"

/* Reasons in the accounting's "degraded". */
#define IN_KERNEL "estimate-kernel-code"
#define IN_JIT "estimate-jit-code"
#define NOT_DECODED "estimate-not-decoded"
#define ADDRESS_LOST "estimate-no-address"
#define NEXT_NODE "estimate-next-node"
#define DEVICE "estimate-device-memory"
#define NOT_PROBED "estimate-not-probed"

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

/* Moves `count` of the samples, with their share of the weight, into the profile, or out of it. */
static void move_samples(struct profile *profile, struct sample *from, uint64_t count,
			 enum level level, const char *reason)
{
	struct accounting *accounting = &profile->accounting;
	struct sample_values part = { .samples = count };

	if (!count)
		return;
	part.weight =
		(uint64_t)((unsigned __int128)from->values.weight * count / from->values.samples);
	from->values.samples -= part.samples;
	from->values.weight -= part.weight;
	from->key.level = level;
	if (!profile->only_levels || profile->only_levels >> level & 1) {
		profile_add(profile, &from->key, &part);
		if (reason)
			tally_add(accounting->degraded, reason, count);
		return;
	}
	tally_add(accounting->lost, LOST_FILTERED, count);
	if (!from->key.truncated)
		accounting->complete -= MIN(count, accounting->complete);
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
	if (key->flags & ESTIMATE_NEXT_NODE)
		profile_add_note(
			profile,
			"A load that overwrites its own address, as in a pointer chase, is shown "
			"with the address of its next turn.");
	key->flags &= ~ESTIMATE_FLAGS;
	key->grain = MIN(key->grain, evidence->grain);
	key->address = address_at_grain(key->address, key->grain);
	if (!is_empty(verdict)) {
		double dram =
			*carry + (double)samples * verdict.dram / (verdict.cache + verdict.dram);
		uint64_t whole = MIN((uint64_t)dram, samples);

		*carry = dram - (double)whole;
		move_samples(profile, sample, whole, LEVEL_DRAM, reason);
	}
	move_samples(profile, sample, sample->values.samples,
		     is_empty(verdict) ? LEVEL_UNKNOWN : LEVEL_CACHE, reason);
}

static bool is_from_timer(const struct profile *profile, const struct sample_key *key)
{
	return profile_event(profile, key->event)->source == SOURCE_TIMER;
}

static bool is_from_hardware(struct sample_key *key, void *profile)
{
	return !is_from_timer(profile, key);
}

uint64_t levels_estimate(struct profile *profile, const struct level_evidence *evidence)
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
	return tally_get(profile->accounting.degraded, NOT_PROBED);
}

uint64_t levels_gap_count(const struct accounting *accounting)
{
	uint64_t sum = 0;

	tally_for_each(node, accounting->degraded)
		sum += g_str_has_prefix(tally_reason(node), "estimate-") ? tally_count(node) : 0;
	return sum;
}
