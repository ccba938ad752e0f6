/* A profile keeps the sizes of its own machine's pages and lines, wherever it is read. */
#include "analysis/contention.h"
#include "input/perfdata/import.h"
#include "input/perfdata/recording.h"
#include "profile/merge.h"
#include "support/text_checks.h"

#define POWER_SIZES ((struct memory_sizes){ 65536, 128 })
#define FEATURE_ARCH 6
#define FEATURE_CACHE 20

static void add_access(struct profile *profile, uint32_t tid, uint64_t address, enum op op)
{
	struct sample_key key = {
		.task = profile_task(profile, &(struct task){ 1, tid }),
		.address = address,
		.grain = GRAIN_BYTE,
		.op = op,
		.level = op == OP_LOAD ? LEVEL_HITM : LEVEL_L1,
	};

	profile_add(profile, &key, &(struct sample_values){ 10, 10 });
}

/* Two threads, each with its own word in one of two neighbouring 64-byte lines. */
static struct profile *neighbours(struct memory_sizes sizes)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);

	profile->sizes = sizes;
	profile->reports_hitm = true;
	for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
		add_access(profile, 1, 0x57008, op);
		add_access(profile, 2, 0x57048, op);
	}
	return profile;
}

static void assert_has_row(const struct profile *profile, const char *start)
{
	g_autoptr(GString) csv = test_render(csv_write, profile, test_view("page,cacheline"));

	if (!strstr(csv->str, start))
		fail_msg("no '%s' in:\n%s", start, csv->str);
}

static void a_saved_profile_keeps_them(void **state)
{
	g_autoptr(profile) small = neighbours(LEAST_SIZES);
	g_autoptr(profile) large = neighbours(POWER_SIZES);
	g_autoptr(GString) saved = test_render(pprof_write, large, (struct view){});
	g_autoptr(profile) copy = test_read(saved->str, saved->len, NULL);
	g_autoptr(GString) csv = test_render(csv_write, copy, test_view("cacheline"));

	assert_has_row(small, "\n0x57000,0x57040,");
	assert_has_row(copy, "\n0x50000,0x57000,");
	assert_null(strstr(csv->str, "0x57040"));
}

static void offsets_64_bytes_apart_share_only_a_long_line(void **state)
{
	g_autoptr(profile) small = neighbours(LEAST_SIZES);
	g_autoptr(profile) large = neighbours(POWER_SIZES);
	g_autoptr(GPtrArray) apart = contention_find(small);
	g_autoptr(GPtrArray) shared = contention_find(large);
	const struct contended_line *line = shared->pdata[0];

	assert_int_equal(apart->len, 2);
	assert_int_equal(shared->len, 1);
	assert_int_equal(line->address, 0x57000);
	assert_int_equal(g_array_index(line->accesses, struct line_access, 1).offset, 0x48);
	assert_string_equal(contended_line_verdict(line), "false sharing");
}

static void a_sum_takes_the_larger_and_says_so(void **state)
{
	g_autoptr(profile) sum = profile_create(PROFILE_MEMORY);
	g_autoptr(profile) small = neighbours(LEAST_SIZES);
	g_autoptr(profile) large = neighbours(POWER_SIZES);

	assert_true(profile_merge(sum, large, NULL, NULL));
	assert_true(profile_merge(sum, large, NULL, NULL));
	assert_int_equal(sum->notes->len, 0);
	assert_true(profile_merge(sum, small, NULL, NULL));
	assert_int_equal(sum->notes->len, 1);
	assert_has_row(sum, "\n0x50000,0x57000,");
}

static void odd_sizes_become_valid_ones(void **state)
{
	static const uint64_t cases[][4] = { { 0, 0, 4096, 64 },
					     { 20000, 100, 16384, 64 },
					     { UINT64_MAX, 256, 65536, 128 } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct memory_sizes sizes = memory_sizes_of(cases[i][0], cases[i][1]);

		assert_int_equal(sizes.page_bytes, cases[i][2]);
		assert_int_equal(sizes.line_bytes, cases[i][3]);
	}
}

static void add_record(GString *file, uint32_t type, const void *body, size_t size)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER, sizeof(header) + size };

	g_string_append_len(file, (const char *)&header, sizeof(header));
	g_string_append_len(file, body, size);
}

/* In the pipe form. A vDSO of no bytes, and a line of none, are left out. */
static struct profile *import(const char *machine, uint64_t vdso_bytes, uint32_t line_bytes)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_PAGE_FAULTS,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR };
	struct {
		uint64_t feature;
		uint32_t bytes;
		char name[20];
	} arch = { FEATURE_ARCH, sizeof(arch.name) };
	/* A version and a count; a level, a line, sets, ways and three empty strings. */
	uint32_t caches[] = { FEATURE_CACHE, 0, 1, 1, 1, line_bytes, 64, 8, 4, 0, 4, 0, 4, 0 };
	struct {
		uint64_t task, start, bytes, offset;
		char name[8];
	} vdso = { 1, 0x7fff0000, vdso_bytes, 0, "[vdso]" };
	g_autoptr(GString) file = g_string_new_len("PERFILE2\x10\0\0\0\0\0\0\0", 16);

	g_strlcpy(arch.name, machine, sizeof(arch.name));
	add_record(file, RECORD_ATTR, &attr, sizeof(attr));
	add_record(file, RECORD_FEATURE, &arch, sizeof(arch));
	if (line_bytes)
		add_record(file, RECORD_FEATURE, caches, sizeof(caches));
	if (vdso_bytes)
		add_record(file, PERF_RECORD_MMAP, &vdso, sizeof(vdso));
	add_record(file, PERF_RECORD_SAMPLE, (uint64_t[]){ 0x1000, 0x5ffff }, 16);

	g_autoptr(FILE) stream = fmemopen(file->str, file->len, "r");

	return perfdata_read(stream, "x", &(struct input_options){ .detail.grain = GRAIN_BYTE },
			     NULL);
}

static void a_recording_tells_them_or_has_the_usual_ones(void **state)
{
	static const struct {
		const char *machine;
		uint32_t vdso_bytes, line_bytes;
		const char *row;
	} cases[] = {
		{ "x86_64", 65536, 0, "\n0x5f000,0x5ffc0," },
		{ "aarch64", 0, 0, "\n0x5f000,0x5ffc0," },
		{ "aarch64", 16384, 64, "\n0x5c000,0x5ffc0," },
		{ "aarch64", 65536, 128, "\n0x50000,0x5ff80," },
		{ "ppc64le", 0, 0, "\n0x50000,0x5ff80," },
		{ "ppc64le", 4096, 0, "\n0x5f000,0x5ff80," },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(profile) profile =
			import(cases[i].machine, cases[i].vdso_bytes, cases[i].line_bytes);

		assert_non_null(profile);
		assert_has_row(profile, cases[i].row);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_saved_profile_keeps_them),
		cmocka_unit_test(offsets_64_bytes_apart_share_only_a_long_line),
		cmocka_unit_test(a_sum_takes_the_larger_and_says_so),
		cmocka_unit_test(odd_sizes_become_valid_ones),
		cmocka_unit_test(a_recording_tells_them_or_has_the_usual_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
