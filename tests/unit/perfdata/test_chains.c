/* Call chains as kernels write them, in the layouts of linux/perf_event.h. */
#include <linux/perf_event.h>

#include "input/perfdata/recording.h"
#include "support/text_checks.h"

#define KERNEL_CODE 0xffffffff81000000
#define DEFERRED_MARKER ((uint64_t)-640)
#define DEFERRED_RECORD 22
#define THREAD(tid) ((uint64_t)(tid) << 32 | 1)
/* Each of the files /a, /b and /c is one page of process 1. */
#define IN_A 0x1010
#define IN_B 0x2010
#define IN_C 0x3010

#define WORDS(...) (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ })
#define COUNTED(...) sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t), __VA_ARGS__
#define ADD_SAMPLE(file, mode, tid, ip, ...)                                                       \
	add_record(file, PERF_RECORD_SAMPLE, mode, WORDS(ip, THREAD(tid), COUNTED(__VA_ARGS__)))
#define ADD_DEFERRED_SAMPLE(file, tid, cookie)                                                     \
	ADD_SAMPLE(file, PERF_RECORD_MISC_KERNEL, tid, KERNEL_CODE, PERF_CONTEXT_KERNEL,           \
		   KERNEL_CODE, DEFERRED_MARKER, cookie)
#define ADD_USER_FRAMES(file, tid, cookie, ...)                                                    \
	add_record(file, DEFERRED_RECORD, 0, WORDS(cookie, COUNTED(__VA_ARGS__), THREAD(tid)))

static void add_record(GString *file, uint32_t type, uint16_t misc, const void *body, size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	g_string_append_len(file, (const char *)&header, sizeof(header));
	g_string_append_len(file, body, size);
}

static GString *new_recording(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), .sample_period = 1,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						       PERF_SAMPLE_CALLCHAIN,
					.sample_id_all = true };
	GString *file = g_string_new_len("PERFILE2\x10\0\0\0\0\0\0\0", 16);

	add_record(file, RECORD_ATTR, 0, &attr, sizeof(attr));
	for (uint64_t tid = 1; tid <= 2; tid++)
		add_record(file, PERF_RECORD_COMM, 0, WORDS(THREAD(tid), 'w' + tid, THREAD(tid)));
	for (uint64_t i = 0; i < 3; i++)
		add_record(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
			   WORDS(THREAD(1), (i + 1) << 12, 1 << 12, 0, '/' | ('a' + i) << 8,
				 THREAD(1)));
	return file;
}

static struct profile *assert_folds_to(GString *file, const char *expected)
{
	struct profile *profile =
		input_read_stream(fmemopen(file->str, file->len, "r"), "test",
				  &(struct input_options){ .detail.callers = true }, NULL);

	assert_non_null(profile);
	assert_renders(folded_write, profile, "", expected);
	g_string_free(file, true);
	return profile;
}

static void deferred_frames_join_the_samples_of_their_thread_and_cookie(void **state)
{
	GString *file = new_recording();

	ADD_DEFERRED_SAMPLE(file, 1, 7);
	ADD_DEFERRED_SAMPLE(file, 2, 7);
	ADD_DEFERRED_SAMPLE(file, 1, 7);
	ADD_USER_FRAMES(file, 2, 7, IN_C, IN_A);
	ADD_USER_FRAMES(file, 1, 7, IN_B, IN_A);
	ADD_USER_FRAMES(file, 1, 7, IN_B, IN_A);
	ADD_DEFERRED_SAMPLE(file, 1, 7);
	ADD_DEFERRED_SAMPLE(file, 1, 8);
	ADD_USER_FRAMES(file, 1, 8, IN_A);

	g_autoptr(profile) profile = assert_folds_to(file, "x;[a];[b];[kernel]_[k] 3\n"
							   "x;[a];[kernel]_[k] 1\n"
							   "y;[a];[c];[kernel]_[k] 1\n");

	assert_int_equal(profile->accounting.complete, 5);
}

static void a_sample_whose_frames_never_come_is_shown_as_cut(void **state)
{
	GString *file = new_recording();

	ADD_DEFERRED_SAMPLE(file, 1, 7);
	ADD_USER_FRAMES(file, 1, 8, IN_A);

	g_autoptr(profile) profile = assert_folds_to(file, "x;[truncated];[kernel]_[k] 1\n");

	assert_int_equal(tally_get(profile->accounting.incomplete, "deferred-chain-missing"), 1);
	assert_int_equal(tally_sum(profile->accounting.incomplete), 1);
}

static void what_follows_an_unknown_marker_is_no_frame(void **state)
{
	GString *file = new_recording();

	ADD_SAMPLE(file, PERF_RECORD_MISC_USER, 1, IN_A, PERF_CONTEXT_USER, IN_A, -700, IN_B);

	g_autoptr(profile) profile = assert_folds_to(file, "x;[truncated];[a] 1\n");

	assert_int_equal(tally_get(profile->accounting.incomplete, "unknown-context-marker"), 1);
}

static void unknown_records_are_counted(void **state)
{
	GString *file = new_recording();

	add_record(file, 40, 0, WORDS(THREAD(1)));
	add_record(file, 200, 0, WORDS(0));
	add_record(file, PERF_RECORD_SWITCH, 0, WORDS(THREAD(1)));
	ADD_SAMPLE(file, PERF_RECORD_MISC_USER, 1, IN_A, PERF_CONTEXT_USER, IN_A);

	g_autoptr(profile) profile = assert_folds_to(file, "x;[a] 1\n");

	assert_int_equal(profile->notes->len, 1);
	assert_has((char *)profile->notes->pdata[0], "unknown type were left out: 2.");
}

static void the_mode_tells_whose_an_address_is(void **state)
{
	GString *file = new_recording();

	/* A 32-bit kernel; junk beyond a frame with no pointer; a hypervisor, as on POWER. */
	ADD_SAMPLE(file, PERF_RECORD_MISC_KERNEL, 1, 0xc1000000, PERF_CONTEXT_KERNEL, 0xc1000000,
		   0xc1000100, PERF_CONTEXT_USER, IN_A);
	ADD_SAMPLE(file, PERF_RECORD_MISC_USER, 1, IN_B, PERF_CONTEXT_USER, IN_B, KERNEL_CODE);
	ADD_SAMPLE(file, PERF_RECORD_MISC_HYPERVISOR, 2, IN_A, PERF_CONTEXT_HV, IN_A);
	profile_destroy(assert_folds_to(file, "x;[a];[kernel]_[k];[kernel]_[k] 1\n"
					      "x;[unknown];[b] 1\n"
					      "y;[hypervisor] 1\n"));
}

/* A return address is looked up one byte back, which here would be in another file. */
static void a_trampoline_at_the_start_of_a_mapping_stays_in_it(void **state)
{
	GString *file = new_recording();

	ADD_SAMPLE(file, PERF_RECORD_MISC_USER, 1, IN_A, PERF_CONTEXT_USER, IN_A, 0x3000);
	profile_destroy(assert_folds_to(file, "x;[c];[a] 1\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(deferred_frames_join_the_samples_of_their_thread_and_cookie),
		cmocka_unit_test(a_sample_whose_frames_never_come_is_shown_as_cut),
		cmocka_unit_test(what_follows_an_unknown_marker_is_no_frame),
		cmocka_unit_test(unknown_records_are_counted),
		cmocka_unit_test(the_mode_tells_whose_an_address_is),
		cmocka_unit_test(a_trampoline_at_the_start_of_a_mapping_stays_in_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
