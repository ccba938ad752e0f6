#include "estimate/levels.h"

/* Reasons in the accounting's "degraded". */
#define IN_KERNEL "estimate-kernel-code"
#define IN_32_BIT "estimate-32-bit-code"
#define NOT_DECODED "estimate-not-decoded"
#define ADDRESS_LOST "estimate-no-address"
#define NEXT_NODE "estimate-next-node"
#define DEVICE "estimate-device-memory"
#define POOLED "estimate-pooled"
#define NOT_PROBED "estimate-not-probed"

/* The samples with verdicts of their own must be so many to stand for others. */
#define LEAST_POOLED 4
#define POOL_REGION_BYTES (64UL << 20)

/* Samples that have verdicts of their own. */
struct pool {
	double samples, dram;
};

struct placing {
	struct profile *profile;
	const struct level_evidence *evidence;
	GHashTable *pools; /* by pool_key */
	/* The fractions of a sample that rounding owes, so that nothing is biased. */
	double dram_carry, scatter_carry, walk_carry;
};

static uint32_t instruction_of(const struct sample_key *key)
{
	return key->stack ? key->stack->location->address : 0;
}

static bool has_probed_address(const struct sample_key *key)
{
	return (key->op == OP_LOAD || key->op == OP_STORE) && !(key->flags & ESTIMATE_FLAGS);
}

static bool find_own_share(const struct level_evidence *evidence, const struct sample_key *key,
			   double *dram)
{
	const struct verdicts *each[] = { evidence->latest, evidence->earlier };

	for (size_t i = 0; i < G_N_ELEMENTS(each) && each[i] && has_probed_address(key); i++) {
		struct verdict verdict =
			verdicts_find(each[i], key->task->pid, instruction_of(key), key->address);

		if (verdict.cache + verdict.dram) {
			*dram = (double)verdict.dram / (verdict.cache + verdict.dram);
			return true;
		}
	}
	return false;
}

/* Where objects were not asked for, or not found, the memory near an address takes their place. */
static void *pool_key(const struct sample_key *key, bool by_object)
{
	uint64_t part = by_object ? (uintptr_t)key->object : key->address / POOL_REGION_BYTES;

	return GSIZE_TO_POINTER(hash_step(hash_step(by_object, key->task->pid), part));
}

static void add_to_pools(struct placing *placing, const struct sample *sample)
{
	double dram;

	if (!find_own_share(placing->evidence, &sample->key, &dram))
		return;
	for (int by_object = 0; by_object <= !!sample->key.object; by_object++) {
		void *key = pool_key(&sample->key, by_object);
		struct pool *pool = g_hash_table_lookup(placing->pools, key);

		if (!pool)
			g_hash_table_insert(placing->pools, key, pool = g_new0(struct pool, 1));
		pool->samples += (double)sample->values.samples;
		pool->dram += dram * (double)sample->values.samples;
	}
}

static bool find_pooled_share(const struct placing *placing, const struct sample_key *key,
			      double *dram)
{
	if (!has_probed_address(key))
		return false;

	const struct pool *pool = g_hash_table_lookup(placing->pools, pool_key(key, key->object));

	if (!pool || pool->samples < LEAST_POOLED)
		return false;
	*dram = pool->dram / pool->samples;
	return true;
}

static bool find_miss_shares(const struct level_evidence *evidence, const struct sample_key *key,
			     struct miss_shares *shares)
{
	struct probe access = { key->address, key->task->pid, instruction_of(key),
				.on_huge_page = key->flags & ACCESS_HUGE_PAGE };

	return walk_times_share(verdicts_walk_times(evidence->latest), &access, shares) ||
	       (evidence->earlier &&
		walk_times_share(verdicts_walk_times(evidence->earlier), &access, shares));
}

/* Why the sample has no level, or NULL if it needs none. */
static const char *obstacle_of(const struct sample_key *key)
{
	const struct module *module = key->stack ? key->stack->location->module : NULL;

	if (key->op == OP_NONE)
		return NULL;
	if (key->flags & ESTIMATE_32_BIT)
		return IN_32_BIT;
	if (key->op == OP_UNKNOWN)
		return module && module->kind == MODULE_KERNEL ? IN_KERNEL : NOT_DECODED;
	if (key->flags & ESTIMATE_DEVICE)
		return DEVICE;
	return key->flags & ESTIMATE_NO_ADDRESS ? ADDRESS_LOST : NOT_PROBED;
}

/* Takes that share out of the samples, with their part of the weight. */
static struct sample split_off(struct sample *from, double share, double *carry)
{
	double wanted = *carry + share * (double)from->values.samples;
	uint64_t count = MIN((uint64_t)wanted, from->values.samples);
	struct sample part = { from->key, { .samples = count } };

	*carry = wanted - (double)count;
	if (count)
		part.values.weight = (uint64_t)((unsigned __int128)from->values.weight * count /
						from->values.samples);
	from->values.samples -= part.values.samples;
	from->values.weight -= part.values.weight;
	return part;
}

/* Puts the samples into the profile, or counts them as filtered out. */
static void keep(struct placing *placing, struct sample sample, enum level level,
		 const char *reason)
{
	struct profile *profile = placing->profile;
	struct accounting *accounting = &profile->accounting;
	struct sample_key *key = &sample.key;
	uint64_t count = sample.values.samples;
	enum op op = placing->evidence->op;

	if (!count)
		return;
	key->level = level;
	key->flags &= ~ESTIMATE_FLAGS;
	key->grain = MIN(key->grain, placing->evidence->grain);
	key->address = address_at_grain(key->address, key->grain, profile->sizes);
	if ((!profile->only_levels || profile->only_levels >> level & 1) &&
	    (!op || key->op == op)) {
		profile_add(profile, key, &sample.values);
		if (reason)
			tally_add(accounting->degraded, reason, count);
		return;
	}
	tally_add(accounting->lost, LOST_FILTERED, count);
	if (!key->truncated)
		accounting->complete -= MIN(count, accounting->complete);
}

static void keep_in_dram(struct placing *placing, struct sample sample, const char *reason)
{
	struct miss_shares shares;

	if (find_miss_shares(placing->evidence, &sample.key, &shares)) {
		sample.key.flags |= ACCESS_TRANSLATION_KNOWN;

		struct sample scattered =
			split_off(&sample, shares.scattered, &placing->scatter_carry);
		struct sample walking = split_off(&scattered, shares.walking, &placing->walk_carry);

		sample.key.flags |= ACCESS_IN_ORDER;
		scattered.key.flags |= ACCESS_SCATTERED;
		walking.key.flags |= ACCESS_SCATTERED | ACCESS_TLB_MISS;
		keep(placing, scattered, LEVEL_DRAM, reason);
		keep(placing, walking, LEVEL_DRAM, reason);
	}
	keep(placing, sample, LEVEL_DRAM, reason);
}

static void place_sample(struct placing *placing, struct sample sample)
{
	struct sample_key *key = &sample.key;
	const char *reason = key->flags & ACCESS_NEXT_NODE ? NEXT_NODE : NULL;
	double dram;

	if (!find_own_share(placing->evidence, key, &dram)) {
		if (!find_pooled_share(placing, key, &dram)) {
			keep(placing, sample, LEVEL_UNKNOWN, obstacle_of(key));
			return;
		}
		key->flags |= ACCESS_POOLED;
		reason = POOLED;
	}
	if (key->flags & ACCESS_NEXT_NODE)
		profile_add_note(
			placing->profile,
			"A load that overwrites its own address, as in a pointer chase, is shown "
			"with the address of its next turn.");
	keep_in_dram(placing, split_off(&sample, dram, &placing->dram_carry), reason);
	keep(placing, sample, LEVEL_CACHE, reason);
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
	g_autoptr(GHashTable) pools = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct placing placing = { profile, evidence, pools, 0.5, 0.5, 0.5 };

	/* A sample may split in four, so all are taken out, and put back one by one. */
	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = g_ptr_array_index(profile->samples, i);

		if (!is_from_timer(profile, &sample->key))
			continue;
		g_array_append_val(taken, *sample);
		add_to_pools(&placing, sample);
		profile->accounting.shown -= sample->values.samples;
		sample->values = (struct sample_values){};
	}
	profile_rekey(profile, is_from_hardware, profile);
	for (guint i = 0; i < taken->len; i++)
		place_sample(&placing, g_array_index(taken, struct sample, i));
	return tally_get(profile->accounting.degraded, NOT_PROBED);
}

uint64_t levels_gap_count(const struct accounting *accounting)
{
	uint64_t sum = 0;

	tally_for_each(node, accounting->degraded)
		sum += g_str_has_prefix(tally_reason(node), "estimate-") ? tally_count(node) : 0;
	return sum;
}
