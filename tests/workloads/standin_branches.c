/* Tells the stand-in PMU the branches of a loop, and runs until it has handed out 600 of them. */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BRANCHES "/proc/standin/branches"

/* These never run. They only give the branches real instructions for ends. */
__asm__(".text\n"
	".type caller, @function\n"
	"caller: nop\n"
	"call_site: call callee\n"
	"after_call: jz loop_site + 2\n"
	"nop\n"
	"loop_site: jnz caller\n"
	"ret\n"
	".size caller, . - caller\n"
	".type callee, @function\n"
	"callee: nop\n"
	"return_site: ret\n"
	".size callee, . - callee\n");
extern const char caller[], call_site[], after_call[], loop_site[], callee[], return_site[];

static long first_branch_count(int fd)
{
	char text[1024] = "";

	if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
		err(1, "cannot read " BRANCHES);
	return strtol(strchr(strchr(strchr(text, '\n'), ',') + 1, ',') + 1, NULL, 10);
}

int main(void)
{
	struct perf_branch_entry cycle[] = {
		{ (uintptr_t)call_site, (uintptr_t)callee },
		{ (uintptr_t)return_site, (uintptr_t)after_call },
		{ (uintptr_t)loop_site, (uintptr_t)caller, .mispred = 1 },
	};
	int fd = open(BRANCHES, O_RDWR | O_CLOEXEC);

	if (fd < 0 || write(fd, cycle, sizeof(cycle)) < 0)
		err(1, "cannot write " BRANCHES);
	while (first_branch_count(fd) < 600 / 3)
		for (volatile int i = 0; i < 1000000; i++)
			continue;
	return 0;
}
