#include <glib.h>

#include "support/fake_machine.h"
#include "support/test.h"
#include "sys/kernel_faults.h"

static void upstream_releases_are_judged_by_their_fix(void **state)
{
	static const char *const faulty[] = {
		"5.19.17", "6.0.19", "6.1",   "6.1.0-rc8", "6.1.25-37.47.amzn2023.x86_64",
		"6.1.35",  "6.2.16", "6.3.9", "unknown",   "",
	};
	static const char *const sound[] = {
		"5.18.19", "6.1.36", "6.1.112+", "6.3.10-200.fc38.x86_64",
		"6.4.0",   "6.10.2", "7.1.0",	 "6.12.9+bpo-amd64",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(faulty); i++)
		assert_true(kernel_version_can_lock_up(faulty[i], "#1 SMP", NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(sound); i++)
		assert_false(kernel_version_can_lock_up(sound[i], "#1 SMP", NULL));
}

static void debian_names_its_point_release_in_the_version(void **state)
{
	assert_true(kernel_version_can_lock_up(
		"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", NULL));
	assert_false(kernel_version_can_lock_up(
		"6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)", NULL));
	assert_false(kernel_version_can_lock_up(
		"6.1.0-0.deb11.13-amd64", "#1 SMP Debian 6.1.55-1~bpo11+1 (2023-10-08)", NULL));
	assert_true(kernel_version_can_lock_up("6.1.0-9-amd64", "#1 SMP Debian 5.10.191-1", NULL));
}

static void ubuntu_names_it_in_the_signature(void **state)
{
	const char *version = "#1-Ubuntu SMP PREEMPT_DYNAMIC";

	assert_true(kernel_version_can_lock_up("6.1.0-1036-oem", version, NULL));
	assert_false(kernel_version_can_lock_up("6.1.0-1036-oem", version,
						"Ubuntu 6.1.0-1036.36-oem 6.1.73\n"));
	assert_true(kernel_version_can_lock_up("6.2.0-20-generic", version,
					       "Ubuntu 6.2.0-20.20-generic 6.2.6\n"));
	assert_false(kernel_version_can_lock_up("6.8.0-31-generic", version, NULL));
}

static void return_probes_trip_seccomp_between_their_system_call_and_its_fix(void **state)
{
	static const char *const faulty[] = {
		"6.11.0-29-generic", "6.11.11", "6.12", "6.12.12+bpo-amd64",
		"6.12.13",	     "6.13.2",	"",
	};
	static const char *const sound[] = {
		"6.1.0-31-amd64", "6.10.14", "6.12.14", "6.12.100+deb13-amd64",
		"6.13.3",	  "6.14.0",  "7.11.0",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(faulty); i++)
		assert_true(kernel_version_trips_seccomp(faulty[i], "#1 SMP", NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(sound); i++)
		assert_false(kernel_version_trips_seccomp(sound[i], "#1 SMP", NULL));
	assert_false(kernel_version_trips_seccomp("6.12.0-1-amd64", "#1 Debian 6.12.15-1", NULL));
	assert_false(kernel_version_trips_seccomp("6.12.0-16-generic", "#16-Ubuntu",
						  "Ubuntu 6.12.0-16.16-generic 6.12.14\n"));
}

static void call_chains_race_uprobes_between_the_backports_and_their_fix(void **state)
{
	static const char *const faulty[] = { "6.1.113",	   "6.1.130", "6.6.55",
					      "6.6.58-talos",	   "6.6.82",  "6.10.14",
					      "6.11.0-29-generic", "6.12.18", "" };
	static const char *const sound[] = { "5.14.0-362.el9", "6.1.112", "6.1.131",
					     "6.6.54",	       "6.6.83",  "6.8.0-31-generic",
					     "6.12.19",	       "6.13",	  "7.0" };
	const struct machine *machine = fake_machine(FAKE_SKYLAKE);

	for (size_t i = 0; i < G_N_ELEMENTS(faulty); i++)
		assert_true(kernel_version_races_uprobes(faulty[i], "#1 SMP", NULL, machine));
	for (size_t i = 0; i < G_N_ELEMENTS(sound); i++)
		assert_false(kernel_version_races_uprobes(sound[i], "#1 SMP", NULL, machine));
	assert_true(kernel_version_races_uprobes("6.1.0-31-amd64", "#1 Debian 6.1.128-1", NULL,
						 machine));
	assert_false(kernel_version_races_uprobes("6.1.0-33-amd64", "#1 Debian 6.1.133-1", NULL,
						  machine));

	fake_machine_write_btf("uprobe_task.auprobe");
	assert_true(kernel_version_races_uprobes("6.8.0-60-generic", "#1 SMP", NULL, machine));
	assert_false(kernel_version_races_uprobes("6.12.19", "#1 SMP", NULL, machine));
	fake_machine_destroy();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(upstream_releases_are_judged_by_their_fix),
		cmocka_unit_test(debian_names_its_point_release_in_the_version),
		cmocka_unit_test(ubuntu_names_it_in_the_signature),
		cmocka_unit_test(return_probes_trip_seccomp_between_their_system_call_and_its_fix),
		cmocka_unit_test(call_chains_race_uprobes_between_the_backports_and_their_fix),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
