/*
 * Steps through whole arm64 programs, Debian's C library included, and holds what the decoder and
 * the recipes say of each instruction to what it then did to the registers and to memory.
 */
#include <fcntl.h>

#include "support/test.h"

#include "arch/aarch64/conditions.h"
#include "arch/aarch64/decoder.h"
#include "arch/aarch64/words.h"
#include "arch/blame.h"
#include "arch/replay.h"
#include "base/quantity.h"
#include "elf/symbols.h"
#include "estimate/recipes.h"
#include "support/qemu_steps.h"

#define READ_THREAD_POINTER 0xd53bd040U
#define MAX_DEPTH 64
#define MAX_STEPS 100000

/* How often each claim was made, and so checked. */
struct tally {
	int steps, accesses, moved_data, tagged, locked, branches, replayed, moves, frames;
	int recovered, replayed_addresses, upcoming, without_file;
};

struct run {
	struct qemu_steps steps;
	struct binary *binary;
	struct code_store *store;
	uint64_t thread_pointer;
	uint64_t frames[MAX_DEPTH]; /* sp at each call that has not returned */
	int depth;
	struct tally tally;

	/* Of the instruction that just ran. */
	const struct function_code *function;
	const struct instruction *ran;
	uint32_t word;
	struct arm64_state before, after;
};

#define expect(run, condition)                                                                     \
	do {                                                                                       \
		if (!(condition))                                                                  \
			fail_msg("%#lx: %s: not %s", (run)->before.pc,                             \
				 a64_disassemble((uint8_t *)&(run)->word, 4, (run)->before.pc),    \
				 #condition);                                                      \
	} while (0)

static uint64_t untagged(uint64_t pointer)
{
	return pointer & ((1UL << 56) - 1);
}

static uint64_t sum_of(const struct memory_access *access, const struct arm64_state *state)
{
	uint64_t index = access->index == REGISTER_NONE ? 0 : state->general[access->index];

	if (access->index_form != INDEX_WHOLE)
		index = access->index_form == INDEX_SIGNED_32 ? (uint64_t)(int32_t)index
							      : (uint32_t)index;
	return (access->base >= REGISTER_PC ? 0 : state->general[access->base]) +
	       index * access->scale + access->displacement;
}

static struct undecoded_message message_of(const struct run *run, const struct arm64_state *state)
{
	struct undecoded_message message = { .conditions_met = a64_conditions_met(state->flags) };

	memcpy(message.slots, state->general, sizeof(state->general));
	message.slots[RECIPE_SLOT_IP] = state->pc;
	message.slots[RECIPE_SLOT_THREAD] = run->thread_pointer;
	return message;
}

static const struct recipe_way *choose(const struct run *run, const struct recipe *recipe,
				       const struct arm64_state *state, bool *others)
{
	struct undecoded_message message = message_of(run, state);
	int chosen = recipe_choose_way(recipe, message.conditions_met, message.slots, others);

	return chosen < 0 ? NULL : &recipe->ways[chosen];
}

/* As in BPF, it gives 0 if a load fails. */
static uint64_t follow(struct run *run, const struct recipe *recipe, const struct recipe_way *way,
		       const struct arm64_state *state)
{
	uint64_t slots[RECIPE_SLOTS] = {};

	memcpy(slots, message_of(run, state).slots, RECIPE_SAMPLED_SLOTS * sizeof(*slots));
	for (int i = way->first_step; i < way->end_step; i++) {
		const struct recipe_step *step = &recipe->steps[i];
		uint64_t value = recipe_compute(step, slots);

		if (step->operation == RECIPE_LOAD &&
		    !qemu_steps_read(&run->steps, value, step->bytes, &value))
			return 0;
		slots[RECIPE_SLOT_RESULTS + i] = recipe_cut(step, value);
	}
	return slots[way->slot];
}

static void check_registers(struct run *run)
{
	const struct instruction *ran = run->ran;
	const uint64_t *before = run->before.general, *after = run->after.general;

	for (int number = 0; number < MAX_GENERAL_REGISTERS; number++) {
		bool is_written = ran->writes & REGISTER_MASK(number);

		expect(run, is_written || before[number] == after[number]);
		expect(run, !is_written || ran->copied == REGISTER_NONE ||
				    after[number] == before[ran->copied]);
	}
	expect(run, !ran->step || after[ran->stepped] == before[ran->stepped] + ran->step);
}

static void check_flow(struct run *run)
{
	const struct instruction *ran = run->ran;
	struct recipe taken = { .ways[0] = { .condition = ran->condition, .tested = ran->tested },
				.way_count = 1 };
	bool others, jumps = ran->target && choose(run, &taken, &run->before, &others);

	if (ran->target || ran->flow == FLOW_NEXT)
		expect(run, run->after.pc == (jumps ? ran->target : ran->address + A64_BYTES));
	run->tally.branches += ran->flow == FLOW_BRANCH;
}

/* The general registers that it loaded or stored are what memory holds at its address. */
static void check_data(struct run *run)
{
	const struct memory_access *access = run->ran->accesses;
	const uint64_t *general = (access->op == OP_LOAD ? &run->after : &run->before)->general;
	size_t bytes = access->bytes >> access->paired;
	uint64_t address = sum_of(access, &run->before), value;

	run->tally.locked += access->locked;
	if (a64_field(run->word, 25, 3) != 4 || access->locked)
		return;
	for (int i = 0; i <= access->paired; i++) {
		uint32_t data = a64_field(run->word, 10 * i, 5);

		if (data == 31 || (run->word & 0xfec00000) == 0xf8800000) /* or a prefetch */
			return;
		expect(run,
		       qemu_steps_read(&run->steps, untagged(address) + i * bytes, bytes, &value));
		expect(run, memcmp(&value, &general[data], bytes) == 0);
	}
	run->tally.moved_data++;
	run->tally.tagged += address != untagged(address);
}

/* A recipe for an access through a register that the instruction writes must do its arithmetic. */
static void check_arithmetic(struct run *run)
{
	for (uint8_t number = 0; number < MAX_GENERAL_REGISTERS; number++) {
		struct instruction access = { .accesses[0] = { .base = number,
							       .index = REGISTER_NONE } };
		const struct instruction *path[] = { &access, run->ran };
		struct recipe recipe = {};
		int slot =
			run->ran->writes & REGISTER_MASK(number)
				? replay_upcoming(&recipe, run->function, path, 2, run->before.pc)
				: NO_SLOT;
		struct recipe_way way = { .slot = slot, .end_step = recipe.step_count };

		if (slot == NO_SLOT)
			continue;
		expect(run, untagged(follow(run, &recipe, &way, &run->before)) ==
				    untagged(run->after.general[number]));
		run->tally.replayed++;
	}
}

static void check_moves(struct run *run)
{
	struct register_move moves[MAX_MOVES];

	for (size_t i = a64_decode_moves(run->function, run->ran, moves); i-- > 0;) {
		const struct register_move *move = &moves[i];
		uint64_t value = sum_of(&move->source, &run->before);
		uint64_t got = run->after.general[move->target];
		/* A selection may give null, and an index may be narrower than a move can say. */
		bool is_selection = (run->word & 0xffe00c00) == 0x9a800000;

		if (move->loads)
			expect(run, qemu_steps_read(&run->steps, untagged(value), 8, &value));
		else if (move->source.index != REGISTER_NONE &&
			 (!move->source.scale ||
			  run->before.general[move->source.index] > INT8_MAX ||
			  move->source.base == REGISTER_NONE))
			continue;
		expect(run,
		       got == value || (is_selection && !got) ||
			       (move->conditional && got == run->before.general[move->target]));
		run->tally.moves++;
	}
}

static void check_frame(struct run *run)
{
	const struct instruction *ran = run->ran;

	if (!run->depth || !ran->access_count ||
	    !(access_registers(ran->accesses) & REGISTER_MASK(A64_STACK_POINTER)) ||
	    run->tally.accesses % 16)
		return;

	g_autofree struct frame_base *bases = a64_decoder.frame_bases(run->function);
	struct frame_base base = bases[ran - run->function->instructions];

	expect(run, !base.depth || run->before.general[base.number] + base.depth ==
					   run->frames[run->depth - 1]);
	run->tally.frames += base.depth > 0;
}

static void follow_calls(struct run *run)
{
	if (run->after.general[A64_LINK_REGISTER] == run->before.pc + A64_BYTES &&
	    run->after.pc != run->before.pc + A64_BYTES && run->ran &&
	    run->ran->flow == FLOW_CALL) {
		assert_true(run->depth < MAX_DEPTH);
		run->frames[run->depth++] = run->before.general[A64_STACK_POINTER];
	} else if (run->word == A64_RET && run->depth) {
		run->depth--;
	}
}

/* Whether a sample after the access gets its address. A wrong one fails. */
static bool is_recovered(struct run *run, const struct function_code *function)
{
	struct recipe recipe = blame_sample(function, function_code_at(function, run->after.pc));
	bool others;
	const struct recipe_way *way = choose(run, &recipe, &run->after, &others);

	expect(run, way && (way->distance == -A64_BYTES || others));
	if (way->distance != -A64_BYTES || way->address != RECIPE_ADDRESS_EXACT)
		return false;

	uint64_t address = follow(run, &recipe, way, &run->after);

	expect(run, !address || address == untagged(sum_of(run->ran->accesses, &run->before)));
	expect(run, way->op == run->ran->accesses->op);
	run->tally.replayed_addresses += address && way->end_step - way->first_step > 2;
	return address;
}

static void check_sample_after(struct run *run)
{
	const struct function_code *function = run->function;
	size_t end = run->after.pc + A64_BYTES - function->address, size = MIN(end, 64);

	if (end > function->size)
		return;
	run->tally.recovered += is_recovered(run, function);

	/* As for JIT code. These bytes show no jump from further on, so replays are left out. */
	g_autoptr(function_code) around = function_code_decode_around(
		&a64_decoder, function->bytes + end - size + 1, size - 1,
		function->address + end - size + 1, run->after.pc);

	if (around && !(access_registers(run->ran->accesses) & run->ran->writes))
		run->tally.without_file += is_recovered(run, around);
}

/* The memory that a recipe may load is not read here, as the instruction has run by now. */
static void check_sample_before(struct run *run)
{
	struct recipe recipe = blame_sample(run->function, run->ran);
	struct undecoded_message message = message_of(run, &run->before);
	struct estimated_access access = recipe_follow(&recipe, &message);

	if (access.distance || !access.address)
		return;
	expect(run, access.address == untagged(sum_of(run->ran->accesses, &run->before)));
	run->tally.upcoming++;
}

static void check_step(struct run *run)
{
	check_registers(run);
	check_flow(run);
	check_arithmetic(run);
	check_moves(run);
	check_frame(run);
	assert_true(run->tally.steps++ < MAX_STEPS);
	if (!run->ran->access_count)
		return;
	run->tally.accesses++;
	if (!run->ran->accesses->scattered)
		check_data(run);
	check_sample_after(run);
	check_sample_before(run);
}

/* Before main, the C library has not yet chosen atomics that can be stepped through. */
static bool run_to_main(const struct symbol *symbol, void *steps)
{
	if (strcmp(symbol->name, "main") == 0)
		qemu_steps_run_to(steps, symbol->start);
	return true;
}

static struct tally step_through(const char *program)
{
	struct run run = { qemu_steps_start(program),
			   binary_open(open(program, O_RDONLY), program, -1, NULL),
			   code_store_create(16 * MIB, MIB) };

	binary_each_function(run.binary, run_to_main, &run.steps);
	for (run.before = qemu_steps_state(&run.steps); qemu_steps_next(&run.steps);
	     run.before = run.after) {
		uint64_t offset;

		run.after = qemu_steps_state(&run.steps);
		assert_true(binary_offset_of(run.binary, run.before.pc, &offset) &&
			    binary_read(run.binary, offset, &run.word, A64_BYTES));
		if ((run.word & ~31U) == READ_THREAD_POINTER)
			run.thread_pointer = run.after.general[run.word % 32];
		run.function = code_store_function_at(run.store, 1, run.binary, run.before.pc);
		run.ran = run.function ? function_code_at(run.function, run.before.pc) : NULL;
		/* QEMU does not stop after a system call, but one instruction later. */
		if (run.ran && run.word != A64_SVC_0)
			check_step(&run);
		follow_calls(&run);
	}
	binary_close(run.binary);
	code_store_destroy(run.store);
	return run.tally;
}

static void all_that_is_said_of_a_program_is_true(void **program)
{
	struct tally tally = step_through(*program);

	print_message("%s: %d steps, %d branches, %d results, %d moves, %d frames; of %d accesses, "
		      "%d seen in memory, %d recovered, %d by a long replay, %d without the file, "
		      "%d beforehand\n",
		      (char *)*program, tally.steps, tally.branches, tally.replayed, tally.moves,
		      tally.frames, tally.accesses, tally.moved_data, tally.recovered,
		      tally.replayed_addresses, tally.without_file, tally.upcoming);
	assert_true(tally.steps > 8000 && tally.branches > 800 && tally.frames > 20);
	assert_true(tally.replayed > 2000 && tally.moves > 2000);
	assert_true(tally.tagged > 50 && tally.locked >= 3 && tally.replayed_addresses > 5);
	assert_true(tally.moved_data * 100 > tally.accesses * 75);
	assert_true(tally.recovered * 100 > tally.accesses * 85);
	assert_true(tally.without_file * 100 > tally.accesses * 60);
	assert_true(tally.upcoming * 100 > tally.accesses * 30);
}

static struct estimated_access sample_in(const uint32_t *words, size_t count, size_t sampled,
					 uint64_t x2)
{
	g_autoptr(function_code) function = function_code_decode(
		&a64_decoder, (const uint8_t *)words, count * A64_BYTES, 0x1000);
	struct recipe recipe = blame_sample(function, &function->instructions[sampled]);

	return recipe_follow(&recipe, &(struct undecoded_message){ .slots = { 0, 0x5000, x2 } });
}

static void the_tested_register_tells_the_way(void **state)
{
	/* ldr x0, [x1, #8]; 1: nop; and four times cbnz w2, 1b */
	const uint32_t words[] = { 0xf9400420, A64_NOP,	   0x35ffffe2,
				   0x35ffffc2, 0x35ffffa2, 0x35ffff82 };

	assert_int_equal(sample_in(words, 3, 1, 1).op, OP_NONE);
	assert_int_equal(sample_in(words, 3, 1, 1UL << 32).address, 0x5008);
	assert_int_equal(sample_in(words, 3, 1, 0).flags, 0);
	/* More ways than a recipe holds. */
	assert_int_equal(sample_in(words, 6, 1, 0).address, 0x5008);
	assert_int_equal(sample_in(words, 6, 1, 0).flags, ACCESS_DOUBTFUL);
}

static void nothing_is_guessed_of_later_extensions(void **state)
{
	/* stg x0, [x1]; nop; ld1d { z0.d }, p0/z, [x1, #1, mul vl]; nop */
	const uint32_t words[] = { 0xd9200820, A64_NOP, 0xa5e1a020, A64_NOP };

	assert_int_equal(sample_in(words, 4, 1, 0).op, OP_UNKNOWN);
	assert_int_equal(sample_in(words, 4, 1, 0).address, 0);
	assert_int_equal(sample_in(words, 4, 3, 0).op, OP_LOAD);
	assert_int_equal(sample_in(words, 4, 3, 0).address, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(all_that_is_said_of_a_program_is_true,
					  "build/a64/mixed_code-gcc"),
		cmocka_unit_test_prestate(all_that_is_said_of_a_program_is_true,
					  "build/a64/mixed_code-clang"),
		cmocka_unit_test(the_tested_register_tells_the_way),
		cmocka_unit_test(nothing_is_guessed_of_later_extensions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
