#include <stdlib.h>

#include "event/advice.h"
#include "event/generic.h"
#include "event/papi.h"
#include "event/reference.h"
#include "support/fake_machine.h"
#include "support/test.h"

static struct catalog *current;
static GPtrArray *events;

static void use(enum fake_kind kind, const char *model)
{
	g_clear_pointer(&current, catalog_destroy);
	current = catalog_create(fake_machine(kind), model, NULL, NULL);
	assert_non_null(current);
}

static struct event *nth(guint index)
{
	assert_true(index < events->len);
	return events->pdata[index];
}

static struct event *parse(const char *text)
{
	g_autoptr(GError) error = NULL;

	g_clear_pointer(&events, g_ptr_array_unref);
	events = events_create();
	if (!catalog_parse(current, text, events, &error))
		fail_msg("%s", error->message);
	return nth(0);
}

static void assert_refused(const char *text, const char *part)
{
	g_autoptr(GPtrArray) none = events_create();
	g_autoptr(GError) error = NULL;

	assert_false(catalog_parse(current, text, none, &error));
	assert_int_equal(error->code, HOTMAP_ERROR_USAGE);
	assert_holds(error->message, part);
}

static void letter_case_and_spaces_do_not_matter(void **state)
{
	static const char *const pairs[][2] = {
		{ "CYCLES:U", "cycles:u" },
		{ " l1-DCACHE-Load-Misses\r\n", "L1-dcache-load-misses" },
		{ "R81D0:K", "r81d0:k" },
		{ "CPU/MEM-LOADS, LDLAT = 0X1E/PP", "cpu/mem-loads,ldlat=30/pp" },
		{ "cpu/ldlat=30,mem-loads/:pp", "cpu/mem-loads,ldlat=30/pp" },
		{ "MEM:0X1000:RW", "mem:0x1000:rw" },
		{ "papi_l3_tcm", "cache-misses" },
		{ "Mem_Inst_Retired:All_Loads", "r81d0" },
		{ "mem_inst_retired_all_loads", "r81d0" },
		{ "skl::MEM_INST_RETIRED:ALL_LOADS:u=1", "r81d0:u" },
		{ "L1D:REPLACEMENT:c1:i1", "r1800151" },
		{ "cycles/period=1000/u", "cpu/cycles,period=1000/u" },
	};

	use(FAKE_SKYLAKE, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		struct perf_event_attr typed = parse(pairs[i][0])->attr;

		assert_memory_equal(&typed, &parse(pairs[i][1])->attr, sizeof(typed));
	}
}

static void lists_keep_names_and_groups(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	parse("CS, {cpu/event=1,name='my name'/,mem:0x10/8:w}:u,{cycles}");
	assert_int_equal(events->len, 4);
	assert_string_equal(nth(0)->name, "CS");
	assert_string_equal(nth(1)->name, "my name");
	assert_true(!nth(0)->group && nth(1)->group && nth(1)->group == nth(2)->group);
	assert_int_not_equal(nth(3)->group, nth(1)->group);
	assert_true(!nth(0)->user_only && nth(1)->user_only && nth(2)->user_only);
}

static void wrong_texts_name_their_fault(void **state)
{
	g_autofree char *huge = g_strnfill(EVENT_TEXT_MAX_BYTES + 1, 'a');

	use(FAKE_SKYLAKE, NULL);
	assert_refused("", "name is missing");
	assert_refused("cycles,", "name is missing");
	assert_refused("{cycles,cs", "closing brace");
	assert_refused("cycles}", "closes no group");
	assert_refused("{cs,{cycles}}", "another group");
	assert_refused("cpu/event=1", "closing slash");
	assert_refused("cpu/event=1/z", "not a set of modifiers");
	assert_refused("cycles:pppp", "not a set of modifiers");
	assert_refused("cpu/event=zz/", "needs a number");
	assert_refused("cpu/umask=0x100/", "the most is 0xff");
	assert_refused("cpu/mem-loads,mem-stores/", "two events");
	assert_refused("mem:here", "a breakpoint is");
	assert_refused(huge, "at most");
}

static void wrong_names_get_the_nearest(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	assert_refused("cylces", "did you mean 'cycles'");
	assert_refused("L1-dcache-load-mises", "did you mean 'L1-dcache-load-misses'");
	assert_refused("memloads", "did you mean 'mem-loads'");
	assert_refused("mem_inst_retired.all_load", "did you mean 'MEM_INST_RETIRED:ALL_LOADS'");
	assert_refused("PAPI_L3_TMC", "did you mean 'PAPI_L3_TCM'");
	assert_refused("cpu/umsak=1/", "did you mean 'umask'");
	assert_refused("cpi/event=1/", "did you mean 'cpu'");
	assert_refused("xyzzy", "'hotmap list' has the names");
}

static void right_names_of_other_machines_are_unsupported(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	assert_holds(parse("RETIRED_INSTRUCTIONS")->unsupported, "not of this one (skl)");
	assert_holds(parse("spr::TOPDOWN:SLOTS")->unsupported, "other CPUs");
	assert_holds(parse("ibs_op//")->unsupported, "no ibs_op PMU");
	use(FAKE_ZEN4, NULL);
	assert_holds(parse("cpu/mem-loads/")->unsupported, "ibs_op/cnt_ctl=1/");
	use(FAKE_NO_PMU, NULL);
	assert_holds(parse("cpu/event=0x3c/")->unsupported, "virtual machine has no PMU");
	use(FAKE_ALDER_LAKE, NULL);
	assert_holds(parse("mem_inst_retired.all_loads")->unsupported, "--event-list");
}

static void hybrid_names_reach_each_kind_of_core(void **state)
{
	use(FAKE_ALDER_LAKE, NULL);
	parse("instructions");
	assert_int_equal(nth(0)->attr.config, 4UL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(nth(1)->attr.config, 1008UL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_true(event_runs_on(nth(0), 3) && !event_runs_on(nth(0), 4));
	assert_true(event_runs_on(nth(1), 4) && !event_runs_on(nth(1), 3));
	parse("cpu/mem-loads/");
	assert_int_equal(nth(0)->attr.config, 0x01cd);
	assert_int_equal(nth(1)->attr.config, 0x05d0);
	assert_int_equal(parse("cpu_atom/cycles/")->attr.config, 1008UL << 32);
	assert_int_equal(events->len, 1);
}

static void uncore_names_reach_each_unit(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	for (const char *const *text =
		     (const char *[]){ "uncore_imc/cas_count_read/", "imc/CAS_COUNT_READ/",
				       "cas_count_read", NULL };
	     *text; text++) {
		parse(*text);
		assert_int_equal(events->len, 2);
		assert_int_equal(nth(1)->attr.type, FAKE_IMC_TYPE + 1);
		assert_int_equal(nth(1)->attr.config, 0x0304);
		assert_string_equal(nth(1)->unit, "MiB");
		assert_true(nth(1)->scale == 64.0 / (1 << 20) && nth(1)->per_cpu_only);
		assert_true(event_runs_on(nth(1), 4) && !event_runs_on(nth(1), 1));
	}
}

static void presets_are_formulas(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	parse("PAPI_L2_DCM");
	assert_true(event_is_generic(nth(0), PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES));
	assert_true(!nth(0)->subtracted && nth(1)->subtracted && nth(1)->part_of_sum);
	assert_int_equal(nth(1)->attr.config, 0x2424);
	assert_string_equal(parse("PAPI_L1_TCM")->meaning,
			    "L1D:REPLACEMENT + L2_RQSTS:ALL_CODE_RD");
	use(FAKE_ZEN3, "zen3");
	assert_int_equal(parse("PAPI_L2_DCM")->attr.config, 0x0864);
	assert_holds(parse("PAPI_L3_TCM")->unsupported,
		     "the nearest event is ANY_DATA_CACHE_FILLS");
}

static void every_preset_works_on_recent_cpus(void **state)
{
	static const char *const models[] = { "hsw", "bdw_ep", "skl",  "skx",  "icl",
					      "icx", "spr",    "zen2", "zen3", "zen4" };

	for (size_t i = 0; i < G_N_ELEMENTS(models); i++) {
		use(FAKE_NO_PMU, models[i]);
		for (const struct papi_preset *preset = papi_presets; preset->name; preset++)
			if ((*models[i] != 'z' || preset->amd) && parse(preset->name)->unsupported)
				fail_msg("%s lacks %s", models[i], preset->name);
	}
}

static void mem_loads_is_not_counted_and_all_loads_is_offered(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	for (const char *const *text = (const char *[]){ "cpu/mem-loads/u", "r1cd", NULL }; *text;
	     text++) {
		g_autofree char *why = advice_against_counting(current, parse(*text));

		assert_holds(why, "latency-sampling event that follows only some loads");
		assert_holds(why, "MEM_INST_RETIRED:ALL_LOADS, which counts all loads");
	}
	assert_null(advice_against_counting(current, parse("MEM_INST_RETIRED:ALL_LOADS")));
}

static void spe_is_not_counted(void **state)
{
	use(FAKE_NEOVERSE_SPE, NULL);

	g_autofree char *why = advice_against_counting(current, parse("arm_spe//"));

	assert_non_null(why);
	assert_holds(why, "SPE takes samples and keeps no count; use 'hotmap mem'");
}

static void unsupported_stores_name_the_nearest_event(void **state)
{
	g_autoptr(GError) error = NULL;

	use(FAKE_SKYLAKE, NULL);
	assert_false(event_try(parse("L1-dcache-store-misses"), &error));
	advice_extend(current, nth(0), &error);
	assert_holds(error->message, "not supported");
	assert_holds(error->message, "the nearest event is L2_RQSTS:ALL_RFO");
	use(FAKE_NEHALEM, NULL);
	assert_holds(parse("cpu/mem-stores/pp")->unsupported, "not supported");
	assert_holds(parse("mem-stores")->unsupported, "nearest event is MEM_INST_RETIRED:STORES");
}

/* The value is that of Intel's list for Broadwell servers. */
static void offcore_events_in_each_spelling(void **state)
{
	use(FAKE_BROADWELL, NULL);
	parse("{OFFCORE_RESPONSE:request=ALL_DATA_RD:response=L3_MISS.LOCAL_DRAM,"
	      "OFFCORE_RESPONSE_1:DMND_RFO:L3_MISS_LOCAL:SNP_ANY}");
	assert_int_equal(nth(0)->attr.config, 0x01b7);
	assert_int_equal(nth(0)->attr.config1, 0x604000091);
	assert_holds(nth(0)->meaning, "OFFCORE_RESPONSE_0:ANY_DATA:L3_MISS_LOCAL");
	assert_int_equal(nth(1)->attr.config, 0x01bb);
	assert_int_equal(nth(0)->group, nth(1)->group);
	assert_refused("OFFCORE_RESPONSE:request=ALL_DATA_RD:response=L9", "--event-list");
	assert_holds(parse("offcore_response.demand_rfo.llc_miss.any_response")->unsupported,
		     "has OFFCORE_RESPONSE_0:DMND_RFO:L3_MISS:SNP_ANY, whose bits may differ");
	use(FAKE_NEHALEM, NULL);
	assert_int_equal(parse("OFFCORE_RESPONSE_0:ANY_DATA_RD:LOCAL_DRAM")->attr.config1, 0x4011);
}

static void last_level_misses_carry_a_caveat(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	assert_holds(advice_caveat(current, parse("PAPI_L3_TCM")), "leaves out L2 prefetches");
	assert_holds(advice_caveat(current, parse("cache-misses")), "not measure memory traffic");
	assert_non_null(advice_caveat(current, parse("longest_lat_cache.miss")));
	assert_null(advice_caveat(current, parse("cache-references")));
	use(FAKE_ZEN4, NULL);
	assert_holds(advice_caveat(current, parse("cache-misses")), "misses of L2");
}

static const struct event_facts *facts_of(const GPtrArray *found, const char *name)
{
	for (guint i = 0; found && i < found->len; i++)
		if (g_str_equal(((struct event_facts *)found->pdata[i])->name, name))
			return found->pdata[i];
	fail_msg("%s was not found", name);
	return NULL;
}

static void the_reference_tells_what_works(void **state)
{
	use(FAKE_SKYLAKE, NULL);

	g_autoptr(GPtrArray) all = reference_find(current, NULL, NULL);
	const struct event_facts *loads = facts_of(all, "cpu/mem-loads/");

	assert_string_equal(loads->encoding, "cpu/config=0x1cd,config1=0x3/");
	assert_true(loads->can_be_precise && loads->gives_address && !loads->problem);
	assert_string_equal(facts_of(all, "cycles")->encoding, "r003c");
	assert_true(facts_of(all, "MEM_LOAD_RETIRED:L3_MISS")->gives_address);
	assert_false(facts_of(all, "L1D:REPLACEMENT")->can_be_precise);
	assert_holds(facts_of(all, "L1-dcache-store-misses")->problem, "L2_RQSTS:ALL_RFO");
	assert_null(facts_of(all, "uncore_imc_1/cas_count_read/")->problem);

	/* Each encoding that is shown as an event gives the same attributes as the name. */
	for (guint i = 0; i < all->len; i++) {
		const struct event_facts *facts = all->pdata[i];

		if (!g_str_equal(facts->origin, "skl"))
			continue;

		struct perf_event_attr named = parse(facts->name)->attr;

		assert_memory_equal(&named, &parse(facts->encoding)->attr, sizeof(named));
	}
}

static void codes_decode_to_names(void **state)
{
	use(FAKE_SKYLAKE, NULL);
	for (const char *const *code =
		     (const char *[]){ "r81d0", "0x5381D0", "cpu/event=0xd0,umask=0x81/", NULL };
	     *code; code++) {
		g_autoptr(GPtrArray) found = reference_find(current, *code, NULL);

		assert_string_equal(facts_of(found, "MEM_INST_RETIRED:ALL_LOADS")->encoding,
				    "r81d0");
		assert_in_range(found->len, 2, 5);
	}
}

static void other_models_can_be_named(void **state)
{
	g_autoptr(GError) error = NULL;

	assert_string_equal(libpfm_find_model("Skylake"), "skl");
	assert_string_equal(libpfm_find_model("sapphire-rapids"), "spr");
	assert_string_equal(libpfm_find_model("ZEN4"), "amd64_fam19h_zen4");
	assert_null(catalog_create(fake_machine(FAKE_NO_PMU), "z80", NULL, &error));
	assert_holds(error->message, "skl, ");
	assert_null(getenv("LIBPFM_ENCODE_INACTIVE"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(letter_case_and_spaces_do_not_matter),
		cmocka_unit_test(lists_keep_names_and_groups),
		cmocka_unit_test(wrong_texts_name_their_fault),
		cmocka_unit_test(wrong_names_get_the_nearest),
		cmocka_unit_test(right_names_of_other_machines_are_unsupported),
		cmocka_unit_test(hybrid_names_reach_each_kind_of_core),
		cmocka_unit_test(uncore_names_reach_each_unit),
		cmocka_unit_test(presets_are_formulas),
		cmocka_unit_test(every_preset_works_on_recent_cpus),
		cmocka_unit_test(mem_loads_is_not_counted_and_all_loads_is_offered),
		cmocka_unit_test(spe_is_not_counted),
		cmocka_unit_test(unsupported_stores_name_the_nearest_event),
		cmocka_unit_test(offcore_events_in_each_spelling),
		cmocka_unit_test(last_level_misses_carry_a_caveat),
		cmocka_unit_test(the_reference_tells_what_works),
		cmocka_unit_test(codes_decode_to_names),
		cmocka_unit_test(other_models_can_be_named),
	};

	atexit(fake_machine_destroy);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
