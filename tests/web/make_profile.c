/*
 * make_profile SCENE FILE...: writes a made-up profile whose figures are known, in the formats that
 * the names imply. Machines without PEBS cannot record one with every level.
 *
 * shop:  a memory profile of two processes over ten intervals; see `accesses` for its figures.
 * names: the same, with a name that is markup in every place that holds one.
 * spike: a minute of stacks and waits in intervals of 50 ms; see `works`.
 * inlined: a function with another inlined into it, and their source.
 * empty: a profile of stacks without a sample.
 */
#include "output/output.h"
#include "profile/listing.h"
#include "profile/state_frames.h"

#define START_NS 1700000000000000000
#define INTERVALS 10
#define LOAD_PERIOD 1000
#define STORE_PERIOD 90000
#define CODE_START 0x1100

#define MARKUP "</script><img src=x onerror=alert(1)>]]><!--&amp;\"'\033[31m\377"

struct access {
	uint32_t tid;
	const char *calls; /* from the root */
	uint32_t line;
	const char *object;
	const char *field;
	uint64_t address;
	uint64_t span; /* the bytes that it sweeps in the course of the run */
	enum op op;
	enum level level;
	uint64_t samples; /* a multiple of 100 */
	uint64_t latency_cycles;
};

#define ITEMS "items (heap)", "struct item.price", 0x7f0000000000, 64 << 20
#define INDEX "index", NULL, 0x404000, 256 << 10
#define HITS "stats", "struct stats.hits", 0x500000, 0
#define MISSES "stats", "struct stats.misses", 0x500008, 0
#define BUFFER "buffer (heap)", NULL, 0x550000000000, 1 << 20

/* 10,000 loads: L1 5,000, LFB 500, L2 1,500, L3 800, HITM 200 and DRAM 2,000; and 1,000 stores. */
static const struct access accesses[] = {
	{ 100, "main;serve;find_item", 12, INDEX, OP_LOAD, LEVEL_L1, 2000, 6 },
	{ 100, "main;serve;find_item", 12, INDEX, OP_LOAD, LEVEL_L2, 1000, 16 },
	{ 100, "main;serve;find_item", 14, ITEMS, OP_LOAD, LEVEL_LFB, 500, 90 },
	{ 100, "main;serve;find_item", 14, ITEMS, OP_LOAD, LEVEL_L3, 500, 48 },
	{ 100, "main;serve;find_item", 14, ITEMS, OP_LOAD, LEVEL_DRAM, 1500, 320 },
	{ 100, "main;report;find_item", 14, ITEMS, OP_LOAD, LEVEL_DRAM, 500, 320 },
	{ 100, "main;serve;count_hit", 30, HITS, OP_LOAD, LEVEL_HITM, 100, 128 },
	{ 100, "main;serve;count_hit", 30, HITS, OP_STORE, LEVEL_L1, 400 },
	{ 101, "worker;count_miss", 35, MISSES, OP_LOAD, LEVEL_HITM, 100, 128 },
	{ 101, "worker;count_miss", 35, MISSES, OP_STORE, LEVEL_L1, 400 },
	{ 200, "main;compress;match", 50, BUFFER, OP_LOAD, LEVEL_L1, 3000, 6 },
	{ 200, "main;compress;match", 50, BUFFER, OP_LOAD, LEVEL_L2, 500, 16 },
	{ 200, "main;compress", 60, BUFFER, OP_LOAD, LEVEL_L3, 300, 48 },
	{ 200, "main;compress", 61, BUFFER, OP_STORE, LEVEL_L1_MISS, 200 },
};

static const struct {
	const char *source;
	const char *instruction;
} find_item[] = {
	{ "struct item *find_item(long key, long most)", "push rbx" },
	{ "{", "mov rbx, rsi" },
	{ "\tlong slot = index[key % SLOTS];", "mov rax, [rcx+rdi*8]" },
	{ "\tstruct item *item = &items[slot];", "shl rax, 0x06" },
	{ "\treturn item->price < most ? item : NULL;", "cmp [rax+0x08], rbx" },
	{ "}", "ret" },
};

#define FIND_ITEM_LINE 10

static const char *suffix = "";

static const char *named(struct profile *profile, const char *name)
{
	g_autofree char *text = name ? g_strconcat(name, suffix, NULL) : NULL;

	return profile_string(profile, text);
}

static const struct module *module_of(struct profile *profile)
{
	return profile_module(profile,
			      &(struct module){ MODULE_FILE, .path = named(profile, "/bin/shop") });
}

static const struct stack *stack_of(struct profile *profile, const struct access *access)
{
	g_auto(GStrv) functions = g_strsplit(access->calls, ";", -1);
	const struct stack *stack = NULL;

	for (char **function = functions; *function; function++) {
		uint32_t number = function[1] ? 1 : access->line;
		struct source_line line = { named(profile, *function), named(profile, "src/shop.c"),
					    number };
		struct location location = { module_of(profile), CODE_START + 4 * number,
					     CODE_START + 4 * number, &line, 1 };

		stack = profile_stack(profile, stack, profile_named_location(profile, &location));
	}
	return stack;
}

static void add_access(struct profile *profile, const struct access *access)
{
	const char *process = named(profile, access->tid < 200 ? "shop" : "backup");
	struct task task = { access->tid / 100 * 100, access->tid, process, process };
	struct data_object object = { DATA_GLOBAL, named(profile, access->object),
				      .size = MAX(access->span, 16) };
	struct sample_key key = {
		.task = profile_task(profile, &task),
		.stack = stack_of(profile, access),
		.object = profile_object(profile, &object),
		.field = named(profile, access->field),
		.event = access->op == OP_STORE,
		.op = access->op,
		.level = access->level,
		.grain = GRAIN_BYTE,
	};
	uint64_t samples = access->samples / 100;
	uint64_t period = access->op == OP_STORE ? STORE_PERIOD : LOAD_PERIOD;

	for (uint32_t step = 0; step < 100; step++) {
		/* From a quarter less than the mean to a quarter more. */
		uint64_t cycles = access->latency_cycles +
				  (int)(step % 5 - 2) * (int)access->latency_cycles / 8;

		key.window = step * INTERVALS / 100;
		key.address = access->address +
			      address_at_grain(access->span * step / 100, GRAIN_LINE, LEAST_SIZES);
		profile_add(profile, &key,
			    &(struct sample_values){ samples, samples * period, samples * cycles,
						     cycles ? samples : 0 });
		if (cycles)
			profile_histogram(profile, key.op, key.level)[latency_bucket(cycles)] +=
				samples;
	}
}

static void add_listing(struct profile *profile)
{
	struct listing *listing = profile_allocate(profile, sizeof(*listing));
	uint32_t count = G_N_ELEMENTS(find_item);

	*listing = (struct listing){ module_of(profile), named(profile, "find_item"), count,
				     profile_allocate(profile,
						      count * sizeof(*listing->instructions)) };
	for (uint32_t i = 0; i < count; i++) {
		g_autoptr(GString) source = g_string_new(find_item[i].source);

		g_string_replace(source, "\t", "    ", 0);
		listing->instructions[i] = (struct listing_instruction){
			CODE_START + 4 * (FIND_ITEM_LINE + i),
			named(profile, find_item[i].instruction), named(profile, "src/shop.c"),
			named(profile, source->str), FIND_ITEM_LINE + i
		};
	}
	g_ptr_array_add(profile->listings, listing);
}

static void add_layout(struct profile *profile)
{
	struct layout *layout = profile_allocate(profile, sizeof(*layout));
	struct layout_member *members = profile_allocate(profile, 2 * sizeof(*members));

	members[0] = (struct layout_member){ named(profile, "key"), named(profile, "long"),
					     named(profile, "struct item.key"), 0, 8 };
	members[1] = (struct layout_member){ named(profile, "price"), named(profile, "long"),
					     named(profile, "struct item.price"), 8, 8 };
	*layout = (struct layout){ named(profile, "struct item"), 16, 2, members };
	g_ptr_array_add(profile->layouts, layout);
}

static struct profile *make_shop(void)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);
	struct profile_event event = { named(profile, "mem-loads"), named(profile, "made up"),
				       "count", .source = SOURCE_PEBS };

	profile->scope = named(profile, "all processes");
	profile->reports_hitm = true;
	profile_add_event(profile, &event);
	event.name = named(profile, "mem-stores");
	profile_add_event(profile, &event);
	if (*suffix)
		profile_add_note(profile, "note%s", suffix);
	for (int64_t second = 0; second < INTERVALS; second++)
		profile_add_window(profile,
				   (struct window){ START_NS + second * 1000000000, 1000000000 });
	for (size_t i = 0; i < G_N_ELEMENTS(accesses); i++)
		add_access(profile, &accesses[i]);
	profile->accounting.taken = profile->accounting.complete = profile->accounting.shown;
	add_listing(profile);
	add_layout(profile);
	return profile;
}

/* What one thread does in each of some intervals. A state makes it a wait, of so many ms. */
struct work {
	struct task task;
	const char *calls;
	uint32_t first, end;
	uint64_t amount;
	enum thread_state state;
};

#define SPIKE_INTERVALS 1200
#define SHOP(tid, comm)                                                                            \
	{                                                                                          \
		100, tid, comm, "shop", "/apps/shop"                                               \
	}
#define BACKUP                                                                                     \
	{                                                                                          \
		200, 200, "backup", "backup", "/apps/backup"                                       \
	}

/* The spike is from 5.0 to 5.2 s, within the ten seconds of the shop's memory profile. */
static const struct work works[] = {
	{ SHOP(100, "shop"), "main;serve;find_item", 0, SPIKE_INTERVALS, 6 },
	{ SHOP(100, "shop"), "main;serve;render", 0, SPIKE_INTERVALS, 3 },
	{ SHOP(101, "indexer"), "worker;rebuild;find_item", 100, 104, 10 },
	{ SHOP(101, "indexer"), "worker;rebuild;sort", 100, 104, 35 },
	{ BACKUP, "main;compress", 0, 600, 4 },
	{ { 300, 300, "cron", "cron", "/system" }, "main;tick", 90, 110, 1 },
	{ { 400, 400, "gzip", "gzip", "/apps/shop" }, "main;deflate", 700, 702, 20 },
	{ { 400, 400, "gzip", "gzip", "/apps/shop" }, "main;flush", 700, 701, 1 },
	{ SHOP(100, "shop"), "main;serve;accept", 0, SPIKE_INTERVALS, 5, STATE_SLEEPING },
	{ SHOP(100, "shop"), "main;serve;lock", 100, 104, 30, STATE_SLEEPING },
	{ BACKUP, "main;compress", 100, 104, 20, STATE_RUNNABLE },
};

static struct profile *make_spike(void)
{
	struct profile *profile = profile_create(PROFILE_STACKS);

	profile_add_event(profile,
			  &(struct profile_event){ "cpu-clock", "made up", "nanoseconds" });
	profile_add_event(profile, &(struct profile_event){ "off-cpu", "made up", "nanoseconds",
							    .waits = true });
	for (int64_t i = 0; i < SPIKE_INTERVALS; i++)
		profile_add_window(profile, (struct window){ START_NS + i * 50000000, 50000000 });
	for (const struct work *work = works; work < works + G_N_ELEMENTS(works); work++) {
		struct sample_key key = {
			profile_task(profile, &work->task),
			stack_of(profile, &(struct access){ .calls = work->calls, .line = 14 }),
			.event = work->state != 0,
			.state = work->state,
		};

		if (work->state)
			key.stack = profile_stack(profile, key.stack,
						  state_frame(profile, work->state));
		for (key.window = work->first; key.window < work->end; key.window++)
			profile_add(profile, &key,
				    &(struct sample_values){ work->state ? 1 : work->amount,
							     work->amount * 1000000 });
	}
	profile->accounting.taken = profile->accounting.complete = profile->accounting.shown;
	add_listing(profile);
	return profile;
}

/* Of 100 samples in find_item, 70 are in hash, which is inlined at its line 12. */
static struct profile *make_inlined(void)
{
	struct profile *profile = profile_create(PROFILE_STACKS);
	const struct source_line lines[] = { { "hash", "src/hash.h", 7 },
					     { "find_item", "src/shop.c", 12 },
					     { "find_item", "src/shop.c", 13 } };

	add_listing(profile);

	struct listing_instruction *call =
		((struct listing *)profile->listings->pdata[0])->instructions + 2;
	const struct location locations[] = {
		{ module_of(profile), call[0].address, call[0].address, lines, 2 },
		{ module_of(profile), call[1].address, call[1].address, lines + 2, 1 },
	};

	call->outer = (struct listing_line){ call->file, call->source, call->line };
	call->file = named(profile, lines->file);
	call->source = named(profile, "return key * PRIME;");
	call->line = lines->line;
	for (int i = 0; i < 2; i++) {
		struct sample_key key = { .stack = profile_stack(
						  profile, NULL,
						  profile_named_location(profile, &locations[i])) };

		profile_add(profile, &key, &(struct sample_values){ i ? 30 : 70 });
	}
	return profile;
}

static struct profile *make_scene(const char *scene)
{
	if (strcmp(scene, "empty") == 0)
		return profile_create(PROFILE_STACKS);
	if (strcmp(scene, "spike") == 0)
		return make_spike();
	return strcmp(scene, "inlined") == 0 ? make_inlined() : make_shop();
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	g_autoptr(GError) error = NULL;

	if (argc < 3)
		return 2;
	if (strcmp(argv[1], "names") == 0)
		suffix = MARKUP;
	for (int i = 2; i < argc; i++)
		g_ptr_array_add(paths, argv[i]);

	g_autoptr(profile) profile = make_scene(argv[1]);
	g_autoptr(outputs) outputs =
		outputs_open(&(struct output_request){ .paths = paths }, profile->kind, &error);

	if (outputs && outputs_write(outputs, profile, &error) && outputs_finish(outputs, &error))
		return 0;
	g_printerr("%s\n", error->message);
	return 1;
}
