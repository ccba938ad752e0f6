#include "analysis/contention.h"
#include "support/test.h"

#define LINE 0x7000

struct access {
	uint32_t tid; /* its tens are the process */
	uint64_t address;
	/*
	 * A Read, a read with HITM, a Write, a Locked read with HITM, or a read of Modified L3.
	 * From the timer: a read during which another CPU wrote the Same byte, or only Other ones.
	 */
	char what;
	uint16_t cpu_plus_one;
};

static struct profile *profile_of(const struct access *accesses, bool reports_hitm,
				  enum data_kind kind)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);
	struct data_object object = { kind, "data" };

	profile->reports_hitm = reports_hitm;
	for (const struct access *access = accesses; access->tid; access++) {
		struct task task = { access->tid / 10 + 1, access->tid };
		struct sample_key key = {
			.task = profile_task(profile, &task),
			.object = profile_object(profile, &object),
			.address = access->address,
			.grain = GRAIN_BYTE,
			.op = access->what == 'W' ? OP_STORE : OP_LOAD,
			.level = strchr("HL", access->what) ? LEVEL_HITM : LEVEL_L1,
			.flags = access->what == 'L' ? ACCESS_LOCKED : 0,
			.cpu_plus_one = access->cpu_plus_one,
			.rival = access->what == 'S'   ? RIVAL_SAME_BYTE
				 : access->what == 'O' ? RIVAL_OTHER_BYTES
						       : RIVAL_NONE,
		};

		if (access->what == 'M') {
			key.level = LEVEL_L3;
			key.flags = ACCESS_MODIFIED;
		}
		profile_add(profile, &key, &(struct sample_values){ 10, 10 });
	}
	return profile;
}

static void check(const char *expected, bool reports_hitm, enum data_kind kind,
		  const struct access *accesses)
{
	g_autoptr(profile) profile = profile_of(accesses, reports_hitm, kind);
	g_autoptr(GPtrArray) lines = contention_find(profile);
	const struct contended_line *line = lines->len ? lines->pdata[0] : NULL;

	assert_string_equal(line ? contended_line_verdict(line) : "none", expected);
}

#define ACCESSES(...) ((struct access[]){ __VA_ARGS__, {} })
#define assert_verdict(expected, ...) check(expected, true, DATA_GLOBAL, ACCESSES(__VA_ARGS__))

static void different_offsets_are_false_sharing(void **state)
{
	assert_verdict("false sharing", { 1, LINE, 'H' }, { 1, LINE, 'W' }, { 2, LINE + 8, 'H' },
		       { 2, LINE + 8, 'W' });
	assert_verdict("false sharing", { 1, LINE, 'H' }, { 2, LINE + 63, 'H' });
	/* Readers of one field suffer from the writer of the next. */
	assert_verdict("false sharing", { 1, LINE, 'H' }, { 2, LINE, 'H' }, { 3, LINE + 8, 'W' });
}

static void a_modified_line_in_l3_is_contended_only_with_another_writer(void **state)
{
	assert_verdict("none", { 1, LINE, 'M' }, { 1, LINE, 'W' });
	assert_verdict("none", { 1, LINE, 'M' }, { 1, LINE, 'W' }, { 2, LINE + 8, 'R' });
	assert_verdict("none", { 1, LINE, 'M' }, { 2, LINE + 8, 'M' });
	assert_verdict("none", { 1, LINE, 'M', 1 }, { 2, LINE + 8, 'W', 1 });
	assert_verdict("false sharing", { 1, LINE, 'M', 1 }, { 2, LINE + 8, 'W', 2 });
	assert_verdict("true sharing", { 1, LINE, 'M' }, { 2, LINE, 'W' });
}

static void one_offset_is_true_sharing(void **state)
{
	assert_verdict("true sharing", { 1, LINE, 'L' }, { 2, LINE, 'L' });
	assert_verdict("true sharing", { 1, LINE, 'H' }, { 2, LINE, 'H' });
	assert_verdict("true sharing", { 1, LINE, 'W' }, { 2, LINE, 'H' }, { 1, LINE + 8, 'W' },
		       { 2, LINE + 8, 'H' });
}

static void the_members_of_a_lock_are_true_sharing(void **state)
{
	assert_verdict("true sharing", { 1, LINE, 'W' }, { 2, LINE, 'W' }, { 1, LINE + 16, 'H' },
		       { 2, LINE + 16, 'H' });
}

static void a_lock_beside_private_counters_is_both(void **state)
{
	assert_verdict("false and true sharing", { 1, LINE, 'H' }, { 2, LINE + 8, 'H' },
		       { 1, LINE + 48, 'L' }, { 2, LINE + 48, 'L' });
}

static void the_timer_goes_by_the_bytes_that_changed(void **state)
{
	assert_verdict("likely false sharing", { 1, LINE, 'O' }, { 2, LINE + 8, 'O' });
	assert_verdict("likely false sharing", { 1, LINE, 'O' }, { 2, LINE, 'O' });
	assert_verdict("likely true sharing", { 1, LINE, 'S' }, { 2, LINE, 'S' });
	/* The writer need not be sampled. */
	assert_verdict("likely false sharing", { 1, LINE, 'O' });
	assert_verdict("likely true sharing", { 1, LINE, 'S' });
	/* A lock's word is often as it was, and its other members change with it. */
	assert_verdict("likely true sharing", { 1, LINE, 'S' }, { 1, LINE, 'O' }, { 2, LINE, 'O' },
		       { 1, LINE + 16, 'O' }, { 2, LINE + 16, 'O' });
	assert_verdict("likely false and true sharing", { 1, LINE, 'O' }, { 2, LINE + 8, 'O' },
		       { 1, LINE + 48, 'S' }, { 2, LINE + 48, 'S' });
}

static void too_little_evidence_cannot_tell(void **state)
{
	assert_verdict("cannot tell", { 1, LINE, 'H' }, { 1, LINE + 8, 'W' });
	assert_verdict("cannot tell", { 1, LINE, 'H' }, { 2, LINE, 'H' }, { 1, LINE + 8, 'H' },
		       { 2, LINE + 8, 'H' });
	check("cannot tell", false, DATA_GLOBAL, ACCESSES({ 1, LINE, 'W' }, { 2, LINE + 8, 'R' }));
}

static void lines_without_hitm_are_not_reported(void **state)
{
	assert_verdict("none", { 1, LINE, 'W' }, { 2, LINE + 8, 'R' });
	check("none", false, DATA_GLOBAL, ACCESSES({ 1, LINE, 'W' }, { 2, LINE + 64, 'W' }));
	check("none", false, DATA_GLOBAL, ACCESSES({ 1, LINE, 'R' }, { 2, LINE, 'R' }));
}

static void processes_share_only_shared_memory(void **state)
{
	assert_verdict("cannot tell", { 1, LINE, 'H' }, { 11, LINE + 8, 'H' });
	check("false sharing", true, DATA_SHARED,
	      ACCESSES({ 1, LINE, 'H' }, { 11, LINE + 8, 'H' }));
	check("true sharing", true, DATA_KERNEL, ACCESSES({ 1, -LINE, 'L' }, { 11, -LINE, 'L' }));
}

static void lines_are_ranked_by_hitm(void **state)
{
	g_autoptr(profile) profile =
		profile_of(ACCESSES({ 1, LINE, 'H' }, { 1, LINE, 'W' }, { 2, LINE, 'W' },
				    { 1, LINE + 70, 'H' }, { 2, LINE + 80, 'L' }),
			   true, DATA_GLOBAL);
	g_autoptr(GPtrArray) lines = contention_find(profile);

	assert_int_equal(lines->len, 2);

	const struct contended_line *line = lines->pdata[0];

	assert_int_equal(line->address, LINE + 64);
	assert_int_equal(line->counts.hitm, 20);
	assert_int_equal(line->counts.reads, 10);
	assert_int_equal(line->counts.writes, 10);
	assert_int_equal(line->thread_count, 2);
	assert_int_equal(g_array_index(line->accesses, struct line_access, 1).offset, 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(different_offsets_are_false_sharing),
		cmocka_unit_test(a_modified_line_in_l3_is_contended_only_with_another_writer),
		cmocka_unit_test(one_offset_is_true_sharing),
		cmocka_unit_test(the_members_of_a_lock_are_true_sharing),
		cmocka_unit_test(a_lock_beside_private_counters_is_both),
		cmocka_unit_test(the_timer_goes_by_the_bytes_that_changed),
		cmocka_unit_test(too_little_evidence_cannot_tell),
		cmocka_unit_test(lines_without_hitm_are_not_reported),
		cmocka_unit_test(processes_share_only_shared_memory),
		cmocka_unit_test(lines_are_ranked_by_hitm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
