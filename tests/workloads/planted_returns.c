/*
 * planted_returns MILLISECONDS SHAPE...: spends that long in code whose stack has an address on it
 * that no call pushed. never_called ends just where such code starts, so it is the frame that an
 * unwinder invents if it takes the address for a return address.
 */
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "frames.h"

#define SA_RESTORER 0x04000000

static _Alignas(16) char other_stack[1 << 16];
static int64_t deadline_ms;
static volatile int sink;

#ifdef __aarch64__
#define SIGNAL_RETURN "mov x8, #139; svc #0"
#define RETURN_ZERO "mov w0, #0; ret"
#elif defined(__x86_64__)
#define SIGNAL_RETURN "mov $15, %eax; syscall"
#define RETURN_ZERO "xor %eax, %eax; ret"
#else
#define RETURN_ZERO "xor %eax, %eax; ret"
#define SIGNAL_RETURN "mov $173, %eax; int $0x80"
#endif
#define FUNCTION(name, code)                                                                       \
	".globl " name "; .type " name ", @function; " name ": .cfi_startproc; " code              \
	"; .cfi_endproc; .size " name ", . - " name "\n"

int child_main(void *unused);
void return_from_signal(void);
__asm__(".text\n" FUNCTION("never_called", "nop; ret") FUNCTION("child_main", RETURN_ZERO)
		FUNCTION("never_called_either", "nop; ret")
			FUNCTION("return_from_signal", SIGNAL_RETURN));

/* A busy machine does not cut the work short. */
static int64_t cpu_time_ms(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000);
}

FRAME static void spin(void)
{
	while (cpu_time_ms() < deadline_ms)
		for (int i = 0; i < 50000; i++)
			sink++;
}

/* The child starts with child_main on top of its stack. */
FRAME static void start_children(void)
{
	while (cpu_time_ms() < deadline_ms)
		waitpid(clone(child_main, other_stack + sizeof(other_stack), CLONE_VM | SIGCHLD, 0),
			NULL, 0);
}

FRAME static void on_signal(int number)
{
	spin();
	STAY();
}

/* With a trampoline whose call frame information is that of an ordinary function. */
FRAME static void take_signal(void)
{
	struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { on_signal, SA_RESTORER | SA_SIGINFO, return_from_signal };

	syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask));
	raise(SIGUSR1);
	STAY();
}

#ifdef __GLIBC__
static ucontext_t scheduler, coroutine;

FRAME static void coroutine_main(void)
{
	while (cpu_time_ms() < deadline_ms)
		for (int i = 0; i < 100; i++)
			swapcontext(&coroutine, &scheduler);
	sink = -1;
}

FRAME static void run_coroutine(void)
{
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, coroutine_main, 0);
	while (sink != -1)
		swapcontext(&scheduler, &coroutine);
}
#endif

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		deadline_ms = cpu_time_ms() + strtol(argv[1], NULL, 10);
		if (!strcmp(argv[i], "clone"))
			start_children();
		else if (!strcmp(argv[i], "signal"))
			take_signal();
#ifdef __GLIBC__
		else if (!strcmp(argv[i], "coroutine"))
			run_coroutine();
#endif
		else
			return 2;
	}
	return 0;
}
