/*
 * Steps through stripped libraries that others compiled. Before each access its true address is
 * taken from the registers; after it, the recipe must give the same from what is left of them.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "support/test.h"
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "arch/x86_64/conditions.h"
#include "arch/x86_64/decoder.h"
#include "arch/x86_64/registers.h"
#include "base/quantity.h"
#include "estimate/recipes.h"

#define BURST_STEPS 300
#define ACCESSES 2000

static uint8_t text[1 << 15], packed[1 << 16];

struct library {
	struct binary *binary;
	struct code_store *store;
	uint64_t base;
};

struct machine {
	uint64_t slots[RECIPE_SLOTS];
	uint64_t flags;
};

static struct library open_library(void *function)
{
	Dl_info found;

	assert_true(dladdr(function, &found));
	return (struct library){
		binary_open(open(found.dli_fname, O_RDONLY), found.dli_fname, -1, NULL),
		code_store_create(MIB, MIB),
		(uint64_t)found.dli_fbase,
	};
}

static void close_library(struct library *library)
{
	binary_close(library->binary);
	code_store_destroy(library->store);
}

static struct recipe recipe_at(struct library *library, uint64_t ip)
{
	uint64_t offset;

	if (!binary_offset_of(library->binary, ip - library->base, &offset))
		return (struct recipe){ .is_unknown = true };
	return recipe_in_file(library->store, 1, library->binary, offset);
}

/* What BPF would send. The child is a fork, so its code is ours. */
static struct undecoded_message message_at(const struct machine *machine)
{
	uint64_t ip = machine->slots[RECIPE_SLOT_IP];
	struct undecoded_message message = { .conditions_met = x86_conditions_met(machine->flags),
					     .blocks_read = (1 << CODE_BLOCKS) - 1 };

	memcpy(message.slots, machine->slots, sizeof(message.slots));
	memcpy(message.code, (void *)((ip / CODE_BLOCK_BYTES - CODE_BLOCKS / 2) * CODE_BLOCK_BYTES),
	       sizeof(message.code));
	return message;
}

static struct machine step(pid_t child)
{
	struct user_regs_struct r;
	int status;

	/* The timer can stop it before the instruction has run. */
	do {
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, child, 0, 0), 0);
		waitpid(child, &status, 0);
	} while (WSTOPSIG(status) == SIGVTALRM);
	assert_int_equal(ptrace(PTRACE_GETREGS, child, 0, &r), 0);
	return (struct machine){ { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
				   r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
				   r.r15, [RECIPE_SLOT_IP] = r.rip, 0, r.fs_base },
				 r.eflags };
}

static uint64_t true_address(const struct memory_access *access, const struct machine *before)
{
	return (access->segment ? before->slots[RECIPE_SLOT_THREAD] : 0) +
	       (access->base >= REGISTER_PC ? 0 : before->slots[access->base]) +
	       (access->index == REGISTER_NONE ? 0 : before->slots[access->index] * access->scale) +
	       access->displacement;
}

static uint64_t follow(const struct recipe *recipe, const struct recipe_way *way,
		       struct machine after, pid_t child)
{
	for (int i = way->first_step; i < way->end_step; i++) {
		uint64_t value = recipe_compute(&recipe->steps[i], after.slots);

		if (recipe->steps[i].operation == RECIPE_LOAD)
			value = ptrace(PTRACE_PEEKDATA, child, value, 0);
		after.slots[RECIPE_SLOT_RESULTS + i] = recipe_cut(&recipe->steps[i], value);
	}
	return after.slots[way->slot];
}

/* Whether the recipe claims the address of the access that just ran. A wrong claim fails. */
static bool is_recovered(struct library *library, pid_t child, const struct instruction *ran,
			 const struct machine *before, const struct machine *after)
{
	uint64_t ip = after->slots[RECIPE_SLOT_IP];
	struct recipe recipe = recipe_at(library, ip);
	bool others;
	int chosen = recipe_choose_way(&recipe, x86_conditions_met(after->flags), NULL, &others);

	if (chosen < 0)
		return false;

	const struct recipe_way *way = &recipe.ways[chosen];

	if (way->op == OP_NONE || ip + way->distance != ran->address) {
		assert_true(others || way->flags & ACCESS_DOUBTFUL || way->distance == 0);
		return false;
	}
	if (way->address != RECIPE_ADDRESS_EXACT)
		return false;
	if (follow(&recipe, way, *after, child) != true_address(&ran->accesses[0], before))
		fail_msg("wrong address for the access at %#lx", ran->address - library->base);
	return true;
}

struct tally {
	int accesses;
	int recovered;
	int right_without_file, wrong_without_file;
};

/* As for JIT code: from the bytes around the sample, and from its registers alone. */
static void check_without_file(const struct instruction *ran, const struct machine *before,
			       const struct machine *after, struct tally *tally)
{
	struct undecoded_message message = message_at(after);
	struct recipe recipe = recipe_in_message(&message);
	struct estimated_access access = recipe_follow(&recipe, &message);

	if (!access.address || !access.distance ||
	    access.flags & (ACCESS_DOUBTFUL | ACCESS_NEXT_NODE))
		return;
	if (access.address == true_address(&ran->accesses[0], before))
		tally->right_without_file++;
	else
		tally->wrong_without_file++;
}

static void check_burst(struct library *library, pid_t child, struct tally *tally)
{
	struct machine before = step(child), after;

	for (int i = 0; i < BURST_STEPS; i++, before = after) {
		uint64_t ip = before.slots[RECIPE_SLOT_IP];
		struct instruction ran;

		if (recipe_at(library, ip).is_unknown)
			return;
		after = step(child);
		assert_true(x86_decode((uint8_t *)ip, INSTRUCTION_MAX_BYTES, ip, &ran));
		if (!ran.access_count || ran.flow != FLOW_NEXT || ran.repeats)
			continue;
		tally->accesses++;
		tally->recovered += is_recovered(library, child, &ran, &before, &after);
		check_without_file(&ran, &before, &after, tally);
	}
}

/* A timer stops the child every few milliseconds, for a burst of steps. */
static void check_library(void *function, void (*work)(void))
{
	struct library library = open_library(function);
	struct tally tally = {};
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ { 0, 3000 }, { 0, 3000 } }, NULL);
		for (;;)
			work();
	}
	for (int burst = 0; burst < 1000 && tally.accesses < ACCESSES; burst++) {
		waitpid(child, NULL, 0);
		check_burst(&library, child, &tally);
		assert_int_equal(ptrace(PTRACE_CONT, child, 0, 0), 0);
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	print_message("%d of %d addresses recovered; without the file %d, and %d wrong\n",
		      tally.recovered, tally.accesses, tally.right_without_file,
		      tally.wrong_without_file);
	assert_true(tally.accesses >= ACCESSES && tally.recovered * 100 >= tally.accesses * 60);
	assert_true(tally.right_without_file * 100 >= tally.accesses * 50);
	assert_true(tally.wrong_without_file * 100 <= tally.accesses * 3);
	close_library(&library);
}

static void run_zlib(void)
{
	compress(packed, &(uLongf){ sizeof(packed) }, text, sizeof(text));
}

static void run_zstd(void)
{
	ZSTD_compress(packed, sizeof(packed), text, sizeof(text), 9);
}

static void run_lzma(void)
{
	lzma_easy_buffer_encode(1, LZMA_CHECK_NONE, NULL, text, sizeof(text), packed,
				&(size_t){ 0 }, sizeof(packed));
}

static void recipes_give_true_addresses(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = g_rand_int_range(random, 'a', 'h');
	check_library(compress, run_zlib);
	check_library(ZSTD_compress, run_zstd);
	check_library(lzma_easy_buffer_encode, run_lzma);
}

/* The truth is what decoding from the function's start gives. */
static void decoding_around_an_instruction_finds_its_neighbours(void **state)
{
	struct library library = open_library(deflate);
	const struct function_code *function = code_store_function_at(
		library.store, 1, library.binary, (uint64_t)deflate - library.base);
	const size_t before = 100;
	size_t found = 0;

	assert_true(function && function->count > 1000);
	for (size_t i = before; i < function->count; i++) {
		uint64_t known = function->instructions[i].address;
		g_autoptr(function_code) around = function_code_decode_around(
			function->decoder, function->bytes + (known - before - function->address),
			before + 1, known - before, known);

		found += around && around->count >= 3;
		for (size_t n = 0; around && n < around->count; n++)
			assert_non_null(
				function_code_at(function, around->instructions[n].address));
	}
	assert_in_range(found, (function->count - before) * 99 / 100, function->count);
	close_library(&library);
}

static void data_before_code_is_passed_over(void **state)
{
	struct undecoded_message message = { .blocks_read = 1 << CODE_BLOCKS / 2,
					     .slots[RECIPE_SLOT_IP] = 0x7000 + 200,
					     .slots[UNWIND_RDI] = 0x5000 };
	uint8_t *block = message.code[CODE_BLOCKS / 2];
	struct recipe recipe;

	/* No instruction starts with 6. Then come no-ops, and `mov 8(%rdi), %rax`. */
	memset(block, 6, 160);
	memset(block + 160, 0x90, CODE_BLOCK_BYTES - 160);
	memcpy(block + 196, (uint8_t[]){ 0x48, 0x8b, 0x47, 8 }, 4);
	recipe = recipe_in_message(&message);
	assert_int_equal(recipe_follow(&recipe, &message).address, 0x5008);
	message.slots[UNWIND_RDI] = -0x5000;
	assert_int_equal(recipe_follow(&recipe, &message).address, 0);

	memset(block, 6, 200);
	recipe = recipe_in_message(&message);
	assert_int_equal(recipe_follow(&recipe, &message).op, OP_UNKNOWN);
	message.blocks_read = 0;
	assert_true(recipe_in_message(&message).is_unknown);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recipes_give_true_addresses),
		cmocka_unit_test(decoding_around_an_instruction_finds_its_neighbours),
		cmocka_unit_test(data_before_code_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
