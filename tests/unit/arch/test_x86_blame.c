/* Runs snippets on the CPU, stops them where a timer sample would land, and follows the recipe. */
#include <signal.h>

#include "support/test.h"

#include "arch/blame.h"
#include "arch/x86_64/conditions.h"
#include "arch/x86_64/decoder.h"

/* A snippet gets `memory` in rdi, 3 in rsi and `memory + 64` in rdx. */
struct snippet {
	const char *name;
	const uint8_t *start, *culprit, *sampled, *end;
};

/* Label 1 is the culprit and label 2 is where the sample lands. */
#define SNIPPET(name, code)                                                                        \
	extern const struct snippet name;                                                          \
	__asm__(".pushsection .text\n7: " code "\nret\n8:\n"                                       \
		".section .rodata\n9: .asciz \"" #name "\"\n"                                      \
		".data\n.balign 8\n" #name ": .quad 9b, 7b, 1b, 2b, 8b\n.popsection")

__attribute__((used)) static uint64_t memory[512] __attribute__((aligned(256)));
__attribute__((used)) static __thread uint64_t per_thread[4];

static struct {
	struct recipe recipe;
	uint64_t ip;
	int hits;
	const struct recipe_way *way;
	bool others;
	uint64_t address;
} sample;

__attribute__((no_sanitize("address"))) static uint64_t load(uint64_t address, size_t bytes)
{
	uint64_t value = 0;

	for (size_t i = 0; i < bytes; i++)
		value |= (uint64_t)((volatile uint8_t *)address)[i] << 8 * i;
	return value;
}

/* Runs after each instruction. The last visit to the sampled one counts. */
static void on_step(int signal, siginfo_t *info, void *context)
{
	static const int by_dwarf[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15 };
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint64_t slots[RECIPE_SLOTS] = { [RECIPE_SLOT_THREAD] =
						 (uint64_t)__builtin_thread_pointer() };
	int way;

	if ((uint64_t)registers[REG_RIP] != sample.ip)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(by_dwarf); i++)
		slots[i] = registers[by_dwarf[i]];
	slots[RECIPE_SLOT_IP] = sample.ip;
	sample.hits++;
	way = recipe_choose_way(&sample.recipe, x86_conditions_met(registers[REG_EFL]), NULL,
				&sample.others);
	sample.way = way < 0 ? NULL : &sample.recipe.ways[way];
	if (!sample.way)
		return;
	for (int i = sample.way->first_step; i < sample.way->end_step; i++) {
		const struct recipe_step *step = &sample.recipe.steps[i];
		uint64_t value = recipe_compute(step, slots);

		if (step->operation == RECIPE_LOAD)
			value = load(value, step->bytes);
		slots[RECIPE_SLOT_RESULTS + i] = recipe_cut(step, value);
	}
	sample.address = slots[sample.way->slot];
}

/* Calls the code in rcx with the trap flag set. */
void single_step(uint64_t *rdi, long rsi, uint64_t *rdx, const void *code);
__asm__(".pushsection .text\nsingle_step: pushf; orl $0x100, (%rsp); popf; call *%rcx\n"
	"pushf; andl $~0x100, (%rsp); popf; ret\n.popsection");

static void take_sample(const struct snippet *snippet)
{
	g_autoptr(function_code) function =
		function_code_decode(arch_native()->decoder, snippet->start,
				     snippet->end - snippet->start, (uint64_t)snippet->start);
	const struct instruction *sampled = function_code_at(function, (uint64_t)snippet->sampled);
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	assert_non_null(sampled);
	sample = (typeof(sample)){ .recipe = blame_sample(function, sampled),
				   .ip = sampled->address };
	/* Each word points to the one a line further on. */
	for (size_t i = 0; i < G_N_ELEMENTS(memory); i++)
		memory[i] = (uint64_t)&memory[(i + 8) % G_N_ELEMENTS(memory)];
	memory[0] = 5;
	sigaction(SIGTRAP, &action, NULL);
	single_step(memory, 3, memory + 8, snippet->start);
	assert_true(sample.hits > 0);
}

static void check(const struct snippet *snippet, enum op op, enum recipe_address known,
		  const void *address)
{
	take_sample(snippet);
	if (!sample.way || sample.way->op != op || sample.way->address != known ||
	    (op != OP_NONE && snippet->sampled + sample.way->distance != snippet->culprit) ||
	    (address && sample.address != (uint64_t)address))
		fail_msg("%s: op %d, address kind %d, at memory%+ld", snippet->name,
			 sample.way ? sample.way->op : -1, sample.way ? sample.way->address : -1,
			 sample.address - (uint64_t)memory);
}

#define check_load(snippet, address) check(&(snippet), OP_LOAD, RECIPE_ADDRESS_EXACT, address)
#define check_store(snippet, address) check(&(snippet), OP_STORE, RECIPE_ADDRESS_EXACT, address)
#define check_lost(snippet) check(&(snippet), OP_LOAD, RECIPE_ADDRESS_LOST, NULL)
#define check_none(snippet) check(&(snippet), OP_NONE, RECIPE_ADDRESS_LOST, NULL)

SNIPPET(indexed, "1: mov 16(%rdi,%rsi,8), %rax; 2: nop");
SNIPPET(stored, "1: movl $1, -8(%rdx); 2: nop");
SNIPPET(modified, "1: xor %rsi, (%rdi,%rsi,8); 2: nop");
SNIPPET(sse, "1: addpd 32(%rdi), %xmm0; 2: nop");
SNIPPET(avx, "1: vmovdqu %ymm0, 64(%rdi,%rsi,8); 2: vzeroupper");
SNIPPET(rip_relative, "1: cmpq $7, memory+24(%rip); 2: nop");
SNIPPET(thread_local, "1: mov %fs:per_thread@tpoff+8, %rax; 2: nop");
SNIPPET(thread_indexed, "mov $per_thread@tpoff, %rax; 1: add %rdi, %fs:(%rax,%rsi,8); 2: nop");
SNIPPET(popped, "lea 2048(%rdi), %rdx; lea -8(%rsp), %rax; mov %rax, (%rdx);"
		"push %rsi; 1: pop %rax; 2: nop");

static void finds_each_form_of_address(void **state)
{
	check_load(indexed, &memory[5]);
	check_store(stored, &memory[7]);
	check_load(modified, &memory[3]);
	check_load(sse, &memory[4]);
	if (__builtin_cpu_supports("avx"))
		check_store(avx, &memory[11]);
	check_load(rip_relative, &memory[3]);
	check_load(thread_local, &per_thread[1]);
	check_load(thread_indexed, &per_thread[3]);
	check_load(popped, NULL);
	assert_int_equal(sample.address, memory[256]);
}

SNIPPET(locked_add, "1: lock addq $1, 8(%rdi); 2: nop");
SNIPPET(exchanged, "1: xchg %rax, 8(%rdi); 2: nop");

static void marks_locked_accesses(void **state)
{
	check_load(locked_add, &memory[1]);
	assert_int_equal(sample.way->flags, ACCESS_LOCKED);
	check_load(exchanged, &memory[1]);
	assert_int_equal(sample.way->flags, ACCESS_LOCKED);
	check_load(modified, &memory[3]);
	assert_int_equal(sample.way->flags, 0);
}

SNIPPET(filled, "mov $4, %ecx; 1: rep stosq; 2: nop");
SNIPPET(copied, "mov %rdx, %rsi; mov $4, %ecx; 1: rep movsq; 2: nop");
SNIPPET(copying, "mov %rdx, %rsi; mov $1, %ecx; 1: 2: rep movsq");

static void follows_string_instructions(void **state)
{
	check_store(filled, &memory[3]);
	check_load(copied, &memory[11]);
	check_load(copying, &memory[8]);
}

SNIPPET(hashed, "imul $5, %rsi, %rax; shl $4, %rax; shr $3, %eax; and $-3, %rax;"
		"1: mov (%rdi,%rax,8), %rax; 2: nop");
SNIPPET(widened, "mov $-2, %ecx; nop; movslq %ecx, %rax; 1: mov (%rdx,%rax,8), %eax; 2: nop");
SNIPPET(looked_up, "movzbl (%rdi), %eax; 1: mov (%rdi,%rax,8), %rax; 2: nop");
SNIPPET(spilled, "mov %rdx, -16(%rsp); mov -16(%rsp), %rax; mov %rsi, -24(%rsp);"
		 "1: mov 8(%rax), %rax; 2: nop");
SNIPPET(saved, "mov %rdx, %rcx; 1: mov 8(%rdx), %rdx; 2: nop");
SNIPPET(shifted_signed, "mov $-64, %eax; sar $4, %eax; cltq; 1: mov (%rdx,%rax,8), %rax; 2: nop");

static void works_out_an_overwritten_register_again(void **state)
{
	check_load(hashed, &memory[28]);
	check_load(widened, &memory[6]);
	check_load(looked_up, &memory[5]);
	check_load(spilled, &memory[9]);
	check_load(saved, &memory[9]);
	check_load(shifted_signed, &memory[4]);
}

SNIPPET(gone, "1: mov 8(%rdx), %rdx; 2: nop");
SNIPPET(source_changed, "mov %rdx, %rax; inc %rdx; 1: mov (%rax), %rax; 2: nop");
SNIPPET(memory_changed, "mov (%rdx), %rax; mov %rdi, (%rdx); 1: mov (%rax), %rax; 2: nop");
SNIPPET(two_sources, "mov %rdi, %rax; test %esi, %esi; jz 1f; mov %rdx, %rax;"
		     "1: mov (%rax), %rax; 2: nop");
SNIPPET(twice, "mov (%rdx), %rdx; 1: mov (%rdx), %rdx; 2: nop");

static void gives_no_address_that_it_cannot_know(void **state)
{
	check_lost(source_changed);
	check_lost(gone);
	check_lost(memory_changed);
	check_lost(two_sources);
	check_lost(twice);
}

SNIPPET(chased, "1: mov 8(%rdx), %rdx; 2: dec %esi; jnz 1b");
SNIPPET(unrolled, "3: mov (%rdx), %rdx; 1: mov (%rdx), %rdx; 2: dec %esi; jnz 3b");
SNIPPET(masked, "3: and $0x30, %esi; 1: movzbl 64(%rdi,%rsi), %esi; 2: dec %dl; jnz 3b");

static void gives_a_pointer_chase_its_next_node(void **state)
{
	/* Each turn moves on by a line and a word. */
	check(&chased, OP_LOAD, RECIPE_ADDRESS_NEXT_NODE, &memory[8 + 3 * 9 + 1]);
	check(&unrolled, OP_LOAD, RECIPE_ADDRESS_NEXT_NODE, &memory[8 + 6 * 8]);
	check(&masked, OP_LOAD, RECIPE_ADDRESS_NEXT_NODE, &memory[8]);
}

SNIPPET(not_taken, "1: cmp %rsi, (%rdi); je 3f; 2: nop; 3: nop");
SNIPPET(taken, "1: cmp %rsi, (%rdi); jg 2f; ud2; 2: nop");
SNIPPET(looped, "mov (%rdx), %rax; 2: inc %rsi; 1: cmp %rsi, (%rdi); jne 2b");
SNIPPET(told_apart, "1: cmp %rsi, (%rdi); jg 2f; cmp %rsi, (%rdx); jne 3f; 2: nop; 3: nop");

static void sees_through_a_fused_compare_and_branch(void **state)
{
	check_load(not_taken, &memory[0]);
	assert_false(sample.others);
	check_load(taken, &memory[0]);
	assert_false(sample.others);
	check_load(told_apart, &memory[0]);
	assert_false(sample.others);
	check_load(looped, &memory[0]);
	assert_true(sample.others);
}

SNIPPET(arithmetic, "mov (%rdi), %rax; 1: imul %rax, %rax; 2: nop");
SNIPPET(only_named, "1: lea 8(%rdi), %rax; 2: nop");
SNIPPET(long_nop, "1: nopw 0(%rax,%rax,1); 2: nop");
SNIPPET(loop_head, "1: mov (%rdi), %rax; 2: imul %rax, %rax; dec %esi; jnz 2b");

static void blames_no_access_for_arithmetic(void **state)
{
	check_none(arithmetic);
	check_none(only_named);
	check_none(long_nop);
	check_none(loop_head);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_each_form_of_address),
		cmocka_unit_test(marks_locked_accesses),
		cmocka_unit_test(follows_string_instructions),
		cmocka_unit_test(works_out_an_overwritten_register_again),
		cmocka_unit_test(gives_no_address_that_it_cannot_know),
		cmocka_unit_test(gives_a_pointer_chase_its_next_node),
		cmocka_unit_test(sees_through_a_fused_compare_and_branch),
		cmocka_unit_test(blames_no_access_for_arithmetic),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
