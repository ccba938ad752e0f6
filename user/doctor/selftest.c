#include "doctor/selftest.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/quantity.h"
#include "live/recorder.h"
#include "profile/names.h"
#include "sys/support.h"

#define TRIAL_NS (3 * NS_PER_SECOND)
#define LEAST_SAMPLES 30
#define LEAST_PERCENT 70
#define LEAST_DRAM_BYTES (512 * MIB)
#define MOST_DRAM_BYTES (2048 * MIB)

const char *const trial_outcome_names[] = { "right", "wrong", "too few samples" };

/* Of the data or unified cache at that level; 0 if sysfs does not tell. */
static uint64_t cache_bytes(const struct machine *machine, int cpu, int level)
{
	for (int index = 0;; index++) {
		g_autofree char *folder = g_strdup_printf(
			"%s/sys/devices/system/cpu/cpu%d/cache/index%d", machine->root, cpu, index);
		g_autofree char *its_level = sysfs_read(folder, "level");
		g_autofree char *type = sysfs_read(folder, "type");
		g_autofree char *size = sysfs_read(folder, "size");
		uint64_t bytes = 0;

		if (!its_level)
			return 0;
		if (size && strtol(its_level, NULL, 10) == level &&
		    g_strcmp0(type, "Instruction") != 0) {
			quantity_parse_size("size", size, &bytes, NULL);
			return bytes;
		}
	}
}

/* The chase stays on one CPU, so that it meets the caches whose sizes were read. */
static int first_allowed_cpu(void)
{
	cpu_set_t allowed;
	int cpu = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		while (!CPU_ISSET(cpu, &allowed))
			cpu++;
	return cpu;
}

static void add_trial(GArray *trials, enum source source, enum level expected, uint64_t bytes)
{
	struct trial trial = { bytes, source, expected };

	g_array_append_val(trials, trial);
}

GArray *selftest_plan(const struct machine *machine, enum source source)
{
	GArray *trials = g_array_new(false, false, sizeof(struct trial));
	int cpu = machine == machine_host() ? first_allowed_cpu() : 0;
	uint64_t sizes[] = { cache_bytes(machine, cpu, 1) ?: 32 * KIB, cache_bytes(machine, cpu, 2),
			     cache_bytes(machine, cpu, 3) };
	bool estimate = source_is_estimate(source);

	add_trial(trials, source, estimate ? LEVEL_CACHE : LEVEL_L1, sizes[0] / 2);
	/* Four times the level before, which then holds little of it, and at most half its own. */
	if (!estimate && 4 * sizes[0] <= sizes[1] / 2)
		add_trial(trials, source, LEVEL_L2, 4 * sizes[0]);
	if (!estimate && sizes[1] && 4 * sizes[1] <= sizes[2] / 2)
		add_trial(trials, source, LEVEL_L3, 4 * sizes[1]);
	add_trial(trials, source, LEVEL_DRAM,
		  CLAMP(8 * sizes[2], LEAST_DRAM_BYTES, MOST_DRAM_BYTES));
	return trials;
}

static bool agrees(enum level expected, enum level level)
{
	return level == expected || (expected == LEVEL_DRAM && level == LEVEL_REMOTE_DRAM);
}

void selftest_judge(struct trial *trial, const struct profile *profile)
{
	uint64_t by_level[LEVEL_COUNT] = {};

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile->samples->pdata[i];

		if (sample->key.op != OP_LOAD || sample->key.level == LEVEL_UNKNOWN)
			continue;
		by_level[sample->key.level] += sample->values.samples;
		trial->samples += sample->values.samples;
		if (agrees(trial->expected, sample->key.level))
			trial->agreeing += sample->values.samples;
		if (by_level[sample->key.level] > by_level[trial->commonest])
			trial->commonest = sample->key.level;
	}
	if (trial->samples < LEAST_SAMPLES)
		trial->outcome = TRIAL_TOO_FEW;
	else if (100 * trial->agreeing < LEAST_PERCENT * trial->samples)
		trial->outcome = TRIAL_WRONG;
}

struct line {
	const struct line *next;
} __attribute__((aligned(MOST_LINE_BYTES)));

/* Sattolo's shuffle gives one cycle through all the lines, in an order no prefetcher can guess. */
static void link_lines(struct line *lines, uint64_t count)
{
	unsigned short seed[3] = { 1 };

	for (uint64_t i = 0; i < count; i++)
		lines[i].next = &lines[i];
	for (uint64_t i = count - 1; i > 0; i--) {
		struct line *other = &lines[nrand48(seed) % i];
		const struct line *next = lines[i].next;

		lines[i].next = other->next;
		other->next = next;
	}
}

/* Runs in the child until it is killed. The loop makes no other access. */
static void chase(uint64_t bytes, int ready_fd)
{
	cpu_set_t one = {};
	struct line *lines =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (lines == MAP_FAILED)
		return;
	CPU_SET(first_allowed_cpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	madvise(lines, bytes, MADV_HUGEPAGE);
	link_lines(lines, bytes / sizeof(*lines));
	if (write(ready_fd, "", 1) != 1)
		return;
	for (const struct line *line = lines;;) {
		line = line->next;
		__asm__ volatile("" : "+r"(line));
	}
}

static struct profile *sample_process(pid_t pid, enum source source, GError **error)
{
	struct target target;

	target_init(&target);
	g_array_append_val(target.pids, pid);

	struct recorder_options options = {
		.target = &target,
		.sampling = { .kind = PROFILE_MEMORY, .source = source, .op = OP_LOAD },
		.user_stacks_only = true,
		.memory_bytes = RECORDER_DEFAULT_MEMORY_BYTES,
	};
	struct recorder *recorder = recorder_create(&options, error);
	bool running = recorder && recorder_start(recorder, error);
	int64_t end_us = g_get_monotonic_time() + TRIAL_NS / 1000;
	struct profile *profile = NULL;

	for (int64_t left_us; running && (left_us = end_us - g_get_monotonic_time()) > 0;)
		if (g_poll(&(GPollFD){ recorder_fd(recorder), G_IO_IN }, 1, left_us / 1000 + 1) > 0)
			running = recorder_serve(recorder, error);
	if (running) {
		recorder_stop(recorder);
		profile = recorder_take(recorder, error);
	}
	g_clear_pointer(&recorder, recorder_destroy);
	target_deinit(&target);
	return profile;
}

static bool run_trial(struct trial *trial, GError **error)
{
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC) < 0)
		return error_errno(error, "cannot start the pointer chase");

	autoclose int reader = ready[0], writer = ready[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_errno(error, "cannot start the pointer chase");
	if (pid == 0) {
		chase(trial->bytes, writer);
		_exit(EXIT_FAILURE);
	}
	close_fd(&writer);

	bool started =
		read(reader, &byte, 1) == 1 ||
		error_failed(error, "the pointer chase could not get %lu MiB; free some memory",
			     trial->bytes / MIB);
	g_autoptr(profile) profile = started ? sample_process(pid, trial->source, error) : NULL;

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	if (profile)
		selftest_judge(trial, profile);
	return profile;
}

GArray *selftest_run(GError **error)
{
	g_autoptr(sampling_plan) plan =
		sampling_plan_create(&(struct sampling_request){ PROFILE_MEMORY }, error);

	if (!plan)
		return NULL;

	enum source best = ((struct event *)plan->events->pdata[0])->source;

	if (!source_is_measured(best) && !has_timer_source(machine_host())) {
		error_failed(error, "the self-test needs marked events on POWER; 'hotmap doctor' "
				    "says why there are none");
		return NULL;
	}

	g_autoptr(GArray) trials =
		selftest_plan(machine_host(), source_is_measured(best) ? best : SOURCE_TIMER);

	for (guint i = 0; i < trials->len; i++)
		if (!run_trial(&g_array_index(trials, struct trial, i), error))
			return NULL;
	return g_steal_pointer(&trials);
}
