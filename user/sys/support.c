#include "sys/support.h"

#include <linux/capability.h>

static bool is_virtual(const struct machine *machine)
{
	return machine_has_flag(machine, "hypervisor");
}

struct obstacle obstacle_to_counters(const struct machine *machine)
{
	if (machine->core_pmus->len)
		return (struct obstacle){};
	if (is_virtual(machine))
		return (struct obstacle){
			"this virtual machine has no PMU",
			"use a bare-metal machine, or have the hypervisor pass the PMU through",
		};
	return (struct obstacle){
		"the kernel found no PMU in this CPU",
		"see 'Performance Events' in dmesg; a newer kernel may know the CPU",
	};
}

static struct obstacle obstacle_to_ibs(const struct machine *machine)
{
	if (machine_has_flag(machine, "ibs"))
		return (struct obstacle){
			"the CPU has IBS, but the kernel could not set it up",
			"see 'IBS' in dmesg, and update the firmware",
		};
	if (is_virtual(machine))
		return (struct obstacle){
			"this AMD CPU has counters, but its IBS is off in the firmware or hidden "
			"by "
			"the hypervisor",
			"use a bare-metal machine, and enable IBS in its firmware set-up",
		};
	return (struct obstacle){
		"this AMD CPU has counters, but its IBS is off in the firmware",
		"enable IBS in the firmware set-up, under AMD CBS, CPU Common Options",
	};
}

static struct obstacle obstacle_to_pebs(const struct machine *machine)
{
	if (pmu_capability(machine->core_pmus->pdata[0], "max_precise"))
		return (struct obstacle){
			"this CPU has PEBS, but the kernel has no mem-loads event for it",
			"use a newer kernel; older Atom cores cannot sample loads at all",
		};
	if (is_virtual(machine))
		return (struct obstacle){
			"this virtual machine has counters but no PEBS",
			"use a bare-metal machine, or have the hypervisor pass PEBS through "
			"(KVM can from Ice Lake on)",
		};
	return (struct obstacle){
		"this CPU has counters but no PEBS",
		"see 'PEBS' in dmesg; a newer kernel or microcode may enable it",
	};
}

struct obstacle obstacle_to_memory_sampling(const struct machine *machine)
{
	if (machine_pmu(machine, "ibs_op"))
		return (struct obstacle){};
	for (guint i = 0; i < machine->core_pmus->len; i++)
		if (pmu_has_event(machine->core_pmus->pdata[i], "mem-loads"))
			return (struct obstacle){};
	if (!machine->core_pmus->len)
		return obstacle_to_counters(machine);
	return machine->vendor == VENDOR_AMD ? obstacle_to_ibs(machine) : obstacle_to_pebs(machine);
}

struct obstacle obstacle_to_branches(const struct machine *machine)
{
	static const char cure[] =
		"leave out -b: -f llvm-profile and -f bolt work from plain samples too";

	if (machine->core_pmus->len && pmu_capability(machine->core_pmus->pdata[0], "branches"))
		return (struct obstacle){};
	if (is_virtual(machine))
		return (struct obstacle){ "this virtual machine has no branch records", cure };
	return (struct obstacle){ "the kernel found no branch records in this CPU", cure };
}

struct obstacle obstacle_to_events(const struct machine *machine, bool whole_cpu, bool kernel_mode)
{
	int64_t paranoid = machine_sysctl(machine, "perf_event_paranoid", 2);

	if (machine_grants(machine, CAP_SYS_ADMIN))
		return (struct obstacle){};
	if (paranoid >= 3)
		return (struct obstacle){
			"kernel.perf_event_paranoid is over 2, which keeps all events for root",
			"run as root (sudo); CAP_PERFMON is not enough at this setting",
		};
	if (machine_grants(machine, CAP_PERFMON))
		return (struct obstacle){};
	if (whole_cpu && paranoid > 0)
		return (struct obstacle){
			"kernel.perf_event_paranoid is over 0, so watching a whole CPU needs "
			"privilege",
			"run as root (sudo), or with CAP_PERFMON",
		};
	if (kernel_mode && paranoid > 1)
		return (struct obstacle){
			"kernel.perf_event_paranoid is 2, so watching kernel code needs privilege",
			"run as root (sudo), or with CAP_PERFMON",
		};
	return (struct obstacle){};
}

/* Zen 3 leaves the bit unset, and nothing says that CPUs before Zen set it. */
bool ibs_reports_hitm(const struct machine *machine, const struct pmu *ibs)
{
	return pmu_capability(ibs, "zen4_ibs_extensions") ||
	       machine->family == AMD_FIRST_ZEN_FAMILY;
}
