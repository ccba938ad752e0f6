#include "sys/machine.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "sys/cpus.h"
#include "sys/platform.h"

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		      unsigned long flags)
{
	return syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
}

static void note_cpu_fact(struct machine *machine, const char *key, const char *value)
{
	if (g_str_equal(key, "vendor_id"))
		machine->vendor = g_str_equal(value, "GenuineIntel")   ? VENDOR_INTEL
				  : g_str_equal(value, "AuthenticAMD") ? VENDOR_AMD
								       : VENDOR_OTHER;
	else if (g_str_equal(key, "CPU implementer"))
		machine->vendor = VENDOR_ARM;
	else if (g_str_equal(key, "revision") && strstr(value, "(pvr "))
		machine->vendor = VENDOR_POWER;
	else if (g_str_equal(key, "cpu family"))
		machine->family = strtol(value, NULL, 10);
	else if (g_str_equal(key, "model name") && !machine->cpu_name)
		machine->cpu_name = g_strdup(value);
	else if (g_str_equal(key, "flags") && !machine->cpu_flags)
		machine->cpu_flags = g_strsplit(value, " ", -1);
}

/* The whole file is slow on a large machine, and only POWER has a fact past its first CPU. */
static void read_cpu(struct machine *machine)
{
	g_autofree char *path = g_build_filename(machine->root, "proc/cpuinfo", NULL);
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *line = NULL, *core = NULL, *platform = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *colon = strchr(line, ':');

		if (!colon && machine->vendor != VENDOR_POWER)
			break;
		if (!colon)
			continue;
		*colon = '\0';

		const char *key = g_strstrip(line), *value = g_strstrip(colon + 1);

		note_cpu_fact(machine, key, value);
		if (!core && g_str_equal(key, "cpu"))
			core = g_strdup(value);
		if (!platform && g_str_equal(key, "platform"))
			platform = g_strdup(value);
	}
	if (machine->vendor == VENDOR_ARM)
		platform_identify_arm(machine);
	else if (machine->vendor == VENDOR_POWER)
		platform_identify_power(machine, core, platform);
	else
		machine->is_virtual = machine_has_flag(machine, "hypervisor");
}

/* An arm64 PMU lists its CPUs even if it has them all, and would be taken for one kind of core. */
static void widen_only_pmu(struct machine *machine)
{
	g_autofree char *path =
		g_build_filename(machine->root, "sys/devices/system/cpu/online", NULL);
	g_autoptr(GArray) online = cpus_read(path);
	struct pmu *pmu = machine->core_pmus->pdata[0];

	for (guint i = 0; pmu->cpus && i < online->len; i++)
		if (!cpus_contain(pmu->cpus, g_array_index(online, int, i)))
			return;
	g_clear_pointer(&pmu->cpus, g_array_unref);
}

struct machine *machine_create(const char *root)
{
	struct machine *machine = g_new0(struct machine, 1);
	g_autofree char *devices = g_build_filename(root, "sys/bus/event_source/devices", NULL);

	machine->root = g_strdup(root);
	machine->open_event = open_event;
	machine->pmus = pmus_read(devices);
	machine->core_pmus = g_ptr_array_new();
	for (guint i = 0; i < machine->pmus->len; i++) {
		struct pmu *pmu = machine->pmus->pdata[i];

		if (pmu->is_core)
			g_ptr_array_add(machine->core_pmus, pmu);
	}
	read_cpu(machine);
	if (machine->vendor == VENDOR_ARM && machine->core_pmus->len == 1)
		widen_only_pmu(machine);
	return machine;
}

void machine_destroy(struct machine *machine)
{
	g_ptr_array_unref(machine->core_pmus);
	g_ptr_array_unref(machine->pmus);
	g_strfreev(machine->cpu_flags);
	g_free(machine->cpu_name);
	g_free(machine->root);
	g_free(machine);
}

static void *create_host(void *unused)
{
	return machine_create("/");
}

const struct machine *machine_host(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, create_host, NULL);
}

char *machine_read(const struct machine *machine, const char *path)
{
	return sysfs_read(machine->root, path);
}

int64_t machine_sysctl(const struct machine *machine, const char *name, int64_t absent)
{
	g_autofree char *path = g_strconcat("proc/sys/kernel/", name, NULL);
	g_autofree char *text = machine_read(machine, path);

	return text ? strtoll(text, NULL, 10) : absent;
}

bool machine_in_user_namespace(const struct machine *machine)
{
	g_autofree char *map = machine_read(machine, "proc/self/uid_map");

	/* The first namespace alone maps every user. */
	return map && !g_str_has_suffix(map, " 4294967295");
}

bool machine_grants(const struct machine *machine, int capability)
{
	static const char key[] = "\nCapEff:";
	g_autofree char *status = machine_read(machine, "proc/self/status");
	const char *line = status ? strstr(status, key) : NULL;

	return line && strtoull(line + strlen(key), NULL, 16) >> capability & 1 &&
	       !machine_in_user_namespace(machine);
}

bool machine_has_flag(const struct machine *machine, const char *cpu_flag)
{
	return machine->cpu_flags && g_strv_contains((const char **)machine->cpu_flags, cpu_flag);
}

const struct pmu *machine_pmu(const struct machine *machine, const char *name)
{
	for (guint i = 0; i < machine->pmus->len; i++) {
		const struct pmu *pmu = machine->pmus->pdata[i];

		if (g_ascii_strcasecmp(pmu->name, name) == 0)
			return pmu;
	}
	return NULL;
}

const struct pmu *machine_spe(const struct machine *machine)
{
	for (guint i = 0; i < machine->pmus->len; i++)
		if (g_str_has_prefix(((struct pmu *)machine->pmus->pdata[i])->name, "arm_spe_"))
			return machine->pmus->pdata[i];
	return NULL;
}

uint64_t machine_midr(const struct machine *machine, int cpu)
{
	g_autofree char *path =
		g_strdup_printf("sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu);
	g_autofree char *text = machine_read(machine, path);

	return text ? strtoull(text, NULL, 16) : 0;
}
