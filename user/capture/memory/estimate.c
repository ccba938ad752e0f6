#include "capture/memory/estimate.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "capture/skeleton.h"
#include "estimate/levels.h"
#include "estimate/recipe_table.h"
#include "sys/bpf_loader.h"
#include "sys/machine.h"

/* Probes stand for later samples too, until they are about twice this old. */
#define PROBES_KEPT_US (2L * G_USEC_PER_SEC)
/* Recipes that have filled their room are forgotten, but no more often than this. */
#define RECIPES_KEPT_US (60L * G_USEC_PER_SEC)
/*
 * A page takes a millisecond or two to decode. Past this many, as in a compiler, a page must show
 * that it is warm first.
 */
#define EAGER_PAGES 128
#define WARM_SAMPLES 3
#define MAX_COLD_PAGES 16384
/* A busy moment can halve or double one calibration, so there are several, with pauses. */
#define CALIBRATIONS 5
#define CALIBRATION_PAUSE_US 1000

struct estimate {
	struct sampler_bpf *bpf;
	struct estimate_control *control;
	enum grain grain;
	size_t frame_data_bytes;

	struct recipe_table *table;
	GHashTable *pages;	/* the frames of those that BPF has */
	GHashTable *cold_pages; /* how often each of the others was sampled */
	int64_t table_created_us;
	bool lacks_only_pages; /* if control->recipes_full */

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

void estimate_configure(struct sampler_bpf *bpf, struct budget *budget)
{
	/* We hold each recipe too, and each probe becomes up to three verdicts, kept twice. */
	uint64_t recipe_bytes = 2 * hash_entry_bytes(sizeof(uint32_t), sizeof(struct recipe));
	uint64_t probe_bytes = 7 * sizeof(struct probe);
	uint64_t room = budget->estimate_bytes = budget->total_bytes / 4;

	bpf_map__set_max_entries(bpf->maps.recipes, MIN(room / 2 / recipe_bytes, RECIPE_ID_LAST));
	/* The kernel rounds a page's entry up to twice its size. */
	bpf_map__set_max_entries(
		bpf->maps.recipe_pages,
		MIN(room / 3 / (2 * sizeof(struct recipe_page)) + 1, RECIPE_ID_LAST));
	bpf_map__set_max_entries(bpf->maps.probe_queue, PROBE_QUEUE_SLOTS);
	bpf_map__set_max_entries(bpf->maps.probe_log, MIN(room / 6 / probe_bytes, RECIPE_ID_LAST));
}

static void create_table(struct estimate *estimate)
{
	estimate->table = recipe_table_create(bpf_map__max_entries(estimate->bpf->maps.recipes),
					      estimate->frame_data_bytes);
	estimate->table_created_us = g_get_monotonic_time();
	estimate->control->recipes_full = false;
}

/* CPUID, and so sysconf, gives a virtual machine the sum of caches that it cannot use. */
static uint64_t last_level_cache_bytes(void)
{
	g_autofree char *size =
		machine_read(machine_host(), "sys/devices/system/cpu/cpu0/cache/index3/size");

	return size ? g_ascii_strtoull(size, NULL, 10) * KIB : 0;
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
	else
		estimate->no_probes_because =
			"this machine's clock cannot tell cache from DRAM; "
			"it needs real hardware and the tsc or kvm-clock source";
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
		.frame_data_bytes = budget->unwind_table_bytes,
		.pages = g_hash_table_new(NULL, NULL),
		.cold_pages = g_hash_table_new(NULL, NULL),
		.log = log,
		.log_emptied_us = g_get_monotonic_time(),
	};
	estimate->control->log_entries = log_entries;
	create_table(estimate);
	start_probes(estimate);
	if (estimate->no_probes_because)
		notice("every estimated level will be unknown, as %s", estimate->no_probes_because);
	return estimate;
}

void estimate_destroy(struct estimate *estimate)
{
	munmap(estimate->log, estimate->control->log_entries * sizeof(struct probe));
	verdicts_destroy(estimate->earlier);
	recipe_table_destroy(estimate->table);
	g_hash_table_unref(estimate->pages);
	g_hash_table_unref(estimate->cold_pages);
	g_free(estimate);
}

/* Sends the recipes from this id on. They must be there before a page that names them. */
static bool send_recipes(struct estimate *estimate, uint32_t first)
{
	uint32_t count = recipe_table_next_id(estimate->table) - first;
	g_autofree uint32_t *ids = g_new(uint32_t, count);
	g_autofree struct recipe *recipes = g_new(struct recipe, count);

	for (uint32_t i = 0; i < count; i++) {
		ids[i] = first + i;
		recipes[i] = *recipe_table_get(estimate->table, first + i);
	}
	return !count || bpf_map_update_batch(bpf_map__fd(estimate->bpf->maps.recipes), ids,
					      recipes, &count, NULL) == 0;
}

static bool is_worth_decoding(struct estimate *estimate, void *frame)
{
	size_t samples = GPOINTER_TO_SIZE(g_hash_table_lookup(estimate->cold_pages, frame)) + 1;

	if (g_hash_table_size(estimate->pages) < EAGER_PAGES || samples >= WARM_SAMPLES)
		return true;
	if (g_hash_table_size(estimate->cold_pages) == MAX_COLD_PAGES)
		g_hash_table_remove_all(estimate->cold_pages);
	g_hash_table_insert(estimate->cold_pages, frame, GSIZE_TO_POINTER(samples));
	return false;
}

void estimate_add_page(struct estimate *estimate, struct mapped_files *files, uint64_t frame)
{
	const struct bpf_map *pages = estimate->bpf->maps.recipe_pages;
	struct mapped_file *file = mapped_files_get(files, FRAME_FILE_ID(frame));
	uint32_t first_new = recipe_table_next_id(estimate->table);
	struct recipe_page page = {};
	bool has_room = true;

	if (!file || estimate->control->recipes_full ||
	    !is_worth_decoding(estimate, GSIZE_TO_POINTER(frame)) ||
	    !g_hash_table_add(estimate->pages, GSIZE_TO_POINTER(frame)))
		return;
	if (file->binary && !binary_has_changed(file->binary))
		has_room = recipe_table_write_page(estimate->table, FRAME_FILE_ID(frame),
						   file->binary, FRAME_FILE_OFFSET(frame), &page);
	has_room &= send_recipes(estimate, first_new);
	estimate->lacks_only_pages = has_room;
	has_room &= bpf_map_update_elem(bpf_map__fd(pages), &frame, &page, BPF_ANY) == 0;
	estimate->control->recipes_full = !has_room;
	if (!has_room && estimate->lacks_only_pages)
		g_hash_table_remove(estimate->pages, GSIZE_TO_POINTER(frame));
	if (!has_room)
		notice_once("there is no room to decode more code, so some samples have no access; "
			    "raise --memory");
}

/* Old recipes stay in BPF's map, named by no page, until new ones take their ids. */
static void forget_recipes(struct estimate *estimate)
{
	GHashTableIter pages;
	void *frame;

	g_hash_table_iter_init(&pages, estimate->pages);
	while (g_hash_table_iter_next(&pages, &frame, NULL))
		bpf_map_delete_elem(bpf_map__fd(estimate->bpf->maps.recipe_pages), &frame);
	g_hash_table_remove_all(estimate->pages);
	recipe_table_destroy(estimate->table);
	create_table(estimate);
}

void estimate_prune(struct estimate *estimate, const struct mapped_files *files)
{
	GHashTableIter pages;
	void *frame;

	g_hash_table_iter_init(&pages, estimate->pages);
	while (g_hash_table_iter_next(&pages, &frame, NULL)) {
		if (mapped_files_is_current(files, FRAME_FILE_ID(GPOINTER_TO_SIZE(frame))))
			continue;
		bpf_map_delete_elem(bpf_map__fd(estimate->bpf->maps.recipe_pages), &frame);
		g_hash_table_iter_remove(&pages);
		estimate->control->recipes_full &= !estimate->lacks_only_pages;
	}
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
	uint64_t not_probed = levels_estimate(
		profile, &(struct level_evidence){ latest, estimate->earlier, estimate->grain });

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
	if (control->recipes_full && now_us - estimate->table_created_us >= RECIPES_KEPT_US)
		forget_recipes(estimate);
}
