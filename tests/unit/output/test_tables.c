/* The expected figures are worked out from the samples in support/profiles.c. */
#include "output/common/text_table.h"
#include "profile/merge.h"
#include "support/text_checks.h"

static GString *table_of(const struct profile *profile, const char *keys)
{
	return test_render(table_write, profile, test_view(keys));
}

static struct profile *example_with(struct profile_filter filter)
{
	g_autoptr(profile) whole = test_example_profile();
	struct profile *part = profile_create(PROFILE_MEMORY);

	assert_true(profile_merge(part, whole, &filter, NULL));
	return part;
}

static void levels_have_shares_misses_and_latency(void **state)
{
	g_autoptr(profile) profile = test_example_profile();
	g_autoptr(GString) table = table_of(profile, "");
	g_autoptr(GString) totals = table_of(profile, "level");

	assert_has(
		table->str,
		"mem-loads and mem-stores, PEBS · all processes · 2.5 s · 1,070 samples, 3 lost\n"
		"Note: An example.\n");
	/* Of 1,000 loads 400 pass L1; 300 reach L2, as LFB does not; 200 reach L3, and HITM ends
	 * there. */
	assert_has(table->str, "\nL1 600 60.0% 40.0% 5 / 5 0 6.0%");
	assert_has(table->str, "\nLFB 100 10.0% 10 / 10 0 2.0%");
	assert_has(table->str, "\nL2 100 10.0% 66.7% 15 / 15 0 3.0%");
	assert_has(table->str, "\nL3 0 0.0% 75.0% 0 0.0%");
	assert_has(table->str, "\nDRAM 100 10.0% 200 / 992 100 43.2%");
	assert_has(table->str, "Stores: 70 samples\nLevel Samples Share\nL1 70 100.0%");
	assert_has(
		table->str,
		"\nwalk 200 20.0% - - - 25% 50% 25% 89.0%\nsum 800 80.0% 75% 12% 12% - - - 11.0%");
	assert_has(table->str, "\nwalk nodes (heap) 200 20.0%");
	assert_null(strstr(totals->str, "Function"));
}

static void every_key_has_its_text(void **state)
{
	g_autoptr(profile) profile =
		example_with((struct profile_filter){ .levels = 1 << LEVEL_DRAM });

	assert_renders(
		csv_write, profile,
		"process,thread,cgroup,cpu,node,line,instruction,data,field,cacheline,page,level",
		"process,thread,cgroup,cpu,node,line,instruction,data,field,cacheline,page,"
		"op,level,samples,latency_cycles,source,weight,"
		"event,latency_samples,tlb_misses,locked,doubtful,function,dso\n"
		"db-52,worker-53,/shop/ab,8,1,app.c:4,0x401004,nodes (heap),struct node.next,"
		"0x7f0000001040,0x7f0000001000,load,DRAM,100,21600,pebs,10000,"
		"mem-loads+mem-stores,100,100,0,0,walk,app\n");
}

static void nodes_are_local_or_remote(void **state)
{
	g_autoptr(profile) profile = test_example_profile();
	g_autoptr(GString) table = table_of(profile, "node");

	assert_has(table->str, "Node Samples Share Local Remote");
	assert_has(table->str, "\n1 200 20.0% 75.0% 25.0%");
}

static void filters_drop_what_no_longer_holds(void **state)
{
	g_autoptr(GPtrArray) items = g_ptr_array_new();

	g_ptr_array_add(items, "db");

	g_autoptr(profile) dram =
		example_with((struct profile_filter){ .levels = 1 << LEVEL_DRAM });
	g_autoptr(profile) db = example_with((struct profile_filter){ .processes = items });
	g_autoptr(GString) dram_table = table_of(dram, "level");
	g_autoptr(GString) db_table = table_of(db, "level");

	assert_null(strstr(dram_table->str, "Missed"));
	assert_has(dram_table->str, "100 samples, 3 lost, 970 filtered out");
	assert_has(dram_table->str, "\nDRAM 100 100.0% 200 / 992");
	/* The histograms were of all processes. */
	assert_null(strstr(db_table->str, "p50"));
	assert_has(db_table->str, "all processes, only process db");
	assert_has(db_table->str, "\nDRAM 100 50.0% 216 100");
}

static void add_event(struct profile *profile, const char *name, enum source source, uint64_t count)
{
	profile_add_event(
		profile, &(struct profile_event){ .name = name, .source = source, .count = count });
}

static void add(struct profile *profile, struct sample_key key, uint64_t samples, uint64_t period)
{
	key.stack = test_stack(profile, "f");
	profile_add(profile, &key, &(struct sample_values){ samples, samples * period });
}

static void sources_say_what_they_are(void **state)
{
	g_autoptr(profile) profile = profile_create(PROFILE_MEMORY);

	add_event(profile, "cpu-clock", SOURCE_TIMER, 0);
	add_event(profile, "LLC-load-misses", SOURCE_COUNTERS, 250);
	add_event(profile, "LLC-loads", SOURCE_COUNTERS, 1000);
	add_event(profile, "page-faults", SOURCE_FAULTS, 0);
	add_event(profile, "ibs_op", SOURCE_IBS, 0);
	add(profile,
	    (struct sample_key){ .op = OP_LOAD, .level = LEVEL_DRAM, .flags = ACCESS_DOUBTFUL }, 30,
	    1000000);
	add(profile, (struct sample_key){ .op = OP_NONE }, 70, 1000000);
	add(profile, (struct sample_key){ .event = 1, .op = OP_LOAD, .level = LEVEL_L3_MISS }, 5,
	    50);
	add(profile, (struct sample_key){ .event = 3 }, 8, 1);
	add(profile, (struct sample_key){ .event = 4, .op = OP_NONE }, 9, 1);
	add(profile, (struct sample_key){ .event = 4, .op = OP_LOAD, .level = LEVEL_L1 }, 1, 3);
	add(profile, (struct sample_key){ .event = 4, .op = OP_LOAD, .level = LEVEL_L2 }, 1, 1);

	g_autoptr(GString) table = table_of(profile, "page");

	assert_has(
		table->str,
		"This is an estimate from timer samples. Its shares are of time, not of accesses.");
	assert_has(table->str, "Level Samples Share of time Doubtful\nDRAM 30 30.0% 30");
	assert_has(table->str, "Not at a memory access: 70 samples, 70.0% of the time");
	assert_has(table->str, "\nLLC-load-misses 250 25.0% LLC-loads\n");
	assert_has(table->str, "\nL3-miss 5 100.0%");
	assert_has(table->str, "no cache levels and no latency");
	assert_has(table->str, "Other operations, which touch no memory: 9 samples");
	assert_has(table->str, "\nL1 1 75.0% 25.0%");
	assert_has(table->str, "--by page has nothing to show");
}

static void recursion_counts_once(void **state)
{
	g_autoptr(profile) profile = test_read_text("a;main;f;g;f 3\na;main;g 1\nb;main 4\nc 2\n");
	g_autoptr(GString) table = table_of(profile, "");

	assert_has(table->str, "\n 4 40.0% 8 80.0% main\n 3 30.0% 3 30.0% f\n 2 20.0% 2 20.0% c\n "
			       "1 10.0% 4 40.0% g\n");
	assert_renders(csv_write, profile, "process",
		       "process,function,samples,total_samples,weight,event\n"
		       "b,main,4,4,4,samples\na,f,3,3,3,samples\nc,c,2,2,2,samples\n"
		       "a,g,1,4,1,samples\na,main,0,4,0,samples\n");
}

static void wide_and_long_names_line_up(void **state)
{
	for (size_t width = 1; width < 12; width++) {
		g_autofree char *cut = text_fit("日本語のfunction名前", width);

		assert_in_range(text_width(cut), width - 1, width);
		assert_true(g_utf8_validate(cut, -1, NULL) && strstr(cut, "…"));
	}

	g_autoptr(profile) profile = test_read_text("日本;f 2\nabcdefgh;g 1\n");
	g_autoptr(GString) table = table_of(profile, "process");

	assert_non_null(strstr(table->str, "日本      f\n"));
	assert_non_null(strstr(table->str, "abcdefgh  g\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(levels_have_shares_misses_and_latency),
		cmocka_unit_test(every_key_has_its_text),
		cmocka_unit_test(nodes_are_local_or_remote),
		cmocka_unit_test(filters_drop_what_no_longer_holds),
		cmocka_unit_test(sources_say_what_they_are),
		cmocka_unit_test(recursion_counts_once),
		cmocka_unit_test(wide_and_long_names_line_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
