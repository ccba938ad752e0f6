/* Which samples give which finding, from the timer and from hardware. */
#include "base/quantity.h"
#include "findings/findings.h"
#include "profile/listing.h"
#include "support/test.h"

#define SAMPLES 1000
#define START 0x7f0000000000UL
#define STEPS(step, used)                                                                          \
	{                                                                                          \
		TRAVERSAL_STEP, used, step                                                         \
	}

/* One instruction has that percentage of the samples. The others, in its loop, are cheap. */
struct program {
	enum source source;
	struct traversal traversal;
	uint16_t flags;
	const char *field;   /* "struct order.price" has a layout, of 256 bytes */
	int percent;	     /* 90 if not given */
	uint64_t bytes;	     /* 256 MiB if not given */
	uint64_t period;     /* 100,000 if not given */
	enum level level;    /* DRAM if not given */
	enum data_kind data; /* the heap if not given */
	enum rival rival;
	bool lacks_addresses;
	bool is_contended; /* two threads use neighbouring words */
};

static void add_layout(struct profile *profile)
{
	static const char *const fields[] = { "struct order.price", "struct order.quantity" };
	struct layout *layout = profile_allocate(profile, sizeof(*layout));

	*layout = (struct layout){ profile_string(profile, "struct order"), 256, 2,
				   profile_allocate(profile, 2 * sizeof(*layout->members)) };
	for (size_t i = 0; i < 2; i++)
		layout->members[i] =
			(struct layout_member){ strchr(fields[i], '.') + 1, "long",
						profile_string(profile, fields[i]), 200 * i, 8 };
	g_ptr_array_add(profile->layouts, layout);
}

static const struct stack *add_code(struct profile *profile, struct traversal traversal)
{
	const struct module *module =
		profile_module(profile, &(struct module){ MODULE_FILE, .path = "/bin/shop" });
	const struct location *location = profile_location(profile, module, 0x1000);
	struct listing *listing = profile_allocate(profile, sizeof(*listing));

	profile_name_location(profile, location, 0x1000,
			      &(struct source_line){ "total", "/src/shop.c", 12 }, 1);
	*listing = (struct listing){ module, "total", 1,
				     profile_allocate(profile, sizeof(*listing->instructions)) };
	*listing->instructions = (struct listing_instruction){ 0x1000, .traversal = traversal };
	g_ptr_array_add(profile->listings, listing);
	return profile_stack(profile, NULL, location);
}

static struct profile *profile_of(struct program program)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);
	const struct stack *stack = add_code(profile, program.traversal);
	uint64_t period = program.period ?: 100000, hot = (program.percent ?: 90) * SAMPLES / 100;
	bool is_timer = program.source == SOURCE_TIMER;

	profile->reports_hitm = true;
	profile_add_event(profile, &(struct profile_event){ "event", .source = program.source });
	profile_add_window(profile, (struct window){ 1, NS_PER_SECOND });
	add_layout(profile);
	for (uint64_t i = 0; i < hot; i++) {
		bool second = i % 2 && program.is_contended;
		struct sample_key key = {
			profile_task(profile, &(struct task){ 1, 1 + second, "shop", "shop" }),
			stack,
			profile_object(profile, &(struct data_object){ program.data ?: DATA_HEAP,
								       "[heap]" }),
			profile_string(profile, program.field && i % 2 && program.field[0] == 's'
							? "struct order.quantity"
							: program.field),
			START + (program.is_contended ? 8UL * second
						      : i * ((program.bytes ?: 256 * MIB) / hot)),
			.op = OP_LOAD,
			.level = program.level ?: LEVEL_DRAM,
			.grain = program.lacks_addresses ? GRAIN_NONE : GRAIN_BYTE,
			.flags = program.flags,
			.rival = program.rival,
		};

		profile_add(profile, &key,
			    &(struct sample_values){ 1, period, is_timer ? 0 : 300, !is_timer });
	}
	profile_add(profile,
		    &(struct sample_key){ .stack = stack,
					  .op = is_timer ? OP_NONE : OP_LOAD,
					  .level = is_timer ? LEVEL_UNKNOWN : LEVEL_L1 },
		    &(struct sample_values){ SAMPLES - hot, (SAMPLES - hot) * period,
					     is_timer ? 0 : 5 * (SAMPLES - hot) });
	return profile;
}

/* The pattern is for all that the findings say: "KIND: TITLE | EVIDENCE | REMEDY\n" for each. */
static void check(const char *pattern, struct program program)
{
	g_autoptr(profile) profile = profile_of(program);
	g_autoptr(findings) findings = findings_create(profile);
	g_autoptr(GString) text = g_string_new(findings->summary);

	for (guint i = 0; i < findings->list->len; i++) {
		const struct finding *finding = &g_array_index(findings->list, struct finding, i);

		g_string_append_printf(text, "%s: %s | %s | %s\n",
				       finding_kind_names[finding->kind], finding->title,
				       finding->evidence, finding->remedy);
	}
	if (!g_regex_match_simple(pattern, text->str, G_REGEX_ANCHORED, 0))
		fail_msg("no match for %s in %s", pattern, text->str);
}

#define assert_says(pattern, ...) check(pattern, (struct program){ __VA_ARGS__ })
#define assert_all_say(pattern, flags, ...)                                                        \
	do {                                                                                       \
		assert_says(pattern, SOURCE_TIMER, __VA_ARGS__, flags);                            \
		assert_says(pattern, SOURCE_PEBS, __VA_ARGS__);                                    \
		assert_says(pattern, SOURCE_IBS, __VA_ARGS__);                                     \
	} while (0)
#define SCATTERED .flags = ACCESS_SCATTERED
#define IN_ORDER .flags = ACCESS_IN_ORDER
#define WALKS (ACCESS_TRANSLATION_KNOWN | ACCESS_TLB_MISS)
#define NOTHING "No single fault stands out"

static void the_loop_tells_why_data_is_scattered(void **state)
{
	assert_all_say("pointer-chain: \\[heap\\] is reached by a chain.* in total "
		       "\\(shop.c:12\\).* 256 MiB.*\n$",
		       SCATTERED, { TRAVERSAL_CHAIN });
	assert_all_say("random-access: weights\\[\\] does not stay in the cache", SCATTERED,
		       { TRAVERSAL_INDEX }, .field = "weights[]");
	assert_all_say("large-stride: ", SCATTERED, { TRAVERSAL_STRIDE });
	assert_all_say("large-stride: .* 32,000 bytes.*Swap the loops", SCATTERED, STEPS(32000, 8));
}

static void a_fat_struct_is_told_from_scattered_pointers(void **state)
{
	assert_all_say(
		"partly-used-lines: Only 8 of each 64 bytes fetched from struct order are used"
		".* steps of 256 bytes, and waits for price, quantity\\.",
		IN_ORDER, STEPS(256, 8), .field = "struct order.price");
	assert_all_say("scattered-pointers: struct order is reached through pointers.*"
		       "\\(price, quantity\\) lie in 2 lines.*\\| Store the elements by value",
		       SCATTERED, { TRAVERSAL_POINTER }, .field = "struct order.price");
}

static void data_that_is_used_in_order_is_no_fault(void **state)
{
	assert_all_say(NOTHING ".*in order", IN_ORDER, STEPS(8, 64));
	/* Two blocked products, a sorted index, and a list in the order of its allocation. */
	assert_says(NOTHING, SOURCE_TIMER, STEPS(32000, 8), SCATTERED, .percent = 30);
	assert_says(NOTHING ".*short runs", SOURCE_TIMER, STEPS(8, 64), SCATTERED | WALKS);
	assert_says(NOTHING, SOURCE_TIMER, { TRAVERSAL_INDEX }, IN_ORDER);
	assert_says(NOTHING, SOURCE_TIMER, { TRAVERSAL_CHAIN }, IN_ORDER);
}

static void no_finding_comes_without_evidence(void **state)
{
	assert_says(NOTHING ".*Too few probes", SOURCE_TIMER, { TRAVERSAL_CHAIN });
	assert_all_say(NOTHING ".*addresses were not kept", SCATTERED, { TRAVERSAL_CHAIN },
		       .lacks_addresses = true);
	assert_says(NOTHING, SOURCE_PEBS, { TRAVERSAL_UNKNOWN });
	assert_all_say(NOTHING, IN_ORDER, STEPS(256, 0));
	assert_all_say(NOTHING, SCATTERED, { TRAVERSAL_CHAIN }, .bytes = MIB);
	assert_says(NOTHING, SOURCE_TIMER, STEPS(256, 8), IN_ORDER, .percent = 15);
	assert_all_say(NOTHING, SCATTERED, { TRAVERSAL_CHAIN }, .data = DATA_KERNEL);
	assert_says("Cannot tell", SOURCE_PEBS, { TRAVERSAL_CHAIN }, .level = LEVEL_L3_MISS);
}

static void a_program_that_does_not_wait_is_told_so(void **state)
{
	assert_says("This program does not wait for memory: 5.0% of the time", SOURCE_TIMER,
		    { TRAVERSAL_CHAIN }, SCATTERED, .percent = 5);
	assert_says("This program does not wait for memory.*cannot tell L1", SOURCE_TIMER,
		    { TRAVERSAL_CHAIN }, .level = LEVEL_CACHE);
	/* Its misses have nearly all the latency, but add up to a thousandth of a second. */
	assert_says("This program does not wait for memory", SOURCE_PEBS, { TRAVERSAL_CHAIN },
		    .period = 10);
}

static void huge_pages_are_advised_only_where_they_are_lacking(void **state)
{
	uint16_t waits = ACCESS_SCATTERED | WALKS;

	assert_says("random-access: .*\nsmall-pages: .*small pages.*MADV_HUGEPAGE", SOURCE_TIMER,
		    { TRAVERSAL_INDEX }, waits | ACCESS_SMALL_PAGE);
	assert_says("random-access: .*\n$", SOURCE_TIMER, { TRAVERSAL_INDEX },
		    waits | ACCESS_HUGE_PAGE);
	assert_says("random-access: .*\n$", SOURCE_TIMER, { TRAVERSAL_INDEX }, waits,
		    .data = DATA_FILE);
	assert_says("random-access: .*\nsmall-pages: .*not known", SOURCE_PEBS, { TRAVERSAL_INDEX },
		    ACCESS_TLB_MISS);
}

static void sharing_names_the_fields(void **state)
{
#define CONTENDED .field = "struct order.price", .is_contended = true
	assert_says("false-sharing: Likely false sharing: struct order.price and "
		    "struct order.quantity share a cache line .*\n$",
		    SOURCE_TIMER, CONTENDED, .rival = RIVAL_OTHER_BYTES);
	assert_says("true-sharing: Likely true sharing: .*Padding will not help", SOURCE_TIMER,
		    CONTENDED, .rival = RIVAL_SAME_BYTE);
	assert_says("true-sharing: Likely true sharing: threads take lock from", SOURCE_TIMER,
		    .field = "lock.{__data|__size}", .is_contended = true,
		    .rival = RIVAL_SAME_BYTE);
	assert_says("false-sharing: False sharing: struct order.price and", SOURCE_PEBS, CONTENDED,
		    .level = LEVEL_HITM);
	assert_says("This program does not wait", SOURCE_TIMER, CONTENDED, .level = LEVEL_CACHE);
}

static void a_profile_without_all_levels_has_none(void **state)
{
	g_autoptr(profile) faults = profile_of((struct program){ SOURCE_FAULTS });
	g_autoptr(profile) cut = profile_of((struct program){ SOURCE_TIMER });

	cut->only_levels = 1 << LEVEL_DRAM;
	assert_null(findings_create(faults));
	assert_null(findings_create(cut));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_loop_tells_why_data_is_scattered),
		cmocka_unit_test(a_fat_struct_is_told_from_scattered_pointers),
		cmocka_unit_test(data_that_is_used_in_order_is_no_fault),
		cmocka_unit_test(no_finding_comes_without_evidence),
		cmocka_unit_test(a_program_that_does_not_wait_is_told_so),
		cmocka_unit_test(huge_pages_are_advised_only_where_they_are_lacking),
		cmocka_unit_test(sharing_names_the_fields),
		cmocka_unit_test(a_profile_without_all_levels_has_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
