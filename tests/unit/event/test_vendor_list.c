#include <stdlib.h>

#include "event/catalog.h"
#include "support/fake_machine.h"
#include "support/test.h"

/* Made-up events in the shape of Intel's lists. */
static const char intel_list[] =
	"\xef\xbb\xbf{\"Header\": {}, \"Events\": [\r\n"
	"{\"EventName\": \"WIDE.MASK\", \"EventCode\": \"0xd1\", \"UMask\": \"0x01\","
	" \"UMaskExt\": \"0x02\", \"CounterMask\": \"10\", \"Invert\": \"1\", \"EdgeDetect\": 1,"
	" \"Precise\": \"1\", \"Data_LA\": \"1\", \"BriefDescription\": \"Wide\"},\r\n"
	"{\"EventName\": \"OCR.ANY.DRAM\", \"EventCode\": \"0x2A, 0x2B\", \"UMask\": \"0x01\","
	" \"MSRIndex\": \"0x1a6,0x1a7\", \"MSRValue\": \"0x1E780000001\"},\r\n"
	"{\"EventName\": \"INST_RETIRED.ANY\", \"EventCode\": \"0x00\", \"UMask\": \"0x01\"},\r\n"
	"{\"EventName\": \"UNC_X\", \"EventCode\": \"0x1\", \"Unit\": \"iMC\"}]}\r\n";

/* And in the shape of perf's. */
static const char perf_list[] =
	"[{\"MetricName\": \"ipc\"},"
	"{\"EventName\": \"both.kinds\", \"EventCode\": \"0x11\", \"Unit\": \"cpu_atom\"},"
	"{\"EventName\": \"both.kinds\", \"EventCode\": \"0x22\", \"Unit\": \"cpu_core\"},"
	"{\"EventName\": \"long.code\", \"EventCode\": \"0x28f\", \"UMask\": \"0x07\"}]";

static GPtrArray *parse(const char *file_name, const char *list, const char *text)
{
	const struct machine *machine = fake_machine(FAKE_ALDER_LAKE);
	g_autofree char *path = g_build_filename(machine->root, file_name, NULL);
	GPtrArray *events = events_create();

	fake_machine_write(file_name, list);

	g_autoptr(catalog) catalog = catalog_create(machine, NULL, path, NULL);

	assert_non_null(catalog);
	assert_true(catalog_parse(catalog, text, events, NULL));
	return events;
}

#define NTH(index) ((struct event *)events->pdata[index])

static void intel_lists_are_encoded(void **state)
{
	g_autoptr(GPtrArray) events =
		parse("core.json", intel_list, "wide.mask:u,OCR:ANY:DRAM,inst_retired.any,unc_x");

	assert_int_equal(events->len, 4);
	assert_int_equal(NTH(0)->attr.config, 0x2000a8401d1);
	assert_true(NTH(0)->attr.type == PERF_TYPE_RAW && NTH(0)->user_only);
	assert_int_equal(NTH(1)->attr.config, 0x012a);
	assert_int_equal(NTH(1)->attr.config1, 0x1E780000001);
	assert_int_equal(NTH(2)->attr.config, 0xc0);
	assert_holds(NTH(3)->unsupported, "uncore unit iMC");
}

static void a_list_of_small_cores_is_for_them(void **state)
{
	g_autoptr(GPtrArray) events = parse("x_gracemont_core.json", intel_list, "wide.mask");

	assert_int_equal(NTH(0)->attr.type, FAKE_ATOM_TYPE);
}

static void perf_lists_name_the_kind_of_core(void **state)
{
	g_autoptr(GPtrArray) events =
		parse("cache.json", perf_list, "both.kinds,cpu_core/both.kinds/,long.code");

	assert_int_equal(events->len, 4);
	assert_true(NTH(0)->attr.type == FAKE_ATOM_TYPE && NTH(0)->attr.config == 0x11);
	assert_true(NTH(1)->attr.type == PERF_TYPE_RAW && NTH(1)->attr.config == 0x22);
	assert_int_equal(NTH(2)->attr.config, 0x22);
	assert_int_equal(NTH(3)->attr.config, 0x20000078f);
}

static void assert_refused(const char *text, size_t size, const char *part)
{
	g_autoptr(GError) error = NULL;

	assert_null(vendor_list_parse(text, size ?: strlen(text), "f.json", true, &error));
	assert_holds(error->message, part);
}

static void bad_lists_name_their_fault(void **state)
{
	g_autofree char *deep = g_strnfill(100000, '[');
	g_autoptr(GError) error = NULL;

	assert_refused("", 0, "ends before");
	assert_refused(intel_list, 90, "ends before");
	assert_refused("<!DOCTYPE html>", 0, "not JSON");
	assert_refused("\xff\xfe[\0]\0", 6, "not UTF-8");
	assert_refused(deep, 0, "too deep");
	assert_refused("{\"Metrics\": []}", 0, "has no events");
	assert_refused("[{\"EventName\": \"A\", \"EventCode\": \"x\"}]", 0,
		       "event A: its EventCode is no number");
	assert_null(vendor_list_read("/dev/zero", true, &error));
	assert_holds(error->message, "over 64 MiB");
}

static void other_architectures_have_whole_codes(void **state)
{
	static const char text[] =
		"[{\"EventName\": \"PM_DATA_FROM_L2_ALL\", \"EventCode\": \"0x000340000020C040\"}]";
	g_autoptr(GPtrArray) events = vendor_list_parse(text, strlen(text), "f.json", false, NULL);

	assert_int_equal(((struct vendor_event *)events->pdata[0])->code.config, 0x340000020c040);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_architectures_have_whole_codes),
		cmocka_unit_test(intel_lists_are_encoded),
		cmocka_unit_test(a_list_of_small_cores_is_for_them),
		cmocka_unit_test(perf_lists_name_the_kind_of_core),
		cmocka_unit_test(bad_lists_name_their_fault),
	};

	atexit(fake_machine_destroy);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
