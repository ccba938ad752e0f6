/* Names of variables and fields, layouts and listings, against what the fixtures' source says. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/source_file.h"
#include "elf/symbols.h"
#include "mem/naming.h"
#include "mem/places.h"
#include "mem/traversals.h"
#include "output/common/writer.h"
#include "output/text/data_views.h"
#include "profile/pprof.h"
#include "support/test.h"
#include "symbol/symbolizer.h"

static const char *const builds[] = { "gcc-O2", "gcc-O0", "gcc-fixed", "clang-O2", "clang-O0" };
static const char *const arm64_builds[] = { "arm64-gcc-O2", "arm64-gcc-O0", "arm64-clang-O2",
					    "arm64-clang-O0" };

struct fixture {
	struct binary *binary;
	struct profile *profile;
	const struct module *module;
};

static struct fixture fixture_open(const char *build, enum source source)
{
	g_autofree char *path = g_strconcat("build/fields/", build, NULL);
	struct fixture fixture = { binary_open(open(path, O_RDONLY), path, -1, NULL),
				   profile_create(PROFILE_MEMORY) };

	assert_non_null(fixture.binary);
	fixture.module =
		profile_module(fixture.profile, &(struct module){ MODULE_FILE, .path = path,
								  .binary = fixture.binary });
	profile_add_event(fixture.profile,
			  &(struct profile_event){ "loads", .source = source,
						   .skids = source == SOURCE_COUNTERS });
	return fixture;
}

static void fixture_close(struct fixture *fixture)
{
	profile_destroy(fixture->profile);
	binary_close(fixture->binary);
}

#define FIXTURE __attribute__((cleanup(fixture_close))) struct fixture

static void fixture_name(struct fixture *fixture)
{
	g_autoptr(symbolizer) symbolizer =
		symbolizer_create(&(struct symbolizer_options){ .memory_bytes = 64 << 20 });

	symbolizer_name(symbolizer, fixture->profile);
	data_name(fixture->profile, &(struct detail){ .fields = true, .listings = true },
		  symbolizer);
}

static struct function_code *decode(struct fixture *fixture, const char *name)
{
	struct symbol symbol;

	assert_true(binary_function_named(fixture->binary, name, &symbol));
	return location_decode_function(
		&(struct location){ fixture->module, .address = symbol.start });
}

static void sample_at(struct fixture *fixture, uint64_t address)
{
	uint64_t offset;

	assert_true(binary_offset_of(fixture->binary, address, &offset));

	const struct location *location =
		profile_location(fixture->profile, fixture->module, offset);

	profile_add(fixture->profile,
		    &(struct sample_key){ .stack = profile_stack(fixture->profile, NULL, location),
					  .op = OP_LOAD,
					  .level = LEVEL_DRAM },
		    &(struct sample_values){ 7, 7 });
}

static gboolean append_key(void *key, void *value, void *text)
{
	g_string_append_printf(text, "%s%s", ((GString *)text)->len ? ", " : "", (char *)key);
	return false;
}

static void sample_all_of(struct fixture *fixture, const char *name)
{
	g_autoptr(function_code) function = decode(fixture, name);

	for (size_t i = 0; i < function->count; i++)
		sample_at(fixture, function->instructions[i].address);
	fixture_name(fixture);
}

/* Plain locals, which -O0 keeps in memory, are left out; so are a container's own members. */
static void assert_fields(const char *build, const char *name, const char *expected)
{
	FIXTURE fixture = fixture_open(build, SOURCE_PEBS);
	g_autoptr(GTree) fields = g_tree_new((GCompareFunc)strcmp);
	g_autoptr(GString) found = g_string_new(NULL);

	sample_all_of(&fixture, name);
	for (guint i = 0; i < fixture.profile->samples->len; i++) {
		const char *field = profile_sample(fixture.profile, i)->key.field;

		if (field && strpbrk(field, ".[") && !strstr(field, "alloc"))
			g_tree_insert(fields, (void *)field, NULL);
	}
	g_tree_foreach(fields, append_key, found);
	if (!g_str_equal(found->str, expected))
		fail_msg("%s of %s touches '%s', not '%s'", name, build, expected, found->str);
}

static void instructions_get_their_fields(void **state)
{
	static const char *const cases[][2] = {
		{ "walk_list", "struct node.key, struct node.next" },
		{ "follow_chain", "struct node.next, struct node.owner, struct owner.id" },
		{ "read_nested", "struct node.at.y, struct node.name[]" },
		{ "read_scores", "struct owner.scores, struct owner.scores[]" },
		{ "scan_array", "entry.value" },
		{ "index_table", "table[].value" },
		{ "scan_table", "table[].spare" },
		{ "read_union", "struct owner.{whole|real}" },
		{ "read_tail", "struct owner.tail[]" },
		{ "read_inner", "struct owner.inner[].key" },
		{ "switch_in_frame", "local.key, local.spare" },
		{ "read_neighbours", "first.value, second.spare" },
		{ "read_container", "" },
		{ "read_untyped", "" },
	};

	for (size_t build = 0; build < G_N_ELEMENTS(builds); build++)
		for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
			assert_fields(builds[build], cases[i][0], cases[i][1]);
	for (size_t build = 0; build < G_N_ELEMENTS(arm64_builds); build++)
		for (size_t i = strstr(arm64_builds[build], "O2") ? 1 : 0; i < G_N_ELEMENTS(cases);
		     i++)
			assert_fields(arm64_builds[build], cases[i][0], cases[i][1]);
	/* One instruction loads both members, and goes by the first. */
	assert_fields("arm64-gcc-O2", "walk_list", "struct node.key");
}

static void classes_get_their_fields(void **state)
{
	assert_fields("classes", "read_base", "class Bird.legs");
	assert_fields("classes", "lay_egg", "class Bird.eggs");
}

static void containers_say_whose_node_it_is(void **state)
{
#define HASH_NODE "std::unordered_map<long int, Order> node"
#define TREE_NODE "std::map<long int, Order> node"
	static const char *const cases[][2] = {
		{ "sum_list", "std::list<Order> node.next, std::list<Order> node.value.price" },
		{ "sum_vector", "struct Order.price" },
		{ "sum_owned", "struct Order.price" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_fields("containers", cases[i][0], cases[i][1]);
		assert_fields("containers-clang", cases[i][0], cases[i][1]);
	}
	assert_fields("containers", "sum_hash_map",
		      HASH_NODE ".key, " HASH_NODE ".next, " HASH_NODE ".value.price");
	assert_fields("containers", "find_in_map",
		      TREE_NODE ".key, " TREE_NODE ".left, " TREE_NODE ".right, " TREE_NODE
				".value.price");
	/* clang computes the offset of the child, so that load has no field. */
	assert_fields("containers-clang", "find_in_map",
		      "std::map<long, Order> node.key, std::map<long, Order> node.value.price");
}

static void rust_and_go_get_their_fields(void **state)
{
	assert_fields("heap-rust", "sum_list", "struct Node.next, struct Node.value");
	assert_fields("heap-rust", "sum_boxes", "orders.data_ptr[], struct Order.price");
	assert_fields("heap-rust", "pick", "struct Order.price");
	assert_fields("heap-rust", "pick_from_slice", "struct Order.id");
	assert_fields("heap-go", "main.sumList", "main.node.next, main.node.value");
	assert_fields("heap-go", "main.sumPointed", "main.order.price, orders.array[]");
	assert_fields("heap-go", "main.pick", "main.order.price");
}

struct wanted_symbol {
	const char *part;
	uint64_t start;
};

static bool find_symbol(const struct symbol *symbol, void *context)
{
	struct wanted_symbol *wanted = context;

	if (strstr(symbol->name, wanted->part))
		wanted->start = symbol->start;
	return true;
}

static const struct sample_key *name_data(struct fixture *fixture, enum data_kind kind,
					  uint64_t offset)
{
	struct data_object object = { kind, .module = fixture->module };

	profile_add(fixture->profile,
		    &(struct sample_key){ .object = profile_object(fixture->profile, &object),
					  .object_offset = offset,
					  .has_offset = true,
					  .op = OP_LOAD },
		    &(struct sample_values){ 7, 7 });
	fixture_name(fixture);
	return &profile_sample(fixture->profile, 0)->key;
}

static const struct sample_key *name_global(struct fixture *fixture, const char *symbol,
					    uint64_t offset)
{
	struct wanted_symbol wanted = { symbol };

	binary_each_object(fixture->binary, find_symbol, &wanted);
	assert_true(data_offset_of(fixture->binary, wanted.start + offset, &offset));
	return name_data(fixture, DATA_FILE, offset);
}

static void addresses_get_their_variables_and_fields(void **state)
{
	static const struct {
		const char *symbol;
		uint64_t offset;
		const char *field;
	} cases[] = {
		{ "table", 0, "table[].key" },	   { "table", 24 * 999 + 15, "table[].value" },
		{ "grid", 32767, "grid[][]" },	   { "boss", 8, "boss.id" },
		{ "boss", 32, "boss.{low|high}" }, { "boss", 40 + 72 + 20, "boss.inner[].at.y" },
		{ "calls", 8, "calls[]" },
	};

	for (size_t build = 0; build < G_N_ELEMENTS(builds); build++) {
		for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
			FIXTURE fixture = fixture_open(builds[build], SOURCE_PEBS);
			const struct sample_key *key =
				name_global(&fixture, cases[i].symbol, cases[i].offset);

			assert_int_equal(key->object->kind, DATA_GLOBAL);
			assert_true(g_str_has_suffix(key->object->name, cases[i].symbol));
			assert_non_null(key->field);
			assert_string_equal(key->field, cases[i].field);
		}
	}
}

/* How many of the function's instructions give a field to a sample in that object. */
static int fields_given(const char *name, enum data_kind kind, uint64_t offset)
{
	FIXTURE fixture = fixture_open("gcc-O2", SOURCE_PEBS);
	g_autoptr(function_code) function = decode(&fixture, name);
	int given = 0;

	for (size_t i = 0; i < function->count; i++) {
		sample_at(&fixture, function->instructions[i].address);

		struct sample_key *key =
			&((struct sample *)fixture.profile->samples->pdata[i])->key;
		struct data_object object = { kind,
					      .module = kind == DATA_FILE ? fixture.module : NULL,
					      .site = kind == DATA_HEAP ? key->stack : NULL };

		key->object = profile_object(fixture.profile, &object);
		key->object_offset = offset;
		key->has_offset = true;
	}
	fixture_name(&fixture);
	for (guint i = 0; i < fixture.profile->samples->len; i++)
		given += profile_sample(fixture.profile, i)->key.field != NULL;
	return given;
}

static void an_address_overrules_the_instruction(void **state)
{
	assert_int_equal(fields_given("index_table", DATA_UNKNOWN, 0), 1);
	assert_int_equal(fields_given("index_table", DATA_KERNEL, 16), 0);
	assert_int_equal(fields_given("index_table", DATA_HEAP, 8), 0);
	assert_int_equal(fields_given("index_table", DATA_FILE, 0), 0);
	assert_true(fields_given("switch_in_frame", DATA_STACK, 0) > 0);
	assert_int_equal(fields_given("switch_in_frame", DATA_HEAP, 64), 0);
	/* The union is 24 bytes into its struct. */
	assert_int_equal(fields_given("read_union", DATA_HEAP, 24), 1);
	assert_int_equal(fields_given("read_union", DATA_HEAP, 16), 0);
	assert_int_equal(fields_given("read_union", DATA_KERNEL, 24), 0);
}

static void padding_gets_its_offset(void **state)
{
	FIXTURE fixture = fixture_open("gcc-O2", SOURCE_PEBS);
	const struct sample_key *key = name_global(&fixture, "boss", 3);

	assert_null(key->field);
	assert_true(key->has_offset);
	assert_int_equal(key->object_offset, 3);
}

static void a_global_of_a_namespace_is_demangled(void **state)
{
	FIXTURE fixture = fixture_open("classes", SOURCE_PEBS);
	const struct sample_key *key = name_global(&fixture, "robin", 8);

	assert_string_equal(key->object->name, "zoo::robin");
	assert_string_equal(key->field, "robin.eggs");
}

static void thread_locals_count_from_the_thread_pointer(void **state)
{
	for (size_t build = 0; build < G_N_ELEMENTS(builds); build++) {
		FIXTURE fixture = fixture_open(builds[build], SOURCE_PEBS);
		/* Whichever way the two variables are ordered, this is in the larger. */
		const struct sample_key *key = name_data(&fixture, DATA_THREAD_LOCAL, 24);

		assert_string_equal(key->object->name, "thread_links (thread-local)");
		assert_string_equal(key->field, "thread_links[].next");
	}
}

typedef void view_writer(const struct profile *profile, const struct view *view, FILE *stream);

static void assert_view(struct fixture *fixture, view_writer *write, enum by_key by,
			const char *pattern)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	write(fixture->profile, &(struct view){ .by = { { by }, 1 } }, stream);
	fclose(stream);
	if (!g_regex_match_simple(pattern, text, 0, 0))
		fail_msg("no match for %s in%s", pattern, text);
}

static void a_layout_shows_lines_padding_and_samples(void **state)
{
	FIXTURE fixture = fixture_open("gcc-O2", SOURCE_PEBS);

	name_global(&fixture, "boss", 8);
	assert_view(&fixture, layouts_write, BY_FIELD,
		    "struct owner boss: 184 bytes, 7 samples.*\n.*\n"
		    " +0 +1 +flag +char\n"
		    " +1 +7 +\\(padding\\)\n"
		    " +8 +8 +id +long int +7 +100.0%\n"
		    " +16 +8 +scores +int \\*\n(.*\n)*"
		    " +60 +4 +inner\\[\\].at.y +int\n"
		    " +64 .* cache line 1 .*\n"
		    " +64 +40 +inner\\[\\].name\\[\\] +char\\[40\\]\n");
}

static void a_hash_node_has_its_link_key_and_value(void **state)
{
	FIXTURE fixture = fixture_open("containers", SOURCE_PEBS);

	sample_all_of(&fixture, "sum_hash_map");
	assert_view(&fixture, layouts_write, BY_FIELD,
		    "\nstd::unordered_map<long int, Order> node: 32 bytes.*\n.*\n"
		    " +0 +8 +next .*\n"
		    " +8 +8 +key +long int .*\n"
		    " +16 +8 +value.id +long int\n"
		    " +24 +8 +value.price +long int .*\n");
}

static void skid_points_at_the_load(void **state)
{
	FIXTURE fixture = fixture_open("gcc-O2", SOURCE_COUNTERS);
	g_autoptr(function_code) function = decode(&fixture, "walk_list");

	/* The loop ends in a load of node->next, a test and a jump back. */
	for (size_t i = 0; i < function->count; i++)
		if (function->instructions[i].target &&
		    function->instructions[i].target < function->instructions[i].address)
			sample_at(&fixture, function->instructions[i].address);
	fixture_name(&fixture);
	assert_string_equal(profile_sample(fixture.profile, 0)->key.field, "struct node.next");
	assert_view(&fixture, annotation_write, BY_INSTRUCTION,
		    "blame skids(.*\n)*.*0x8\\(%rdi\\), ?%rdi +◀ likely cause of 7 samples\n(.*\n)*"
		    " +7 +100.0% +7 .* jn[ez] .*skid from");
	assert_view(&fixture, annotation_write, BY_LINE,
		    " 7 +100.0% +7 +shapes.c:\\d+ +for \\(; node; node = node->next\\)");
}

/* The distinct traversals of the function's accesses, as "KIND/STEP/USED". */
static void assert_traversals(const char *build, const char *name, const char *expected)
{
	FIXTURE fixture = fixture_open(build, SOURCE_PEBS);
	g_autoptr(function_code) function = decode(&fixture, name);
	g_autoptr(GTree) texts = g_tree_new_full(text_compare, NULL, g_free, NULL);
	g_autoptr(GString) found = g_string_new(NULL);

	for (size_t i = 0; i < function->count; i++) {
		struct traversal traversal = traversal_of(function, &function->instructions[i], 64);
		const char *kind = pprof_traversal_kinds[traversal.kind];

		if (traversal.kind == TRAVERSAL_STEP)
			g_tree_insert(texts,
				      g_strdup_printf("%s/%u/%u", kind, traversal.step,
						      traversal.used_bytes),
				      NULL);
		else if (traversal.kind)
			g_tree_insert(texts, g_strdup(kind), NULL);
	}
	g_tree_foreach(texts, append_key, found);
	if (!g_str_equal(found->str, expected))
		fail_msg("%s of %s goes by '%s', not '%s'", name, build, expected, found->str);
}

static void loops_tell_how_they_move(void **state)
{
	static const char *const cases[][2] = {
		{ "sum_list", "chain" },	   { "sum_pointed", "pointer, step/8/64" },
		{ "sum_values", "step/8/64" },	   { "sum_masses", "step/128/8" },
		{ "sum_columns", "step/512/4" },   { "sum_rows", "step/4/64" },
		{ "look_up", "index, step/4/64" }, { "count", "" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_traversals("faults-gcc", cases[i][0], cases[i][1]);
		assert_traversals("faults-clang", cases[i][0], cases[i][1]);
		assert_traversals("faults-arm64-gcc", cases[i][0], cases[i][1]);
		assert_traversals("faults-arm64-clang", cases[i][0], cases[i][1]);
	}
	assert_traversals("containers", "sum_hash_map", "chain");
	assert_traversals("containers", "sum_vector", "step/16/32");
	assert_traversals("heap-rust", "sum_list", "chain");
	assert_traversals("heap-go", "main.sumList", "chain");
	assert_traversals("heap-go", "main.sumPointed", "pointer, step/8/64");
	/* Its variables are in memory, which is not followed. */
	assert_traversals("gcc-O0", "walk_list", "");
}

static void write_file(const char *path, mode_t mode)
{
	assert_true(g_file_set_contents(path, "text", -1, NULL));
	assert_int_equal(chmod(path, mode), 0);
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){ { 1 }, { 1 } }, 0), 0);
}

static bool reads_as_current(struct binary *binary, const char *path)
{
	bool is_newer;
	g_autofree char *text = binary_read_source(binary, path, &is_newer);

	return text && !is_newer;
}

static void only_the_owners_source_is_read(void **state)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *bytes = NULL;
	g_autofree char *program = g_build_filename(folder, "program", NULL);
	g_autofree char *source = g_build_filename(folder, "source.c", NULL);
	g_autofree char *other = g_build_filename(folder, "shadow", NULL);
	size_t size;

	assert_true(g_file_get_contents("build/fields/gcc-O2", &bytes, &size, NULL));
	assert_true(g_file_set_contents(program, bytes, size, NULL));
	assert_int_equal(chmod(folder, 0755), 0);
	assert_true(geteuid() != 0 || chown(program, 1234, 1234) == 0);

	g_autoptr(binary) binary = binary_open(open(program, O_RDONLY), program, -1, NULL);

	write_file(other, 0644);
	assert_false(reads_as_current(binary, other));
	write_file(source, 0644);
	assert_true(reads_as_current(binary, source));
	if (geteuid() == 0) {
		write_file(source, 0640);
		assert_false(reads_as_current(binary, source));
		write_file(source, 0644);
		assert_int_equal(chmod(folder, 0700), 0);
		assert_false(reads_as_current(binary, source));
		assert_int_equal(chmod(folder, 0755), 0);
	}
	assert_int_equal(
		utimensat(AT_FDCWD, source, (struct timespec[]){ { 1 }, { time(NULL) + 9 } }, 0),
		0);
	assert_false(reads_as_current(binary, source));
	assert_int_equal(unlink(program) | unlink(source) | unlink(other) | rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_get_their_fields),
		cmocka_unit_test(classes_get_their_fields),
		cmocka_unit_test(containers_say_whose_node_it_is),
		cmocka_unit_test(rust_and_go_get_their_fields),
		cmocka_unit_test(addresses_get_their_variables_and_fields),
		cmocka_unit_test(an_address_overrules_the_instruction),
		cmocka_unit_test(padding_gets_its_offset),
		cmocka_unit_test(a_global_of_a_namespace_is_demangled),
		cmocka_unit_test(thread_locals_count_from_the_thread_pointer),
		cmocka_unit_test(a_layout_shows_lines_padding_and_samples),
		cmocka_unit_test(a_hash_node_has_its_link_key_and_value),
		cmocka_unit_test(skid_points_at_the_load),
		cmocka_unit_test(loops_tell_how_they_move),
		cmocka_unit_test(only_the_owners_source_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
