/*
 * single_step -m FORM -o FILE [OPTION...] PROGRAM ARG...: steps through a program of one thread,
 * prints the address of each instruction that runs, and writes the perf.data that a CPU would give.
 *
 *   -m thread   Intel PT of one thread, with no clock
 *   -m cpus     Intel PT of two CPUs, between which the thread moves
 *   -m lbr      samples with branch records
 *   -m calls    samples with LBR call stacks
 *   -s STEPS    stops after so many
 *   -v STEP     the CPU's buffer overflows there, and the next LOST_STEPS are not printed
 *   -g STEP     the same with perf's buffer
 *   -r TIMES    repeats the trace of a thread, as if the program ran so often
 */
#include <Zydis/Zydis.h>
#include <err.h>
#include <intel-pt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recording.h"

#define TRACE_BYTES (16 << 20)
#define PIECE_BYTES 3000
#define PSB_PERIOD_BYTES 2048
#define SLICE_STEPS 4999
#define LOST_STEPS 500
#define DEPTH 32
#define BRANCH_PERIOD 13
#define STEP_PERIOD 101

#define PT_PMU_TYPE 8
#define PT_TSC 0x400
#define RECORD_FINISHED_ROUND 68
#define RECORD_AUXTRACE_INFO 70
#define RECORD_AUXTRACE 71

struct cpu {
	struct pt_encoder *encoder;
	uint8_t *bytes;
	uint64_t written, last_psb;
	struct pt_packet_tnt outcomes;
	uint64_t returns[DEPTH]; /* a return to the last of these takes one bit */
	int return_count;
};

struct step {
	uint64_t address, after, next;
	ZydisInstructionCategory category;
	bool is_direct;
};

static struct recording recording;
static struct cpu cpus[2];
static bool is_per_cpu, is_enabled;

static struct cpu *this_cpu(void)
{
	return &cpus[recording.cpu];
}

static uint64_t trace_size(const struct cpu *cpu)
{
	uint64_t size = 0;

	pt_enc_get_offset(cpu->encoder, &size);
	return size;
}

static void encode(struct pt_packet packet)
{
	if (pt_enc_next(this_cpu()->encoder, &packet) < 0)
		errx(1, "cannot encode a packet of type %d", packet.type);
}

static void flush_outcomes(void)
{
	if (this_cpu()->outcomes.bit_size)
		encode((struct pt_packet){ ppt_tnt_8, .payload.tnt = this_cpu()->outcomes });
	this_cpu()->outcomes = (struct pt_packet_tnt){};
}

static void encode_outcome(bool taken)
{
	struct pt_packet_tnt *outcomes = &this_cpu()->outcomes;

	outcomes->payload = outcomes->payload << 1 | taken;
	if (++outcomes->bit_size == 6)
		flush_outcomes();
}

static void encode_address(enum pt_packet_type type, uint64_t address)
{
	flush_outcomes();
	encode((struct pt_packet){
		type, .payload.ip = { address ? pt_ipc_sext_48 : pt_ipc_suppressed, address } });
}

static void encode_time_and_mode(void)
{
	recording.time += 10;
	if (is_per_cpu)
		encode((struct pt_packet){ ppt_tsc, .payload.tsc = { recording.time } });
	encode((struct pt_packet){ ppt_mode, .payload.mode.bits.exec.csl = 1 });
}

/* `address` is 0 while the thread is not running. */
static void encode_psb(uint64_t address)
{
	flush_outcomes();
	this_cpu()->last_psb = trace_size(this_cpu());
	this_cpu()->return_count = 0;
	encode((struct pt_packet){ ppt_psb });
	encode_time_and_mode();
	if (address)
		encode_address(ppt_fup, address);
	encode((struct pt_packet){ ppt_psbend });
}

/* `position` is that of the CPU's first byte. Pieces end anywhere, even inside a packet. */
static void put_pieces(uint32_t index, uint64_t position)
{
	struct cpu *cpu = &cpus[index];

	while (cpu->written < trace_size(cpu)) {
		uint64_t size = trace_size(cpu) - cpu->written, zeros = 0;

		size = size > PIECE_BYTES && !is_per_cpu ? PIECE_BYTES : size;

		uint64_t padding = -size % sizeof(zeros);
		uint64_t body[] = { size + padding, position + cpu->written, recording.time,
				    (uint64_t)recording.pid << 32 | index,
				    is_per_cpu ? index : UINT32_MAX };

		put_record(&recording, RECORD_AUXTRACE, 0, body, sizeof(body));
		fwrite(cpu->bytes + cpu->written, 1, size, recording.file);
		fwrite(&zeros, 1, padding, recording.file);
		cpu->written += size;
	}
}

static void begin_trace(void)
{
	uint64_t info[18] = { 1,     PT_PMU_TYPE,	 0, 1,	       0, 1, PT_TSC,
			      0x800, is_per_cpu ? 2 : 0, 0, is_per_cpu };

	for (int i = 0; i < 2; i++) {
		struct pt_config config = { .size = sizeof(config), .begin = malloc(TRACE_BYTES) };

		config.end = config.begin + TRACE_BYTES;
		cpus[i] = (struct cpu){ pt_alloc_encoder(&config), config.begin };
	}
	put_record(&recording, RECORD_AUXTRACE_INFO, 0, info, sizeof(info));
}

static void enter_user_code(uint64_t address)
{
	if (is_per_cpu)
		put_sideband(&recording, PERF_RECORD_SWITCH, 0, NULL, 0, NULL);
	if (!trace_size(this_cpu()))
		encode_psb(0);
	encode_time_and_mode();
	encode_address(ppt_tip_pge, address);
	is_enabled = true;
}

/* `address` is where an interrupt came, or 0 for a system call. */
static void leave_user_code(uint64_t address)
{
	if (address)
		encode_address(ppt_fup, address);
	encode_address(ppt_tip_pgd, 0);
	this_cpu()->return_count = 0;
	is_enabled = false;
	if (!is_per_cpu)
		return;
	put_sideband(&recording, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NULL, 0, NULL);
	recording.cpu = !recording.cpu;
}

static void trace_step(const struct step *step)
{
	struct cpu *cpu = this_cpu();

	if (!is_enabled)
		enter_user_code(step->address);
	if (step->category == ZYDIS_CATEGORY_SYSCALL) {
		leave_user_code(0);
		return;
	}
	if (step->category == ZYDIS_CATEGORY_CALL) {
		cpu->return_count %= DEPTH;
		cpu->returns[cpu->return_count++] = step->after;
	}
	if (step->category == ZYDIS_CATEGORY_COND_BR) {
		encode_outcome(step->next != step->after);
	} else if (step->category == ZYDIS_CATEGORY_RET) {
		if (cpu->return_count && cpu->returns[--cpu->return_count] == step->next) {
			encode_outcome(true);
		} else {
			cpu->return_count = 0;
			encode_address(ppt_tip, step->next);
		}
	} else if (!step->is_direct && (step->category == ZYDIS_CATEGORY_CALL ||
					step->category == ZYDIS_CATEGORY_UNCOND_BR)) {
		encode_address(ppt_tip, step->next);
	} else {
		return;
	}
	if (trace_size(cpu) - cpu->last_psb > PSB_PERIOD_BYTES)
		encode_psb(step->next);
}

/* The trace takes up again at the address, after some steps that it does not have. */
static void resume_after_loss(uint64_t address, bool overflowed)
{
	flush_outcomes();
	if (overflowed) {
		this_cpu()->return_count = 0;
		encode((struct pt_packet){ ppt_ovf });
		encode_address(ppt_fup, address);
	} else {
		put_sideband(&recording, PERF_RECORD_AUX, 0,
			     (uint64_t[]){ 0, trace_size(this_cpu()), PERF_AUX_FLAG_TRUNCATED }, 3,
			     NULL);
		encode_psb(address);
	}
	is_enabled = true;
}

static void put_sample(uint64_t address, const struct perf_branch_entry *oldest_first, long count)
{
	struct {
		uint64_t id, ip, ids, time, cpu, chain_length, chain[2], count;
		struct perf_branch_entry entries[DEPTH];
	} sample = { EVENT_ID, address, both_ids(&recording),	       ++recording.time,
		     0,	       2,	{ PERF_CONTEXT_USER, address } };

	while (count && sample.count < DEPTH)
		sample.entries[sample.count++] = oldest_first[--count];
	put_record(&recording, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &sample,
		   (char *)&sample.entries[sample.count] - (char *)&sample);
}

static void sample_step(const struct step *step, long number, bool keeps_calls)
{
	static struct perf_branch_entry records[1 << 20];
	static long count;
	bool taken = step->next != step->after && step->category != ZYDIS_CATEGORY_SYSCALL;

	if (keeps_calls && number % STEP_PERIOD == 0)
		put_sample(step->address, records, count);
	if (keeps_calls && step->category == ZYDIS_CATEGORY_RET && count)
		count--;
	if (keeps_calls ? step->category != ZYDIS_CATEGORY_CALL : !taken)
		return;
	if (count == sizeof(records) / sizeof(*records))
		errx(1, "too many branches");
	records[count] =
		(struct perf_branch_entry){ step->address, step->next,
					    .mispred = step->category == ZYDIS_CATEGORY_COND_BR &&
						       count % 7 == 0 };
	if (++count % BRANCH_PERIOD == 0 && !keeps_calls)
		put_sample(step->next, records, count);
}

static uint64_t current_address(void)
{
	struct user_regs_struct registers = {};

	ptrace(PTRACE_GETREGS, recording.pid, NULL, &registers);
	return registers.rip;
}

static struct step decode_step(uint64_t address)
{
	long code[2] = { ptrace(PTRACE_PEEKTEXT, recording.pid, address, NULL),
			 ptrace(PTRACE_PEEKTEXT, recording.pid, address + sizeof(long), NULL) };
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, sizeof(code),
						      &instruction)))
		errx(1, "no instruction at %lx", address);
	return (struct step){ address, address + instruction.length, 0, instruction.meta.category,
			      instruction.raw.imm[0].is_relative };
}

/* The signal that stopped it, or 0 if it has ended. */
static int run_one_step(long signal)
{
	int status;

	if (ptrace(PTRACE_SINGLESTEP, recording.pid, NULL, signal) ||
	    waitpid(recording.pid, &status, 0) < 0)
		err(1, "cannot step");
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* A repeating instruction takes a step for each turn. False if a signal's handler came first. */
static bool run_instruction(struct step *step)
{
	int signal;

	do {
		signal = run_one_step(0);
		step->next = signal ? current_address() : 0;
	} while (signal == SIGTRAP && step->next == step->address);
	if (!signal || signal == SIGTRAP)
		return true;
	run_one_step(signal);
	step->next = current_address();
	return false;
}

static void start(char **command)
{
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(*command, command, (char *[]){ NULL });
		err(1, "%s", *command);
	}
	recording.pid = pid;
	waitpid(pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
}

struct options {
	const char *form, *path;
	long most_steps, loss_step, times;
	bool overflows;
};

static void step_through(const struct options *options, bool traces)
{
	struct step step = { .next = current_address() };

	for (long number = 1; step.next && number != options->most_steps; number++) {
		long since_loss = options->loss_step ? number - options->loss_step : -1;

		step = decode_step(step.next);
		if (since_loss == LOST_STEPS)
			resume_after_loss(step.address, options->overflows);

		bool has_run = run_instruction(&step);

		if (since_loss >= 0 && since_loss < LOST_STEPS)
			continue;
		if (is_enabled && (!has_run || number % SLICE_STEPS == 0))
			leave_user_code(step.address);
		if (!has_run)
			continue;
		printf("%lx\n", step.address);
		if (traces)
			trace_step(&step);
		else
			sample_step(&step, number, strcmp(options->form, "calls") == 0);
		if (step.category == ZYDIS_CATEGORY_SYSCALL)
			put_new_mappings(&recording);
	}
	if (is_enabled)
		leave_user_code(step.next);
}

static struct options parse_options(int argc, char **argv)
{
	struct options options = { "thread", "perf.data", .times = 1 };

	for (int option; (option = getopt(argc, argv, "+m:o:s:v:g:r:")) != -1;) {
		if (option == 'm')
			options.form = optarg;
		else if (option == 'o')
			options.path = optarg;
		else if (option == 's')
			options.most_steps = strtol(optarg, NULL, 10);
		else if (option == 'r')
			options.times = strtol(optarg, NULL, 10);
		else if (option != '?')
			options.loss_step = strtol(optarg, NULL, 10);
		else
			exit(2);
		options.overflows |= option == 'v';
	}
	return options;
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	bool calls = strcmp(options.form, "calls") == 0;
	bool traces = !calls && strcmp(options.form, "lbr") != 0;

	is_per_cpu = strcmp(options.form, "cpus") == 0;
	recording.time = 1000000;
	if (traces)
		recording.attr = (struct perf_event_attr){ .type = PT_PMU_TYPE,
							   .config = is_per_cpu ? PT_TSC : 0,
							   .context_switch = is_per_cpu };
	else
		recording.attr = (struct perf_event_attr){
			.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
			.branch_sample_type =
				PERF_SAMPLE_BRANCH_USER |
				(calls ? PERF_SAMPLE_BRANCH_CALL_STACK : PERF_SAMPLE_BRANCH_ANY),
		};
	start(argv + optind);
	recording_begin(&recording, options.path);
	if (traces)
		begin_trace();
	put_sideband(&recording, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
		     (uint64_t[]){ both_ids(&recording) }, 1, basename(argv[optind]));
	put_new_mappings(&recording);
	step_through(&options, traces);
	for (long time = 0; traces && time < options.times; time++) {
		cpus[0].written = 0;
		put_pieces(0, time * trace_size(&cpus[0]));
		put_pieces(1, 0);
	}
	put_record(&recording, RECORD_FINISHED_ROUND, 0, NULL, 0);
	recording_end(&recording);
	return 0;
}
