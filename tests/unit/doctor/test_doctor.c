#include <stdlib.h>

#include "base/quantity.h"
#include "doctor/checks.h"
#include "doctor/selftest.h"
#include "support/fake_machine.h"
#include "support/test.h"

/* The part is in the detail or in the cure. Every check that found a fault must give a cure. */
static void assert_finding(const struct machine *machine, const char *check, enum health health,
			   const char *part)
{
	g_autoptr(GArray) findings = doctor_examine(machine);
	int found = 0;

	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		g_autofree char *text = g_strconcat(finding->detail, "; ", finding->cure, NULL);

		if (finding->health == HEALTH_LIMITED || finding->health == HEALTH_BROKEN)
			assert_non_null(finding->cure);
		if (!g_str_equal(finding->check, check))
			continue;
		assert_holds(text, part);
		assert_int_equal(finding->health, health);
		found++;
	}
	assert_int_equal(found, 1);
}

static void each_lack_of_hardware_has_its_cause(void **state)
{
	assert_finding(fake_machine(FAKE_NO_PMU), "counters", HEALTH_LIMITED, "virtual machine");
	assert_finding(fake_machine(FAKE_NO_PEBS), "PEBS", HEALTH_LIMITED, "pass PEBS through");
	assert_finding(fake_machine(FAKE_NO_PEBS), "Intel PT", HEALTH_NEUTRAL, "hypervisor hides");
	assert_finding(fake_machine(FAKE_SKYLAKE), "Intel PT", HEALTH_NEUTRAL, "present");
	assert_finding(fake_machine(FAKE_SKYLAKE), "branch records", HEALTH_GOOD, "32 with each");
	assert_finding(fake_machine(FAKE_ZEN3), "branch records", HEALTH_GOOD, "of branch-brs");
	assert_finding(fake_machine(FAKE_NO_PEBS), "branch records", HEALTH_NEUTRAL,
		       "has no branch");
	assert_finding(fake_machine(FAKE_NEHALEM), "PEBS", HEALTH_LIMITED, "loads only");
	assert_finding(fake_machine(FAKE_IBS_OFF), "IBS", HEALTH_LIMITED, "off in the firmware");
	assert_finding(fake_machine(FAKE_ZEN4), "IBS", HEALTH_GOOD, "loads and stores");
	assert_finding(fake_machine(FAKE_ALDER_LAKE), "event names", HEALTH_LIMITED,
		       "--event-list");
}

static void each_lack_of_spe_has_its_cause(void **state)
{
	assert_finding(fake_machine(FAKE_NEOVERSE_SPE), "SPE", HEALTH_GOOD, "arm_spe_0");
	assert_finding(fake_machine(FAKE_GRAVITON), "SPE", HEALTH_LIMITED, "virtual machine");
	assert_finding(fake_machine(FAKE_BIG_LITTLE), "SPE", HEALTH_LIMITED, "no SPE in this CPU");

	const struct machine *machine = fake_machine(FAKE_NEOVERSE);

	assert_finding(machine, "SPE", HEALTH_LIMITED, "firmware does not tell");
	fake_machine_write("sys/bus/platform/devices/arm,spe-v1/modalias", "platform:arm,spe-v1");
	assert_finding(machine, "SPE", HEALTH_LIMITED, "modprobe arm_spe_pmu");
	fake_machine_write("sys/bus/platform/drivers/arm_spe_pmu/uevent", "");
	assert_finding(machine, "SPE", HEALTH_LIMITED,
		       "boot with kpti=off; 'arm_spe_pmu' in dmesg");
	fake_machine_write("proc/cmdline", "root=/dev/sda1 kpti=off quiet");
	assert_finding(machine, "SPE", HEALTH_LIMITED, "refused it; see");
	fake_machine_write("sys/devices/system/cpu/vulnerabilities/meltdown", "Mitigation: PTI");
	assert_finding(machine, "SPE", HEALTH_LIMITED, "against Meltdown");
}

static void arm_and_power_are_recognised(void **state)
{
	assert_finding(fake_machine(FAKE_BIG_LITTLE), "CPU", HEALTH_NEUTRAL,
		       "Cortex-A55 and Cortex-A76");
	assert_finding(fake_machine(FAKE_GRAVITON), "hypervisor", HEALTH_NEUTRAL, "yes");
	assert_finding(fake_machine(FAKE_NEOVERSE), "hypervisor", HEALTH_NEUTRAL, "none");
	assert_finding(fake_machine(FAKE_NEOVERSE), "clock source", HEALTH_GOOD,
		       "arch_sys_counter");
	assert_finding(fake_machine(FAKE_POWER8), "CPU", HEALTH_NEUTRAL, "POWER8E");
	assert_finding(fake_machine(FAKE_POWER8), "hypervisor", HEALTH_NEUTRAL, "none");
	assert_finding(fake_machine(FAKE_POWER8), "marked events", HEALTH_LIMITED,
		       "Power9 or later");
	assert_finding(fake_machine(FAKE_POWER10), "hypervisor", HEALTH_NEUTRAL, "yes");

	const struct machine *machine = fake_machine(FAKE_POWER9);

	assert_finding(machine, "memory source", HEALTH_GOOD, "marked: 'hotmap mem' measures");
	fake_machine_write("sys/kernel/btf/vmlinux", NULL);
	assert_finding(machine, "BTF", HEALTH_BROKEN, "install linux-image-6.12-powerpc64le-64k");
}

static void nothing_of_x86_is_said_elsewhere(void **state)
{
	for (enum fake_kind kind = FAKE_POWER8; kind <= FAKE_BIG_LITTLE; kind++) {
		g_autoptr(GArray) findings = doctor_examine(fake_machine(kind));

		for (guint i = 0; i < findings->len; i++) {
			const struct finding *finding = &g_array_index(findings, struct finding, i);
			g_autofree char *text = g_strjoin(" ", finding->check, finding->detail,
							  finding->cure, NULL);

			if (g_regex_match_simple("Intel|AMD|PEBS|IBS|TSC", text, 0, 0))
				fail_msg("%s", text);
		}
	}
}

static void each_setting_has_its_cure(void **state)
{
	static const struct {
		const char *path, *text, *check;
		enum health health;
		const char *part;
	} cases[] = {
		{ "sys/kernel/btf/vmlinux", NULL, "BTF", HEALTH_BROKEN, "CONFIG_DEBUG_INFO_BTF" },
		{ "sys/kernel/security/lockdown", "none integrity [confidentiality]", "lockdown",
		  HEALTH_BROKEN, "lockdown=integrity" },
		{ "sys/kernel/security/lockdown", "none [integrity] confidentiality", "lockdown",
		  HEALTH_GOOD, "allows profiling" },
		{ "proc/sys/kernel/osrelease", "5.15.0-91", "kernel", HEALTH_BROKEN,
		  "6.1 or later" },
		{ "proc/sys/kernel/osrelease", "6.1.35", "kernel", HEALTH_LIMITED, "can lock up" },
		{ "proc/sys/kernel/osrelease", "10.0", "kernel", HEALTH_GOOD, "10.0" },
		{ "proc/sys/kernel/osrelease", "6.1.128", "uprobes", HEALTH_LIMITED, "may panic" },
		{ "proc/sys/kernel/osrelease", "6.13.2", "uprobes", HEALTH_LIMITED, "seccomp" },
		{ "proc/sys/kernel/osrelease", "6.12.19", "uprobes", HEALTH_GOOD, "--heap" },
		{ "proc/sys/kernel/kptr_restrict", "2", "kernel names", HEALTH_LIMITED, "sysctl" },
		{ "proc/sys/kernel/perf_event_max_sample_rate", "750", "sample rate",
		  HEALTH_LIMITED, "750 Hz; raise" },
		{ "sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet",
		  "clock source", HEALTH_LIMITED, "clocksource=tsc" },
		{ "proc/self/uid_map", "0 1000 1", "privileges", HEALTH_BROKEN, "user namespace" },
		{ "proc/self/status", "Name:\tx\nCapEff:\t000000c000000000", "privileges",
		  HEALTH_GOOD, "CAP_BPF and CAP_PERFMON" },
		{ "proc/self/status", "Name:\tx\nCapEff:\t0", "perf_event_paranoid", HEALTH_LIMITED,
		  "kernel code needs privilege" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct machine *machine = fake_machine(FAKE_SKYLAKE);

		fake_machine_write(cases[i].path, cases[i].text);
		assert_finding(machine, cases[i].check, cases[i].health, cases[i].part);
	}
}

static void a_kernel_is_judged_by_its_features(void **state)
{
	const struct machine *machine = fake_machine(FAKE_SKYLAKE);
	g_autofree char *path = g_build_filename(machine->root, "sys/kernel/btf/vmlinux", NULL);
	g_autofree char *btf = NULL;
	size_t size;

	fake_machine_write_btf("bpf_func_id.BPF_FUNC_task_pt_regs");
	fake_machine_write("proc/sys/kernel/osrelease", "6.12.30");
	assert_finding(machine, "kernel", HEALTH_BROKEN, "lacks the BPF helper bpf_loop");

	if (!g_file_get_contents("/sys/kernel/btf/vmlinux", &btf, &size, NULL))
		skip();
	assert_true(g_file_set_contents_full(path, btf, size, 0, 0644, NULL));
	fake_machine_write("proc/sys/kernel/osrelease", "5.14.0-611.5.1.el9_7.x86_64");
	assert_finding(machine, "kernel", HEALTH_GOOD, "5.14.0-611");
}

static int refuse_all(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		      unsigned long flags)
{
	errno = EPERM;
	return -1;
}

static void a_seccomp_filter_is_told_from_a_lack_of_privilege(void **state)
{
	struct machine filtered = *fake_machine(FAKE_SKYLAKE);

	filtered.open_event = refuse_all;
	assert_finding(&filtered, "system calls", HEALTH_BROKEN, "seccomp");
}

static void trials_fit_the_caches(void **state)
{
	static const struct trial expected[] = { { 16 * KIB, .expected = LEVEL_L1 },
						 { 128 * KIB, .expected = LEVEL_L2 },
						 { 4 * MIB, .expected = LEVEL_L3 },
						 { 1024 * MIB, .expected = LEVEL_DRAM } };
	const struct machine *machine = fake_machine(FAKE_SKYLAKE);
	g_autoptr(GArray) measured = selftest_plan(machine, SOURCE_PEBS);
	g_autoptr(GArray) estimated = selftest_plan(machine, SOURCE_TIMER);

	assert_int_equal(measured->len, G_N_ELEMENTS(expected));
	for (guint i = 0; i < measured->len; i++) {
		assert_int_equal(g_array_index(measured, struct trial, i).bytes, expected[i].bytes);
		assert_int_equal(g_array_index(measured, struct trial, i).expected,
				 expected[i].expected);
	}
	assert_int_equal(estimated->len, 2);
	assert_int_equal(g_array_index(estimated, struct trial, 0).expected, LEVEL_CACHE);
}

static enum trial_outcome judge_dram(uint64_t l1, uint64_t remote_dram, uint64_t unknown)
{
	g_autoptr(profile) profile = profile_create(PROFILE_MEMORY);
	const uint64_t counts[LEVEL_COUNT] = {
		[LEVEL_L1] = l1, [LEVEL_REMOTE_DRAM] = remote_dram, [LEVEL_UNKNOWN] = unknown
	};
	struct trial trial = { .expected = LEVEL_DRAM };

	for (int level = 0; level < LEVEL_COUNT; level++) {
		struct sample_key key = { .task = profile_task(profile, &(struct task){}),
					  .op = OP_LOAD,
					  .level = level };

		if (counts[level])
			profile_add(profile, &key, &(struct sample_values){ counts[level] });
	}
	selftest_judge(&trial, profile);
	return trial.outcome;
}

static void wrong_or_missing_levels_fail_the_selftest(void **state)
{
	assert_int_equal(judge_dram(10, 90, 50), TRIAL_RIGHT);
	assert_int_equal(judge_dram(60, 40, 0), TRIAL_WRONG);
	assert_int_equal(judge_dram(0, 5, 1000), TRIAL_TOO_FEW);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_lack_of_hardware_has_its_cause),
		cmocka_unit_test(each_lack_of_spe_has_its_cause),
		cmocka_unit_test(arm_and_power_are_recognised),
		cmocka_unit_test(nothing_of_x86_is_said_elsewhere),
		cmocka_unit_test(each_setting_has_its_cure),
		cmocka_unit_test(a_kernel_is_judged_by_its_features),
		cmocka_unit_test(a_seccomp_filter_is_told_from_a_lack_of_privilege),
		cmocka_unit_test(trials_fit_the_caches),
		cmocka_unit_test(wrong_or_missing_levels_fail_the_selftest),
	};

	atexit(fake_machine_destroy);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
