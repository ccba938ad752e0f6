/*
 * stack_shapes MILLISECONDS SHAPE...: spends that much CPU time in each kind of stack that
 * unwinders get wrong. With 0, it goes through each once, in few enough steps to trace them all.
 */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "frames.h"

static int64_t budget_ns, deadline_ns;
static long batch = 2;
static volatile long sink;

static int64_t cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

FRAME static bool time_is_left(void)
{
	return budget_ns && cpu_time_ns() < deadline_ns;
}

/* It has no frame, and does not touch the stack. */
FRAME static void leaf(long count)
{
	while (count--)
		sink++;
}

FRAME static void spin(void)
{
	do
		leaf(batch);
	while (time_is_left());
}

FRAME static int compare(const void *left, const void *right)
{
	leaf(batch / 1000);
	return *(const int *)left - *(const int *)right;
}

FRAME static void sort_numbers(void)
{
	int numbers[24];

	do {
		for (int i = 0; i < 24; i++)
			numbers[i] = i * 7 % 24;
		qsort(numbers, 24, sizeof(*numbers), compare);
	} while (time_is_left());
}

FRAME static void three_parts(void)
{
	leaf(3 * batch);
	STAY();
}

FRAME static void one_part(void)
{
	leaf(batch);
	STAY();
}

FRAME static void two_callers(void)
{
	do {
		three_parts();
		one_part();
	} while (time_is_left());
}

FRAME static void recurse(long depth) // NOLINT(misc-no-recursion)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin();
	STAY();
}

/* The callee is a few instructions long, so the PLT stub gets a good share of the time. */
FRAME static void call_library(void)
{
	do {
		for (long i = 0; i < batch; i++)
			pthread_getconcurrency();
	} while (time_is_left());
}

FRAME static void read_clock(void)
{
	struct timespec now;

	do {
		for (long i = 0; i < batch / 16 + 1; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	} while (time_is_left());
}

FRAME static void read_zeros(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	do
		sink += read(fd, buffer, sizeof(buffer));
	while (time_is_left());
	close(fd);
}

FRAME static void on_signal(int number)
{
	spin();
	STAY();
}

FRAME static void take_signal(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	/* A 32-bit process gets another kind of frame for this. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_SIGINFO },
		  NULL);
	deadline_ns += budget_ns / 2;
	raise(SIGUSR1);
	STAY();
}

FRAME static void use(char *bytes)
{
	bytes[0] = 1;
	leaf(batch);
	STAY();
}

/* gcc addresses such a frame through a saved pointer to its arguments. */
FRAME static void realigned(long size, long b, long c, long d, long e, long f, long on_stack)
{
	_Alignas(64) char aligned[64];

	use(aligned);
	use(alloca(size));
	sink += on_stack;
}

FRAME static void variable_frame(long size)
{
	char *bytes = alloca(size);

	do {
		use(bytes);
		realigned(size, 0, 0, 0, 0, 0, sink);
	} while (time_is_left());
}

/* Too large for an offset in one instruction, and for one page of stack probes. */
FRAME static void large_frame(void)
{
	char bytes[70000];

	use(bytes);
	STAY();
}

FRAME static void large_frames(void)
{
	char bytes[5000];

	do {
		use(bytes);
		large_frame();
	} while (time_is_left());
}

FRAME static void choose(long which)
{
	char bytes[40];

	switch (which % 6) {
	case 0:
		use(bytes);
		break;
	case 1:
		leaf(batch);
		break;
	case 2:
		sink = snprintf(bytes, sizeof(bytes), "%ld", which);
		break;
	case 3:
		one_part();
		break;
	case 4:
		three_parts();
		break;
	default:
		sink++;
	}
	STAY();
}

FRAME static void switch_cases(void)
{
	for (long i = 0; i < 6 || time_is_left(); i++)
		choose(i);
}

FRAME static void borrow_stack(void)
{
	do {
		pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

		if (!child)
			_exit(0);
		waitpid(child, NULL, 0);
	} while (time_is_left());
}

#if defined(__x86_64__) || defined(__aarch64__)
/*
 * Neither has unwind data, and each leaves a decoy on top of the stack: a return address that is
 * not its own. The first can be followed. The second moves the stack pointer by an amount that it
 * is given.
 */
void plain_assembly(long count);
void opaque_assembly(long count, long size);

#ifdef __x86_64__
__asm__(".text\n"
	".globl plain_assembly, opaque_assembly\n"
	".type plain_assembly, @function\n"
	".type opaque_assembly, @function\n"
	".type decoy, @function\n"
	"plain_assembly:\n"
	"	push %rbp\n"
	"	lea decoy+1(%rip), %rbp\n"
	"	push %rbp\n"
	"1:	dec %rdi\n"
	"	jnz 1b\n"
	"	add $8, %rsp\n"
	"	pop %rbp\n"
	"	ret\n"
	".size plain_assembly, . - plain_assembly\n"
	"opaque_assembly:\n"
	"	lea decoy+1(%rip), %rax\n"
	"	sub %rsi, %rsp\n"
	"	push %rax\n"
	"1:	dec %rdi\n"
	"	jnz 1b\n"
	"	lea 8(%rsp, %rsi), %rsp\n"
	"	ret\n"
	".size opaque_assembly, . - opaque_assembly\n"
	"decoy:\n"
	"	nop\n"
	"	ret\n"
	".size decoy, . - decoy\n");

/* The first function keeps a frame pointer, and calls the second, which is as Python's are. */
#define JIT_CODE                                                                                   \
	"\x55\x48\x89\xe5\x48\x89\xf9\xff\xd6\xc9\xc3\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
#define JIT_SECOND 11
#else
__asm__(".text\n"
	".globl plain_assembly, opaque_assembly\n"
	".type plain_assembly, @function\n"
	".type opaque_assembly, @function\n"
	".type decoy, @function\n"
	"plain_assembly:\n"
	"	stp x29, x30, [sp, #-16]!\n"
	"	adr x30, decoy + 4\n"
	"	stp x29, x30, [sp, #-16]!\n"
	"	mov x29, sp\n"
	"1:	subs x0, x0, #1\n"
	"	b.ne 1b\n"
	"	add sp, sp, #16\n"
	"	ldp x29, x30, [sp], #16\n"
	"	ret\n"
	".size plain_assembly, . - plain_assembly\n"
	"opaque_assembly:\n"
	"	sub sp, sp, x1\n"
	"	adr x2, decoy + 4\n"
	"	stp x2, x2, [sp]\n"
	"1:	subs x0, x0, #1\n"
	"	b.ne 1b\n"
	"	add sp, sp, x1\n"
	"	ret\n"
	".size opaque_assembly, . - opaque_assembly\n"
	"decoy:\n"
	"	nop\n"
	"	ret\n"
	".size decoy, . - decoy\n");

/* Each function has its frame record at the bottom of 48 bytes. They call x1, and then x0. */
#define JIT_FUNCTION(call)                                                                         \
	"\xfd\x7b\xbd\xa9\xfd\x03\x00\x91" call "\xfd\x7b\xc3\xa8\xc0\x03\x5f\xd6"
#define JIT_CODE JIT_FUNCTION("\x20\x00\x3f\xd6") JIT_FUNCTION("\x00\x00\x3f\xd6")
#define JIT_SECOND 20
#endif

FRAME static void call_assembly(void)
{
	do {
		plain_assembly(batch);
		opaque_assembly(batch, 32);
	} while (time_is_left());
}

/* Through two functions in anonymous memory. */
FRAME static void call_through_jit(void)
{
	static const char code[] = JIT_CODE;
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void), void *))page)(spin, page + JIT_SECOND);
	STAY();
}
#endif

FRAME static void *thread_main(void *unused)
{
	spin();
	return NULL;
}

FRAME static void start_thread_and_wait(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}

FRAME __attribute__((noreturn)) static void never_returns(void)
{
	spin();
	exit(0);
}

/* Its return address lies past its end. */
FRAME static void ends_in_call(void)
{
	never_returns();
}

FRAME static void allocate_on_stack(void)
{
	variable_frame(100 + sink % 2);
	STAY();
}

static const struct shape {
	const char *name;
	void (*run)(void);
} shapes[] = {
	{ "spin", spin },
	{ "qsort", sort_numbers },
	{ "callers", two_callers },
	{ "plt", call_library },
	{ "vdso", read_clock },
	{ "kernel", read_zeros },
	{ "signal", take_signal },
	{ "alloca", allocate_on_stack },
	{ "large", large_frames },
	{ "switch", switch_cases },
	{ "vfork", borrow_stack },
	{ "thread", start_thread_and_wait },
#ifdef JIT_CODE
	{ "assembly", call_assembly },
	{ "jit", call_through_jit },
#endif
	{ "noreturn", ends_in_call },
};

/* A shape that is a number recurses that deep. */
int main(int argc, char **argv)
{
	budget_ns = argc > 1 ? strtol(argv[1], NULL, 10) * INT64_C(1000000) : 0;
	batch = budget_ns ? 50000 : 2;
	for (int i = 2; i < argc; i++) {
		long depth = strtol(argv[i], NULL, 10);
		size_t which = 0;

		deadline_ns = cpu_time_ns() + budget_ns;
		if (depth) {
			recurse(depth);
			continue;
		}
		while (strcmp(shapes[which].name, argv[i]) != 0)
			if (++which == sizeof(shapes) / sizeof(*shapes))
				return 2;
		shapes[which].run();
	}
	return 0;
}
