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

#include "arch/x86_64/decoder.h"
#include "base/quantity.h"
#include "estimate/recipe_table.h"

#define BURST_STEPS 300
#define ACCESSES 2000

static uint8_t text[1 << 15], packed[1 << 16];

struct library {
	struct binary *binary;
	struct recipe_table *table;
	GHashTable *pages; /* by file offset */
	uint64_t base;
};

struct machine {
	uint64_t slots[RECIPE_SLOTS];
	uint64_t flags;
};

static struct library open_library(void *function, uint32_t capacity)
{
	Dl_info found;

	assert_true(dladdr(function, &found));
	return (struct library){
		binary_open(open(found.dli_fname, O_RDONLY), found.dli_fname, -1, NULL),
		recipe_table_create(capacity, MIB),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		(uint64_t)found.dli_fbase,
	};
}

static void close_library(struct library *library)
{
	binary_close(library->binary);
	recipe_table_destroy(library->table);
	g_hash_table_unref(library->pages);
}

static uint32_t recipe_id_at(struct library *library, uint64_t ip)
{
	struct recipe_page *page;
	uint64_t offset, first;

	if (!binary_offset_of(library->binary, ip - library->base, &offset))
		return RECIPE_ID_UNKNOWN;
	first = address_at_grain(offset, GRAIN_PAGE);
	page = g_hash_table_lookup(library->pages, (void *)first);
	if (!page) {
		page = g_new(struct recipe_page, 1);
		assert_true(
			recipe_table_write_page(library->table, 1, library->binary, first, page));
		g_hash_table_insert(library->pages, (void *)first, page);
	}
	return page->ids[offset - first];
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
				   r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip, 0,
				   r.fs_base },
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
	uint32_t id = recipe_id_at(library, ip);
	const struct recipe *recipe =
		id >= RECIPE_ID_FIRST ? recipe_table_get(library->table, id) : NULL;
	bool others;
	int chosen = recipe ? recipe_choose_way(recipe, after->flags, &others) : -1;

	if (chosen < 0)
		return false;

	const struct recipe_way *way = &recipe->ways[chosen];

	if (way->op == OP_NONE || ip + way->distance != ran->address) {
		assert_true(others || way->flags & ACCESS_DOUBTFUL || way->distance == 0);
		return false;
	}
	if (way->address != RECIPE_ADDRESS_EXACT)
		return false;
	if (follow(recipe, way, *after, child) != true_address(&ran->accesses[0], before))
		fail_msg("wrong address for the access at %#lx", ran->address - library->base);
	return true;
}

struct tally {
	int accesses;
	int recovered;
};

static void check_burst(struct library *library, pid_t child, struct tally *tally)
{
	struct machine before = step(child), after;

	for (int i = 0; i < BURST_STEPS; i++, before = after) {
		uint64_t ip = before.slots[RECIPE_SLOT_IP];
		struct instruction ran;

		if (recipe_id_at(library, ip) == RECIPE_ID_UNKNOWN)
			return;
		after = step(child);
		assert_true(x86_decode((uint8_t *)ip, INSTRUCTION_MAX_BYTES, ip, &ran));
		if (!ran.access_count || ran.flow != FLOW_NEXT || ran.repeats)
			continue;
		tally->accesses++;
		tally->recovered += is_recovered(library, child, &ran, &before, &after);
	}
}

/* A timer stops the child every few milliseconds, for a burst of steps. */
static void check_library(void *function, void (*work)(void))
{
	struct library library = open_library(function, RECIPE_ID_LAST);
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
	print_message("%d of %d addresses recovered\n", tally.recovered, tally.accesses);
	assert_true(tally.accesses >= ACCESSES && tally.recovered * 100 >= tally.accesses * 60);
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

static void a_full_table_says_so(void **state)
{
	struct library library = open_library(deflate, 3);
	struct recipe_page page;
	uint64_t offset;

	assert_true(binary_offset_of(library.binary, (uint64_t)deflate - library.base, &offset));
	assert_false(recipe_table_write_page(library.table, 1, library.binary,
					     address_at_grain(offset, GRAIN_PAGE), &page));
	assert_int_equal(recipe_table_next_id(library.table), RECIPE_ID_FIRST + 3);
	close_library(&library);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recipes_give_true_addresses),
		cmocka_unit_test(a_full_table_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
