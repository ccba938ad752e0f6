/* These windows have no samples, so pushing one makes no request. */
#include <sys/resource.h>

#include "agent/protocols/pyroscope.h"
#include "agent/pusher.h"
#include "base/notice.h"
#include "base/quantity.h"
#include "support/test.h"

struct fixture {
	char *folder;
	struct store *stores[PROFILE_KINDS];
	GHashTable *labels;
	struct metrics *metrics;
	struct pusher *pusher;
	GAsyncQueue *notices;
};

static void queue_notice(const char *message, void *queue)
{
	g_async_queue_push(queue, g_strdup(message));
}

static int set_up(void **state)
{
	struct fixture *f = *state = g_new0(struct fixture, 1);

	f->folder = g_dir_make_tmp(NULL, NULL);
	f->stores[0] = store_open(
		&(struct store_options){ f->folder, 3600 * NS_PER_SECOND, MIB, true }, NULL);
	f->labels = g_hash_table_new(g_str_hash, g_str_equal);
	f->metrics = metrics_create(f->labels, f->stores);
	f->pusher = pusher_create(&(struct push_options){ &pyroscope_protocol, "http://127.0.0.1" },
				  f->stores, f->metrics, NULL);
	f->notices = g_async_queue_new_full(g_free);
	notice_redirect(queue_notice, f->notices);
	return !f->pusher;
}

static int tear_down(void **state)
{
	g_autofree struct fixture *f = *state;
	g_autoptr(GDir) entries = g_dir_open(f->folder, 0, NULL);

	pusher_destroy(f->pusher);
	metrics_destroy(f->metrics);
	store_close(f->stores[0]);
	g_hash_table_unref(f->labels);
	notice_redirect(NULL, NULL);
	g_async_queue_unref(f->notices);
	for (const char *name; (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(f->folder, name, NULL);

		unlink(path);
	}
	rmdir(f->folder);
	g_free(f->folder);
	return 0;
}

/* Returns its path. */
static char *add_window(struct fixture *f, int seconds_ago)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	struct window window = { g_get_real_time() * 1000 - seconds_ago * NS_PER_SECOND,
				 NS_PER_SECOND };
	g_autofree char *name = window_file_name(window);

	profile_add_window(profile, window);
	assert_true(store_add(f->stores[0], profile, NULL));
	return g_build_filename(f->folder, name, NULL);
}

static int pushes(struct fixture *f, const char *outcome)
{
	g_autoptr(GBytes) bytes = metrics_render(f->metrics);
	g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	g_autofree char *start = g_strdup_printf("pushes_total{outcome=\"%s\"} ", outcome);
	const char *line = strstr(text, start);

	return line ? strtol(line + strlen(start), NULL, 10) : 0;
}

static void await_sent(struct fixture *f, int count)
{
	for (int i = 0; i < 3000 && pushes(f, "sent") < count; i++)
		g_usleep(10000);
	assert_int_equal(pushes(f, "sent"), count);
	assert_int_equal(store_status(f->stores[0]).unsent, 0);
}

static void windows_wait_while_no_descriptor_is_free(void **state)
{
	struct fixture *f = *state;
	struct rlimit usual;

	g_free(add_window(f, 20));
	g_free(add_window(f, 10));
	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max });
	pusher_start(f->pusher);

	g_autofree char *said = g_async_queue_timeout_pop(f->notices, 30L * G_USEC_PER_SEC);

	setrlimit(RLIMIT_NOFILE, &usual);
	assert_non_null(said);
	assert_non_null(strstr(said, "Too many open files"));
	await_sent(f, 2);
	assert_int_equal(pushes(f, "rejected"), 0);
	assert_true(pushes(f, "retried") > 0);
}

static void a_damaged_or_deleted_window_is_final(void **state)
{
	struct fixture *f = *state;
	g_autofree char *damaged = add_window(f, 30);
	g_autofree char *deleted = add_window(f, 20);

	g_free(add_window(f, 10));
	assert_int_equal(truncate(damaged, 20), 0);
	assert_int_equal(unlink(deleted), 0);
	pusher_start(f->pusher);
	await_sent(f, 1);
	assert_int_equal(pushes(f, "rejected"), 2);
	assert_int_equal(pushes(f, "retried"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(windows_wait_while_no_descriptor_is_free, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_damaged_or_deleted_window_is_final, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
