#include "doctor/checks.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <stdlib.h>

#include "base/text.h"
#include "event/catalog.h"
#include "event/plan.h"
#include "profile/names.h"
#include "sys/kernel_faults.h"
#include "sys/kernel_features.h"
#include "sys/support.h"

#define OLDEST_KERNEL "6.1"
/* Below this the kernel has cut the limit so far that a usual -F is refused. */
#define LOW_SAMPLE_RATE_HZ 5000
#define TRIAL_PERIOD 0x100000

const char *const health_names[] = { "ok", "limited", "broken", "info" };

struct examination {
	const struct machine *machine;
	struct catalog *catalog;
	GArray *findings;
	const char *check; /* the one under way */
};

G_GNUC_PRINTF(4, 5)
static void report(struct examination *exam, enum health health, const char *cure,
		   const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct finding finding = { exam->check, health, g_strdup_vprintf(format, arguments), cure };

	va_end(arguments);
	g_array_append_val(exam->findings, finding);
}

static bool report_obstacle(struct examination *exam, enum health health, struct obstacle obstacle)
{
	if (obstacle.cause)
		report(exam, health, obstacle.cure, "%s", obstacle.cause);
	return obstacle.cause;
}

static bool may_profile(const struct machine *machine)
{
	return machine_grants(machine, CAP_SYS_ADMIN) ||
	       (machine_grants(machine, CAP_BPF) && machine_grants(machine, CAP_PERFMON));
}

/* The first event of the text, opened once; else NULL with errno set. A period makes it sample. */
static struct event *try_event(struct examination *exam, const char *text, uint64_t period)
{
	g_autoptr(GPtrArray) events = events_create();

	if (!catalog_parse(exam->catalog, text, events, NULL))
		return NULL;

	g_autoptr(event) event = g_ptr_array_steal_index(events, 0);

	event->attr.sample_period = period;
	return event_try(event, NULL) ? g_steal_pointer(&event) : NULL;
}

static void check_kernel(struct examination *exam)
{
	g_autofree char *release = machine_read(exam->machine, "proc/sys/kernel/osrelease");
	g_autofree char *version = machine_read(exam->machine, "proc/sys/kernel/version");
	g_autofree char *signature = machine_read(exam->machine, "proc/version_signature");
	const char *missing;
	bool probed = kernel_features_probe(exam->machine, &missing);

	if (missing)
		report(exam, HEALTH_BROKEN, "use Linux " OLDEST_KERNEL " or later",
		       "Linux %s lacks %s", release ?: "here", missing);
	else if (!probed && release && strverscmp(release, OLDEST_KERNEL) < 0)
		report(exam, HEALTH_BROKEN, "use Linux " OLDEST_KERNEL " or later",
		       "Linux %s may be too old; without BTF, its features cannot be probed",
		       release);
	else if (release && kernel_version_can_lock_up(release, version ?: "", signature))
		report(exam, HEALTH_LIMITED, "use Linux 6.1.36, 6.3.10, 6.4 or later",
		       "Linux %s can lock up when BPF reads user memory, so hotmap does not",
		       release);
	else
		report(exam, HEALTH_GOOD, NULL, "Linux %s", release ?: "of unknown release");
}

static void check_uprobes(struct examination *exam)
{
	static const char cure[] = "use Linux 6.1.131, 6.6.83, 6.12.19, 6.13.3 or later";
	g_autofree char *release = machine_read(exam->machine, "proc/sys/kernel/osrelease");
	g_autofree char *version = machine_read(exam->machine, "proc/sys/kernel/version");
	g_autofree char *signature = machine_read(exam->machine, "proc/version_signature");

	if (vendor_is_x86(exam->machine->vendor) &&
	    kernel_version_trips_seccomp(release ?: "", version, signature))
		report(exam, HEALTH_LIMITED, cure,
		       "a return probe can kill a process under seccomp, so --heap is off");
	else if (vendor_is_x86(exam->machine->vendor) &&
		 kernel_version_races_uprobes(release ?: "", version, signature, exam->machine))
		report(exam, HEALTH_LIMITED, cure,
		       "uprobes beside PEBS or IBS may panic this kernel, so --heap is off with "
		       "those");
	else
		report(exam, HEALTH_GOOD, NULL, "no known fault stands in the way of --heap");
}

static void check_privileges(struct examination *exam)
{
	if (may_profile(exam->machine))
		report(exam, HEALTH_GOOD, NULL, "%s",
		       machine_grants(exam->machine, CAP_SYS_ADMIN) ? "CAP_SYS_ADMIN"
								    : "CAP_BPF and CAP_PERFMON");
	else if (machine_in_user_namespace(exam->machine))
		report(exam, HEALTH_BROKEN,
		       "run on the host, or in a container that real root runs",
		       "this is a user namespace, whose root may not load BPF programs");
	else
		report(exam, HEALTH_BROKEN, "run as root (sudo), or with CAP_BPF and CAP_PERFMON",
		       "this user may not load BPF programs, which all sampling needs");
}

static void check_btf(struct examination *exam)
{
	g_autofree char *path =
		g_build_filename(exam->machine->root, "sys/kernel/btf/vmlinux", NULL);

	if (g_file_test(path, G_FILE_TEST_EXISTS))
		report(exam, HEALTH_GOOD, NULL, "the kernel describes its types");
	else
		report(exam, HEALTH_BROKEN,
		       exam->machine->vendor == VENDOR_POWER
			       ? "use a kernel with CONFIG_DEBUG_INFO_BTF, which Debian 12's 6.1 "
				 "lacks on POWER: install linux-image-6.12-powerpc64le-64k; in a "
				 "container, mount /sys"
			       : "use a kernel with CONFIG_DEBUG_INFO_BTF; in a container, mount "
				 "/sys",
		       "there is no /sys/kernel/btf/vmlinux");
}

static void check_lockdown(struct examination *exam)
{
	g_autofree char *modes = machine_read(exam->machine, "sys/kernel/security/lockdown");

	if (!modes)
		report(exam, HEALTH_NEUTRAL, NULL,
		       "not shown: no lockdown module, or no securityfs");
	else if (strstr(modes, "[confidentiality]"))
		report(exam, HEALTH_BROKEN, "boot with lockdown=integrity",
		       "confidentiality mode forbids BPF to read the kernel");
	else
		report(exam, HEALTH_GOOD, NULL, "%s",
		       strstr(modes, "[integrity]") ? "integrity mode, which allows profiling"
						    : "off");
}

static void check_paranoid(struct examination *exam)
{
	const struct machine *machine = exam->machine;

	if (!report_obstacle(exam, HEALTH_BROKEN, obstacle_to_events(machine, false, false)) &&
	    !report_obstacle(exam, HEALTH_LIMITED, obstacle_to_events(machine, false, true)) &&
	    !report_obstacle(exam, HEALTH_LIMITED, obstacle_to_events(machine, true, true)))
		report(exam, HEALTH_GOOD, NULL, "%ld, which does not limit this user",
		       machine_sysctl(machine, "perf_event_paranoid", 2));
}

/* Capabilities do not tell of a seccomp filter or a security module. Only a trial does. */
static void check_system_calls(struct examination *exam)
{
	static const char cure[] = "allow it in the seccomp profile or security module; give a "
				   "container CAP_PERFMON and CAP_BPF";
	g_autoptr(event) timer = try_event(exam, "cpu-clock:u", TRIAL_PERIOD);

	if (!timer && obstacle_to_events(exam->machine, false, false).cause)
		report(exam, HEALTH_NEUTRAL, NULL, "not tried, for want of privilege");
	else if (!timer)
		report(exam, HEALTH_BROKEN, cure, "perf_event_open is refused");
	else if (!may_profile(exam->machine) || exam->machine != machine_host())
		report(exam, HEALTH_GOOD, NULL, "perf_event_open works; bpf was not tried");
	else if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) != 1)
		report(exam, HEALTH_BROKEN, cure, "bpf refuses perf_event programs");
	else
		report(exam, HEALTH_GOOD, NULL, "perf_event_open and bpf work");
}

static void check_kernel_names(struct examination *exam)
{
	const struct machine *machine = exam->machine;
	int64_t restriction = machine_sysctl(machine, "kptr_restrict", 0);

	if (restriction >= 2)
		report(exam, HEALTH_LIMITED, "set kernel.kptr_restrict to 1 with sysctl",
		       "kernel.kptr_restrict is 2, so kernel frames have no names");
	else if (machine_grants(machine, CAP_SYSLOG) ||
		 (restriction == 0 && machine_sysctl(machine, "perf_event_paranoid", 2) <= 1))
		report(exam, HEALTH_GOOD, NULL, "/proc/kallsyms gives addresses");
	else
		report(exam, HEALTH_LIMITED, "run as root (sudo), or with CAP_SYSLOG",
		       "/proc/kallsyms hides its addresses from this user");
}

static void check_hypervisor(struct examination *exam)
{
	report(exam, HEALTH_NEUTRAL, NULL, "%s",
	       exam->machine->is_virtual ? "yes: it decides which parts of the PMU are visible"
	       : exam->machine->vendor == VENDOR_ARM ? "none that the firmware shows"
						     : "none");
}

static void check_counters(struct examination *exam)
{
	const GPtrArray *pmus = exam->machine->core_pmus;

	if (report_obstacle(exam, HEALTH_LIMITED, obstacle_to_counters(exam->machine)) ||
	    report_obstacle(exam, HEALTH_LIMITED, obstacle_to_interrupts(exam->machine)))
		return;

	g_autoptr(GString) names = g_string_new(NULL);
	g_autoptr(event) cycles = try_event(exam, "cycles:u", 0);

	for (guint i = 0; i < pmus->len; i++)
		g_string_append_printf(names, "%s%s", i ? " and " : "",
				       ((struct pmu *)pmus->pdata[i])->name);
	if (!cycles && !obstacle_to_events(exam->machine, false, false).cause)
		report(exam, HEALTH_LIMITED, "'hotmap list cycles' says why",
		       "there is a PMU (%s), but cycles does not open", names->str);
	else
		report(exam, HEALTH_GOOD, NULL, "%s%s", names->str,
		       exam->machine->vendor != VENDOR_POWER &&
				       machine_sysctl(exam->machine, "nmi_watchdog", 0)
			       ? "; the NMI watchdog holds one counter"
			       : "");
}

static void check_pebs(struct examination *exam)
{
	const struct machine *machine = exam->machine;

	if (machine->vendor == VENDOR_AMD || machine_pmu(machine, "ibs_op")) {
		report(exam, HEALTH_NEUTRAL, NULL, "only Intel CPUs have it");
		return;
	}
	if (report_obstacle(exam, HEALTH_LIMITED, obstacle_to_memory_sampling(machine)))
		return;

	const struct pmu *pmu = machine->core_pmus->pdata[0];

	if (!pmu_has_event(pmu, "mem-stores"))
		report(exam, HEALTH_LIMITED, "for stores, use --source timer, or a newer CPU",
		       "loads only: this CPU has no mem-stores event");
	else
		report(exam, HEALTH_GOOD, NULL, "loads and stores%s%s",
		       machine->core_pmus->len > 1 ? ", on a hybrid CPU" : "",
		       pmu_has_event(pmu, "mem-loads-aux") ? "; mem-loads-aux leads the loads"
							   : "");
}

static void check_ibs(struct examination *exam)
{
	const struct pmu *ibs = machine_pmu(exam->machine, "ibs_op");

	if (ibs)
		report(exam, HEALTH_GOOD, NULL, "loads and stores%s",
		       ibs_reports_hitm(exam->machine, ibs) ? ""
							    : "; this CPU does not report HITM");
	else if (exam->machine->vendor != VENDOR_AMD)
		report(exam, HEALTH_NEUTRAL, NULL, "only AMD CPUs have it");
	else
		report_obstacle(exam, HEALTH_LIMITED, obstacle_to_memory_sampling(exam->machine));
}

static void check_spe(struct examination *exam)
{
	if (!report_obstacle(exam, HEALTH_LIMITED, obstacle_to_memory_sampling(exam->machine)))
		report(exam, HEALTH_GOOD, NULL, "%s: loads and stores",
		       machine_spe(exam->machine)->name);
}

static void check_marked_events(struct examination *exam)
{
	if (!report_obstacle(exam, HEALTH_LIMITED, obstacle_to_interrupts(exam->machine)) &&
	    !report_obstacle(exam, HEALTH_LIMITED, obstacle_to_memory_sampling(exam->machine)))
		report(exam, HEALTH_GOOD, NULL, "loads and stores, in turns");
}

static void check_precise_level(struct examination *exam)
{
	const struct machine *machine = exam->machine;

	if (!vendor_is_x86(machine->vendor)) {
		report(exam, HEALTH_NEUTRAL, NULL,
		       "0: samples land some instructions late; only %s exact IPs",
		       machine->vendor == VENDOR_ARM ? "SPE has" : "marked events have");
		return;
	}
	if (machine_pmu(machine, "ibs_op")) {
		report(exam, HEALTH_GOOD, NULL, "exact IPs through IBS, for cycles, r076 and r0c1");
		return;
	}

	int level = machine->core_pmus->len
			    ? pmu_capability(machine->core_pmus->pdata[0], "max_precise")
			    : 0;
	g_autoptr(event) cycles = level ? try_event(exam, "cycles:uP", TRIAL_PERIOD) : NULL;

	if (cycles)
		level = cycles->attr.precise_ip;
	if (level >= 2)
		report(exam, HEALTH_GOOD, NULL, "%d: samples have the exact IP", level);
	else if (level == 1)
		report(exam, HEALTH_LIMITED, "blame the instruction before the one that is shown",
		       "1: samples have the IP of the next instruction");
	else
		report(exam, HEALTH_LIMITED,
		       obstacle_to_memory_sampling(machine).cure ?: "leave out the p modifier",
		       "0: samples land some instructions late");
}

static void check_branch_records(struct examination *exam)
{
	struct obstacle obstacle = obstacle_to_branches(exam->machine);

	if (obstacle.cause) {
		report(exam, HEALTH_NEUTRAL, NULL, "%s; only -b needs them", obstacle.cause);
		return;
	}

	const struct pmu *pmu = exam->machine->core_pmus->pdata[0];

	report(exam, HEALTH_GOOD, NULL, "%d with each sample%s", pmu_capability(pmu, "branches"),
	       pmu_has_event(pmu, BRS_EVENT) ? " of " BRS_EVENT ", and no mispredictions" : "");
}

static void check_intel_pt(struct examination *exam)
{
	const struct machine *machine = exam->machine;
	const char *state = machine->vendor != VENDOR_INTEL ? "only Intel CPUs have it"
			    : machine_has_flag(machine, "intel_pt")
				    ? "the kernel has no driver for it"
			    : machine->is_virtual ? "the hypervisor hides it"
						  : "this CPU lacks it";

	report(exam, HEALTH_NEUTRAL, NULL,
	       "%s; 'hotmap report' reads what '" PT_COMMAND "' writes%s",
	       machine_pmu(machine, "intel_pt") ? "present" : state,
	       machine_pmu(machine, "intel_pt") ? "" : " elsewhere");
}

static void check_clock_source(struct examination *exam)
{
	g_autofree char *clock = machine_read(
		exam->machine, "sys/devices/system/clocksource/clocksource0/current_clocksource");

	if (!clock)
		report(exam, HEALTH_NEUTRAL, NULL, "not shown");
	else if (!vendor_is_x86(exam->machine->vendor) || strstr(clock, "tsc") ||
		 g_str_equal(clock, "kvm-clock"))
		report(exam, HEALTH_GOOD, NULL, "%s", clock);
	else
		report(exam, HEALTH_LIMITED, "boot with clocksource=tsc, if the TSC is stable",
		       "%s is slow to read, so the timer source may not tell cache from DRAM",
		       clock);
}

static void check_sample_rate(struct examination *exam)
{
	int64_t most_hz = machine_sysctl(exam->machine, "perf_event_max_sample_rate", 0);
	bool low = most_hz < LOW_SAMPLE_RATE_HZ;

	report(exam, low ? HEALTH_LIMITED : HEALTH_GOOD,
	       low ? "raise kernel.perf_event_max_sample_rate with sysctl; the kernel lowers it "
		     "when interrupts are slow"
		   : NULL,
	       "up to %s Hz", COUNT_TEXT(most_hz));
}

static void check_event_names(struct examination *exam)
{
	const char *model = catalog_model(exam->catalog);

	if (model)
		report(exam, HEALTH_GOOD, NULL, "libpfm4's %s (%s)", model,
		       libpfm_model_description(model));
	else if (exam->machine->vendor == VENDOR_ARM && exam->machine->core_pmus->len)
		report(exam, HEALTH_GOOD, NULL,
		       "the architecture's, from sysfs; for the core's own, give --event-list");
	else
		report(exam, HEALTH_LIMITED, "give its vendor's JSON list with --event-list",
		       "libpfm4 does not know this CPU, so vendor names are missing");
}

static void check_memory_source(struct examination *exam)
{
	struct sampling_request request = { PROFILE_MEMORY, .machine = exam->machine };
	g_autoptr(sampling_plan) plan =
		may_profile(exam->machine) ? sampling_plan_create(&request, NULL) : NULL;

	if (!plan) {
		report(exam, HEALTH_NEUTRAL, NULL, "none, until what is broken above is mended");
		return;
	}

	enum source source = ((struct event *)plan->events->pdata[0])->source;
	bool measured = source_is_measured(source);

	if (!measured && !has_timer_source(exam->machine)) {
		report(exam, HEALTH_NEUTRAL, NULL, "%s: 'hotmap mem' gives %s",
		       source_names[source],
		       source == SOURCE_COUNTERS ? "levels, but no addresses"
						 : "addresses, but no levels");
		return;
	}
	report(exam, measured ? HEALTH_GOOD : HEALTH_NEUTRAL, NULL,
	       "%s: 'hotmap mem' %s; 'hotmap doctor --selftest' checks them", source_names[source],
	       measured ? "measures levels" : "can only estimate levels");
}

#define ON(vendor) (1U << (vendor))
#define ON_X86 (ON(VENDOR_OTHER) | ON(VENDOR_INTEL) | ON(VENDOR_AMD))

static const struct {
	const char *name;
	void (*run)(struct examination *exam);
	unsigned int vendors; /* 0 for all */
} checks[] = {
	{ "kernel", check_kernel },
	{ "privileges", check_privileges },
	{ "BTF", check_btf },
	{ "lockdown", check_lockdown },
	{ "perf_event_paranoid", check_paranoid },
	{ "system calls", check_system_calls },
	{ "kernel names", check_kernel_names },
	{ "hypervisor", check_hypervisor },
	{ "counters", check_counters },
	{ "PEBS", check_pebs, ON_X86 },
	{ "IBS", check_ibs, ON_X86 },
	{ "SPE", check_spe, ON(VENDOR_ARM) },
	{ "marked events", check_marked_events, ON(VENDOR_POWER) },
	{ "precise level", check_precise_level },
	{ "branch records", check_branch_records },
	{ "Intel PT", check_intel_pt, ON_X86 },
	{ "clock source", check_clock_source, ON_X86 | ON(VENDOR_ARM) },
	{ "sample rate", check_sample_rate },
	{ "event names", check_event_names },
	{ "memory source", check_memory_source },
	{ "uprobes", check_uprobes },
};

static void clear_finding(void *finding)
{
	g_free(((struct finding *)finding)->detail);
}

GArray *doctor_examine(const struct machine *machine)
{
	g_autoptr(catalog) catalog = catalog_create(machine, NULL, NULL, NULL);
	struct examination exam = { machine, catalog,
				    g_array_new(false, false, sizeof(struct finding)), "CPU" };

	g_array_set_clear_func(exam.findings, clear_finding);
	report(&exam, HEALTH_NEUTRAL, NULL, "%s", machine->cpu_name ?: "unknown");
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		exam.check = checks[i].name;
		if (!checks[i].vendors || checks[i].vendors & ON(machine->vendor))
			checks[i].run(&exam);
	}
	return exam.findings;
}
