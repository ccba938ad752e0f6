#include "sys/support.h"

#include <linux/capability.h>
#include <sys/mman.h>

#include "sys/platform.h"

/* Hardware needs some microseconds for so many cycles. */
#define TRIAL_PERIOD 20000
#define TRIAL_CLOCKS (CLOCKS_PER_SEC / 25)

struct obstacle obstacle_to_counters(const struct machine *machine)
{
	if (machine->core_pmus->len)
		return (struct obstacle){};
	if (machine->is_virtual)
		return (struct obstacle){
			"this virtual machine has no PMU",
			"use a bare-metal machine, or have the hypervisor pass the PMU through",
		};
	return (struct obstacle){
		"the kernel found no PMU in this CPU",
		vendor_is_x86(machine->vendor)
			? "see 'Performance Events' in dmesg; a newer kernel may know the CPU"
			: "see 'perf' in dmesg; a newer kernel or firmware may know the CPU",
	};
}

/* False also if the trial cannot be made. */
static bool cycles_give_no_sample(const struct machine *machine)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = TRIAL_PERIOD,
		.exclude_kernel = true,
	};
	autoclose int fd = machine->open_event(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t size = 2 * (size_t)getpagesize();
	volatile struct perf_event_mmap_page *ring = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return false;
	/* Reading the clock is kernel time, which the event leaves out. */
	for (clock_t end = clock() + TRIAL_CLOCKS; !ring->data_head && clock() < end;)
		for (int i = 0; i < 10 * TRIAL_PERIOD && !ring->data_head; i++)
			;

	bool is_silent = !ring->data_head;

	munmap((void *)ring, size);
	return is_silent;
}

struct obstacle obstacle_to_interrupts(const struct machine *machine)
{
	if (machine->vendor != VENDOR_POWER || !machine->is_virtual ||
	    !cycles_give_no_sample(machine))
		return (struct obstacle){};
	return (struct obstacle){
		"this virtual machine's PMU raises no interrupts, and so gives no samples",
		"use a real POWER CPU, with KVM or PowerVM or without",
	};
}

static struct obstacle obstacle_to_ibs(const struct machine *machine)
{
	if (machine_has_flag(machine, "ibs"))
		return (struct obstacle){
			"the CPU has IBS, but the kernel could not set it up",
			"see 'IBS' in dmesg, and update the firmware",
		};
	if (machine->is_virtual)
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
	if (machine->is_virtual)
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

/* KASLR turns KPTI on for older cores that need none, and sysfs does not show that. */
static bool may_have_kpti(const struct machine *machine)
{
	static const char *const switches[] = { "kpti=off", "kpti=0", "kpti=n", "kpti=no" };
	g_autofree char *line = machine_read(machine, "proc/cmdline");
	g_auto(GStrv) words = g_strsplit(line ?: "", " ", -1);

	for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
		if (g_strv_contains((const char **)words, switches[i]))
			return false;
	return true;
}

static struct obstacle obstacle_to_spe_driver(const struct machine *machine)
{
	g_autofree char *meltdown =
		machine_read(machine, "sys/devices/system/cpu/vulnerabilities/meltdown");
	g_autofree char *driver =
		g_build_filename(machine->root, "sys/bus/platform/drivers/arm_spe_pmu", NULL);

	if (meltdown && strstr(meltdown, "PTI"))
		return (struct obstacle){
			"the CPU has SPE, but page table isolation (KPTI) keeps the kernel from "
			"using it",
			"boot with kpti=off, if you can do without this CPU's defence against "
			"Meltdown",
		};
	if (!g_file_test(driver, G_FILE_TEST_IS_DIR))
		return (struct obstacle){
			"the CPU has SPE, but its driver is not loaded",
			"run 'modprobe arm_spe_pmu'; Ubuntu has that module in linux-modules-extra",
		};
	if (may_have_kpti(machine))
		return (struct obstacle){
			"the CPU has SPE, but its driver refused it, as it does under page table "
			"isolation (KPTI)",
			"boot with kpti=off; 'arm_spe_pmu' in dmesg confirms the cause",
		};
	return (struct obstacle){
		"the CPU has SPE, but its driver refused it",
		"see 'arm_spe_pmu' in dmesg, and update the firmware",
	};
}

static struct obstacle obstacle_to_spe(const struct machine *machine)
{
	if (machine_spe(machine))
		return (struct obstacle){};
	if (platform_describes_spe(machine))
		return obstacle_to_spe_driver(machine);
	if (machine->is_virtual)
		return (struct obstacle){
			"this virtual machine has no SPE",
			"use a bare-metal machine; KVM gives SPE to no guest",
		};
	if (platform_core_has_spe(machine))
		return (struct obstacle){
			"this kind of core has SPE, but the firmware does not tell the kernel of "
			"it",
			"enable SPE in the firmware set-up, or update the firmware; the kernel "
			"needs CONFIG_ARM_SPE_PMU",
		};
	return (struct obstacle){
		"the kernel found no SPE in this CPU",
		"use a CPU that has it, such as a Neoverse",
	};
}

static struct obstacle obstacle_to_marking(const struct machine *machine)
{
	if (machine->family == 8)
		return (struct obstacle){
			"POWER8 has no mem-loads event",
			"use Power9 or later, or give -e mem_access, which has levels but no "
			"latency",
		};
	return (struct obstacle){
		"the kernel has only a generic driver for this CPU's PMU, with no mem-loads event",
		"use a kernel that knows the CPU",
	};
}

struct obstacle obstacle_to_memory_sampling(const struct machine *machine)
{
	if (machine->vendor == VENDOR_ARM)
		return obstacle_to_spe(machine);
	if (machine_pmu(machine, "ibs_op"))
		return (struct obstacle){};
	for (guint i = 0; i < machine->core_pmus->len; i++)
		if (pmu_has_event(machine->core_pmus->pdata[i], "mem-loads"))
			return (struct obstacle){};
	if (!machine->core_pmus->len)
		return obstacle_to_counters(machine);
	if (machine->vendor == VENDOR_POWER)
		return obstacle_to_marking(machine);
	return machine->vendor == VENDOR_AMD ? obstacle_to_ibs(machine) : obstacle_to_pebs(machine);
}

struct obstacle obstacle_to_branches(const struct machine *machine)
{
	static const char cure[] =
		"leave out -b: -f llvm-profile and -f bolt work from plain samples too";

	if (machine->core_pmus->len && pmu_capability(machine->core_pmus->pdata[0], "branches"))
		return (struct obstacle){};
	if (machine->vendor == VENDOR_POWER)
		return (struct obstacle){ "hotmap does not read POWER's branch records", cure };
	if (machine->is_virtual)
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
