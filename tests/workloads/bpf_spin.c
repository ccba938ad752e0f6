/* bpf_spin NAME: loads a BPF program of that name, spends half a second of CPU in it, and exits. */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LENGTH 2000

static int load_program(const char *name)
{
	static struct bpf_insn code[LENGTH];
	union bpf_attr load = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insns = (uintptr_t)code,
		.insn_cnt = LENGTH,
		.license = (uintptr_t) "MIT",
	};

	/* Loads from the context, which nothing optimises away. */
	for (int i = 0; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_1 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", name);
	return syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
}

int main(int argc, char **argv)
{
	static char packet[64];
	int program = load_program(argc > 1 ? argv[1] : "spin");
	clock_t end = clock() + CLOCKS_PER_SEC / 2;

	if (program < 0)
		err(1, "cannot load the program");
	while (clock() < end) {
		union bpf_attr run = { .test.prog_fd = program,
				       .test.data_in = (uintptr_t)packet,
				       .test.data_size_in = sizeof(packet),
				       .test.repeat = 1000 };

		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run.test)))
			err(1, "cannot run the program");
	}
	return 0;
}
