// SPDX-License-Identifier: MIT OR GPL-2.0
/* The machines that the stand-in can play, and what each shows in sysfs. */
#include <linux/module.h>

#include "standin.h"

static char *kind = "intel";
module_param(kind, charp, 0444);
MODULE_PARM_DESC(kind, "the machine to play");

static int counters = MAX_COUNTERS;
module_param(counters, int, 0444);
MODULE_PARM_DESC(counters, "counters of a core PMU; further events multiplex");

#define TEXTS(...) ((const struct sysfs_text[]){ __VA_ARGS__, {} })

#define INTEL_CORE(pmu_name, core_name, precise)                                                   \
	.name = pmu_name, .family = INTEL, .max_precise = precise,                                 \
	.caps = TEXTS({ "pmu_name", core_name }, { "max_precise", #precise })

static const struct model skylake = {
	INTEL_CORE("cpu", "skylake", 3),
	.loads_code = 0x01cd,
	.stores_code = 0x82d0,
	.branch_depth = 32,
};

static const struct model skylake_without_pebs = { INTEL_CORE("cpu", "skylake", 0) };

static const struct model nehalem = {
	INTEL_CORE("cpu", "nehalem", 1),
	.loads_code = 0x100b,
};

static const struct model sapphire_rapids = {
	INTEL_CORE("cpu", "sapphire_rapids", 3),
	.loads_code = 0x01cd,
	.stores_code = 0x02cd,
	.needs_aux = true,
};

static const struct model alder_lake_core = {
	INTEL_CORE("cpu_core", "alderlake_hybrid", 3),
	.cpus = "0",
	.loads_code = 0x01cd,
	.stores_code = 0x02cd,
	.needs_aux = true,
};

static const struct model alder_lake_atom = {
	INTEL_CORE("cpu_atom", "alderlake_hybrid", 3),
	.cpus = "1",
	.loads_code = 0x05d0,
	.stores_code = ATOM_STORES_CODE,
};

static const struct model zen = {
	.name = "cpu",
	.family = AMD,
	.caps = TEXTS({ "max_precise", "0" }),
};

static const struct model zen3 = {
	.name = "cpu",
	.family = AMD,
	.caps = TEXTS({ "max_precise", "0" }),
	.branch_depth = 16,
	.has_brs = true,
};

static const struct model zen3_ibs = { .name = "ibs_op", .family = IBS };

static const struct model zen4_ibs = {
	.name = "ibs_op",
	.family = IBS,
	.caps = TEXTS({ "zen4_ibs_extensions", "1" }),
};

#define POWER_CORE(core_name)                                                                      \
	.name = "cpu", .family = POWER, .caps = TEXTS({ "pmu_name", core_name })

static const struct model power8 = { POWER_CORE("POWER8"), .is_power8 = true };

static const struct model power9 = {
	POWER_CORE("POWER9"),
	.loads_code = 0x34340401e0,
	.stores_code = 0x343c0401e0,
};

static const struct model power10 = {
	POWER_CORE("POWER10"),
	.loads_code = 0x35340401e0,
	.stores_code = 0x353c0401e0,
};

static const struct model neoverse = { .name = "armv8_pmuv3_0", .family = ARM, .cpus = "0-1" };

static const struct machine {
	const char *kind;
	const struct model *models[MAX_PMUS];
} machines[] = {
	{ "intel", { &skylake } },
	{ "intel-aux", { &sapphire_rapids } },
	{ "hybrid", { &alder_lake_core, &alder_lake_atom } },
	{ "loads-only", { &nehalem } },
	{ "counters", { &skylake_without_pebs } },
	{ "ibs", { &zen, &zen4_ibs } },
	{ "ibs-zen3", { &zen3, &zen3_ibs } },
	{ "amd-counters", { &zen } },
	{ "power8", { &power8 } },
	{ "power9", { &power9 } },
	{ "power10", { &power10 } },
	{ "neoverse", { &neoverse } },
};

static const struct sysfs_text *const formats[] = {
	[INTEL] = TEXTS({ "event", "config:0-7" }, { "umask", "config:8-15" },
			{ "edge", "config:18" }, { "pc", "config:19" }, { "inv", "config:23" },
			{ "cmask", "config:24-31" }, { "ldlat", "config1:0-15" },
			{ "offcore_rsp", "config1:0-63" }),
	[AMD] = TEXTS({ "event", "config:0-7,32-35" }, { "umask", "config:8-15" },
		      { "edge", "config:18" }, { "inv", "config:23" }, { "cmask", "config:24-31" }),
	[POWER] = TEXTS({ "event", "config:0-49" }, { "pmcxsel", "config:0-7" },
			{ "mark", "config:8" }, { "pmc", "config:16-19" }),
	[ARM] = TEXTS({ "event", "config:0-15" }, { "long", "config1:0" }),
	[IBS] = TEXTS({ "cnt_ctl", "config:19" }),
};

static const struct sysfs_text *const aliases[] = {
	[INTEL] = TEXTS({ "cpu-cycles", "event=0x3c" }, { "instructions", "event=0xc0" },
			{ "cache-references", "event=0x2e,umask=0x4f" },
			{ "cache-misses", "event=0x2e,umask=0x41" },
			{ "branch-instructions", "event=0xc4" }, { "branch-misses", "event=0xc5" }),
	[AMD] = TEXTS({ "cpu-cycles", "event=0x76" }, { "instructions", "event=0xc0" },
		      { "cache-references", "event=0x60,umask=0xff" },
		      { "cache-misses", "event=0x64,umask=0x09" },
		      { "branch-instructions", "event=0xc2" }, { "branch-misses", "event=0xc3" }),
	[POWER] = TEXTS({ "cpu-cycles", "event=0x1e" }, { "instructions", "event=0x02" },
			{ "L1-dcache-load-misses", "event=0x3e054" },
			{ "LLC-loads", "event=0x4c042" }, { "LLC-load-misses", "event=0x300fe" }),
	[ARM] = TEXTS({ "cpu_cycles", "event=0x0011" }, { "inst_retired", "event=0x0008" },
		      { "br_retired", "event=0x0021" }, { "br_mis_pred_retired", "event=0x0022" },
		      { "l1d_cache", "event=0x0004" }, { "l1d_cache_refill", "event=0x0003" },
		      { "l2d_cache", "event=0x0016" }, { "l2d_cache_refill", "event=0x0017" },
		      { "ll_cache_rd", "event=0x0036" }, { "ll_cache_miss_rd", "event=0x0037" }),
	[IBS] = NULL,
};

static struct standin_pmu pmus[MAX_PMUS];
static char memory_aliases[MAX_PMUS][2][40];
static struct proc_dir_entry *proc_folder;

static void add_file(struct sysfs_folder *folder, const char *name, const char *text)
{
	struct perf_pmu_events_attr *file = &folder->files[folder->count];

	file->attr.attr = (struct attribute){ .name = name, .mode = 0444 };
	file->attr.show = perf_event_sysfs_show;
	file->event_str = text;
	folder->list[folder->count++] = &file->attr.attr;
}

static const struct attribute_group *fill_folder(struct sysfs_folder *folder, const char *name,
						 const struct sysfs_text *texts)
{
	for (; texts && texts->name; texts++)
		add_file(folder, texts->name, texts->text);
	folder->group = (struct attribute_group){ .name = name, .attrs = folder->list };
	return &folder->group;
}

static void add_memory_alias(struct standin_pmu *pmu, const char *name, u64 code, bool is_load)
{
	char *text = memory_aliases[pmu - pmus][is_load];

	if (!code)
		return;
	if (pmu->model->family == POWER)
		snprintf(text, sizeof(memory_aliases[0][0]), "event=%#llx", code);
	else
		snprintf(text, sizeof(memory_aliases[0][0]), "event=%#llx,umask=%#llx%s",
			 code & 0xff, code >> 8, is_load ? ",ldlat=3" : "");
	add_file(&pmu->events, name, text);
}

static void describe_in_sysfs(struct standin_pmu *pmu)
{
	const struct model *model = pmu->model;
	const struct attribute_group **group = pmu->groups;

	if (model->cpus)
		add_file(&pmu->top, "cpus", model->cpus);
	add_memory_alias(pmu, "mem-loads", model->loads_code, true);
	add_memory_alias(pmu, "mem-stores", model->stores_code, false);
	if (model->needs_aux)
		add_file(&pmu->events, "mem-loads-aux", "event=0x03,umask=0x82");
	if (model->has_brs)
		add_file(&pmu->events, "branch-brs", "event=0xc4");
	if (model->branch_depth)
		add_file(&pmu->caps, "branches", model->branch_depth == 16 ? "16" : "32");

	*group++ = fill_folder(&pmu->top, NULL, NULL);
	*group++ = fill_folder(&pmu->format, "format", formats[model->family]);
	*group++ = fill_folder(&pmu->caps, "caps", model->caps);
	if (aliases[model->family])
		*group++ = fill_folder(&pmu->events, "events", aliases[model->family]);
	pmu->pmu.attr_groups = pmu->groups;
}

static int register_pmu(struct standin_pmu *pmu, const struct model *model)
{
	int error;

	pmu->model = model;
	pmu->counters = clamp(counters, 1, MAX_COUNTERS);
	cpumask_copy(&pmu->cpus, cpu_possible_mask);
	if (model->cpus)
		cpulist_parse(model->cpus, &pmu->cpus);
	describe_in_sysfs(pmu);
	events_set_callbacks(&pmu->pmu);

	pmu->pmu.module = THIS_MODULE;
	pmu->pmu.task_ctx_nr = perf_hw_context;
	if (model->cpus)
		pmu->pmu.capabilities |= PERF_PMU_CAP_EXTENDED_HW_TYPE;
	if (model->family == IBS) {
		pmu->counters = 1;
		pmu->pmu.capabilities |= PERF_PMU_CAP_NO_EXCLUDE;
	}
#if SHARED_HARDWARE_CONTEXT
	/* Without this flag, only the first PMU since boot is given the hardware context. */
	pmu->pmu.capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
	if (model->family == IBS)
		pmu->pmu.task_ctx_nr = perf_invalid_context;
#endif

	error = perf_pmu_register(&pmu->pmu, model->name,
				  pmu == pmus && model->family != ARM ? PERF_TYPE_RAW : -1);
	if (error)
		pmu->model = NULL;
	else if (model->family == IBS)
		pmus[0].ibs_type = pmu->pmu.type;
	return error;
}

static void remove_machine(void)
{
	int i;

	for (i = MAX_PMUS - 1; i >= 0; i--)
		if (pmus[i].model)
			perf_pmu_unregister(&pmus[i].pmu);
	restore_real_pmu();
	interrupt_exit();
	proc_remove(proc_folder);
	rows_exit();
}

static int add_machine(const struct machine *machine)
{
	int error = interrupt_init();
	int i;

	if (error)
		return error;
	proc_folder = proc_mkdir("standin", NULL);
	rows_init(proc_folder);
	branches_init(proc_folder);
	ledger_init(proc_folder);
	displace_real_pmu();

	for (i = 0; !error && i < MAX_PMUS && machine->models[i]; i++)
		error = register_pmu(&pmus[i], machine->models[i]);
	if (error)
		remove_machine();
	return error;
}

static int __init standin_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(machines); i++)
		if (!strcmp(kind, machines[i].kind))
			return add_machine(&machines[i]);
	pr_err("standin: no kind is called %s\n", kind);
	return -EINVAL;
}

static void __exit standin_exit(void)
{
	remove_machine();
}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("Stand-in for PEBS, IBS, marked events and hardware counters, for tests");
MODULE_LICENSE("Dual MIT/GPL");
