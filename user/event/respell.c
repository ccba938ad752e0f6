/* Names that Intel's lists and perf have, and that libpfm4 spells in another way. */
#include "base/nearest.h"
#include "event/vendor.h"

/* Folded names, then spellings of which a model has at most one that means the same. */
struct synonym {
	const char *names;
	const char *spellings;
};

static const struct synonym whole_names[] = {
	{ "inst_retired_any", "INST_RETIRED:ANY_P" },
	{ "cpu_clk_unhalted_thread cpu_clk_unhalted_core", "UNHALTED_CORE_CYCLES" },
	{ "cpu_clk_unhalted_ref_tsc", "UNHALTED_REFERENCE_CYCLES" },
	{ "longest_lat_cache_reference", "LONGEST_LAT_CACHE:REFERENCES" },
};

static const struct synonym requests[] = {
	{ "demand_data_rd", "DMND_DATA_RD" },
	{ "demand_rfo", "DMND_RFO" },
	{ "demand_code_rd", "DMND_CODE_RD DMND_IFETCH" },
	{ "pf_l2_data_rd", "PF_L2_DATA_RD PF_DATA_RD" },
	{ "pf_l2_rfo", "PF_L2_RFO PF_RFO" },
	{ "pf_l3_data_rd pf_llc_data_rd", "PF_L3_DATA_RD PF_LLC_DATA_RD" },
	{ "pf_l3_rfo pf_llc_rfo", "PF_L3_RFO PF_LLC_RFO" },
	{ "all_data_rd", "ANY_DATA_RD ANY_DATA" },
	{ "all_rfo", "ANY_RFO" },
	{ "other", "OTHER" },
};

static const struct synonym responses[] = {
	{ "any_response", "ANY_RESPONSE" },
	{ "l3_hit_any_snoop l3_hit_any_response llc_hit_any_response", "L3_HIT:SNP_ANY" },
	{ "l3_hit_snoop_hitm l3_hit_hitm_other_core llc_hit_hitm_other_core", "L3_HIT:SNP_HITM" },
	{ "l3_miss_local_dram llc_miss_local_dram", "L3_MISS_LOCAL:SNP_MISS:SNP_NO_FWD" },
	{ "l3_miss_local_dram_any_snoop", "L3_MISS_LOCAL:SNP_ANY" },
};

/* libpfm4's masks for these lack some of the suppliers that Intel's have. */
static const struct synonym near_responses[] = {
	{ "l3_miss_any_snoop l3_miss_any_response llc_miss_any_response", "L3_MISS:SNP_ANY" },
	{ "l3_miss_remote_dram llc_miss_remote_dram", "L3_MISS_REMOTE:SNP_MISS:SNP_NO_FWD" },
};

/* On these, `responses` gives the very bits of Intel's lists. */
static const char *const exact_models[] = { "hsw_ep", "bdw", "bdw_ep", "skx", NULL };

/* The first of the spellings that the model takes after the prefix, with that prefix. */
static char *first_valid(const char *model, const char *prefix, const char *spellings)
{
	g_auto(GStrv) choices = g_strsplit(spellings, " ", -1);
	struct vendor_code code;

	for (char **choice = choices; *choice; choice++) {
		g_autofree char *name = g_strconcat(prefix, *choice, NULL);

		if (libpfm_encode(model, name, &code) == LIBPFM_FOUND)
			return g_steal_pointer(&name);
	}
	return NULL;
}

#define RESPELL(model, prefix, table, name) respell(model, prefix, table, G_N_ELEMENTS(table), name)
static char *respell(const char *model, const char *prefix, const struct synonym *table,
		     size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		g_auto(GStrv) names = g_strsplit(table[i].names, " ", -1);

		if (g_strv_contains((const char **)names, name))
			return first_valid(model, prefix, table[i].spellings);
	}
	return NULL;
}

/* The groups of the pattern in the text, from index 1; NULL if it does not match. */
static char **match(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) groups = NULL;

	return g_regex_match(regex, text, 0, &groups) ? g_match_info_fetch_all(groups) : NULL;
}

static char *respell_offcore(const char *model, const char *name, bool *exact)
{
	g_auto(GStrv) parts = match("^offcore_response(_[01])?_(?:request=)?(.+?)_(?:response=)?"
				    "((?:l3|llc)_(?:hit|miss)_.+|any_response)$",
				    name);

	if (!parts)
		return NULL;

	g_autofree char *event =
		g_strdup_printf("OFFCORE_RESPONSE%s:", *parts[1] ? parts[1] : "_0");
	g_autofree char *request = RESPELL(model, event, requests, parts[2]);
	g_autofree char *prefix = g_strconcat(request ? request : "", ":", NULL);

	if (!request)
		return NULL;

	char *spelling = RESPELL(model, prefix, responses, parts[3]);

	*exact = spelling && g_strv_contains(exact_models, model);
	return spelling ?: RESPELL(model, prefix, near_responses, parts[3]);
}

static char *respell_latency(const char *model, const char *name)
{
	g_auto(GStrv) parts = match("^mem_trans_retired_load_latency_gt_([0-9]+)$", name);

	if (!parts)
		return NULL;

	g_autofree char *spellings = g_strdup_printf(
		"LOAD_LATENCY:ldlat=%s LATENCY_ABOVE_THRESHOLD:ldlat=%s", parts[1], parts[1]);

	return first_valid(model, "MEM_TRANS_RETIRED:", spellings);
}

/* Intel's formulas and ocperf write ":c1:e1" for ":c=1:e=1". */
static char *respell_modifiers(const char *model, const char *name)
{
	g_autoptr(GRegex) regex =
		g_regex_new(":([cei])([0-9]+)(?=:|$)", G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autofree char *spelling = g_regex_replace(regex, name, -1, 0, ":\\1=\\2", 0, NULL);

	return g_str_equal(spelling, name) ? NULL : first_valid(model, "", spelling);
}

char *libpfm_respell(const char *model, const char *name, bool *exact)
{
	g_autofree char *folded = name_fold(name);

	*exact = true;
	return RESPELL(model, "", whole_names, folded)	?:
		       respell_offcore(model, folded, exact)	?:
		       respell_latency(model, folded)	?:
							  respell_modifiers(model, name);
}
