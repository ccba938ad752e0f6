#include "support/fake_machine.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/capability.h>

#include "event/generic.h"
#include "support/test.h"

#define DEVICES "sys/bus/event_source/devices/"
#define CLOCK_SOURCE "sys/devices/system/clocksource/clocksource0/current_clocksource"
#define CACHES "sys/devices/system/cpu/cpu0/cache/"

static struct machine *faked;
static enum fake_kind kind;
static char *root;

void check_holds(const char *text, const char *part, const char *file, int line)
{
	if (text && strstr(text, part))
		return;
	print_error("'%s' is not in: %s\n", part, text ?: "(null)");
	_fail(file, line);
}

void fake_machine_write(const char *path, const char *text)
{
	g_autofree char *full = g_build_filename(root, path, NULL);
	g_autofree char *folder = g_path_get_dirname(full);
	g_autofree char *line = g_strconcat(text ?: "", "\n", NULL);

	g_mkdir_with_parents(folder, 0755);
	unlink(full);
	if (text)
		g_file_set_contents_full(full, line, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL);
}

/* `files` is "PATH TEXT", again and again, with spaces between. */
static void write_files(const char *folder, const char *files)
{
	g_auto(GStrv) words = g_strsplit(files, " ", -1);

	for (char **word = words; *word; word += 2) {
		g_autofree char *path = g_build_filename(folder, word[0], NULL);

		fake_machine_write(path, word[1]);
	}
}

static void write_intel_core(const char *folder, const char *files)
{
	write_files(folder, "type 4 format/event config:0-7 format/umask config:8-15 "
			    "format/edge config:18 format/any config:21 format/inv config:23 "
			    "format/cmask config:24-31 format/ldlat config1:0-15 "
			    "format/offcore_rsp config1:0-63 format/frontend config1:0-23 "
			    "events/cpu-cycles event=0x3c events/instructions event=0xc0 "
			    "events/cache-misses event=0x2e,umask=0x41");
	write_files(folder, files);
}

#define LOADS "events/mem-loads event=0xcd,umask=0x1,ldlat=3 caps/max_precise 3 "
#define STORES "events/mem-stores event=0xd0,umask=0x82"
#define GOLDEN_COVE                                                                                \
	LOADS "events/mem-stores event=0xcd,umask=0x2 events/mem-loads-aux event=0x03,umask=0x82"
#define CONTROLLER                                                                                 \
	" cpumask 0,4 format/event config:0-7 format/umask config:8-15 "                           \
	"events/cas_count_read event=0x04,umask=0x03 events/cas_count_read.unit MiB "              \
	"events/cas_count_read.scale 6.103515625e-5"

static void write_intel_pmus(void)
{
	if (kind == FAKE_NO_PEBS)
		write_intel_core(DEVICES "cpu", "caps/pmu_name skylake caps/max_precise 0");
	if (kind == FAKE_NEHALEM)
		write_intel_core(DEVICES "cpu", "caps/pmu_name nehalem caps/max_precise 1 "
						"events/mem-loads event=0x0b,umask=0x10,ldlat=3");
	if (kind == FAKE_BROADWELL)
		write_intel_core(DEVICES "cpu", "caps/pmu_name broadwell " LOADS STORES);
	if (kind == FAKE_SAPPHIRE_RAPIDS)
		write_intel_core(DEVICES "cpu", "caps/pmu_name sapphire_rapids " GOLDEN_COVE);
	if (kind == FAKE_SKYLAKE) {
		write_intel_core(DEVICES "cpu",
				 "caps/pmu_name skylake caps/branches 32 " LOADS STORES);
		write_files(DEVICES "uncore_imc_0", "type 1010" CONTROLLER);
		write_files(DEVICES "uncore_imc_1", "type 1011" CONTROLLER);
		write_files(DEVICES "intel_pt", "type 1012");
	}
	if (kind == FAKE_ALDER_LAKE) {
		write_intel_core(DEVICES "cpu_core",
				 "cpus 0-3 caps/pmu_name alderlake_hybrid " GOLDEN_COVE);
		write_intel_core(DEVICES "cpu_atom",
				 "type 1008 cpus 4-7 caps/max_precise 3 "
				 "events/mem-loads event=0xd0,umask=0x5,ldlat=3 "
				 "events/mem-stores event=0xd0,umask=0x6");
	}
}

static void write_amd_pmus(void)
{
	write_files(DEVICES "cpu", "type 4 caps/max_precise 0 format/event config:0-7,32-35 "
				   "format/umask config:8-15 events/cpu-cycles event=0x76");
	if (kind != FAKE_IBS_OFF)
		write_files(DEVICES "ibs_op", "type 1009 format/cnt_ctl config:19");
	if (kind == FAKE_ZEN3)
		write_files(DEVICES "cpu", "caps/branches 16 events/branch-brs event=0xc4");
	if (kind == FAKE_ZEN4)
		write_files(DEVICES "cpu", "caps/branches 16");
	if (kind == FAKE_ZEN4)
		write_files(DEVICES "ibs_op",
			    "caps/zen4_ibs_extensions 1 format/l3missonly config:16");
}

static void write_power(void)
{
	static const char *const cpus[] = {
		"POWER8E (raw), altivec supported\nrevision\t: 2.1 (pvr 004b 0201)",
		"POWER9 (architected), altivec supported\nrevision\t: 2.2 (pvr 004e 0202)",
		"POWER9 (architected), altivec supported\nrevision\t: 2.0 (pvr 0080 0200)",
	};
	static const char *const files[] = {
		"caps/pmu_name POWER8 format/event config:0-49 events/mem_access event=0x10401e0 "
		"events/LLC-loads event=0x4c042 events/L1-dcache-load-misses event=0x3e054",
		"caps/pmu_name POWER9 format/event config:0-51 events/mem-loads event=0x34340401e0 "
		"events/mem-stores event=0x343c0401e0 events/LLC-loads event=0x4c042 "
		"events/L1-dcache-load-misses event=0x2c04e",
		"caps/pmu_name POWER10 format/event config:0-59 events/mem-loads "
		"event=0x35340401e0 "
		"events/mem-stores event=0x353c0401e0 events/LLC-loads event=0x1340000001c040 "
		"events/L1-dcache-load-misses event=0x3e054",
	};
	const char *cpu = cpus[kind - FAKE_POWER8];
	g_autofree char *text =
		g_strdup_printf("processor\t: 0\ncpu\t\t: %s\n\nprocessor\t: 1\ncpu\t\t: %s\n\n"
				"timebase\t: 512000000\nplatform\t: %s\nmodel\t\t: Fake",
				cpu, cpu, kind == FAKE_POWER8 ? "PowerNV" : "pSeries");

	fake_machine_write("proc/cpuinfo", text);
	fake_machine_write(CLOCK_SOURCE, "timebase");
	write_files(DEVICES "cpu",
		    "type 4 events/cpu-cycles event=0x1e events/LLC-load-misses event=0x300fe");
	write_files(DEVICES "cpu", files[kind - FAKE_POWER8]);
}

static void write_arm_core(const char *folder, const char *files)
{
	write_files(folder,
		    "format/event config:0-15 format/long config1:0 caps/slots 0x00000000 "
		    "events/cpu_cycles event=0x0011 events/inst_retired event=0x0008 "
		    "events/br_retired event=0x0021 events/br_mis_pred_retired event=0x0022 "
		    "events/l1d_cache event=0x0004 events/l1d_cache_refill event=0x0003 "
		    "events/l2d_cache event=0x0016 events/l2d_cache_refill event=0x0017");
	write_files(folder, files);
}

#define ARM_L3                                                                                     \
	" events/l3d_cache event=0x002b events/l3d_cache_refill event=0x002a "                     \
	"events/ll_cache_rd event=0x0036 events/ll_cache_miss_rd event=0x0037"
#define MIDR(cpu) "sys/devices/system/cpu/cpu" #cpu "/regs/identification/midr_el1"

static void write_arm(void)
{
	fake_machine_write("proc/cpuinfo",
			   "processor\t: 0\nBogoMIPS\t: 50.00\nFeatures\t: fp asimd\n"
			   "CPU implementer\t: 0x41\nCPU architecture: 8\n");
	fake_machine_write(CLOCK_SOURCE, "arch_sys_counter");
	fake_machine_write("sys/devices/system/cpu/online", "0-7");
	if (kind == FAKE_BIG_LITTLE) {
		write_files("", MIDR(0) " 0x00000000412fd050 " MIDR(4) " 0x00000000414fd0b0");
		write_arm_core(DEVICES "armv8_cortex_a55", "type 1000 cpus 0-3" ARM_L3);
		write_arm_core(DEVICES "armv8_cortex_a76", "type 1001 cpus 4-7" ARM_L3);
		return;
	}
	fake_machine_write("sys/class/dmi/id/sys_vendor", "Amazon EC2");
	if (kind == FAKE_GRAVITON) {
		write_files(
			"",
			MIDR(0) " 0x00000000411fd401 sys/class/dmi/id/product_name c7g.2xlarge");
		write_arm_core(DEVICES "armv8_pmuv3_0",
			       "type 1000 cpus 0-7 events/l1d_cache_lmiss_rd event=0x0039");
		return;
	}
	write_files("", MIDR(0) " 0x00000000413fd0c1 sys/class/dmi/id/product_name c6g.metal");
	write_arm_core(DEVICES "armv8_pmuv3_0", "type 1000 cpus 0-7" ARM_L3);
	write_files(
		DEVICES "arm_dsu_0",
		"type 1010 cpumask 0 format/event config:0-31 events/l3d_cache_refill event=0x2a");
	if (kind == FAKE_NEOVERSE_SPE)
		write_files(
			DEVICES "arm_spe_0",
			"type 1002 cpumask 0-7 caps/min_interval 1024 format/ts_enable config:0 "
			"format/pa_enable config:1 format/pct_enable config:2 format/jitter "
			"config:16 "
			"format/branch_filter config:32 format/load_filter config:33 "
			"format/store_filter config:34 format/event_filter config1:0-63 "
			"format/min_latency config2:0-11");
}

/* Neither heeds precise_ip. */
static int refusal_of_arm_or_power(const struct perf_event_attr *attr)
{
	if (attr->type >= PERF_TYPE_RAW)
		return 0;
	if (faked->vendor == VENDOR_POWER)
		return attr->config == PERF_COUNT_HW_REF_CPU_CYCLES ? EOPNOTSUPP : 0;
	return attr->config >> PERF_PMU_TYPE_SHIFT || attr->type == PERF_TYPE_HW_CACHE ? ENOENT : 0;
}

static int refusal_of_core(const struct perf_event_attr *attr, int group_fd)
{
	uint32_t config = attr->config;
	bool cache = attr->type == PERF_TYPE_HW_CACHE;
	bool needs_aux = (kind == FAKE_SAPPHIRE_RAPIDS || kind == FAKE_ALDER_LAKE) &&
			 attr->type == PERF_TYPE_RAW && config == 0x01cd;

	if (!faked->core_pmus->len || (cache && config == CACHE_CONFIG(L1D, WRITE, MISS)) ||
	    (cache && faked->vendor == VENDOR_AMD && (uint8_t)config == PERF_COUNT_HW_CACHE_LL))
		return ENOENT;
	if ((int)attr->precise_ip > pmu_capability(faked->core_pmus->pdata[0], "max_precise"))
		return EOPNOTSUPP;
	if (kind == FAKE_ZEN3 && attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    (attr->type != PERF_TYPE_RAW || config != 0xc4 || attr->freq ||
	     attr->sample_period <= 16))
		return EINVAL;
	if (needs_aux && attr->sample_type & PERF_SAMPLE_DATA_SRC && group_fd < 0)
		return ENODATA;
	return (needs_aux && attr->precise_ip == 3) || (attr->precise_ip && !attr->sample_period)
		       ? EINVAL
		       : 0;
}

static int refusal(const struct perf_event_attr *attr, pid_t pid, int group_fd)
{
	int64_t paranoid = machine_sysctl(faked, "perf_event_paranoid", 2);
	bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			attr->exclude_guest || attr->exclude_host || attr->exclude_idle;

	if (!machine_grants(faked, CAP_SYS_ADMIN) &&
	    (paranoid > 2 || pid == -1 || !attr->exclude_kernel))
		return EACCES;
	if (attr->freq &&
	    (int64_t)attr->sample_freq > machine_sysctl(faked, "perf_event_max_sample_rate", 0))
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_BREAKPOINT)
		return 0;
	if (attr->type == FAKE_IBS_TYPE)
		return excludes || pid != -1 || (!attr->freq && attr->sample_period < 144) ? EINVAL
											   : 0;
	if (attr->type >= FAKE_IMC_TYPE)
		return excludes || pid != -1 || attr->sample_period ? EINVAL : 0;
	return kind >= FAKE_POWER8 ? refusal_of_arm_or_power(attr)
				   : refusal_of_core(attr, group_fd);
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		      unsigned long flags)
{
	errno = refusal(attr, pid, group_fd);
	return errno ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void write_procfs(bool amd)
{
	g_autofree char *cpu = g_strdup_printf(
		"processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel name\t: Fake\n"
		"flags\t\t: fpu %s\n",
		amd ? "AuthenticAMD" : "GenuineIntel", amd ? 0x19 : 6,
		kind <= FAKE_NO_PEBS	      ? "hypervisor"
		: amd && kind != FAKE_IBS_OFF ? "ibs"
					      : "");

	fake_machine_write("proc/cpuinfo", cpu);
	fake_machine_write("proc/self/status", "Name:\ttest\nCapEff:\t000001ffffffffff");
	fake_machine_write("proc/self/uid_map", "         0          0 4294967295");
	write_files("proc/sys/kernel", "perf_event_paranoid 2 perf_event_max_sample_rate 100000 "
				       "osrelease 6.12.9 kptr_restrict 0");
}

const struct machine *fake_machine(enum fake_kind wanted)
{
	fake_machine_destroy();
	kind = wanted;
	root = g_dir_make_tmp("hotmap-machine-XXXXXX", NULL);
	write_procfs(kind >= FAKE_ZEN3);
	write_files("sys", "kernel/btf/vmlinux BTF bus/event_source/devices/software/type 1 "
			   "devices/system/clocksource/clocksource0/current_clocksource tsc");
	write_files(CACHES, "index0/level 1 index0/type Instruction index0/size 64K "
			    "index1/level 1 index1/type Data index1/size 32K "
			    "index2/level 2 index2/type Unified index2/size 1024K "
			    "index3/level 3 index3/type Unified index3/size 131072K");
	if (kind >= FAKE_GRAVITON)
		write_arm();
	else if (kind >= FAKE_POWER8)
		write_power();
	else if (kind >= FAKE_ZEN3)
		write_amd_pmus();
	else
		write_intel_pmus();
	faked = machine_create(root);
	faked->open_event = open_event;
	return faked;
}

void fake_machine_drop_privileges(void)
{
	fake_machine_write("proc/self/status", "Name:\ttest\nCapEff:\t0000000000000000");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

void fake_machine_destroy(void)
{
	if (root)
		nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_clear_pointer(&root, g_free);
	g_clear_pointer(&faked, machine_destroy);
}

void fake_machine_write_btf(const char *members)
{
	g_autofree char *path = g_build_filename(root, "sys/kernel/btf/vmlinux", NULL);
	g_auto(GStrv) words = g_strsplit_set(members, " .", -1);
	struct btf *btf = btf__new_empty();
	int byte = btf__add_int(btf, "char", 1, 0);
	uint32_t size;

	for (char **word = words; word[0] && word[1]; word += 2) {
		if (word == words || !g_str_equal(word[0], word[-2]))
			btf__add_struct(btf, word[0], 1);
		btf__add_field(btf, word[1], byte, 0, 0);
	}

	const char *bytes = btf__raw_data(btf, &size);

	g_file_set_contents(path, bytes, size, NULL);
	btf__free(btf);
}
