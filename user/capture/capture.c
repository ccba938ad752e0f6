#include "capture/capture.h"

#include "base/notice.h"
#include "capture/copies.h"
#include "capture/estimate.h"
#include "capture/event_totals.h"
#include "capture/loader.h"
#include "capture/objects.h"
#include "capture/settings.h"
#include "capture/skeleton.h"
#include "degrade.h"

/* How long a copied stack may sit in the ring behind a record that is still being written. */
#define COPY_WAIT_US (200L * 1000)
/* With some 40 frames. */
#define FINISHED_SAMPLE_BYTES 768UL

struct capture {
	struct capture_options options;
	struct budget budget;
	struct sampler_bpf *bpf;
	struct count_tables *tables;
	struct inbox *inbox;
	struct taps *taps;
	struct estimate *estimate; /* NULL unless the timer is a memory source */
	struct objects *objects;
	struct decoder_sources sources;
	struct event_totals event_totals;
	GPtrArray *finished[GENERATIONS];
	bool copies_arrived; /* since the last tick */
	uint64_t drained_samples;
	/* The profile being filled. */
	struct profile *profile;
	struct decoder *decoder;
};

static void begin_profile(struct capture *capture)
{
	const struct sampling_plan *plan = capture->options.plan;

	capture->profile = profile_create(capture->options.kind);
	capture->profile->reports_hitm = plan->reports_hitm;
	capture->profile->only_levels = capture->options.levels;
	for (guint i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];
		g_autofree char *detail = event_describe(event);
		struct profile_event description = {
			.name = event->name,
			.detail = detail,
			.unit = event_is_clock(event) ? "nanoseconds" : "count",
			.counted_only = event->counted_only,
			.skids = (event_is_core(event) && event->attr.precise_ip < 2 &&
				  !event_is_ibs(event)),
			.source = event->source,
		};

		capture->sources.event_index[i] = profile_add_event(capture->profile, &description);
	}
	capture->decoder = decoder_create(capture->profile, &capture->sources);
}

static bool load(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	struct sampler_bpf *bpf = capture->bpf = sampler_bpf__open();

	if (!bpf)
		return error_errno(error, "cannot open our BPF object");
	scope_configure(options->scope, bpf->obj,
			(struct filter_config *)&bpf->rodata->filter_config);
	return settings_apply(bpf, options, &capture->budget, error) &&
	       objects_configure(bpf, options, &capture->budget, error) &&
	       loader_load(bpf->skeleton, error) && scope_apply(options->scope, bpf->obj, error);
}

static bool set_up(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	const struct budget *budget = &capture->budget;

	if (!load(capture, error))
		return false;

	struct sampler_bpf *bpf = capture->bpf;

	capture->sources.callers = options->detail.callers;
	capture->sources.files = mapped_files_create(bpf_map__fd(bpf->maps.files),
						     bpf_map__fd(bpf->maps.table_chunks),
						     &bpf->bss->control, &bpf->bss->fill, budget);
	capture->sources.contexts =
		contexts_create(bpf_map__fd(bpf->maps.announced), budget->announced_entries);
	capture->tables = count_tables_create(bpf, settings_first_entries(options),
					      budget->count_table_bytes, error);
	if (!capture->tables)
		return false;
	capture->inbox = inbox_create(bpf_map__fd(bpf->maps.notices), budget->queue_bytes, error);
	if (!capture->inbox)
		return false;
	if (bpf->rodata->config.estimates) {
		capture->estimate = estimate_create(bpf, options, budget, error);
		if (!capture->estimate)
			return false;
	}
	capture->objects = objects_create(bpf, options, &capture->sources);
	capture->taps = taps_open(options->plan->events, options->scope,
				  bpf_program__fd(bpf->progs.on_sample), error);
	return capture->taps;
}

struct capture *capture_create(const struct capture_options *options, GError **error)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->options = *options;
	for (int i = 0; i < GENERATIONS; i++)
		capture->finished[i] =
			g_ptr_array_new_with_free_func((GDestroyNotify)finished_sample_destroy);
	if (!set_up(capture, error)) {
		capture_destroy(capture);
		return NULL;
	}
	begin_profile(capture);
	return capture;
}

void capture_destroy(struct capture *capture)
{
	g_clear_pointer(&capture->taps, taps_close);
	g_clear_pointer(&capture->objects, objects_destroy);
	g_clear_pointer(&capture->inbox, inbox_destroy);
	g_clear_pointer(&capture->estimate, estimate_destroy);
	g_clear_pointer(&capture->decoder, decoder_destroy);
	g_clear_pointer(&capture->tables, count_tables_destroy);
	g_clear_pointer(&capture->sources.contexts, contexts_destroy);
	g_clear_pointer(&capture->sources.files, mapped_files_destroy);
	for (int i = 0; i < GENERATIONS; i++)
		g_ptr_array_unref(capture->finished[i]);
	profile_destroy(capture->profile);
	sampler_bpf__destroy(capture->bpf);
	g_free(capture);
}

const struct budget *capture_budget(const struct capture *capture)
{
	return &capture->budget;
}

void capture_start(struct capture *capture)
{
	inbox_share_descriptors(capture->inbox);
	taps_enable(capture->taps);
}

void capture_stop(struct capture *capture)
{
	taps_disable(capture->taps);
}

int capture_fd(const struct capture *capture)
{
	return inbox_fd(capture->inbox);
}

uint64_t capture_taken(const struct capture *capture)
{
	return capture->drained_samples + count_tables_taken(capture->tables);
}

static void read_letter(struct capture *capture, struct letter *letter)
{
	struct decoder_sources *sources = &capture->sources;
	const void *notice = letter->notice;
	const struct id_notice *id = notice;
	const struct site_notice *site = notice;

	switch (id->kind) {
	case NOTICE_FILE:
		mapped_files_add(sources->files, notice, &letter->found);
		break;
	case NOTICE_TABLE_WANTED:
		mapped_files_table(sources->files, id->id);
		break;
	case NOTICE_JIT:
		contexts_add_jit(sources->contexts, notice, letter->found.root_fd);
		break;
	case NOTICE_CGROUP:
		contexts_add_cgroup(sources->contexts, id->id,
				    g_steal_pointer(&letter->found.path));
		break;
	case NOTICE_STACK_COPY:
		copies_finish(letter, sources, capture->finished);
		capture->copies_arrived = true;
		break;
	case NOTICE_ESTIMATE:
		estimate_add_page(capture->estimate, sources->files, id->id);
		break;
	case NOTICE_OBJECT:
		objects_serve(capture->objects, notice);
		break;
	case NOTICE_SITE:
		contexts_add_site(sources->contexts, site->id, site->frames, site->depth);
		break;
	default:
		break;
	}
}

static void read_letters(struct capture *capture)
{
	GQueue letters;

	capture->profile->accounting.transferred_bytes += inbox_collect(capture->inbox, &letters);
	while (letters.length) {
		g_autoptr(letter) letter = g_queue_pop_head(&letters);

		read_letter(capture, letter);
	}
}

static struct profile_room profile_room(const struct capture *capture)
{
	return budget_profile_room(&capture->budget, count_tables_bytes(capture->tables),
				   mapped_files_table_bytes(capture->sources.files),
				   capture->options.one_window);
}

static void add_overflow(struct capture *capture, uint32_t generation, uint32_t event)
{
	for (int slot = 0; slot < OVERFLOW_SLOTS; slot++) {
		bool tlb_miss = slot % 2;
		struct count_key key = {
			.event = event,
			.op = slot / 2 / LEVEL_COUNT,
			.level = slot / 2 % LEVEL_COUNT,
			.flags = tlb_miss ? ACCESS_TLB_MISS : 0,
			.stack_end = STACK_NO_MEMORY,
			.degraded = DEGRADED_NO_PROCESS,
		};
		struct count_value value = { count_tables_take_overflow(
			capture->tables,
			OVERFLOW_INDEX(event, generation, key.op, key.level, tlb_miss)) };

		if (value.sums.samples)
			decoder_add(capture->decoder, &key, &value, NULL);
	}
}

static void add_histograms(struct capture *capture, uint32_t generation, enum op op)
{
	for (int level = 0; level < LEVEL_COUNT; level++) {
		uint64_t counts[LATENCY_BUCKETS] = {};

		if (!count_tables_take_histogram(capture->tables, generation, op, level, counts))
			continue;
		for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
			profile_histogram(capture->profile, op, level)[bucket] += counts[bucket];
	}
}

static void add_copied_samples(struct capture *capture, uint32_t generation, uint64_t copied)
{
	GPtrArray *finished = capture->finished[generation];

	for (guint i = 0; i < finished->len; i++) {
		const struct finished_sample *sample = finished->pdata[i];

		decoder_add(capture->decoder, &sample->key, &sample->value, sample->user_frames);
	}
	if (finished->len > copied)
		capture->profile->accounting.taken += finished->len - copied;
	else
		tally_add(capture->profile->accounting.lost, "stack-copy-late",
			  copied - finished->len);
	g_ptr_array_set_size(finished, 0);
}

static bool drain(struct capture *capture, GError **error)
{
	struct accounting *accounting = &capture->profile->accounting;
	g_auto(drained_tables) drained = {};
	uint32_t generation;

	if (!count_tables_drain(capture->tables, &generation, &drained, error))
		return false;
	read_letters(capture);
	for (long waited_us = 0;
	     capture->finished[generation]->len < drained.totals.copied && waited_us < COPY_WAIT_US;
	     waited_us += 1000) {
		g_usleep(1000);
		read_letters(capture);
	}

	decoder_begin(capture->decoder, &drained, profile_room(capture));
	for (size_t i = 0; i < drained.count; i++) {
		struct count_key key = {};

		memcpy(&key, drained.keys + i * drained.key_bytes, drained.key_bytes);
		decoder_add(capture->decoder, &key, &drained.values[i], NULL);
	}
	add_copied_samples(capture, generation, drained.totals.copied);
	for (guint event = 0; event < capture->options.plan->events->len; event++)
		add_overflow(capture, generation, event);
	add_histograms(capture, generation, OP_LOAD);
	add_histograms(capture, generation, OP_STORE);
	accounting->transferred_bytes +=
		drained.count * (drained.key_bytes + sizeof(*drained.values)) +
		drained.link_count * (sizeof(*drained.link_keys) + sizeof(*drained.links));
	accounting->taken += drained.totals.taken;
	tally_add(accounting->lost, LOST_FILTERED, drained.totals.filtered);
	capture->drained_samples += drained.totals.taken;
	return true;
}

/* Samples that we unwound wait for their generation's drain, which nothing else may bring. */
static bool copies_need_drain(const struct capture *capture)
{
	const GPtrArray *finished = capture->finished[capture->bpf->bss->control.generation];

	return finished->len * FINISHED_SAMPLE_BYTES > capture->budget.queue_bytes / 4;
}

bool capture_serve(struct capture *capture, GError **error)
{
	read_letters(capture);
	if (!count_tables_need_drain(capture->tables) && !copies_need_drain(capture))
		return true;
	return drain(capture, error);
}

void capture_tick(struct capture *capture)
{
	taps_follow_hotplug(capture->taps);
	if (!capture->copies_arrived)
		mapped_files_rest(capture->sources.files);
	capture->copies_arrived = false;
}

struct profile *capture_take(struct capture *capture, GError **error)
{
	if (!drain(capture, error))
		return NULL;

	struct profile *profile = capture->profile;

	event_totals_add(&capture->event_totals, capture->options.plan->events, capture->taps,
			 capture->tables, capture->sources.event_index, profile);
	objects_finish(capture->objects, profile);
	decoder_finish(capture->decoder);
	if (capture->estimate)
		estimate_finish(capture->estimate, profile);
	decoder_destroy(capture->decoder);
	mapped_files_rest(capture->sources.files);
	begin_profile(capture);
	return profile;
}

void capture_release(struct capture *capture)
{
	objects_prune(capture->objects);
	mapped_files_prune(capture->sources.files);
	contexts_prune(capture->sources.contexts);
}
