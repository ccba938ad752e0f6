/* Recordings in the pipe form that end badly. */
#include <linux/perf_event.h>
#include <zstd.h>

#include "input/perfdata/import.h"
#include "input/perfdata/recording.h"
#include "support/profiles.h"
#include "support/test.h"

static const struct {
	struct perf_event_header header;
	uint64_t ip;
} sample = { { PERF_RECORD_SAMPLE, 0, sizeof(sample) }, 0x1000 };

static void add_record(GString *file, uint32_t type, const void *body, size_t size)
{
	struct perf_event_header header = { type, 0, sizeof(header) + size };

	g_string_append_len(file, (const char *)&header, sizeof(header));
	g_string_append_len(file, body, size);
}

static GString *recording_of_one_sample(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr),
					.sample_type = PERF_SAMPLE_IP };
	GString *file = g_string_new_len("PERFILE2\x10\0\0\0\0\0\0\0", 16);

	add_record(file, RECORD_ATTR, &attr, sizeof(attr));
	return g_string_append_len(file, (const char *)&sample, sizeof(sample));
}

static ssize_t read_then_fail(void *cursor, char *buffer, size_t size)
{
	size = MIN(size, ((struct cursor *)cursor)->left);
	memcpy(buffer, cursor_take(cursor, size), size);
	errno = EIO;
	return size ? (ssize_t)size : -1;
}

static void a_read_error_is_not_taken_for_the_end(void **state)
{
	g_autoptr(GString) file = recording_of_one_sample();
	struct cursor bytes = cursor_over(file->str, file->len);
	g_autoptr(FILE) stream =
		fopencookie(&bytes, "r", (cookie_io_functions_t){ read_then_fail });
	g_autoptr(GError) error = NULL;
	g_autoptr(profile) profile = perfdata_read(stream, "x", &(struct input_options){}, &error);

	assert_null(profile);
	assert_string_equal(error->message, "cannot read it: Input/output error");
}

static void half_a_record_in_compressed_data_is_reported(void **state)
{
	for (size_t missing = 0; missing <= 4; missing += 4) {
		g_autoptr(GString) file = recording_of_one_sample();
		char packed[128];

		add_record(file, RECORD_COMPRESSED, packed,
			   ZSTD_compress(packed, sizeof(packed), &sample, sizeof(sample) - missing,
					 1));

		g_autoptr(profile) profile = test_read(file->str, file->len, NULL);

		assert_int_equal(profile->accounting.shown, missing ? 1 : 2);
		assert_int_equal(profile->notes->len, missing ? 1 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_read_error_is_not_taken_for_the_end),
		cmocka_unit_test(half_a_record_in_compressed_data_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
