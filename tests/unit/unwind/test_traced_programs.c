/*
 * Runs the unwinder's own source at every instruction of a traced program, from the dynamic
 * loader's first to the exit. It is held against the calls that the program was seen to make, and
 * against libdw's unwinder. Programs too long for that are stopped at random points.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/quantity.h"
#include "stepper/walk.h"
#include "support/test.h"
#include "unwind/table.h"

#define MAX_INSTRUCTION_BYTES 15
#define SHAPES "qsort plt vdso signal alloca switch vfork 5 noreturn"
#define CS_32_BIT 0x23
#define STOPS 200

struct mapping {
	uint64_t start, end, offset;
	struct unwind_table *table;
};

struct call {
	uint64_t return_address;
	uint64_t slot; /* where the stack holds it */
	bool by_signal;
};

struct walk_port {
	struct walk walk;
	pid_t pid;
	int memory;
	uint64_t word_bytes;
	GArray *mappings;
	GArray *calls;
	Dwfl *dwfl;
};

struct table_port {
	const struct unwind_table *table;
};

static uint64_t table_word(struct table_port *port, uint32_t index)
{
	assert_true(index < port->table->word_count);
	return port->table->words[index];
}

#include "stepper/search.h"

static bool port_read(struct walk_port *port, uint64_t address, uint64_t *word)
{
	return pread(port->memory, word, sizeof(*word), address) == sizeof(*word);
}

static const struct mapping *find_mapping(const struct walk_port *port, uint64_t pc)
{
	for (size_t i = 0; i < port->mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(port->mappings, struct mapping, i);

		if (pc >= mapping->start && pc < mapping->end)
			return mapping;
	}
	return NULL;
}

/* A frame is an address here, as it is for the other two opinions. */
static enum stack_end port_locate(struct walk_port *port, uint64_t pc, uint64_t *frame,
				  uint64_t *row)
{
	const struct mapping *mapping = find_mapping(port, pc);

	if (!mapping)
		return STACK_BAD_ADDRESS;
	*frame = pc;
	*row = search_row(&(struct table_port){ mapping->table }, mapping->table->first_page,
			  mapping->table->page_count, pc - mapping->start + mapping->offset);
	return STACK_GOES_ON;
}

#include "arch/x86_64/step.h"

static void read_mappings(struct walk_port *port)
{
	g_autofree char *name = g_strdup_printf("/proc/%d/maps", port->pid);
	g_autoptr(FILE) maps = fopen(name, "re");
	char line[PATH_MAX + 100];

	while (fgets(line, sizeof(line), maps)) {
		g_autoptr(binary) binary = NULL;
		struct mapping mapping;
		char *rest, *path = strchr(g_strchomp(line), '/');

		mapping.start = strtoul(line, &rest, 16);
		mapping.end = strtoul(rest + 1, &rest, 16);
		mapping.offset = strtoul(rest + 5, NULL, 16);
		if (rest[3] != 'x' || find_mapping(port, mapping.start))
			continue;
		if (path)
			binary = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);
		else if (strstr(line, "[vdso]"))
			binary = binary_open_vdso(port->word_bytes, NULL);
		else
			continue;
		assert_non_null(binary);
		mapping.table = unwind_table_build(binary, 64 * MIB);
		g_array_append_val(port->mappings, mapping);
	}
	dwfl_report_begin(port->dwfl);
	assert_int_equal(dwfl_linux_proc_report(port->dwfl, port->pid), 0);
	dwfl_report_end(port->dwfl, NULL, NULL);
	if (dwfl_pid(port->dwfl) < 0)
		assert_int_equal(dwfl_linux_proc_attach(port->dwfl, port->pid, true), 0);
}

static enum stack_end walk_from(struct walk_port *port, const struct user_regs_struct *r)
{
	struct user_registers start = {
		r->rip,
		{ r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
		  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
		.is_32_bit = port->word_bytes == 4,
	};
	enum stack_end end;

	walk_start(&port->walk, &start);
	do
		end = walk_step(port);
	while (end == STACK_GOES_ON);
	return end;
}

static void add_call(struct walk_port *port, uint64_t return_address, uint64_t slot, bool by_signal)
{
	g_array_append_vals(port->calls, &(struct call){ return_address, slot, by_signal }, 1);
}

/* Keeps the list of calls that have not returned, by what one step did to rip and rsp. */
static void observe(struct walk_port *port, const struct user_regs_struct *before,
		    const struct user_regs_struct *now, bool took_signal)
{
	uint64_t top = 0, word = port->word_bytes;

	if (took_signal || now->rsp == before->rsp - word)
		assert_int_equal(pread(port->memory, &top, word, now->rsp), word);
	if (took_signal)
		add_call(port, before->rip, before->rsp - word, true);
	if (took_signal || (top - before->rip - 1 < MAX_INSTRUCTION_BYTES &&
			    now->rip - before->rip > top - before->rip)) {
		add_call(port, top, now->rsp, took_signal);
		return;
	}
	while (port->calls->len) {
		struct call last = g_array_index(port->calls, struct call, port->calls->len - 1);

		/* vfork holds its return address in a register for a while. */
		if (now->rsp <= last.slot + (now->rip == last.return_address ? 0 : word))
			break;
		g_array_set_size(port->calls, port->calls->len - 1);
	}
}

static bool matches_calls(const struct walk_port *port, bool is_whole)
{
	size_t count = port->calls->len;

	if (is_whole ? port->walk.depth != count + 1 : port->walk.depth > count + 1)
		return false;
	for (size_t i = 1; i < port->walk.depth; i++) {
		struct call call = g_array_index(port->calls, struct call, count - i);

		/* A caller's frame lies in its call instruction. */
		if (port->walk.frames[i] != call.return_address - !call.by_signal)
			return false;
	}
	return true;
}

struct opinion {
	const struct walk *walk;
	size_t agreed;
};

static int compare_frame(Dwfl_Frame *frame, void *context)
{
	struct opinion *opinion = context;
	Dwarf_Addr pc;
	bool is_exact;

	if (opinion->agreed == opinion->walk->depth || !dwfl_frame_pc(frame, &pc, &is_exact) ||
	    pc - !is_exact != opinion->walk->frames[opinion->agreed])
		return DWARF_CB_ABORT;
	opinion->agreed++;
	return DWARF_CB_OK;
}

static bool matches_libdw(const struct walk_port *port)
{
	struct opinion opinion = { &port->walk };

	dwfl_getthread_frames(port->dwfl, port->pid, compare_frame, &opinion);
	return opinion.agreed == port->walk.depth;
}

struct tally {
	size_t points, whole, wrong, like_libdw;
};

static void check_point(struct walk_port *port, const struct user_regs_struct *registers,
			struct tally *tally)
{
	const struct mapping *mapping;
	enum stack_end end;

	if (!find_mapping(port, registers->rip))
		read_mappings(port);
	end = walk_from(port, registers);
	tally->points++;
	tally->whole += end == STACK_WHOLE;
	tally->like_libdw += matches_libdw(port);
	if (matches_calls(port, end == STACK_WHOLE))
		return;
	mapping = find_mapping(port, registers->rip);
	if (tally->wrong++ < 10)
		print_message("wrong at file offset %#llx: %u frames for %u calls, end %d\n",
			      registers->rip - mapping->start + mapping->offset, port->walk.depth,
			      port->calls->len, end);
}

static int no_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* Leaves the program stopped at its first instruction. It reads random bytes. */
static void start_traced(struct walk_port *port, const char *command)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, no_debug_file };
	g_autofree char *memory = NULL;
	g_auto(GStrv) argv = NULL;
	int status;

	assert_true(g_shell_parse_argv(command, NULL, &argv, NULL));
	port->pid = fork();
	if (!port->pid) {
		dup2(open("/dev/urandom", O_RDONLY), STDIN_FILENO);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME);
		execve(argv[0], argv, (char *[]){ NULL });
		_exit(127);
	}
	assert_int_equal(waitpid(port->pid, &status, 0), port->pid);
	assert_true(WIFSTOPPED(status));
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, port->pid, NULL, PTRACE_O_EXITKILL), 0);
	memory = g_strdup_printf("/proc/%d/mem", port->pid);
	port->memory = open(memory, O_RDONLY | O_CLOEXEC);
	port->word_bytes =
		ptrace(PTRACE_PEEKUSER, port->pid, offsetof(struct user, regs.cs)) == CS_32_BIT ? 4
												: 8;
	port->mappings = g_array_new(false, false, sizeof(struct mapping));
	port->calls = g_array_new(false, false, sizeof(struct call));
	port->dwfl = dwfl_begin(&callbacks);
}

static void finish_traced(struct walk_port *port)
{
	for (size_t i = 0; i < port->mappings->len; i++)
		unwind_table_destroy(g_array_index(port->mappings, struct mapping, i).table);
	g_array_unref(port->mappings);
	g_array_unref(port->calls);
	dwfl_end(port->dwfl);
	close(port->memory);
}

static uint64_t entry_point_of(const struct walk_port *port)
{
	g_autofree char *name = g_strdup_printf("/proc/%d/auxv", port->pid);
	g_autofree char *vector = NULL;
	uint64_t type = 0, value = 0;

	assert_true(g_file_get_contents(name, &vector, NULL, NULL));
	for (const char *at = vector; type != AT_ENTRY; at += 2 * port->word_bytes) {
		memcpy(&type, at, port->word_bytes);
		memcpy(&value, at + port->word_bytes, port->word_bytes);
	}
	return value;
}

/* A step costs tens of microseconds, and glibc's loader takes 100,000. */
static void run_to(struct walk_port *port, uint64_t address)
{
	long word = ptrace(PTRACE_PEEKTEXT, port->pid, address, NULL);

	assert_int_equal(ptrace(PTRACE_POKETEXT, port->pid, address, (word & ~0xffL) | 0xcc), 0);
	assert_int_equal(ptrace(PTRACE_CONT, port->pid, NULL, NULL), 0);
	assert_int_equal(waitpid(port->pid, NULL, 0), port->pid);
	assert_int_equal(ptrace(PTRACE_POKETEXT, port->pid, address, word), 0);
	assert_int_equal(
		ptrace(PTRACE_POKEUSER, port->pid, offsetof(struct user, regs.rip), address), 0);
}

/* A point is an instruction at a height of the stack, so loops are not checked over and over. */
static struct tally trace(struct walk_port *port, bool with_loader)
{
	uint64_t entry_point = entry_point_of(port);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct user_regs_struct before, now;
	struct tally tally = { 0 };
	long signal = 0;
	int status;

	if (!with_loader)
		run_to(port, entry_point);
	assert_int_equal(ptrace(PTRACE_GETREGS, port->pid, NULL, &now), 0);
	for (;;) {
		/* musl's loader jumps there, and leaves its frames behind. */
		if (now.rip == entry_point)
			g_array_set_size(port->calls, 0);
		if (g_hash_table_add(seen, GSIZE_TO_POINTER(now.rip ^ now.rsp << 44)))
			check_point(port, &now, &tally);
		before = now;
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, port->pid, NULL, signal), 0);
		assert_int_equal(waitpid(port->pid, &status, 0), port->pid);
		if (!WIFSTOPPED(status))
			break;
		assert_int_equal(ptrace(PTRACE_GETREGS, port->pid, NULL, &now), 0);
		observe(port, &before, &now, signal);
		signal = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
	}
	assert_int_equal(status, 0);
	return tally;
}

struct build {
	const char *program;
	bool with_loader;
	size_t percent_like_libdw; /* which guesses, or gives up, where there is no CFI */
};

static void no_frame_is_wrong_and_nearly_all_stacks_are_whole(void **state)
{
	const struct build *build = *state;
	bool has_assembly = !strstr(build->program, "-32");
	g_autofree char *command =
		g_strconcat(build->program, has_assembly ? " 0 assembly " : " 0 ", SHAPES, NULL);
	struct walk_port port;
	struct tally tally;

	start_traced(&port, command);
	tally = trace(&port, build->with_loader);
	finish_traced(&port);
	print_message("%zu points: %zu whole, %zu wrong, %zu as libdw has them\n", tally.points,
		      tally.whole, tally.wrong, tally.like_libdw);
	assert_in_range(tally.points, 1500, SIZE_MAX);
	assert_int_equal(tally.wrong, 0);
	assert_in_range(tally.whole, tally.points * 95 / 100, tally.points - has_assembly);
	assert_in_range(tally.like_libdw, tally.points * build->percent_like_libdw / 100, SIZE_MAX);
}

/* Lets the program run for a moment. False if it has ended. */
static bool run_briefly(pid_t pid, struct user_regs_struct *registers)
{
	int status;

	assert_int_equal(ptrace(PTRACE_CONT, pid, NULL, NULL), 0);
	g_usleep(500);
	kill(pid, SIGSTOP);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFSTOPPED(status) && !ptrace(PTRACE_GETREGS, pid, NULL, registers);
}

static void a_real_program_has_the_frames_that_libdw_finds(void **state)
{
	struct user_regs_struct registers;
	struct walk_port port;
	size_t stops = 0, whole = 0, like_libdw = 0;

	start_traced(&port, *state);
	for (; stops < STOPS && run_briefly(port.pid, &registers); stops++) {
		enum stack_end end = walk_from(&port, &registers);

		if (end == STACK_BAD_ADDRESS) {
			read_mappings(&port);
			end = walk_from(&port, &registers);
		}
		whole += end == STACK_WHOLE;
		like_libdw += matches_libdw(&port);
	}
	if (stops == STOPS) {
		kill(port.pid, SIGKILL);
		waitpid(port.pid, NULL, 0);
	}
	finish_traced(&port);
	assert_in_range(stops, 20, STOPS);
	assert_in_range(whole, stops - 1, stops);
	assert_in_range(like_libdw, stops - 2, stops);
}

#define REAL(command)                                                                              \
	{                                                                                          \
		command, a_real_program_has_the_frames_that_libdw_finds, NULL, NULL, command       \
	}
#define BUILD(suffix, ...)                                                                         \
	{                                                                                          \
		"stack_shapes" suffix, no_frame_is_wrong_and_nearly_all_stacks_are_whole, NULL,    \
			NULL, &(struct build)                                                      \
		{                                                                                  \
			"build/workloads/stack_shapes" suffix, __VA_ARGS__                         \
		}                                                                                  \
	}

/* Waking a process on another CPU would be most of a step's cost. */
static int stay_on_one_cpu(void **state)
{
	cpu_set_t cpus = { 0 };

	CPU_SET(sched_getcpu(), &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BUILD("", true, 97),
		BUILD("-eager", false, 97),
		BUILD("-lld", false, 97),
		BUILD("-static", false, 97),
		BUILD("-debug_frame", false, 97),
		BUILD("-bare", false, 0),
		BUILD("-musl", true, 0),
		BUILD("-musl_static", false, 0),
		/* libdw does not find the 32-bit vDSO. */
		BUILD("-32", true, 50),
		BUILD("-32_static", false, 50),
		BUILD("-32_bare", false, 0),
		REAL("/usr/bin/xz -T1"),
		REAL("/usr/bin/gzip"),
		REAL("/usr/bin/perl -e 'while (1) { @a = sort { $a cmp $b } map { rand } 1..999 "
		     "}'"),
		REAL("/usr/bin/python3 -c 'while 1: sorted(range(999), key=lambda x: str(x))'"),
		REAL("/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus -w -quiet -imultiarch "
		     "x86_64-linux-gnu "
		     "-D_GNU_SOURCE /usr/include/c++/12/regex -o -"),
		REAL("build/workloads/rust_stacks"),
	};

	return cmocka_run_group_tests(tests, stay_on_one_cpu, NULL);
}
