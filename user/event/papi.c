#include "event/papi.h"

#include <glib.h>

#define L1_FILLS "L1D:REPLACEMENT"
#define CODE_READS "L2_RQSTS:ALL_CODE_RD"
#define CODE_MISSES "L2_RQSTS:CODE_RD_MISS"
#define DATA_READS "L2_RQSTS:ALL_DEMAND_DATA_RD"
#define L2_OWNERSHIP_MISSES "L2_RQSTS:RFO_MISS"
#define WALKS(mask) "DTLB_LOAD_MISSES:" mask " + DTLB_STORE_MISSES:" mask

#define ZEN_DATA_REQUESTS "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CHANGE_TO_X"
#define ZEN_CODE_REQUESTS "REQUESTS_TO_L2_GROUP1:CACHEABLE_IC_READ"
#define ZEN_L2(masks) "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:" masks
#define ZEN_DATA_WALKS                                                                             \
	"L1_DTLB_MISS:TLB_RELOAD_1G_L2_MISS:TLB_RELOAD_2M_L2_MISS:TLB_RELOAD_4K_L2_MISS:"          \
	"TLB_RELOAD_COALESCED_PAGE_MISS"

const struct papi_preset papi_presets[] = {
	{ "PAPI_TOT_CYC", "Cycles", "cycles", "cycles", .arm = "cycles", .power = "cycles" },
	{ "PAPI_REF_CYC", "Cycles at the nominal rate", "ref-cycles", NULL },
	{ "PAPI_TOT_INS", "Instructions", "instructions", "instructions", .arm = "instructions",
	  .power = "instructions" },
	{ "PAPI_BR_INS", "Branches", "branches", "branches", .arm = "branches",
	  .power = "branches" },
	{ "PAPI_BR_MSP", "Mispredicted branches; on Intel, conditional ones",
	  "BR_MISP_RETIRED:CONDITIONAL|BR_MISP_RETIRED:COND", "branch-misses",
	  .arm = "branch-misses", .power = "branch-misses" },
	{ "PAPI_LD_INS", "Loads",
	  "MEM_INST_RETIRED:ALL_LOADS|MEM_UOPS_RETIRED:ALL_LOADS|MEM_INST_RETIRED:LOADS",
	  "LS_DISPATCH:LD_DISPATCH", .arm = "ld_retired" },
	{ "PAPI_SR_INS", "Stores",
	  "MEM_INST_RETIRED:ALL_STORES|MEM_UOPS_RETIRED:ALL_STORES|MEM_INST_RETIRED:STORES",
	  "LS_DISPATCH:STORE_DISPATCH", .arm = "st_retired" },
	{ "PAPI_LST_INS", "Loads and stores", "PAPI_LD_INS + PAPI_SR_INS",
	  "LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH",
	  .arm = "PAPI_LD_INS + PAPI_SR_INS" },
	{ "PAPI_L1_DCA", "L1 data cache accesses", "PAPI_LST_INS", "PAPI_LST_INS",
	  .arm = "l1d_cache" },
	{ "PAPI_L1_DCM", "L1 data cache misses", L1_FILLS "|L1D:REPL", ZEN_DATA_REQUESTS,
	  .arm = "l1d_cache_refill", .power = "PAPI_L1_LDM + PAPI_L1_STM" },
	{ "PAPI_L1_ICM", "L1 instruction cache misses", CODE_READS "|L1I:MISSES", ZEN_CODE_REQUESTS,
	  .arm = "l1i_cache_refill", .power = "L1-icache-load-misses" },
	{ "PAPI_L1_TCM", "L1 misses, of data and instructions", "PAPI_L1_DCM + PAPI_L1_ICM",
	  "PAPI_L1_DCM + PAPI_L1_ICM" },
	{ "PAPI_L1_LDM", "L1 load misses", "L2_TRANS:DEMAND_DATA_RD|" DATA_READS "|L2_RQSTS:LOADS",
	  "REQUESTS_TO_L2_GROUP1:RD_BLK_L", .power = "L1-dcache-load-misses" },
	{ "PAPI_L1_STM", "L1 store misses", "L2_RQSTS:ALL_RFO|L2_RQSTS:RFO_ANY|L2_RQSTS:RFOS",
	  "REQUESTS_TO_L2_GROUP1:RD_BLK_X", .power = "L1-dcache-store-misses" },
	{ "PAPI_L2_DCA", "L2 data accesses", "L2_RQSTS:ALL_DEMAND_REFERENCES|" L1_FILLS,
	  ZEN_DATA_REQUESTS, .arm = "l2d_cache" },
	{ "PAPI_L2_DCR", "L2 data reads", DATA_READS "|L2_RQSTS:LOADS",
	  "REQUESTS_TO_L2_GROUP1:RD_BLK_L:LS_RD_BLK_C_S" },
	{ "PAPI_L2_DCM", "L2 data misses", "cache-references - " CODE_MISSES, ZEN_L2("LS_RD_BLK_C"),
	  .arm = "l2d_cache_refill" },
	{ "PAPI_L2_ICA", "L2 instruction accesses", CODE_READS "|L2_RQSTS:IFETCHES",
	  ZEN_CODE_REQUESTS },
	{ "PAPI_L2_ICH", "L2 instruction hits", "L2_RQSTS:CODE_RD_HIT|L2_RQSTS:IFETCH_HIT",
	  ZEN_L2("IC_FILL_HIT_X:IC_FILL_HIT_S") },
	{ "PAPI_L2_ICM", "L2 instruction misses", CODE_MISSES "|L2_RQSTS:IFETCH_MISS",
	  ZEN_L2("IC_FILL_MISS") },
	{ "PAPI_L2_LDM", "L2 load misses", "L2_RQSTS:DEMAND_DATA_RD_MISS|L2_RQSTS:LD_MISS", NULL },
	{ "PAPI_L2_STM", "L2 store misses", L2_OWNERSHIP_MISSES, NULL },
	{ "PAPI_L2_TCA", "L2 accesses, of data and instructions", "PAPI_L2_DCA + PAPI_L2_ICA",
	  "PAPI_L2_DCA + PAPI_L2_ICA" },
	{ "PAPI_L2_TCM", "L2 misses, of data and instructions", "cache-references",
	  ZEN_L2("LS_RD_BLK_C:IC_FILL_MISS") },
	{ "PAPI_L3_DCA", "L3 data accesses", "cache-references - " CODE_MISSES, NULL },
	{ "PAPI_L3_DCR", "L3 data reads", "OFFCORE_REQUESTS:DEMAND_DATA_RD", NULL },
	{ "PAPI_L3_DCW", "L3 data writes", L2_OWNERSHIP_MISSES, NULL },
	{ "PAPI_L3_ICA", "L3 instruction accesses", "PAPI_L2_ICM", NULL },
	{ "PAPI_L3_LDM", "L3 load misses", "MEM_LOAD_RETIRED:L3_MISS|MEM_LOAD_UOPS_RETIRED:L3_MISS",
	  NULL, .power = "LLC-load-misses" },
	{ "PAPI_L3_TCA", "L3 accesses", "cache-references", NULL, .arm = "l3d_cache" },
	{ "PAPI_L3_TCM", "L3 misses", "cache-misses", NULL, .arm = "l3d_cache_refill" },
	{ "PAPI_TLB_DM", "Data TLB misses that walk the page tables",
	  WALKS("MISS_CAUSES_A_WALK") "|" WALKS("WALK_COMPLETED") "|DTLB_MISSES:ANY",
	  ZEN_DATA_WALKS, .arm = "dtlb_walk", .power = "dTLB-load-misses" },
	{ "PAPI_TLB_IM", "Instruction TLB misses that walk the page tables",
	  "ITLB_MISSES:MISS_CAUSES_A_WALK|ITLB_MISSES:WALK_COMPLETED",
	  "L1_ITLB_MISS_L2_ITLB_MISS:IF1G:IF2M:IF4K", .arm = "itlb_walk",
	  .power = "iTLB-load-misses" },
	{ "PAPI_TLB_TL", "TLB misses, of data and instructions", "PAPI_TLB_DM + PAPI_TLB_IM",
	  "PAPI_TLB_DM + PAPI_TLB_IM", .arm = "PAPI_TLB_DM + PAPI_TLB_IM",
	  .power = "PAPI_TLB_DM + PAPI_TLB_IM" },
	{},
};

const struct papi_preset *papi_find(const char *name)
{
	for (const struct papi_preset *preset = papi_presets; preset->name; preset++)
		if (g_ascii_strcasecmp(preset->name, name) == 0)
			return preset;
	return NULL;
}

const char *papi_formulas(const struct papi_preset *preset, enum vendor vendor)
{
	switch (vendor) {
	case VENDOR_AMD:
		return preset->amd;
	case VENDOR_ARM:
		return preset->arm;
	case VENDOR_POWER:
		return preset->power;
	default:
		return preset->intel;
	}
}
