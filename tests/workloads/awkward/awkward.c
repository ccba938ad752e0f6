/*
 * awkward SHAPE MILLISECONDS [COUNT LIBRARY]: spins for that much CPU time in a process that is
 * hard to unwind. It prints a line once it is set up.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "../frames.h"

#define PAGE 4096UL

typedef void through(void (*work)(void));

static long budget_ms;
static volatile sig_atomic_t time_is_up;
static int count;
static const char *library;

static void check(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

static void on_timer(int number)
{
	time_is_up = 1;
}

/* A timer ends the work, so that no sample has to fall in the C library. */
static void set_up_is_done(void)
{
	struct itimerval timer = { .it_value = { budget_ms / 1000, budget_ms % 1000 * 1000 } };

	puts("ready");
	fflush(stdout);
	signal(SIGPROF, on_timer);
	setitimer(ITIMER_PROF, &timer, NULL);
}

FRAME static void spin_briefly(void)
{
	for (volatile int i = 0; i < 100000; i++)
		continue;
}

FRAME static void spin(void)
{
	while (!time_is_up)
		spin_briefly();
}

/* The C library's frames lie beyond the part of a stack that is copied out. */
FRAME static void large_frame(void)
{
	volatile char room[1 << 20];

	room[0] = 0;
	set_up_is_done();
	spin();
	(void)room[0];
}

FRAME static void on_signal(int number)
{
	spin();
	STAY();
}

FRAME static void other_stack(void)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	set_up_is_done();
	raise(SIGUSR1);
	STAY();
}

FRAME static void visit(through **functions, int function_count)
{
	set_up_is_done();
	for (int i = 0; !time_is_up; i++)
		functions[i % function_count](spin_briefly);
}

static through *load_copy(int number)
{
	char path[32];
	int original = open(library, O_RDONLY);

	snprintf(path, sizeof(path), "./lib%d.so", number);

	int copy = creat(path, 0700);

	check(sendfile(copy, original, NULL, 1 << 20) > 0, path);
	close(copy);
	close(original);

	void *handle = dlopen(path, RTLD_NOW);

	check(handle != NULL, path);
	return (through *)dlsym(handle, "through_library");
}

FRAME static void libraries(void)
{
	through **functions = calloc(count, sizeof(*functions));

	for (int i = 0; i < count; i++)
		functions[i] = load_copy(i);
	visit(functions, count);
	free((void *)functions);
}

/* One library lies above all the executable mappings, and one below. */
FRAME static void mappings(void)
{
	through *functions[2] = { load_copy(0) };
	int fd = open(library, O_RDONLY);

	for (int i = 0; i < count; i++)
		check(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED,
		      "mmap");
	functions[1] = load_copy(1);
	visit(functions, 2);
	STAY();
}

static int find_code(struct dl_phdr_info *info, size_t size, void *context)
{
	ElfW(Phdr) *wanted = context;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (wanted->p_vaddr - info->dlpi_addr - segment->p_vaddr < segment->p_memsz &&
		    segment->p_type == PT_LOAD) {
			*wanted = *segment;
			wanted->p_vaddr += info->dlpi_addr;
			return 1;
		}
	}
	return 0;
}

/* The loaded segment that holds the function, with its address in this process. */
static ElfW(Phdr) segment_of(const void *function)
{
	ElfW(Phdr) segment = { .p_vaddr = (uintptr_t)function };

	check(dl_iterate_phdr(find_code, &segment), "dl_iterate_phdr");
	return segment;
}

static void probe_return(void (*function)(void))
{
	ElfW(Phdr) segment = segment_of((void *)function);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = 1, /* retprobe */
		.uprobe_path = (uintptr_t) "/proc/self/exe",
		.probe_offset = (uintptr_t)function - segment.p_vaddr + segment.p_offset,
	};
	char type[16] = "";

	check(read(open("/sys/bus/event_source/devices/uprobe/type", O_RDONLY), type, 15) > 0,
	      "uprobe");
	attr.type = strtol(type, NULL, 10);
	check(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0, "perf_event_open");
}

FRAME static void probed_outer(void)
{
	spin();
	STAY();
}

/* Another tracer has return probes on a long call, and on the short ones within it. */
FRAME static void probed(void)
{
	probe_return(probed_outer);
	probe_return(spin_briefly);
	set_up_is_done();
	probed_outer();
	STAY();
}

/* Puts anonymous memory in the place of the function's segment, as loaders for huge pages do. */
static void move_code(const void *function, void (*edit)(char *copy, size_t offset))
{
	ElfW(Phdr) segment = segment_of(function);
	char *start = (char *)function - ((uintptr_t)function - (segment.p_vaddr & -PAGE));
	size_t size = (segment.p_vaddr % PAGE + segment.p_memsz + PAGE - 1) & -PAGE;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (edit)
		edit(copy, (const char *)function - start);
	else
		memcpy(copy, start, size);
	check(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
}

FRAME static void moved(void)
{
	through *function = load_copy(0);

	move_code((void *)moved, NULL);
	move_code((void *)function, NULL);
	visit(&function, 1);
	STAY();
}

static void write_other_code(char *copy, size_t offset)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; leave; ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\xc9\xc3";

	memcpy(copy + offset, code, sizeof(code));
}

/* What lies where the library's code was is not that code. */
FRAME static void replaced(void)
{
	through *function = load_copy(0);

	move_code((void *)function, write_other_code);
	visit(&function, 1);
	_exit(0); /* the library's destructors are gone */
}

/* Reads a file through a shared mapping while it keeps writing to it. */
FRAME static void written_file(void)
{
	int fd = open("written.dat", O_RDWR | O_CREAT, 0600);

	check(ftruncate(fd, 1 << 20) == 0, "written.dat");

	volatile long *words = mmap(NULL, 1 << 20, PROT_READ, MAP_SHARED, fd, 0);

	set_up_is_done();
	for (long i = 0; !time_is_up; i++) {
		check(pwrite(fd, "x", 1, (1 << 20) + i) == 1, "pwrite");
		for (long at = 0, step = 0; step < 20000; step++)
			at = (at + 1031 + words[at]) % (1 << 17);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "large-frame", large_frame }, { "other-stack", other_stack },
		{ "libraries", libraries },	{ "mappings", mappings },
		{ "probed", probed },		{ "moved", moved },
		{ "replaced", replaced },	{ "written-file", written_file },
	};

	budget_ms = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	count = argc > 4 ? (int)strtol(argv[3], NULL, 10) : 0;
	library = argv[argc - 1];
	for (size_t i = 0; budget_ms && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(shapes[i].name, argv[1]) == 0) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
