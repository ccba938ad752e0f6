/* Every view of a wait event, on a server whose waits are written out below. */
#include "output/picture/svg.h"
#include "profile/merge.h"
#include "profile/waits.h"
#include "support/text_checks.h"

#define MS 1000000UL

#define SLEEP ";libc:epoll_wait;kernel:do_epoll_wait;kernel:schedule"
#define LOCK_WAIT "libc:start;main;update;take_row;?;SleepOnLock;WaitLatch" SLEEP
#define COMMITTER ";state:[woken by db];main;commit;release;libc:kill;kernel:try_to_wake_up"

static const struct location *location_of(struct profile *profile, const char *frame)
{
	const char *name = strchr(frame, ':') ? strchr(frame, ':') + 1 : frame;
	struct module module = { MODULE_FILE, .path = "/bin/db" };

	if (g_str_has_prefix(frame, "libc:"))
		module.path = "/lib/libc.so.6";
	else if (g_str_has_prefix(frame, "kernel:"))
		module = (struct module){ MODULE_KERNEL, .path = "[kernel]" };
	else if (g_str_has_prefix(frame, "state:"))
		module = (struct module){ MODULE_STATE };
	return profile_named_location(profile, &(struct location){
						       .module = profile_module(profile, &module),
						       .lines = &(struct source_line){ name },
						       .line_count = *name != '?',
						       .function_start = *name == '?' ? 0x40 : 0,
					       });
}

struct wait {
	uint32_t tid;
	const char *comm;
	const char *frames;
	enum thread_state state;
	uint64_t count;
	uint64_t length_ns;
	const char *waker;
	bool unfinished;
};

static void add_wait(struct profile *profile, struct wait wait)
{
	g_autofree char *text = g_strdup_printf("%s;state:[%s]%s", wait.frames,
						state_names[wait.state], wait.waker ?: "");
	g_auto(GStrv) frames = g_strsplit(text + (*text == ';'), ";", -1);
	struct sample_key key = {
		.task = profile_task(profile, &(struct task){ 7, wait.tid, wait.comm, "db" }),
		.state = wait.state,
		.length_class = wait.state == STATE_RUNNING ? 0 : length_class_of(wait.length_ns),
		.unfinished = wait.unfinished,
	};

	for (char **frame = frames; *frame; frame++)
		key.stack = profile_stack(profile, key.stack, location_of(profile, *frame));
	profile_add(profile, &key,
		    &(struct sample_values){ wait.count, wait.count * wait.length_ns });
}

/* In 10 s, two workers wait 8 s for a lock, and three idle threads sleep for 30 s. */
static struct profile *server(void)
{
	struct profile *profile = profile_create(PROFILE_STACKS);

	profile_add_event(
		profile,
		&(struct profile_event){ .name = "off-cpu", .unit = "nanoseconds", .waits = true });
	profile_add_window(profile, (struct window){ 1000 * MS, 10000 * MS });
	add_wait(profile,
		 (struct wait){ 11, "work-1", LOCK_WAIT, STATE_SLEEPING, 100, 10 * MS, COMMITTER });
	add_wait(profile, (struct wait){ 12, "work-12", LOCK_WAIT, STATE_SLEEPING, 10, 500 * MS,
					 COMMITTER });
	add_wait(profile, (struct wait){ 12, "work-12", LOCK_WAIT, STATE_SLEEPING, 1, 2000 * MS,
					 .unfinished = true });
	add_wait(profile, (struct wait){ 11, "work-1", LOCK_WAIT, STATE_RUNNABLE, 100, MS });
	add_wait(profile, (struct wait){ 11, "work-1", "main;read_query;WaitLatch" SLEEP,
					 STATE_SLEEPING, 50, 30 * MS });
	add_wait(profile, (struct wait){ 11, "work-1", "", STATE_THROTTLED, 4, 100 * MS });
	for (uint32_t tid = 20; tid < 23; tid++)
		add_wait(profile, (struct wait){ tid, "pool", "main;next_job" SLEEP, STATE_SLEEPING,
						 1, 10000 * MS });
	profile->accounting.taken = profile->accounting.shown;
	tally_add(profile->accounting.time_ns, "running", 10000 * MS);
	tally_add(profile->accounting.time_ns, "sleeping", 39500 * MS);
	profile->accounting.reused_stack_ns = 5 * MS;
	return profile;
}

static GString *render(profile_writer *write, const struct profile *profile, const char *keys)
{
	return test_render(write, profile, test_view(keys));
}

static void the_lock_is_the_first_row(void **state)
{
	g_autoptr(profile) profile = server();
	g_autoptr(GString) table = render(table_write, profile, "");

	assert_has(table->str, "off-cpu · 10.0 s · 40.0 s of threads' time, 0 samples lost\n"
			       "In all, 49.5 s of threads' time: 10.0 s running, 39.5 s sleeping; "
			       "for 5.00 ms the kernel's frames are an estimate");
	assert_has(table->str, "\ndb/pool 3 30.0 s 100.0%\ndb/work-# 2 10.0 s 1.0% 4.0% 95.0%\n");
	assert_has(table->str, "Where\n8.00 s 20.0% 110 10.0 ms 2.00 s 2 db/work-# sleeping "
			       "take_row → … → SleepOnLock → WaitLatch (epoll_wait)\n"
			       " 75% woken by db in main → commit → release\n"
			       "1.50 s 3.8% 50 30.0 ms 30.0 ms 1 db/work-# sleeping "
			       "read_query → WaitLatch (epoll_wait)\n");
	assert_has(table->str, " 4 100 ms 100 ms 1 db/work-# throttled [no stack]\n");
	assert_has(strstr(table->str, "idle or stuck"),
		   "\n30.0 s 75.0% 3 db/pool sleeping next_job (epoll_wait)\n");
	assert_null(strstr(table->str, "Periods differ"));
}

static void rows_are_of_the_programs_own_code(void **state)
{
	g_autoptr(profile) profile = server();
	g_autoptr(GString) functions = render(table_write, profile, "function");
	g_autoptr(GString) states = render(table_write, profile, "state");
	g_autoptr(GString) waits = render(csv_write, profile, "");

	assert_has(functions->str, "\n9.60 s 24.0% 9.60 s 24.0% WaitLatch\n");
	assert_null(strstr(functions->str, "[sleeping]"));
	assert_null(strstr(functions->str, "commit"));
	assert_has(states->str, "\n39.5 s 98.8% sleeping\n400 ms 1.0% throttled\n");
	assert_renders(csv_write, profile, "dso",
		       "dso,samples,weight,event\ndb,264,39600000000,off-cpu\n"
		       ",4,400000000,off-cpu\n");
	assert_has(
		waits->str,
		"thread_group,state,where,call,total_ns,waits,median_ns,longest_ns,threads,idle,"
		"waker,waker_ns,event\n"
		"db/work-#,sleeping,take_row → … → SleepOnLock → WaitLatch,epoll_wait,8000000000,"
		"110,10000000,2000000000,2,false,db in main → commit → release,6000000000,"
		"off-cpu\n");
}

static void folded_text_counts_microseconds_and_reads_back(void **state)
{
	g_autoptr(profile) profile = server();
	g_autoptr(GString) text = render(folded_write, profile, "");
	g_autoptr(profile) read = test_read_text(text->str);

	assert_has(text->str, "\nwork-1;[throttled] 400000\n");
	assert_has(text->str, ";schedule_[k];[sleeping];[woken by db];main;commit;release;kill;"
			      "try_to_wake_up_[k] 5000000\n");
	assert_true(profile_is_of_waits(read));
	assert_renders(folded_write, read, "", text->str);
}

static void a_saved_profile_keeps_its_waits(void **state)
{
	g_autoptr(profile) profile = server();
	g_autoptr(GString) saved = render(pprof_write, profile, "");
	g_autoptr(GString) table = render(table_write, profile, "");
	g_autoptr(profile) read = test_read(saved->str, saved->len, NULL);

	assert_renders(table_write, read, "", table->str);
}

static void pictures_speak_of_time_and_states(void **state)
{
	g_autoptr(profile) profile = server();
	g_autoptr(GString) svg = render(svg_write, profile, "");
	g_autoptr(GString) callgrind = render(callgrind_write, profile, "");
	g_autoptr(GString) tree =
		test_render(tree_write, profile, (struct view){ .callers = true });

	assert_has(svg->str, "<title>take_row\n1.10 s, 2.75%\nrunnable 9.1%\nsleeping 90.9%<");
	assert_has(svg->str, ">throttled 1.0%<");
	assert_has(callgrind->str, "events: Nanoseconds Samples\nsummary: 40000000000 268\n");
	assert_has(tree->str, "\n75.0% 30.0 s ├ next_job\n");
}

static void states_can_be_chosen(void **state)
{
	g_autoptr(profile) profile = server();
	struct profile_filter filter = { .states = 1 << STATE_THROTTLED | 1 << STATE_STOPPED };

	assert_true(profile_narrow(&profile, &filter, NULL));
	assert_renders(folded_write, profile, "state", "throttled;work-1;[throttled] 400000\n");
	assert_has(profile->scope, "throttled or stopped");
	assert_int_equal(tally_get(profile->accounting.lost, LOST_FILTERED), 264);
}

static void waits_and_samples_come_apart(void **state)
{
	g_autoptr(profile) samples = test_read_text("db;main;sort 30\n");
	g_autoptr(profile) waits = server();
	g_autoptr(profile) both = profile_create(PROFILE_STACKS);
	g_autoptr(GString) folded = render(folded_write, waits, "");

	assert_true(profile_merge(both, samples, NULL, NULL) &&
		    profile_merge(both, waits, NULL, NULL));

	g_autoptr(GString) table = render(table_write, both, "");

	assert_has(table->str, "\n 30 100.0% 30 100.0% sort\n");
	assert_has(table->str, "\noff-cpu:\nThread group");
	profile_keep_events_of(both, true);
	assert_int_equal(both->events->len, 1);
	assert_renders(folded_write, both, "", folded->str);
}

static void times_have_three_digits(void **state)
{
	assert_string_equal(TIME_TEXT(999), "999 ns");
	assert_string_equal(TIME_TEXT(9996), "10.0 µs");
	assert_string_equal(TIME_TEXT(999600), "1.00 ms");
	assert_string_equal(TIME_TEXT(UINT64_MAX), "18,446,744,074 s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_lock_is_the_first_row),
		cmocka_unit_test(rows_are_of_the_programs_own_code),
		cmocka_unit_test(folded_text_counts_microseconds_and_reads_back),
		cmocka_unit_test(a_saved_profile_keeps_its_waits),
		cmocka_unit_test(pictures_speak_of_time_and_states),
		cmocka_unit_test(states_can_be_chosen),
		cmocka_unit_test(waits_and_samples_come_apart),
		cmocka_unit_test(times_have_three_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
