#include "input/spe/sources.h"

#include "data_source.h"

#define CODES 19

#define FROM_L1 (SRC_HIT | SRC_L1)
#define FROM_L2 (SRC_HIT | SRC_L2)
#define FROM_L3 (SRC_HIT | SRC_L3)
#define FROM_PEER (SRC_HIT | SRC_SNOOP_PEER)
#define FROM_OTHER_CHIP (SRC_HIT | SRC_REMOTE)
#define FROM_DRAM (SRC_HIT | SRC_LOCAL_RAM)

/* As in perf, the system cache counts as L3, and whatever another core hands over as a peer's. */
static const uint64_t arm_codes[CODES] = {
	[0] = FROM_L1,	[8] = FROM_L2,	  [9] = FROM_PEER,	  [10] = FROM_PEER,
	[11] = FROM_L3, [12] = FROM_PEER, [13] = FROM_OTHER_CHIP, [14] = FROM_DRAM,
};

static const uint64_t ampere_codes[CODES] = {
	[0] = FROM_PEER, [3] = FROM_L3, [5] = FROM_OTHER_CHIP,
	[7] = FROM_DRAM, [8] = FROM_L1, [9] = FROM_L2,
};

static const uint64_t hisilicon_codes[CODES] = {
	[0] = FROM_PEER,
	[1] = FROM_PEER | SRC_SNOOP_HITM,
	[2] = FROM_L3,
	[3] = FROM_L3 | SRC_SNOOP_HITM,
	[4] = FROM_PEER,
	[5] = FROM_PEER | SRC_SNOOP_HITM,
	[6] = FROM_OTHER_CHIP,
	[7] = FROM_OTHER_CHIP | SRC_SNOOP_HITM,
	[8] = FROM_DRAM,
	[9] = SRC_HIT | SRC_REMOTE_RAM,
	[13] = SRC_HIT | SRC_IO,
	[16] = FROM_L2,
	[17] = FROM_L2 | SRC_SNOOP_HITM,
	[18] = FROM_L1,
};

/* NULL for a CPU that we do not know. */
static const uint64_t *codes_of(uint64_t midr)
{
	uint32_t implementer = midr >> 24 & 0xff, part = midr >> 4 & 0xfff;

	switch (implementer << 12 | part) {
	case 0x41d0c: /* Neoverse N1 */
	case 0x41d49: /* N2 */
	case 0x41d40: /* V1 */
	case 0x41d4f: /* V2 */
	case 0x41d84: /* V3 */
	case 0x41d81: /* Cortex-A720 */
	case 0x41d87: /* A725 */
	case 0x41d4c: /* X1C */
	case 0x41d4e: /* X3 */
	case 0x41d85: /* X925 */
		return arm_codes;
	case 0xc0ac4: /* AmpereOne */
		return ampere_codes;
	case 0x48d06: /* HIP12 */
		return hisilicon_codes;
	default:
		return NULL;
	}
}

bool spe_knows_sources(uint64_t midr)
{
	return codes_of(midr);
}

bool spe_reports_hitm(uint64_t midr)
{
	return codes_of(midr) == hisilicon_codes;
}

/* A miss says only where the data was not. Neither does a remote access say what served it. */
static uint64_t level_of_events(uint32_t events)
{
	if (events & SPE_SNOOPED)
		return (events & SPE_REMOTE ? FROM_OTHER_CHIP : FROM_PEER) |
		       (events & SPE_MODIFIED ? SRC_SNOOP_HITM : 0);
	if (events & SPE_LAST_LEVEL_MISS)
		return SRC_MISS | SRC_L3;
	if (events & SPE_REMOTE)
		return SRC_MISS | SRC_L1;
	if (events & SPE_LAST_LEVEL_ACCESS)
		return FROM_L3;
	if ((events & (SPE_L2_ACCESS | SPE_L2_MISS)) == SPE_L2_ACCESS)
		return FROM_L2;
	if (events & (SPE_L1_REFILL | SPE_L2_MISS))
		return SRC_MISS | SRC_L1;
	return events & SPE_L1_ACCESS ? FROM_L1 : 0;
}

/* As in perf, a store has no level on the CPUs that we know: their records do not give one. */
static uint64_t level_of(const struct spe_record *record, const uint64_t *codes)
{
	if (codes && record->op == OP_STORE)
		return 0;
	if (codes && record->has_source)
		return record->source < CODES ? codes[record->source] : 0;
	return level_of_events(record->events);
}

uint64_t spe_data_source(const struct spe_record *record, uint64_t midr)
{
	if (record->op == OP_NONE)
		return 0;
	return (record->op == OP_STORE ? SRC_OP_STORE : SRC_OP_LOAD) |
	       level_of(record, codes_of(midr)) |
	       (record->events & SPE_TLB_WALK ? SRC_TLB_MISS : 0) |
	       (record->is_atomic ? SRC_LOCKED : 0);
}
