#include "support/profiles.h"

#include "profile/listing.h"

static const struct module *program(struct profile *profile)
{
	return profile_module(profile, &(struct module){ MODULE_FILE, 0, "/bin/app", "0123abcd" });
}

const struct stack *test_stack(struct profile *profile, const char *frames)
{
	g_auto(GStrv) names = g_strsplit(frames, ";", -1);
	const struct stack *stack = NULL;

	for (char **name = names; *name; name++) {
		size_t length = strlen(*name);
		struct location location = { program(profile), 0x1000 + length, 0x401000 + length,
					     &(struct source_line){ *name, "app.c", length }, 1 };

		stack = profile_stack(profile, stack, profile_named_location(profile, &location));
	}
	return stack;
}

static void *keep(struct profile *profile, const void *item, size_t size)
{
	return memcpy(profile_allocate(profile, size), item, size);
}

static void add_listing_and_layout(struct profile *profile)
{
#define TEXT(text) profile_string(profile, text)
	struct listing_instruction code[] = {
		{ 0x401000, TEXT("mov rax, [rdi]"), TEXT("app.c"), TEXT(""), 3 },
		{ 0x401004, TEXT("jbe 0x401000"), TEXT("app.c"), TEXT("while (p)"), 4, 0x401000 },
		{ 0x401006, TEXT("ret") },
	};
	struct layout_member members[] = {
		{ TEXT("next"), TEXT("struct node *"), TEXT("struct node.next"), 0, 8 },
		{ TEXT("key"), TEXT("long"), TEXT("struct node.key"), 8, 8 },
	};
	struct listing listing = { program(profile), TEXT("walk"), G_N_ELEMENTS(code),
				   keep(profile, code, sizeof(code)) };
	struct layout layout = { TEXT("struct node"), 16, G_N_ELEMENTS(members),
				 keep(profile, members, sizeof(members)) };

	g_ptr_array_add(profile->listings, keep(profile, &listing, sizeof(listing)));
	g_ptr_array_add(profile->layouts, keep(profile, &layout, sizeof(layout)));
}

static void add_accesses(struct profile *profile, struct sample_key key, uint64_t samples,
			 uint64_t cycles)
{
	profile_add(profile, &key,
		    &(struct sample_values){ samples, 100 * samples, cycles * samples,
					     cycles ? samples : 0 });
	if (cycles)
		profile_histogram(profile, key.op, key.level)[latency_bucket(cycles)] += samples;
}

static void add_example_samples(struct profile *profile)
{
	struct data_object nodes = { DATA_HEAP, "nodes (heap)", program(profile),
				     test_stack(profile, "main;build"), 1 << 20 };
	struct sample_key sum = {
		.task = profile_task(profile, &(struct task){ 41, 41, "app", "app", "/shop/a" }),
		.stack = test_stack(profile, "main;sum"),
		.cpu_plus_one = 1,
		.node_plus_one = 1,
		.op = OP_LOAD,
		.level = LEVEL_L1,
	};
	struct sample_key walk = {
		.task = profile_task(profile, &(struct task){ 52, 53, "worker", "db", "/shop/ab" }),
		.stack = test_stack(profile, "main;walk"),
		.object = profile_object(profile, &nodes),
		.field = profile_string(profile, "struct node.next"),
		.address = 0x7f0000001048,
		.grain = GRAIN_BYTE,
		.has_offset = true,
		.window = 1,
		.cpu_plus_one = 9,
		.node_plus_one = 2,
		.op = OP_LOAD,
	};

	add_accesses(profile, sum, 600, 5);
	sum.level = LEVEL_LFB;
	add_accesses(profile, sum, 100, 10);
	sum.level = LEVEL_L2;
	add_accesses(profile, sum, 100, 15);
	sum.event = 1;
	sum.op = OP_STORE;
	sum.level = LEVEL_L1;
	sum.flags = ACCESS_LOCKED;
	add_accesses(profile, sum, 70, 0);
	walk.level = LEVEL_HITM;
	add_accesses(profile, walk, 50, 100);
	walk.level = LEVEL_DRAM;
	walk.flags = ACCESS_TLB_MISS;
	add_accesses(profile, walk, 98, 200);
	walk.truncated = true;
	add_accesses(profile, walk, 2, 1000);
	walk.truncated = false;
	walk.level = LEVEL_REMOTE_DRAM;
	add_accesses(profile, walk, 50, 358);
}

struct profile *test_example_profile(void)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);
	struct profile_event event = { .name = "mem-loads",
				       .detail = "PEBS",
				       .unit = "count",
				       .count = 100000,
				       .source = SOURCE_PEBS,
				       .skids = true };

	profile->scope = profile_string(profile, "all processes");
	profile->reports_hitm = true;
	profile_add_event(profile, &event);
	event.name = "mem-stores";
	profile_add_event(profile, &event);
	profile_add_window(profile, (struct window){ 1700000000000000000, 1000000000 });
	profile_add_window(profile, (struct window){ 1700000001000000000, 1500000000 });
	profile_add_note(profile, "An example.");
	profile_set_label(profile, "host", "example");
	add_example_samples(profile);
	add_listing_and_layout(profile);
	profile->accounting.taken = 1073;
	profile->accounting.complete = 1068;
	tally_add(profile->accounting.lost, "busy", 3);
	tally_add(profile->accounting.incomplete, "depth", 2);
	return profile;
}

#define BELOW(limit) ((uint32_t)g_rand_int_range(random, 0, limit))

static const char *random_name(GRand *random)
{
	static const char *const names[] = {
		"main",	       "main.cold", "main x",	   "work",	  "worker 3",  "worker 3.5",
		"a;b",	       "x_[k]",	    "x_[w]",	   "</script>",	  "a&b\"c'",   "\033[31m",
		"bad\xff\xc3", "=1+1",	    "-",	   "#",		  " ",	       "",
		"日本語",      "a,b",	    "line\nbreak", "[truncated]", "[unknown]", "[DRAM]",
		"(1)",	       "samples",   "latency",
	};

	return names[BELOW(G_N_ELEMENTS(names))];
}

static const char *maybe_name(GRand *random)
{
	const char *name = random_name(random);

	return BELOW(4) && *name ? name : NULL;
}

static uint64_t random_number(GRand *random)
{
	return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> BELOW(64);
}

static const struct stack *random_stack(struct profile *profile, GRand *random)
{
	const struct stack *stack = NULL;

	for (uint32_t depth = BELOW(6); depth > 0; depth--) {
		struct module module = { BELOW(MODULE_JIT + 1), BELOW(2), maybe_name(random),
					 maybe_name(random) };
		struct source_line lines[3];
		struct location location = { profile_module(profile, &module),
					     random_number(random), random_number(random), lines,
					     BELOW(4) };

		for (uint32_t i = 0; i < location.line_count; i++)
			lines[i] = (struct source_line){ maybe_name(random) ?: "f",
							 maybe_name(random), BELOW(3) };
		stack = profile_stack(profile, stack, profile_named_location(profile, &location));
	}
	return stack;
}

static void randomise_access(struct profile *profile, GRand *random, struct sample_key *key,
			     struct sample_values *values)
{
	struct data_object object = { BELOW(DATA_ANONYMOUS + 1), maybe_name(random), NULL,
				      random_stack(profile, random), BELOW(99) };

	key->object = BELOW(2) ? profile_object(profile, &object) : NULL;
	key->field = profile_string(profile, maybe_name(random));
	key->grain = BELOW(GRAIN_BYTE + 1);
	key->address = address_at_grain(random_number(random), key->grain, LEAST_SIZES);
	key->has_offset = BELOW(2);
	key->object_offset = key->has_offset ? BELOW(3) : 0;
	key->op = BELOW(OP_COUNT);
	key->level = BELOW(LEVEL_COUNT);
	key->flags = BELOW(8);
	values->latency_samples = BELOW(values->samples + 1);
	values->latency_cycles = values->latency_samples * BELOW(500);
	profile_histogram(profile, key->op, key->level)[BELOW(LATENCY_BUCKETS)] +=
		values->latency_samples;
}

struct profile *test_random_profile(uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct profile *profile = profile_create(BELOW(2));

	profile->scope = profile_string(profile, maybe_name(random));
	profile->reports_hitm = BELOW(2);
	profile->only_levels = BELOW(4) ? 0 : BELOW(1 << LEVEL_COUNT);
	for (uint32_t i = BELOW(4); i > 0; i--) {
		profile_add_event(profile, &(struct profile_event){ .name = random_name(random),
								    .detail = maybe_name(random),
								    .unit = "count",
								    .count = BELOW(2) * BELOW(9999),
								    .source = BELOW(SOURCE_COUNT),
								    .skids = BELOW(2) });
		profile_add_note(profile, "%s", random_name(random));
		profile_set_label(profile, random_name(random), random_name(random));
	}
	for (uint32_t i = BELOW(4); i > 0; i--)
		profile_add_window(
			profile, (struct window){ random_number(random) / 4, g_rand_int(random) });
	for (uint32_t i = BELOW(60); i > 0; i--) {
		struct task task = { BELOW(3), BELOW(3), random_name(random), maybe_name(random),
				     maybe_name(random) };
		struct sample_values values = { 1 + BELOW(1000), g_rand_int(random) };
		struct sample_key key = {
			.task = profile_task(profile, &task),
			.stack = random_stack(profile, random),
			.window = BELOW(MAX(profile->windows->len, 1)),
			.event = BELOW(MAX(profile->events->len, 1)),
			.cpu_plus_one = BELOW(3),
			.node_plus_one = BELOW(3),
			.truncated = !BELOW(5),
		};

		if (profile->kind == PROFILE_MEMORY)
			randomise_access(profile, random, &key, &values);
		profile_add(profile, &key, &values);
	}
	tally_add(profile->accounting.lost, random_name(random), BELOW(9));
	tally_add(profile->accounting.degraded, random_name(random), BELOW(9));
	profile->accounting.taken = profile->accounting.shown + tally_sum(profile->accounting.lost);
	return profile;
}

struct view test_view(const char *keys)
{
	g_auto(GStrv) names = g_strsplit(keys, ",", -1);
	struct view view = {};

	for (char **name = names; *name; name++)
		view.by.keys[view.by.count++] = NAME_INDEX(by_key_names, *name);
	return view;
}

GString *test_render(profile_writer *write, const struct profile *profile, struct view view)
{
	g_autofree char *bytes = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&bytes, &size);

	g_assert_true(write(profile, &view, stream, NULL));
	fclose(stream);
	return g_string_new_len(bytes, size);
}

struct profile *test_read(const void *bytes, size_t size, GError **error)
{
	return input_read_stream(fmemopen((void *)bytes, size, "r"), "test",
				 &(struct input_options){}, error);
}

struct profile *test_read_text(const char *text)
{
	g_autoptr(GError) error = NULL;
	struct profile *profile = test_read(text, strlen(text), &error);

	g_assert_no_error(error);
	return profile;
}
