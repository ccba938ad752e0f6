/*
 * spe_recording [-2] [-c] [-n] [-l] [-r] [-s] [-t TIMES] -o FILE CORE:MIDR CORE:MIDR <TABLE
 *
 * Writes a perf.data with SPE on two CPUs, as perf would, and prints a line for each record. Two
 * processes take turns on both CPUs, and one of them becomes another program half way.
 *   -2  in the second version of RECORD_AUXTRACE_INFO
 *   -c  with context packets, and no records of switches
 *   -n  with no times in SPE's records
 *   -l  with a record cut off, and a collision, before each turn but the first
 *   -r  with each part of the trace twice, which is printed once
 *   -s  as snapshots
 */
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kinds.h"

#define CPUS 2
#define TURNS 8
#define SPE_TYPE 9
#define CODE 0x400000
#define KERNEL_CODE 0xffff800008010000
#define DATA 0xffffa0000000
#define FIRST_TICKS 5000000000
#define NS_PER_TICK 40
#define ZERO_NS 123456789
#define HEADER_BYTES 104

#define WORDS(...) (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ })

struct cpu {
	struct kind kinds[MOST_KINDS];
	size_t kind_count;
	uint64_t midr, position;
};

static struct cpu cpus[CPUS];
static const char *comms[] = { "first", "second" };
static bool second_version, contexts, timeless, losses, repeats, snapshots;
static unsigned long times = 1;
static uint64_t ticks = FIRST_TICKS;
static FILE *file;

static void put(const void *bytes, size_t size)
{
	fwrite(bytes, 1, size, file);
}

static void put_record(uint32_t type, uint16_t misc, const void *body, size_t size, size_t more)
{
	put(&(struct perf_event_header){ type, misc, 8 + size + more }, 8);
	put(body, size);
}

static uint64_t ids_of(int process)
{
	return (100 + 100 * (uint64_t)process) * 0x100000001;
}

/* One of the kernel's, at a time of its own. The name may be NULL. */
static void put_event(int process, int cpu, uint32_t type, uint16_t misc, const void *body,
		      size_t size, const char *name)
{
	char padded[16] = {};

	ticks++;
	snprintf(padded, sizeof(padded), "%s", name ?: "");
	put_record(type, misc, body, size, (name ? sizeof(padded) : 0) + 32);
	put(padded, name ? sizeof(padded) : 0);
	put(WORDS(ids_of(process), ZERO_NS + ticks * NS_PER_TICK, cpu, 1));
}

static void execute(int process, const char *comm)
{
	char path[16];

	comms[process] = comm;
	snprintf(path, sizeof(path), "/%s.bin", comm);
	put_event(process, 0, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, WORDS(ids_of(process)),
		  comm);
	put_event(process, 0, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
		  WORDS(ids_of(process), CODE, 0x10000, 0, 0, 0, 0, PROT_READ | PROT_EXEC), path);
}

static void switch_to(int process, int cpu)
{
	put_event(!process, cpu, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT,
		  WORDS(ids_of(process)), NULL);
	put_event(process, cpu, PERF_RECORD_SWITCH_CPU_WIDE, 0, WORDS(ids_of(!process)), NULL);
}

static void write_rows(FILE *trace, int process, int number)
{
	const struct cpu *cpu = &cpus[number];
	uint8_t record[SPE_ROW_MOST_BYTES];

	for (const struct kind *kind = cpu->kinds; kind < cpu->kinds + cpu->kind_count; kind++) {
		for (unsigned long i = 0; i < (kind->count / TURNS + 1 + process) * times; i++) {
			struct spe_row row = kind->row;
			bool in_kernel = i % 5 == 1;

			row.pc = (in_kernel ? KERNEL_CODE : CODE) + 4 * row.kind;
			row.address = (in_kernel ? KERNEL_CODE : DATA) + 64 * (i % 7);
			row.latency += i % 4;
			ticks++;
			fwrite(record, 1,
			       spe_encode(record, &row, contexts ? (int32_t)ids_of(process) : -1,
					  timeless ? 0 : ticks),
			       trace);
			printf("%s,%d,%d,%s,%s,%s,%u\n", comms[process], (int32_t)ids_of(process),
			       number, in_kernel ? "[kernel]" : comms[process], kind->op,
			       kind->level, row.subclass == SPE_ROW_NONE ? 0 : row.latency);
		}
	}
}

/* The trace comes only after two turns, so it lags behind the records of both. */
static void take_two_turns(int first_turn)
{
	char *bytes[CPUS];
	size_t sizes[CPUS];
	FILE *traces[CPUS];

	for (int cpu = 0; cpu < CPUS; cpu++)
		traces[cpu] = open_memstream(&bytes[cpu], &sizes[cpu]);
	for (int turn = first_turn; turn < first_turn + 2; turn++) {
		if (turn == TURNS / 2 + 1)
			execute(0, "third");
		for (int cpu = 0; cpu < CPUS; cpu++) {
			int process = (turn + cpu) % 2;

			if (losses && turn) {
				fwrite("\xb0\x10\x20", 1, 3, traces[cpu]);
				put_event(process, cpu, PERF_RECORD_AUX, 0,
					  WORDS(cpus[cpu].position, ftell(traces[cpu]),
						PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
							PERF_AUX_FLAG_COLLISION),
					  NULL);
			}
			if (!contexts)
				switch_to(process, cpu);
			write_rows(traces[cpu], process, cpu);
		}
	}
	for (int cpu = 0; cpu < CPUS; cpu++) {
		fclose(traces[cpu]);
		if (snapshots)
			put_event(0, cpu, PERF_RECORD_AUX, 0,
				  WORDS(0, sizes[cpu], PERF_AUX_FLAG_OVERWRITE), NULL);
		for (int copy = 0; copy <= repeats; copy++) {
			put_record(71, 0,
				   WORDS((sizes[cpu] + 7) & ~7UL, cpus[cpu].position, ticks,
					 0xffffffff00000000 | cpu, cpu),
				   0);
			put(bytes[cpu], sizes[cpu]);
			put(&(uint64_t){ 0 }, -sizes[cpu] % 8);
		}
		cpus[cpu].position += sizes[cpu];
		free(bytes[cpu]);
	}
	put_record(68, 0, "", 0, 0);
}

static void put_records(void)
{
	put_record(79, 0,
		   WORDS(21, NS_PER_TICK << 21, ZERO_NS, FIRST_TICKS + 100, (1UL << 56) - 1, 0x101),
		   0);
	if (second_version)
		put_record(70, 0,
			   WORDS(4, 2, 4, SPE_TYPE, CPUS, 0x1010101010101010, 0, 3, cpus[0].midr,
				 SPE_TYPE, 2048, 0x1010101010101010, 1, 3, cpus[1].midr, SPE_TYPE,
				 2048),
			   0);
	else
		put_record(70, 0, WORDS(4, SPE_TYPE, 0), 0);
	execute(0, "first");
	execute(1, "second");
	for (int turn = 0; turn < TURNS; turn += 2)
		take_two_turns(turn);
}

static void put_string(const char *text)
{
	char padded[64] = {};

	snprintf(padded, sizeof(padded), "%s", text);
	put(&(uint32_t){ sizeof(padded) }, 4);
	put(padded, sizeof(padded));
}

static void put_file(void)
{
	struct perf_event_attr attr = {
		SPE_TYPE,
		sizeof(attr),
		!timeless,
		{ 1100 },
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER,
		.sample_id_all = true,
		.context_switch = !contexts,
	};
	char cpu_id[32];

	fseek(file, HEADER_BYTES, SEEK_SET);
	put(WORDS(1)); /* the event's id */
	put(&attr, sizeof(attr));
	put(WORDS(HEADER_BYTES, 8));

	uint64_t start = ftell(file);

	put_records();

	uint64_t end = ftell(file);

	/* The architecture, the number of CPUs, and the first one's MIDR. */
	put(WORDS(end + 48, 68, end + 116, 8, end + 124, 68));
	put_string("aarch64");
	put(WORDS(CPUS * 0x100000001));
	snprintf(cpu_id, sizeof(cpu_id), "0x%016lx", cpus[0].midr);
	put_string(cpu_id);
	rewind(file);
	put("PERFILE2", 8);
	put(WORDS(HEADER_BYTES, sizeof(attr) + 16, HEADER_BYTES + 8, sizeof(attr) + 16, start,
		  end - start, 0, 0, 1 << 6 | 1 << 7 | 1 << 9, 0, 0, 0));
}

int main(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "2cnlrst:o:")) != -1;) {
		second_version |= option == '2';
		contexts |= option == 'c';
		timeless |= option == 'n';
		repeats |= option == 'r';
		snapshots |= option == 's';
		losses |= option == 'l';
		times = option == 't' ? strtoul(optarg, NULL, 10) : times;
		file = option == 'o' ? fopen(optarg, "w") : file;
	}
	if (!file || argc - optind != CPUS)
		errx(2, "give -o FILE, and a CORE:MIDR for each of two CPUs");
	for (int i = 0; i < CPUS; i++) {
		char *rest = argv[optind + i];

		rewind(stdin);
		cpus[i].kind_count = read_kinds(strsep(&rest, ":"), cpus[i].kinds);
		cpus[i].midr = strtoull(rest ?: "", NULL, 16);
	}
	puts("comm,tid,cpu,dso,op,level,latency");
	put_file();
	return fclose(file) != 0;
}
