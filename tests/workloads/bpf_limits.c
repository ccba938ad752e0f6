/*
 * bpf_limits PID: prints, for each BPF program that the process holds, how near it is to the
 * verifier's limits: instructions processed, nested calls, and bytes of stack along the worst
 * chain.
 */
#include <glob.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_INSTRUCTIONS 200000
#define MAX_FUNCTIONS 256
/* Up to Linux 6.8 a function's stack is charged in these units, and at least one. */
#define STACK_UNIT 32

static struct bpf_insn code[MAX_INSTRUCTIONS];
static struct bpf_func_info functions[MAX_FUNCTIONS];
static struct bpf_prog_info info;

struct use {
	int depth;
	int stack_bytes;
};

static int larger(int a, int b)
{
	return a > b ? a : b;
}

/* The lowest that this instruction reaches below the frame pointer. */
static int reach(const struct bpf_insn *at)
{
	int class = BPF_CLASS(at->code);

	if (class == BPF_LDX ? at->src_reg == BPF_REG_10
			     : (class == BPF_ST || class == BPF_STX) && at->dst_reg == BPF_REG_10)
		return -at->off;
	if (at->code == (BPF_ALU64 | BPF_MOV | BPF_X) && at->src_reg == BPF_REG_10 &&
	    at[1].code == (BPF_ALU64 | BPF_ADD) && at[1].dst_reg == at->dst_reg)
		return -at[1].imm;
	return 0;
}

/* The index of the function that this instruction calls or passes on, or 0. */
static int callee(const struct bpf_insn *at)
{
	if (at->code == (BPF_JMP | BPF_CALL) && at->src_reg == BPF_PSEUDO_CALL)
		return at->imm;
	if (at->code == (BPF_LD | BPF_DW) && at->src_reg == BPF_PSEUDO_FUNC)
		return at[1].imm;
	return 0;
}

static struct use use_of(uint32_t function)
{
	uint32_t end = function + 1 < info.nr_func_info ? functions[function + 1].insn_off
							: info.xlated_prog_len / sizeof(*code);
	struct use below = { 0, 0 };
	int own = 1;

	for (uint32_t i = functions[function].insn_off; i < end; i++) {
		struct use use = callee(&code[i]) ? use_of(callee(&code[i])) : below;

		own = larger(own, reach(&code[i]));
		below = (struct use){ larger(below.depth, use.depth),
				      larger(below.stack_bytes, use.stack_bytes) };
	}
	return (struct use){ below.depth + 1,
			     below.stack_bytes + (own + STACK_UNIT - 1) / STACK_UNIT * STACK_UNIT };
}

static bool read_program(uint32_t id)
{
	union bpf_attr by_id = { .prog_id = id };
	int fd = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &by_id, sizeof(by_id));
	union bpf_attr query = { .info = { fd, sizeof(info), (uintptr_t)&info } };

	info = (struct bpf_prog_info){
		.xlated_prog_len = sizeof(code),
		.xlated_prog_insns = (uintptr_t)code,
		.nr_func_info = MAX_FUNCTIONS,
		.func_info_rec_size = sizeof(*functions),
		.func_info = (uintptr_t)functions,
	};
	return syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &query, sizeof(query)) == 0 &&
	       info.xlated_prog_insns;
}

/* 0 unless the descriptor is a program's own; a link to one names it too. */
static uint32_t program_id(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[256];
	unsigned id = 0, type = 0;

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "prog_type: %u", &type) != 1 && type)
			sscanf(line, "prog_id: %u", &id);
	if (file)
		fclose(file);
	return id;
}

int main(int argc, char **argv)
{
	char pattern[64];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/proc/%s/fdinfo/*", argc == 2 ? argv[1] : "");
	if (glob(pattern, 0, NULL, &found) != 0)
		return 2;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		uint32_t id = program_id(found.gl_pathv[i]);

		if (!id)
			continue;
		if (!read_program(id))
			return 1;

		struct use use = use_of(0);

		printf("%s %u %d %d\n", info.name, info.verified_insns, use.depth, use.stack_bytes);
	}
	return 0;
}
