#include "sys/platform.h"

#include <stdlib.h>

#include "sys/cpus.h"

#define DEVICE_TREE "sys/firmware/devicetree/base/"
#define MIDR_IMPLEMENTER(midr) ((midr) >> 24 & 0xff)
#define MIDR_PART(midr) ((midr) >> 4 & 0xfff)

/* The cores of servers, and of the commonest boards. */
static const struct arm_core {
	uint8_t implementer;
	uint16_t part;
	const char *name;
	bool has_spe;
} arm_cores[] = {
	{ 0x41, 0xd03, "Cortex-A53" },
	{ 0x41, 0xd05, "Cortex-A55" },
	{ 0x41, 0xd07, "Cortex-A57" },
	{ 0x41, 0xd08, "Cortex-A72" },
	{ 0x41, 0xd0b, "Cortex-A76" },
	{ 0x41, 0xd0c, "Neoverse N1", true },
	{ 0x41, 0xd40, "Neoverse V1", true },
	{ 0x41, 0xd49, "Neoverse N2", true },
	{ 0x41, 0xd4f, "Neoverse V2", true },
	{ 0x41, 0xd84, "Neoverse V3", true },
	{ 0x41, 0xd8e, "Neoverse N3", true },
	{ 0x43, 0x0af, "ThunderX2" },
	{ 0x46, 0x001, "A64FX" },
	{ 0x48, 0xd01, "Kunpeng 920", true },
	{ 0x6d, 0xd49, "Cobalt 100", true },
	{ 0xc0, 0xac3, "AmpereOne", true },
	{ 0xc0, 0xac4, "AmpereOne A", true },
};

static const struct arm_core *find_arm_core(uint64_t midr)
{
	for (size_t i = 0; i < G_N_ELEMENTS(arm_cores); i++)
		if (arm_cores[i].implementer == MIDR_IMPLEMENTER(midr) &&
		    arm_cores[i].part == MIDR_PART(midr))
			return &arm_cores[i];
	return NULL;
}

static void append_arm_core(GString *names, uint64_t midr)
{
	const struct arm_core *core = find_arm_core(midr);

	g_string_append(names, names->len ? " and " : "");
	if (core)
		g_string_append(names, core->name);
	else
		g_string_append_printf(names, "an arm64 core with MIDR 0x%08lx", midr);
}

static bool file_holds(const struct machine *machine, const char *path, const char *part)
{
	g_autofree char *text = machine_read(machine, path);

	return text && strstr(text, part);
}

/* Only the firmware tells, by the names that each hypervisor gives its machines. */
static bool arm_is_virtual(const struct machine *machine)
{
	static const char *const products[] = { "Virtual",	   "VMware",	"KVM",
						"Compute Engine",  "OpenStack", "Cloud ECS",
						"cloud-hypervisor" };
	static const char vendor[] = "sys/class/dmi/id/sys_vendor";
	static const char product[] = "sys/class/dmi/id/product_name";

	for (size_t i = 0; i < G_N_ELEMENTS(products); i++)
		if (file_holds(machine, product, products[i]))
			return true;
	return (file_holds(machine, vendor, "Amazon EC2") &&
		!file_holds(machine, product, ".metal")) ||
	       file_holds(machine, vendor, "QEMU") ||
	       file_holds(machine, "sys/hypervisor/type", "xen") ||
	       file_holds(machine, DEVICE_TREE "compatible", "linux,dummy-virt") ||
	       file_holds(machine, DEVICE_TREE "psci/method", "hvc");
}

/* Each kind of core has a PMU of its own. */
void platform_identify_arm(struct machine *machine)
{
	GString *names = g_string_new(NULL);

	for (guint i = 0; i < machine->core_pmus->len; i++) {
		const struct pmu *pmu = machine->core_pmus->pdata[i];

		append_arm_core(
			names,
			machine_midr(machine, pmu->cpus ? g_array_index(pmu->cpus, int, 0) : 0));
	}
	if (!names->len)
		append_arm_core(names, machine_midr(machine, 0));
	g_free(machine->cpu_name);
	machine->cpu_name = g_string_free(names, false);
	machine->is_virtual = arm_is_virtual(machine);
}

/*
 * A partition may run in the mode of an older CPU, which cpuinfo then names. The PMU's driver goes
 * by the real PVR, so its name says which events there are.
 */
void platform_identify_power(struct machine *machine, const char *core, const char *platform)
{
	const struct pmu *pmu = machine_pmu(machine, "cpu");
	g_autofree char *driver = pmu ? pmu_lookup(pmu, "caps", "pmu_name", "") : NULL;

	if (driver && g_ascii_strncasecmp(driver, "POWER", strlen("POWER")) == 0)
		machine->family = strtol(driver + strlen("POWER"), NULL, 10);
	g_free(machine->cpu_name);
	machine->cpu_name = core ? g_strndup(core, strcspn(core, ",")) : NULL;
	machine->is_virtual = !g_strcmp0(platform, "pSeries");
}

bool platform_core_has_spe(const struct machine *machine)
{
	const struct arm_core *core = find_arm_core(machine_midr(machine, 0));

	return core && core->has_spe;
}

bool platform_describes_spe(const struct machine *machine)
{
	g_autofree char *path = g_build_filename(machine->root, "sys/bus/platform/devices", NULL);
	g_autoptr(GDir) devices = g_dir_open(path, 0, NULL);

	for (const char *name; devices && (name = g_dir_read_name(devices));) {
		g_autofree char *file = g_build_filename(name, "modalias", NULL);
		g_autofree char *alias = sysfs_read(path, file);

		if (alias && (strstr(alias, "arm,spe-v1") ||
			      strstr(alias, "arm,statistical-profiling-extension")))
			return true;
	}
	return false;
}
