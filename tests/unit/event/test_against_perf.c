/* Our attributes against those that the real perf builds for the same text and folders. */
#include <stdlib.h>

#include "event/catalog.h"
#include "support/fake_machine.h"
#include "support/test.h"

/* The value that perf printed in an attribute's block; it leaves out zeros. */
static uint64_t printed(const char *block, const char *field)
{
	g_autofree char *start = g_strdup_printf("\n  %s ", field);
	const char *line = strstr(block, start);

	return line ? strtoull(line + strlen(start), NULL, 0) : 0;
}

/* Its log, cut before each attribute. The first is the event as parsed; retries follow. */
static char **ask_perf(const struct machine *machine, const char *cpuid, const char *text)
{
	g_autofree char *sysfs = g_build_filename(machine->root, "sys", NULL);
	g_auto(GStrv) environment = g_get_environ();
	const char *command[] = { "perf", "stat", "-vv", "-e", text, "true", NULL };
	g_autofree char *log = NULL;

	fake_machine_write("sys/devices/system/cpu/online", "0");
	environment = g_environ_setenv(environment, "SYSFS_PATH", sysfs, true);
	environment = g_environ_setenv(environment, "PERF_CPUID", cpuid, true);
	assert_true(g_spawn_sync(NULL, (char **)command, environment, G_SPAWN_SEARCH_PATH, NULL,
				 NULL, NULL, &log, NULL, NULL));
	if (!strstr(log, "perf_event_attr:"))
		fail_msg("perf did not take %s: %s", text, log);
	return g_strsplit(log, "perf_event_attr:", -1);
}

static void compare(const char *text, const char *field, uint64_t ours, const char *block)
{
	if (ours != printed(block, field))
		fail_msg("%s: our %s is %#lx; perf has%s", text, field, ours, block);
}

static void compare_all(enum fake_kind kind, const char *cpuid, const char *const *texts)
{
	const struct machine *machine = fake_machine(kind);
	g_autoptr(catalog) catalog = catalog_create(machine, NULL, NULL, NULL);

	for (; *texts; texts++) {
		g_autoptr(GPtrArray) events = events_create();
		g_auto(GStrv) blocks = ask_perf(machine, cpuid, *texts);
		g_autoptr(GError) error = NULL;
		char *block = blocks[1];

		if (!catalog_parse(catalog, *texts, events, &error))
			fail_msg("%s", error->message);

		const struct event *event = events->pdata[0];
		const struct perf_event_attr *attr = &event->attr;

		*strstr(block, "---") = '\0';
		assert_null(event->unsupported);
		compare(*texts, "type", attr->type, block);
		compare(*texts, "config", attr->config, block);
		compare(*texts, "{ bp_addr, config1 }", attr->config1, block);
		compare(*texts, "{ bp_len, config2 }", attr->config2, block);
		compare(*texts, "bp_type", attr->bp_type, block);
		compare(*texts, "exclude_user", attr->exclude_user, block);
		compare(*texts, "exclude_kernel", attr->exclude_kernel, block);
		compare(*texts, "exclude_hv", attr->exclude_hv, block);
		compare(*texts, "exclude_host", attr->exclude_host, block);
		compare(*texts, "precise_ip", attr->precise_ip, block);
		compare(*texts, "pinned", attr->pinned, block);
	}
}

#define COMPARE_ALL(kind, cpuid, ...)                                                              \
	compare_all(kind, cpuid, (const char *[]){ __VA_ARGS__, NULL })
#define SKYLAKE "GenuineIntel-6-4E-3"

static void generic_names(void **state)
{
	COMPARE_ALL(FAKE_SKYLAKE, SKYLAKE, "cycles", "cpu-cycles:u", "instructions:k",
		    "cache-references:uk", "cache-misses:H", "branches:D", "branch-misses",
		    "ref-cycles", "stalled-cycles-backend", "cycles:pp", "cycles:uppp", "cpu-clock",
		    "task-clock", "faults:u", "major-faults", "cs", "cpu-migrations");
}

static void cache_names(void **state)
{
	COMPARE_ALL(FAKE_SKYLAKE, SKYLAKE, "L1-dcache-loads", "L1-dcache-load-misses",
		    "L1-dcache-store-misses", "L1-dcache-prefetches", "L1-icache-load-misses",
		    "l1d-read-miss", "LLC-loads:u", "LLC-store-misses", "LLC-misses",
		    "dTLB-load-misses", "iTLB-loads", "branch-load-misses", "node-stores");
}

/* perf 6.1 ORs a term into its alias, and makes 31 of ldlat=30. We put it in place of the 3. */
static void codes_and_terms(void **state)
{
	COMPARE_ALL(FAKE_SKYLAKE, SKYLAKE, "r81d0:u", "r01c2:kp",
		    "cpu/event=0xd0,umask=0x81,name=x/", "cpu/mem-loads,ldlat=31/pp",
		    "cpu/mem-loads/u", "cpu/mem-stores/up", "mem-loads",
		    "cpu/event=0xa3,umask=4,cmask=4,inv,edge=1/k", "cpu/r81d0/",
		    "cpu/event=0xb7,umask=1,offcore_rsp=0x604000091/",
		    "cpu/config=0x1cd,config1=8/", "{instructions,cycles}:u", "{r81d0:k,cycles}");
}

static void breakpoints(void **state)
{
	COMPARE_ALL(FAKE_SKYLAKE, SKYLAKE, "mem:0x1000:rw", "mem:0x404040", "mem:4096/8:w",
		    "mem:0x401000:x", "mem:0x1000/2:rw:u");
}

/* perf has Intel's own tables, and we have libpfm4's. */
static void vendor_names(void **state)
{
	COMPARE_ALL(FAKE_SKYLAKE, SKYLAKE, "mem_inst_retired.all_loads",
		    "MEM_LOAD_RETIRED.L3_MISS:pp", "l2_rqsts.all_rfo:u", "l1d.replacement",
		    "cycle_activity.stalls_total", "inst_retired.any", "cpu_clk_unhalted.thread",
		    "mem_trans_retired.load_latency_gt_32", "cpu/l2_rqsts.miss,cmask=1/",
		    "frontend_retired.l2_miss");
	COMPARE_ALL(FAKE_BROADWELL, "GenuineIntel-6-4F-1", "mem_uops_retired.all_stores",
		    "offcore_response.all_data_rd.llc_miss.local_dram");
	COMPARE_ALL(FAKE_SAPPHIRE_RAPIDS, "GenuineIntel-6-8F-4", "ocr.demand_data_rd.l3_miss",
		    "cpu/mem-loads-aux/", "inst_retired.any", "cpu_clk_unhalted.thread");
}

static void amd_terms(void **state)
{
	COMPARE_ALL(FAKE_ZEN4, "AuthenticAMD-25-1-1", "ibs_op/cnt_ctl=1/", "ibs_op//",
		    "ibs_op/cnt_ctl=1,l3missonly=1/", "cpu/event=0x28f,umask=3/", "r076:p",
		    "r0C1:p");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_names),   cmocka_unit_test(cache_names),
		cmocka_unit_test(codes_and_terms), cmocka_unit_test(breakpoints),
		cmocka_unit_test(vendor_names),	   cmocka_unit_test(amd_terms),
	};

	atexit(fake_machine_destroy);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
