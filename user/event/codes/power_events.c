#include "event/codes/power_events.h"

#include <glib.h>

#define COUNTER_BITS 0xf0000UL
/*
 * One bit of MMCR1 adds prefetches to the reload events of all counters. The kernel keeps events
 * that disagree on it apart; on POWER8, only those that have the qualifier.
 */
#define PREFETCH_BIT 0x200000UL
#define POWER8_QUALIFIER 0x400000UL
#define CACHE_BITS 0x700000UL

#define SAMPLING_MODE(config) ((config) >> 24 & 3)
#define ELIGIBLE(config) ((config) >> 26 & 7)
#define ELIGIBLE_LOADS 5
#define ELIGIBLE_STORES 7

/* Power10 has one reload event, and bits that choose its cache and its sources. */
#define POWER10_RELOADS 0xc040
#define POWER10_OF_DATA(config) ((config) >> 46 & 1)

/* Up to Power9, the same low bits mean another source on each counter. */
static const struct {
	const char *name; /* only if `mem` samples it */
	enum level level;
	uint64_t code;
	uint64_t power10_code;
} sources[] = {
	{ "PM_DATA_FROM_L2", LEVEL_L2, 0x1c042, 0x000340000000c040 },
	{ "PM_DATA_FROM_L3", LEVEL_L3, 0x4c042, 0x010340000000c040 },
	{ "PM_DATA_FROM_LMEM", LEVEL_DRAM, 0x2c048, 0x094040000000c040 },
	{ "PM_DATA_FROM_RMEM", LEVEL_REMOTE_DRAM, 0x3c04a, 0x0d4040000000c040 },
	{ "PM_DATA_FROM_DMEM", LEVEL_REMOTE_DRAM, 0x4c04c, 0x0f4040000000c040 },
	{ NULL, LEVEL_L4, 0x1c04c },	       /* LL4 */
	{ NULL, LEVEL_PEER, 0x3c046 },	       /* L21_SHR */
	{ NULL, LEVEL_PEER, 0x1c046 },	       /* L31_SHR */
	{ NULL, LEVEL_HITM, 0x4c046 },	       /* L21_MOD */
	{ NULL, LEVEL_HITM, 0x2c044 },	       /* L31_MOD */
	{ NULL, LEVEL_REMOTE_CACHE, 0x1c04a }, /* RL2L3_SHR */
	{ NULL, LEVEL_REMOTE_CACHE, 0x3c048 }, /* DL2L3_SHR */
	{ NULL, LEVEL_REMOTE_HITM, 0x2c046 },  /* RL2L3_MOD */
	{ NULL, LEVEL_REMOTE_HITM, 0x4c048 },  /* DL2L3_MOD */
};

/* These keep their codes in each generation. */
#define DATA_FROM_L2MISS 0x200fe
#define DATA_FROM_L3MISS 0x300fe
#define DATA_FROM_MEMORY 0x400fe
#define LD_MISS_L1 0x3e054
/* Power9's, among the codes of its reload events. */
#define LD_MISS_L1_FIN 0x2c04e

bool power_marks_accesses(uint64_t config)
{
	return power_is_marked(config) &&
	       (SAMPLING_MODE(config) == 1 || power_access_rule(0, config).op);
}

static bool is_reload_event(int family, uint64_t config)
{
	if (family >= 10)
		return (uint16_t)config == POWER10_RELOADS && POWER10_OF_DATA(config);
	return family >= 8 && config & COUNTER_BITS && config != LD_MISS_L1_FIN &&
	       (config & ~(CACHE_BITS | COUNTER_BITS | 0xe)) == 0xc040;
}

static enum level level_of_reloads(int family, uint64_t config)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		if (family >= 10
			    ? sources[i].power10_code == (config & ~(CACHE_BITS | COUNTER_BITS))
			    : sources[i].code == (config & ~CACHE_BITS))
			return sources[i].level;
	return LEVEL_UNKNOWN;
}

struct access_rule power_access_rule(int family, uint64_t config)
{
	if (power_is_marked(config) && !SAMPLING_MODE(config))
		return (struct access_rule){ ELIGIBLE(config) == ELIGIBLE_LOADS	   ? OP_LOAD
					     : ELIGIBLE(config) == ELIGIBLE_STORES ? OP_STORE
										   : OP_UNKNOWN };
	if (is_reload_event(family, config))
		return (struct access_rule){ config & PREFETCH_BIT ? OP_UNKNOWN : OP_LOAD,
					     level_of_reloads(family, config) };
	if (family && config == DATA_FROM_L3MISS)
		return (struct access_rule){ OP_LOAD, LEVEL_L3_MISS };
	if ((family && config == LD_MISS_L1) || (family == 9 && config == LD_MISS_L1_FIN))
		return (struct access_rule){ OP_LOAD, LEVEL_L1_MISS };
	return (struct access_rule){};
}

enum power_prefetches power_prefetches(int family, uint64_t config)
{
	if (family && (config == DATA_FROM_L2MISS || config == DATA_FROM_L3MISS ||
		       config == DATA_FROM_MEMORY))
		return POWER_DEMAND_ONLY;
	if (!is_reload_event(family, config))
		return POWER_NO_RELOAD_EVENT;
	if (family == 8 && !(config & POWER8_QUALIFIER))
		return POWER_AS_OTHERS_ASK;
	return config & PREFETCH_BIT ? POWER_WITH_PREFETCHES : POWER_DEMAND_ONLY;
}

uint64_t power_qualify(int family, uint64_t config)
{
	return power_prefetches(family, config) == POWER_AS_OTHERS_ASK ? config | POWER8_QUALIFIER
								       : config;
}

const char *power_reload_event(int family, unsigned int index, uint64_t *config)
{
	if (family < 8 || index >= G_N_ELEMENTS(sources))
		return NULL;
	*config = family >= 10 ? sources[index].power10_code
			       : power_qualify(family, sources[index].code);
	return sources[index].name;
}
