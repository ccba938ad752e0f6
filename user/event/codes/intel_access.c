#include "event/codes/intel_access.h"

#include <glib.h>
#include <string.h>

#define TAGGED_ACCESSES 0xcd
#define RETIRED_ACCESSES 0xd0
#define LOADS_BY_LEVEL 0xd1
#define LOADS_BY_SNOOP 0xd2
#define LOADS_PAST_L3 0xd3
#define OTHER_LOADS 0xd4

/* The unit masks of MEM_LOAD_RETIRED, MEM_LOAD_UOPS_L3_HIT_RETIRED and the like. */
static const struct {
	const char *name;
	enum level level;
} named_levels[] = {
	{ "l1_hit", LEVEL_L1 },
	{ "l1d_hit", LEVEL_L1 },
	{ "l1_miss", LEVEL_L1_MISS },
	{ "fb_hit", LEVEL_LFB },
	{ "hit_lfb", LEVEL_LFB },
	{ "lfb_hit", LEVEL_LFB },
	{ "wcb_hit", LEVEL_LFB },
	{ "l2_hit", LEVEL_L2 },
	{ "l3_hit", LEVEL_L3 },
	{ "llc_hit", LEVEL_L3 },
	{ "xsnp_none", LEVEL_L3 },
	{ "xsnp_miss", LEVEL_L3 },
	{ "xsnp_hit", LEVEL_L3 },
	{ "xsnp_no_fwd", LEVEL_L3 },
	{ "xsnp_fwd", LEVEL_PEER },
	{ "xsnp_hitm", LEVEL_HITM },
	{ "hitm", LEVEL_HITM },
	{ "l3_miss", LEVEL_L3_MISS },
	{ "llc_miss", LEVEL_L3_MISS },
	{ "dram_hit", LEVEL_DRAM },
	{ "local_dram", LEVEL_DRAM },
	{ "remote_dram", LEVEL_REMOTE_DRAM },
	{ "remote_fwd", LEVEL_REMOTE_CACHE },
	{ "remote_hitm", LEVEL_REMOTE_HITM },
	{ "local_pmm", LEVEL_PMEM },
	{ "remote_pmm", LEVEL_PMEM },
	{ "uc", LEVEL_UNCACHED },
};

/* Unit masks of two levels give none. */
static enum level level_of_name(const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	const char *event = strstr(lower, "mem_load");
	g_auto(GStrv) words = g_strsplit_set(event ?: "", ".:/,", -1);
	enum level level = LEVEL_UNKNOWN;

	for (char **word = words; *word; word++) {
		bool is_modifier = strlen(*word) <= 5 && !strchr(*word, '_');
		enum level found = LEVEL_UNKNOWN;

		for (size_t i = 0; i < G_N_ELEMENTS(named_levels); i++)
			if (g_str_equal(*word, named_levels[i].name))
				found = named_levels[i].level;
		if (word == words || (!found && (is_modifier || strchr(*word, '='))))
			continue;
		if (!found || (level && level != found))
			return LEVEL_UNKNOWN;
		level = found;
	}
	return level;
}

static enum level level_of_code(uint8_t code, uint8_t unit_mask, bool small_core)
{
	static const enum level by_bit[][8] = {
		{ LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_L1_MISS, LEVEL_UNKNOWN, LEVEL_L3_MISS,
		  LEVEL_LFB },
		/* The third bit is HITM up to Ice Lake, and any forwarded line since. */
		{ LEVEL_L3, LEVEL_L3, LEVEL_UNKNOWN, LEVEL_L3 },
		{ LEVEL_DRAM },
	};

	if (code < LOADS_BY_LEVEL || code > LOADS_PAST_L3 || __builtin_popcount(unit_mask) != 1)
		return LEVEL_UNKNOWN;

	enum level level = by_bit[code - LOADS_BY_LEVEL][__builtin_ctz(unit_mask)];

	return !small_core || level == LEVEL_L1 || level == LEVEL_L2 ? level : LEVEL_UNKNOWN;
}

static enum op op_of_code(uint8_t code, uint8_t unit_mask)
{
	static const enum op by_low_bits[4] = { [1] = OP_LOAD, [2] = OP_STORE };

	if (code == TAGGED_ACCESSES || code == RETIRED_ACCESSES)
		return by_low_bits[unit_mask % 4];
	return code >= LOADS_BY_LEVEL && code <= OTHER_LOADS ? OP_LOAD : OP_UNKNOWN;
}

struct access_rule intel_access_rule(const char *name, uint64_t config, bool small_core)
{
	enum level level =
		level_of_name(name ?: "") ?: level_of_code(config, config >> 8, small_core);

	return (struct access_rule){ level ? OP_LOAD : op_of_code(config, config >> 8), level };
}
