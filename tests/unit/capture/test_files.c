/* The life of a mapped file, with this test in the role of BPF. */
#include <fcntl.h>

#include "base/quantity.h"
#include "capture/files/mapped_files.h"
#include "capture/files/timed_call.h"
#include "fake_maps.h"
#include "support/test.h"

#define MAP_ENTRIES 16

enum outcome {
	OPENS,
	IS_DATA,
	IS_GONE
};

static struct sampler_control control;
static struct sampler_fill fill;
static struct mapped_files *files;
static int table_fd;

static int set_up(void **state)
{
	fill = (struct sampler_fill){};
	table_fd =
		fake_map(sizeof(struct file_identity), sizeof(struct file_entry), MAP_ENTRIES)->fd;
	files = mapped_files_create(table_fd, fake_map(4, 4, TABLE_CHUNKS)->fd, &control, &fill,
				    MAP_ENTRIES, 16 * MIB);
	return 0;
}

static int tear_down(void **state)
{
	mapped_files_destroy(files);
	return 0;
}

static struct file_entry *entry_of(uint64_t inode)
{
	return fake_lookup(table_fd, &(struct file_identity){ .inode = inode });
}

/* Gives the inode a new id, as BPF does for a file that is new or was written over. */
static uint32_t see(uint64_t inode)
{
	struct file_entry entry = { .status.id = FILE_ID_VDSO_32 + ++fill.files_seen };

	assert_int_equal(bpf_map_update_elem(table_fd, &(struct file_identity){ .inode = inode },
					     &entry, BPF_ANY),
			 0);
	return entry.status.id;
}

static void announce(uint64_t inode, enum outcome outcome)
{
	struct file_entry *entry = entry_of(inode);
	struct file_message message = { .id = entry->status.id, .identity.inode = inode };
	struct found_file found = { g_strdup("/bin/program"), -1, -1, "file-gone", true };

	if (outcome != IS_GONE)
		found = (struct found_file){ found.path, open("/proc/self/exe", O_RDONLY), -1,
					     .is_elf = outcome == OPENS };
	entry->status.state = FILE_AWAITS_TABLE;
	mapped_files_add(files, &message, &found);
	found_file_clear(&found);
}

static uint32_t add(uint64_t inode, enum outcome outcome)
{
	uint32_t id = see(inode);

	announce(inode, outcome);
	return id;
}

static void a_table_is_built_when_bpf_waits_for_it(void **state)
{
	uint32_t id = add(1, OPENS), version = control.files_version;

	assert_int_equal(entry_of(1)->status.state, FILE_AWAITS_TABLE);
	assert_int_equal(mapped_files_table_bytes(files), 0);
	mapped_files_serve_wait(files, id);
	assert_int_equal(entry_of(1)->status.state, FILE_HAS_TABLE);
	assert_true(entry_of(1)->status.table.page_count > 0);
	assert_int_not_equal(control.files_version, version);
}

static void a_state_that_bpf_wrote_over_is_given_again(void **state)
{
	uint32_t id = add(1, IS_DATA);

	entry_of(1)->status.state = FILE_AWAITS_TABLE;
	mapped_files_serve_wait(files, id);
	assert_int_equal(entry_of(1)->status.state, FILE_NOT_ELF);
}

static void a_file_that_cannot_be_opened_is_not_announced_for_ever(void **state)
{
	uint32_t id = add(1, IS_GONE);
	int announcements = 1;

	for (; entry_of(1)->status.state == FILE_NOT_FOUND && announcements < 100; announcements++)
		announce(1, IS_GONE);
	assert_in_range(announcements, 2, 8);
	while (entry_of(1)->status.state == FILE_UNREADABLE) {
		g_usleep(10000);
		mapped_files_tick(files);
	}
	assert_int_equal(entry_of(1)->status.state, FILE_NOT_FOUND);
	announce(1, OPENS);
	assert_non_null(mapped_files_get(files, id)->binary);
	assert_null(mapped_files_get(files, id)->failure);
}

/* Unused files beyond a quarter of the table are retired at the end of a window. */
static void crowd_out_the_unused(void)
{
	mapped_files_prune(files);
	for (uint64_t inode = 100; inode < 100 + MAP_ENTRIES / 4; inode++)
		add(inode, OPENS);
	g_usleep(1);
	mapped_files_prune(files);
}

static void a_retired_file_leaves_its_successor_alone(void **state)
{
	uint32_t old = add(1, OPENS), successor = see(1);

	entry_of(1)->status.state = FILE_AWAITS_TABLE;
	crowd_out_the_unused();
	assert_false(mapped_files_is_current(files, old));
	assert_int_equal(entry_of(1)->status.id, successor);
	mapped_files_table(files, old);
	assert_int_equal(entry_of(1)->status.id, successor);
	assert_int_equal(entry_of(1)->status.state, FILE_AWAITS_TABLE);
}

static void a_retired_file_stays_while_samples_name_it(void **state)
{
	uint32_t id = add(1, OPENS);

	mapped_files_serve_wait(files, id);
	crowd_out_the_unused();
	assert_null(entry_of(1));
	mapped_files_drained(files);
	assert_non_null(mapped_files_get(files, id)->binary);
	g_usleep(1);
	mapped_files_prune(files);
	assert_int_equal(mapped_files_table_bytes(files), 0);
	/* As a long wait does. */
	assert_non_null(mapped_files_get(files, id)->binary);
	for (int window = 0; window < 2; window++) {
		g_usleep(1);
		mapped_files_prune(files);
	}
	assert_null(mapped_files_get(files, id));
}

static void the_table_never_fills_and_keeps_programs_before_data(void **state)
{
	uint32_t program = add(1, OPENS), first_data = add(2, IS_DATA);

	for (uint64_t inode = 3; inode < 20UL * MAP_ENTRIES; inode++) {
		add(inode, IS_DATA);
		if (inode % MAP_ENTRIES == 0)
			mapped_files_drained(files);
	}
	assert_int_equal(entry_of(1)->status.id, program);
	assert_null(mapped_files_get(files, first_data));
}

static void files_whose_message_was_lost_give_up_their_place(void **state)
{
	for (uint64_t inode = 1; inode <= MAP_ENTRIES; inode++)
		see(inode);
	mapped_files_tick(files);
	assert_int_equal(g_hash_table_size(fake_maps[table_fd].entries), 0);
}

static void anonymous_code_is_a_copy_only_if_its_bytes_are_the_files(void **state)
{
	for (int differing = 1; differing <= 8; differing *= 8) {
		struct code_copy_message message = { .id = add(differing, OPENS) };

		message.offset = entry_of(differing)->code.offset;
		assert_true(entry_of(differing)->code.bytes > 0);
		assert_true(binary_read(mapped_files_get(files, message.id)->binary, message.offset,
					message.bytes, sizeof(message.bytes)));
		for (int i = 0; i < differing; i++)
			message.bytes[i] ^= 0xff;
		mapped_files_check_copy(files, &message);
		assert_int_equal(entry_of(differing)->code.copies,
				 differing == 1 ? COPY_MATCHES : COPY_DIFFERS);
	}
}

static void wait_for_item(void *queue)
{
	g_async_queue_pop(queue);
}

static void count_call(void *count)
{
	++*(int *)count;
}

static void ignore(void *data)
{
}

static void a_hung_file_system_costs_one_wait_and_is_used_again_later(void **state)
{
	GAsyncQueue *queue = g_async_queue_new();
	int calls = 0;

	assert_false(timed_call(CALL_FILE_SYSTEM, 1, wait_for_item, g_async_queue_ref(queue),
				(GDestroyNotify)g_async_queue_unref));
	assert_false(timed_call(CALL_FILE_SYSTEM, 1, count_call, &calls, ignore));
	assert_int_equal(calls, 0);
	assert_true(timed_call(CALL_FILE_SYSTEM, 2, count_call, &calls, ignore));
	assert_true(timed_call(CALL_PROCESS, 1, count_call, &calls, ignore));
	g_async_queue_push(queue, &calls);
	while (!timed_call(CALL_FILE_SYSTEM, 1, count_call, &calls, ignore))
		g_usleep(1000);
	assert_int_equal(calls, 3);
	g_async_queue_unref(queue);
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FILE_TEST(a_table_is_built_when_bpf_waits_for_it),
		FILE_TEST(a_state_that_bpf_wrote_over_is_given_again),
		FILE_TEST(a_file_that_cannot_be_opened_is_not_announced_for_ever),
		FILE_TEST(a_retired_file_leaves_its_successor_alone),
		FILE_TEST(a_retired_file_stays_while_samples_name_it),
		FILE_TEST(the_table_never_fills_and_keeps_programs_before_data),
		FILE_TEST(files_whose_message_was_lost_give_up_their_place),
		FILE_TEST(anonymous_code_is_a_copy_only_if_its_bytes_are_the_files),
		cmocka_unit_test(a_hung_file_system_costs_one_wait_and_is_used_again_later),
	};

	alarm(120); /* some tests wait for a state */
	return cmocka_run_group_tests(tests, NULL, NULL);
}
