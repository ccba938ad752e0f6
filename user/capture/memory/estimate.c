#include "capture/memory/estimate.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/notice.h"
#include "base/quantity.h"
#include "capture/skeleton.h"
#include "estimate/levels.h"
#include "sys/bpf_loader.h"
#include "sys/machine.h"

/* Probes stand for later samples too, until they are about twice this old. */
#define PROBES_KEPT_US (2L * G_USEC_PER_SEC)
#define MOST_PROBES 65535
/* What may lie between the pieces of RAM. AMD's is the largest, just below 1 TiB. */
#define PHYSICAL_HOLE_BYTES (1024 * 1024 * MIB)
/* A busy moment can halve or double one calibration, so there are several, with pauses. */
#define CALIBRATIONS 5
#define CALIBRATION_PAUSE_US 1000

struct estimate {
	struct sampler_bpf *bpf;
	struct estimate_control *control;
	enum grain grain;
	enum op op;
	struct late_accesses *late;

	struct probe_scale scale;
	const char *no_probes_because;
	struct probe *log;
	struct verdicts *earlier;
	int64_t log_emptied_us;
};

size_t estimate_bytes_per_cpu(void)
{
	return PROBE_QUEUE_SLOTS * sizeof(struct waiting_probe);
}

static uint64_t room_for_recipes(const struct budget *budget)
{
	return budget->estimate_bytes / 6 * 5;
}

void estimate_configure(struct sampler_bpf *bpf, struct budget *budget)
{
	/* Each probe becomes up to three verdicts, which are kept twice. */
	uint64_t probe_bytes = 7 * sizeof(struct probe);
	uint64_t room = budget->estimate_bytes = budget->total_bytes / 4;

	late_accesses_configure(bpf, room_for_recipes(budget));
	bpf_program__set_autoload(bpf->progs.find_page_tables, true);
	bpf_map__set_max_entries(bpf->maps.probe_queue, PROBE_QUEUE_SLOTS);
	bpf_map__set_max_entries(bpf->maps.probe_log, MIN(room / 6 / probe_bytes, MOST_PROBES));
}

/* Without it, page sizes are not known, and the kernel's code and data are not read. */
static void find_page_tables(struct sampler_bpf *bpf)
{
	struct sysinfo machine = {};

	sysinfo(&machine);

	struct page_table_hints hints = {
		.physical_bytes = 2 * machine.totalram * machine.mem_unit + PHYSICAL_HOLE_BYTES,
		.page_shift = __builtin_ctz(getpagesize()),
	};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &hints, .ctx_size_in = sizeof(hints));

	bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.find_page_tables), &run);
}

/* CPUID, and so sysconf, gives a virtual machine the sum of caches that it cannot use. */
static uint64_t last_level_cache_bytes(void)
{
	g_autofree char *size =
		machine_read(machine_host(), "sys/devices/system/cpu/cpu0/cache/index3/size");

	return size ? g_ascii_strtoull(size, NULL, 10) * KIB : 0;
}

/* A decoder may load its library at its first use, and the first samples should not wait for that.
 */
static void start_decoder(void)
{
	const struct arch_decoder *decoder = arch_native()->decoder;
	const uint8_t zeros[INSTRUCTION_MAX_BYTES] = {};

	if (decoder)
		decoder->decode(zeros, sizeof(zeros), 0, &(struct instruction){});
}

static void start_probes(struct estimate *estimate)
{
	struct calibration_probes probes;
	struct probe_scale scales[CALIBRATIONS];

	if (!estimate->bpf->rodata->config.may_read_user) {
		estimate->no_probes_because = "this kernel can lock up when BPF reads user memory; "
					      "update it";
		return;
	}
	for (int i = 0; i < CALIBRATIONS; i++) {
		g_usleep(CALIBRATION_PAUSE_US);
		calibration_run(&probes);
		scales[i] = probe_scale_of(&probes);
	}
	estimate->scale = probe_scale_median(scales, CALIBRATIONS);
	if (estimate->scale.can_tell)
		estimate->control->delay_ns = probe_delay_ns(last_level_cache_bytes());
	else if (estimate->scale.is_coarse)
		estimate->no_probes_because =
			"this machine's clock ticks too seldom to tell cache from DRAM; "
			"it needs about 40 MHz or more";
	else
		estimate->no_probes_because =
			"this machine's clock cannot tell cache from DRAM; "
			"it needs real hardware and a fast clock source, such as tsc";
}

struct estimate *estimate_create(struct sampler_bpf *bpf, const struct capture_options *options,
				 const struct budget *budget, GError **error)
{
	uint32_t log_entries = bpf_map__max_entries(bpf->maps.probe_log);
	struct probe *log = bpf_loader_map_array(bpf_map__fd(bpf->maps.probe_log),
						 log_entries * sizeof(struct probe));

	if (!log) {
		error_errno(error, "cannot map the probes' results");
		return NULL;
	}

	struct estimate *estimate = g_new(struct estimate, 1);

	*estimate = (struct estimate){
		.bpf = bpf,
		.control = &bpf->bss->estimate_control,
		.grain = options->detail.grain,
		.op = options->op,
		.late = late_accesses_create(bpf, room_for_recipes(budget), budget, error),
		.log = log,
		.log_emptied_us = g_get_monotonic_time(),
	};
	estimate->control->log_entries = log_entries;
	if (!estimate->late) {
		estimate_destroy(estimate);
		return NULL;
	}
	find_page_tables(bpf);
	start_decoder();
	start_probes(estimate);
	if (estimate->no_probes_because)
		notice("every estimated level will be unknown, as %s", estimate->no_probes_because);
	return estimate;
}

void estimate_destroy(struct estimate *estimate)
{
	munmap(estimate->log, estimate->control->log_entries * sizeof(struct probe));
	verdicts_destroy(estimate->earlier);
	g_clear_pointer(&estimate->late, late_accesses_destroy);
	g_free(estimate);
}

struct late_accesses *estimate_late_accesses(const struct estimate *estimate)
{
	return estimate->late;
}

static void empty_log(struct estimate *estimate)
{
	struct estimate_control *control = estimate->control;
	uint64_t taken = __atomic_exchange_n(&control->probe_count, 0, __ATOMIC_SEQ_CST);

	__atomic_add_fetch(&control->emptyings, 1, __ATOMIC_SEQ_CST);
	memset(estimate->log, 0, MIN(taken, control->log_entries) * sizeof(struct probe));
}

void estimate_finish(struct estimate *estimate, struct profile *profile)
{
	struct estimate_control *control = estimate->control;
	int64_t now_us = g_get_monotonic_time();
	size_t logged = MIN(control->probe_count, control->log_entries);
	g_autoptr(verdicts) latest = verdicts_create(estimate->log, logged, &estimate->scale);
	uint64_t not_probed =
		levels_estimate(profile, &(struct level_evidence){ latest, estimate->earlier,
								   estimate->grain, estimate->op });

	if (estimate->no_probes_because)
		profile_add_note(profile, "The timer's levels are unknown, as %s.",
				 estimate->no_probes_because);
	else if (not_probed * 2 > profile->accounting.taken)
		profile_add_note(profile,
				 "Many levels are unknown: a process gets them only once it "
				 "has run for over %.1f s.",
				 (double)control->delay_ns / NS_PER_SECOND);
	if (now_us - estimate->log_emptied_us >= PROBES_KEPT_US) {
		empty_log(estimate);
		estimate->log_emptied_us = now_us;
		verdicts_destroy(estimate->earlier);
		estimate->earlier = g_steal_pointer(&latest);
	}
}
