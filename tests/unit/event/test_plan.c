#include <stdlib.h>

#include "event/generic.h"
#include "event/plan.h"
#include "support/fake_machine.h"
#include "support/test.h"

#define ACCESS_FIELDS                                                                              \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_CALLCHAIN)

static const struct machine *faked;
static struct sampling_plan *plan;
static char *said; /* the error, or all the notes */

static void make_plan(const char *text, struct sampling_request request)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	g_autoptr(GError) error = NULL;

	if (text)
		g_ptr_array_add(texts, (char *)text);
	request.event_texts = texts;
	request.machine = faked;
	sampling_plan_destroy(plan);
	plan = sampling_plan_create(&request, &error);
	g_free(said);
	if (plan)
		g_ptr_array_add(plan->notes, NULL);
	said = plan ? g_strjoinv("\n", (char **)plan->notes->pdata) : g_strdup(error->message);
}

#define RECORD(text, ...) make_plan(text, (struct sampling_request){ PROFILE_STACKS, __VA_ARGS__ })
#define MEM(text, ...) make_plan(text, (struct sampling_request){ PROFILE_MEMORY, __VA_ARGS__ })

static struct event *nth(guint index)
{
	if (!plan)
		fail_msg("%s", said);
	assert_true(index < plan->events->len);
	return plan->events->pdata[index];
}

static void assert_described(guint index, const char *part)
{
	g_autofree char *text = event_describe(nth(index));

	assert_holds(text, part);
}

static void assert_refused(const char *part)
{
	assert_null(plan);
	assert_holds(said, part);
}

static void assert_pebs(const struct event *event, uint64_t config, int precise)
{
	assert_int_equal(event->attr.config, config);
	assert_int_equal(event->attr.precise_ip, precise);
	assert_int_equal(event->attr.sample_type, ACCESS_FIELDS);
	assert_true(event->attr.wakeup_events == 1 && !event->attr.watermark && !event->attr.freq);
	assert_true(event->source == SOURCE_PEBS && event->patched_ip);
}

static void branch_records_come_with_an_event_that_has_them(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	RECORD("cycles,cpu-clock", .branches = true);
	assert_true(event_has_branches(nth(0)) && !event_has_branches(nth(1)));
	assert_int_equal(nth(0)->attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY);
	RECORD("cpu-clock", .branches = true);
	assert_refused("only the CPU's own counters");
	faked = fake_machine(FAKE_ZEN4);
	RECORD(NULL, .branches = true);
	assert_true(event_has_branches(nth(0)) && nth(0)->attr.freq);
	RECORD("cycles:p", .branches = true);
	assert_refused("only the CPU's own counters");
	faked = fake_machine(FAKE_ZEN3);
	RECORD(NULL, .branches = true);
	assert_true(event_has_branches(nth(0)) && nth(0)->attr.config == 0xc4);
	RECORD("cycles", .branches = true);
	assert_refused("only for branch-brs");
	RECORD(NULL, .branches = true, .frequency_hz = 99);
	assert_refused("leave out -e and -F");
	faked = fake_machine(FAKE_NO_PMU);
	RECORD(NULL, .branches = true);
	assert_refused("this virtual machine has no branch records; leave out -b");
}

static void record_takes_cycles_else_the_timer(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	RECORD(NULL);
	assert_string_equal(nth(0)->name, "cycles");
	assert_true(nth(0)->attr.freq && !nth(0)->attr.sample_type && !nth(0)->patched_ip);
	assert_described(0, "99 Hz");
	faked = fake_machine(FAKE_ALDER_LAKE);
	RECORD(NULL);
	assert_int_equal(nth(1)->attr.config >> 32, FAKE_ATOM_TYPE);
	faked = fake_machine(FAKE_NO_PMU);
	RECORD(NULL, .period = 10);
	assert_true(event_is_software(nth(0), PERF_COUNT_SW_CPU_CLOCK));
	assert_described(0, "every 10,000 ns");
	assert_holds(said, "cannot have a period of 10");
	RECORD("cycles");
	assert_refused("this virtual machine has no PMU; use a bare-metal machine");
}

static void the_kernels_rate_limit_is_respected(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	fake_machine_write("proc/sys/kernel/perf_event_max_sample_rate", "50");
	RECORD(NULL, .frequency_hz = 51);
	assert_refused("limit of 50; give a lower -F, or raise kernel.perf_event_max_sample_rate");
	RECORD(NULL);
	assert_int_equal(nth(0)->attr.sample_freq, 50);
}

static void pebs_samples_loads_and_stores(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	MEM(NULL);
	assert_pebs(nth(0), 0x01cd, 2);
	assert_pebs(nth(1), 0x82d0, 2);
	assert_true(plan->reports_hitm && !nth(0)->leader && nth(1)->op == OP_STORE);
	assert_described(0, "latency over 3 cycles (PEBS, exact IP");
	assert_holds(said, "Source: PEBS");
	MEM(NULL, .op = OP_LOAD, .least_latency = 30, .period = 1000);
	assert_int_equal(plan->events->len, 1);
	assert_int_equal(nth(0)->attr.config1, 30);
	assert_int_equal(nth(0)->attr.sample_period, 1000);
	MEM(NULL, .op = OP_STORE, .least_latency = 30);
	assert_pebs(nth(0), 0x82d0, 2);
	assert_false(plan->reports_hitm);
	assert_holds(said, "--ldlat has no effect");
}

static void the_aux_event_leads_the_loads_of_big_cores(void **state)
{
	faked = fake_machine(FAKE_ALDER_LAKE);
	MEM(NULL);
	assert_pebs(nth(0), 0x01cd, 2);
	assert_pebs(nth(1), 0x05d0, 2);
	assert_pebs(nth(2), 0x02cd, 2);
	assert_pebs(nth(3), 0x06d0, 2);
	assert_int_equal(nth(0)->leader->attr.config, 0x8203);
	assert_int_equal(nth(0)->leader->attr.sample_period, 0);
	assert_true(!nth(1)->leader && !nth(2)->leader);
	faked = fake_machine(FAKE_SAPPHIRE_RAPIDS);
	MEM("{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=64/}:ppp");
	assert_int_equal(plan->events->len, 1);
	assert_pebs(nth(0), 0x01cd, 2);
	assert_holds(said, "granted precise level 2, not 3");
}

static void an_old_cpu_samples_loads_only(void **state)
{
	faked = fake_machine(FAKE_NEHALEM);
	MEM(NULL);
	assert_int_equal(plan->events->len, 1);
	assert_pebs(nth(0), 0x100b, 1);
	assert_holds(said, "loads only");
	assert_described(0, "IP of the next instruction, precise level 1");
	MEM(NULL, .source = SOURCE_PEBS, .op = OP_STORE);
	assert_refused("no mem-stores event");
}

static void the_granted_precise_level_is_shown(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	MEM("cpu/mem-loads/");
	assert_holds(said, "no data unless it is precise");
	assert_described(0, "precise level 2");
	MEM("cpu/mem-loads/p");
	assert_described(0, "precise level 1");
	RECORD("cycles:P");
	assert_described(0, "precise level 3");
	assert_true(nth(0)->attr.sample_type == PERF_SAMPLE_CALLCHAIN && nth(0)->patched_ip);
	faked = fake_machine(FAKE_NO_PEBS);
	RECORD("cycles:P");
	assert_true(!nth(0)->attr.precise_ip && !nth(0)->attr.sample_type && !nth(0)->patched_ip);
	RECORD("cycles:p");
	assert_refused("counters but no PEBS; leave out the p modifier");
}

static void ibs_leaves_all_filtering_to_bpf(void **state)
{
	faked = fake_machine(FAKE_ZEN4);
	MEM(NULL, .least_latency = 100);
	assert_true(nth(0)->source == SOURCE_IBS && nth(0)->per_cpu_only && plan->reports_hitm);
	assert_int_equal(nth(0)->attr.config, 1 << 19);
	assert_int_equal(nth(0)->attr.sample_type, ACCESS_FIELDS);
	assert_int_equal(nth(0)->attr.sample_period % 16, 0);
	assert_int_equal(nth(0)->least_latency, 100);
	assert_int_equal(nth(0)->op, OP_NONE);
	faked = fake_machine(FAKE_ZEN3);
	MEM("ibs_op//u", .period = 20);
	assert_true(nth(0)->user_only && !nth(0)->attr.exclude_kernel && !plan->reports_hitm);
	assert_int_equal(nth(0)->attr.sample_period, 144);
}

static void precise_events_go_to_ibs_on_amd(void **state)
{
	faked = fake_machine(FAKE_ZEN3);
	RECORD("cycles:p,r076:p,r0C1:up");
	for (int i = 0; i < 3; i++) {
		assert_int_equal(nth(i)->attr.type, FAKE_IBS_TYPE);
		assert_int_equal(nth(i)->attr.config, i == 2 ? 1 << 19 : 0);
		assert_int_equal(nth(i)->attr.sample_type, PERF_SAMPLE_CALLCHAIN);
		assert_described(i, "IBS");
	}
	assert_holds(said, "r0C1:up is served by IBS");
	RECORD("instructions:p");
	assert_refused("only cycles, r076 and r0c1 are precise");
}

static void faults_have_an_address_and_keep_their_period(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	MEM(NULL, .source = SOURCE_FAULTS);
	assert_true(nth(0)->attr.sample_period == 1 && !nth(0)->attr.freq);
	assert_int_equal(nth(0)->attr.sample_type, PERF_SAMPLE_ADDR);
	assert_holds(said, "no cache levels");
	MEM(NULL, .source = SOURCE_FAULTS, .op = OP_LOAD);
	assert_refused("do not tell loads from stores");
}

static void counters_come_with_totals_and_the_timer(void **state)
{
	faked = fake_machine(FAKE_NO_PEBS);
	MEM(NULL, .period = 5000);
	assert_true(nth(0)->level == LEVEL_L1_MISS && nth(0)->op == OP_LOAD);
	assert_true(nth(1)->level == LEVEL_L3_MISS && nth(1)->attr.sample_period == 5000);
	assert_true(nth(2)->counted_only && !nth(2)->attr.sample_period && nth(3)->counted_only);
	assert_true(nth(4)->source == SOURCE_TIMER && nth(4)->attr.freq);
	assert_holds(said, "counters but no PEBS");
	MEM(NULL, .source = SOURCE_COUNTERS);
	assert_int_equal(plan->events->len, 4);
	MEM(NULL, .source = SOURCE_PEBS);
	assert_refused("have the hypervisor pass PEBS through");
	faked = fake_machine(FAKE_IBS_OFF);
	MEM(NULL);
	assert_holds(said, "IBS is off in the firmware");
	assert_holds(said, "enable IBS");
	assert_true(nth(1)->attr.config == 0x4843 && nth(1)->level == LEVEL_L3_MISS);
}

static void the_timer_is_the_last_resort(void **state)
{
	faked = fake_machine(FAKE_NO_PMU);
	MEM(NULL);
	assert_true(nth(0)->source == SOURCE_TIMER && plan->events->len == 1);
	assert_described(0, "499 Hz");
	assert_holds(said, "Source: timer, as this virtual machine has no PMU");
	MEM(NULL, .memory_timer_hz = 99);
	assert_int_equal(nth(0)->attr.sample_freq, 99);
	MEM(NULL, .source = SOURCE_COUNTERS);
	assert_refused("no PMU");
}

static void an_event_implies_its_source(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	MEM("minor-faults,mem:0x1000:w,cpu-clock,LLC-load-misses,mem_load_retired.l2_hit:pp");
	assert_true(nth(0)->source == SOURCE_FAULTS && nth(1)->source == SOURCE_FAULTS);
	assert_true(nth(2)->source == SOURCE_TIMER && nth(3)->source == SOURCE_COUNTERS);
	assert_true(nth(4)->source == SOURCE_PEBS && nth(4)->level == LEVEL_L2);
	MEM("cs");
	assert_refused("says nothing about memory");
	MEM("faults", .source = SOURCE_PEBS);
	assert_refused("belongs to the source faults");
	RECORD("PAPI_L1_TCM");
	assert_refused("can be counted but not sampled");
	RECORD("cas_count_read");
	assert_refused("counts but cannot sample");
}

static void a_lack_of_privilege_is_named(void **state)
{
	faked = fake_machine(FAKE_SKYLAKE);
	fake_machine_drop_privileges();
	RECORD(NULL);
	assert_refused("perf_event_paranoid is 2, so watching kernel code needs privilege; run as");
	fake_machine_write("proc/self/status", "Name:\ttest\nCapEff:\t000000c000000000");
	fake_machine_write("proc/sys/kernel/perf_event_paranoid", "3");
	RECORD(NULL);
	assert_refused("CAP_PERFMON is not enough");
}

static void power_samples_marked_loads_and_stores(void **state)
{
	faked = fake_machine(FAKE_POWER10);
	MEM(NULL, .least_latency = 30);
	assert_holds(said, "Source: marked events");
	assert_holds(said, "take turns");
	assert_null(strstr(said, "no effect"));
	assert_int_equal(plan->events->len, 2);
	assert_int_equal(nth(0)->attr.config, 0x35340401e0);
	assert_int_equal(nth(1)->attr.config, 0x353c0401e0);
	assert_true(nth(0)->op == OP_LOAD && nth(1)->op == OP_STORE && plan->reports_hitm);
	assert_int_equal(nth(0)->attr.sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
							   PERF_SAMPLE_DATA_SRC |
							   PERF_SAMPLE_WEIGHT);
	assert_true(nth(0)->patched_ip && nth(0)->attr.exclude_hv && !nth(0)->attr.config1);
	assert_described(0, "latency from 30 cycles (marked instructions, exact IP)");
	assert_described(1, "1 in 10,007 (marked");

	faked = fake_machine(FAKE_POWER9);
	MEM(NULL, .op = OP_STORE);
	assert_int_equal(plan->events->len, 1);
	assert_int_equal(nth(0)->attr.config, 0x343c0401e0);
	MEM("cpu/mem-loads/pp");
	assert_true(nth(0)->source == SOURCE_MARKED && !nth(0)->attr.precise_ip);
	MEM(NULL, .source = SOURCE_PEBS);
	assert_refused("this CPU has no PEBS");
	RECORD("cycles:pp");
	assert_holds(said, "cannot be precise");
	assert_int_equal(nth(0)->attr.precise_ip, 0);

	faked = fake_machine(FAKE_SKYLAKE);
	MEM(NULL, .source = SOURCE_MARKED);
	assert_refused("this CPU has no marked events");
}

static void assert_counter(guint index, const char *name, uint64_t config, enum op op,
			   enum level level)
{
	assert_string_equal(nth(index)->name, name);
	assert_int_equal(nth(index)->attr.config, config);
	assert_int_equal(nth(index)->source, SOURCE_COUNTERS);
	assert_int_equal(nth(index)->op, op);
	assert_int_equal(nth(index)->level, level);
}

/* The codes are libpfm4's and perf's, with POWER8's qualifier. */
static void power_counts_reloads_by_their_source(void **state)
{
	faked = fake_machine(FAKE_POWER8);
	MEM(NULL);
	assert_holds(said, "Source: counters, as POWER8 has no mem-loads");
	assert_counter(0, "PM_DATA_FROM_L2", 0x41c042, OP_LOAD, LEVEL_L2);
	assert_counter(1, "PM_DATA_FROM_L3", 0x44c042, OP_LOAD, LEVEL_L3);
	assert_counter(2, "PM_DATA_FROM_LMEM", 0x42c048, OP_LOAD, LEVEL_DRAM);
	assert_counter(3, "PM_DATA_FROM_RMEM", 0x43c04a, OP_LOAD, LEVEL_REMOTE_DRAM);
	assert_counter(4, "PM_DATA_FROM_DMEM", 0x44c04c, OP_LOAD, LEVEL_REMOTE_DRAM);
	assert_int_equal(plan->events->len, 5);
	MEM(NULL, .source = SOURCE_TIMER);
	assert_refused("cannot decode");
	MEM("r62c048,r2c048,LLC-load-misses,mem_access");
	assert_counter(0, "r62c048", 0x62c048, OP_UNKNOWN, LEVEL_DRAM);
	assert_holds(said, "r62c048: demand loads and prefetches");
	assert_holds(said, "r2c048: demand loads, and prefetches too beside");
	assert_int_equal(nth(2)->level, LEVEL_L3_MISS);
	assert_true(nth(3)->source == SOURCE_MARKED && nth(3)->op == OP_UNKNOWN);

	faked = fake_machine(FAKE_POWER9);
	MEM(NULL, .source = SOURCE_COUNTERS);
	assert_counter(0, "PM_DATA_FROM_L2", 0x1c042, OP_LOAD, LEVEL_L2);
	MEM("L1-dcache-load-misses");
	assert_int_equal(nth(0)->level, LEVEL_L1_MISS);

	faked = fake_machine(FAKE_POWER10);
	MEM(NULL, .source = SOURCE_COUNTERS);
	assert_counter(2, "PM_DATA_FROM_LMEM", 0x094040000000c040, OP_LOAD, LEVEL_DRAM);
	MEM("r340000020c040");
	assert_counter(0, "r340000020c040", 0x340000020c040, OP_UNKNOWN, LEVEL_L2);
	assert_holds(said, "and prefetches");
}

static void arm_counts_the_refills_that_sysfs_lists(void **state)
{
	faked = fake_machine(FAKE_NEOVERSE);
	MEM(NULL, .source = SOURCE_COUNTERS);
	assert_int_equal(plan->events->len, 6);
	assert_counter(0, "l1d_cache_refill", 0x03, OP_UNKNOWN, LEVEL_L1_MISS);
	assert_true(nth(1)->counted_only && nth(1)->attr.config == 0x04);
	assert_counter(2, "l2d_cache_refill", 0x17, OP_UNKNOWN, LEVEL_UNKNOWN);
	assert_counter(4, "ll_cache_miss_rd", 0x37, OP_LOAD, LEVEL_L3_MISS);
	assert_holds(said, "prefetches");
	MEM("l3d_cache_refill");
	assert_true(nth(0)->pmu->is_core && plan->events->len == 1);

	faked = fake_machine(FAKE_GRAVITON);
	MEM(NULL, .op = OP_LOAD);
	assert_holds(said, "this virtual machine has no SPE. For measured levels (SPE)");
	assert_counter(0, "l1d_cache_lmiss_rd", 0x39, OP_LOAD, LEVEL_L1_MISS);
	assert_int_equal(nth(1)->source, SOURCE_TIMER);
	MEM(NULL, .source = SOURCE_SPE);
	assert_refused("there is no SPE here: this virtual machine");
}

static void arm_has_cycles_on_each_kind_of_core(void **state)
{
	faked = fake_machine(FAKE_BIG_LITTLE);
	RECORD(NULL);
	assert_int_equal(plan->events->len, 2);
	for (guint i = 0; i < 2; i++) {
		assert_string_equal(nth(i)->name, "cycles");
		assert_true(nth(i)->attr.type == FAKE_ARM_TYPE + i && nth(i)->attr.config == 0x11);
		assert_true(event_runs_on(nth(i), 4 * i) && !event_runs_on(nth(i), 4 - 4 * i));
	}
	/* With one kind of core, time without a counter is multiplexing. */
	faked = fake_machine(FAKE_NEOVERSE);
	RECORD("cycles:P");
	assert_true(!nth(0)->cpus && !nth(0)->attr.precise_ip && !nth(0)->patched_ip);
}

static void spe_filters_in_hardware_where_that_is_exact(void **state)
{
	faked = fake_machine(FAKE_NEOVERSE_SPE);
	MEM(NULL, .least_latency = 50);
	assert_holds(said, "Source: SPE");
	assert_int_equal(nth(0)->attr.config, 0x600010001);
	assert_int_equal(nth(0)->attr.config2, 0);
	assert_int_equal(nth(0)->least_latency, 50);
	MEM(NULL, .op = OP_LOAD, .least_latency = 5000, .period = 300);
	assert_int_equal(nth(0)->attr.config, 0x200010001);
	assert_int_equal(nth(0)->attr.config2, 4095);
	assert_described(0, "1 in 1,024, latency from 5000 cycles (SPE");
	MEM("arm_spe_0/branch_filter=1/", .frequency_hz = 99);
	assert_int_equal(nth(0)->attr.config, 0x100000001);
	assert_false(nth(0)->attr.freq);
	assert_holds(said, "SPE has no rate");
	MEM("arm_spe_0//,page-faults");
	assert_refused("cannot share a run");
	MEM("page-faults,arm_spe_0//");
	assert_refused("cannot share a run");
	RECORD("arm_spe_0//");
	assert_refused("records no stacks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(record_takes_cycles_else_the_timer),
		cmocka_unit_test(branch_records_come_with_an_event_that_has_them),
		cmocka_unit_test(the_kernels_rate_limit_is_respected),
		cmocka_unit_test(pebs_samples_loads_and_stores),
		cmocka_unit_test(the_aux_event_leads_the_loads_of_big_cores),
		cmocka_unit_test(an_old_cpu_samples_loads_only),
		cmocka_unit_test(the_granted_precise_level_is_shown),
		cmocka_unit_test(ibs_leaves_all_filtering_to_bpf),
		cmocka_unit_test(precise_events_go_to_ibs_on_amd),
		cmocka_unit_test(faults_have_an_address_and_keep_their_period),
		cmocka_unit_test(counters_come_with_totals_and_the_timer),
		cmocka_unit_test(the_timer_is_the_last_resort),
		cmocka_unit_test(an_event_implies_its_source),
		cmocka_unit_test(a_lack_of_privilege_is_named),
		cmocka_unit_test(power_samples_marked_loads_and_stores),
		cmocka_unit_test(power_counts_reloads_by_their_source),
		cmocka_unit_test(spe_filters_in_hardware_where_that_is_exact),
		cmocka_unit_test(arm_counts_the_refills_that_sysfs_lists),
		cmocka_unit_test(arm_has_cycles_on_each_kind_of_core),
	};

	atexit(fake_machine_destroy);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
