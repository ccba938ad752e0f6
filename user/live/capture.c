#include "live/capture.h"

#include "capture/files/find_runtime.h"
#include "capture/memory/estimate.h"
#include "capture/memory/objects.h"
#include "capture/profile_builder.h"
#include "capture/skeleton.h"
#include "capture/tracepoints.h"
#include "capture/waits/waits.h"
#include "live/settings.h"
#include "sys/bpf_loader.h"

/* A generation with jitdump code lasts a tick, or this fraction of the window so far if more. */
#define JIT_SPAN_DIVISOR 16
/* How long a copied stack may sit in the ring behind a record that is still being written. */
#define COPY_WAIT_US (200L * 1000)
/* With some 40 frames. */
#define FINISHED_SAMPLE_BYTES 768UL

struct capture {
	struct capture_options options;
	GPtrArray *events; /* of all plans, as BPF numbers them */
	struct budget budget;
	struct sampler_bpf *bpf;
	struct count_tables *tables;
	struct ring_reader *reader;
	struct open_events *opened;
	struct estimate *estimate; /* NULL unless the timer is a memory source */
	struct objects *objects;
	struct waits *waits;		 /* NULL unless an event is of waits */
	struct tracepoints *tracepoints; /* NULL unless it is sampling */
	struct decoder_sources sources;
	GPtrArray *finished[GENERATIONS];
	size_t kept_bytes_in_use;   /* of kept paths, after the last sweep */
	bool copies_arrived;	    /* since the last tick */
	uint64_t transferred_bytes; /* since the last profiles were taken */
	struct profile_builder builders[PROFILE_KINDS];
	uint32_t builder_count;
	int64_t window_start_us, drained_us;
	bool jit_needs_drain;
};

static bool serve_tables(void *item, GError **error);

static bool load(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	struct sampler_bpf *bpf = capture->bpf = sampler_bpf__open_opts(bpf_loader_open_options());

	if (!bpf)
		return error_errno(error, "cannot open our BPF object");
	scope_configure(options->scope, bpf->obj,
			(struct filter_config *)&bpf->rodata->filter_config);
	tracepoints_configure(bpf, capture->events);
	return settings_apply(bpf, options, capture->events, &capture->budget, error) &&
	       objects_configure(bpf, options, &capture->budget, error) &&
	       waits_configure(bpf, options, error) && bpf_loader_load(bpf->skeleton, error) &&
	       scope_apply(options->scope, bpf->obj, error);
}

static bool set_up(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	const struct budget *budget = &capture->budget;

	if (!load(capture, error))
		return false;

	struct sampler_bpf *bpf = capture->bpf;

	capture->sources.decode_object = objects_decode;
	capture->sources.callers = bpf->rodata->config.callers;
	capture->sources.files = mapped_files_create(
		bpf_map__fd(bpf->maps.files), bpf_map__fd(bpf->maps.table_chunks),
		&bpf->bss->control, &bpf->bss->fill, budget->file_entries,
		budget->unwind_table_bytes);
	if (!options->native && options->user_stacks && bpf->rodata->config.callers &&
	    bpf->rodata->config.may_read_user)
		capture->sources.runtimes = runtimes_create(bpf->obj, &bpf->bss->loaded_runtimes,
							    budget->queue_bytes / 4);
	mapped_files_look_for_runtimes(capture->sources.files, capture->sources.runtimes);
	if (capture->sources.runtimes)
		find_target_runtimes(capture->sources.runtimes, options->scope->target);
	capture->sources.contexts =
		contexts_create(bpf_map__fd(bpf->maps.announced), budget->announced_entries);
	capture->tables = count_tables_create(bpf, settings_first_entries(capture->events),
					      budget->count_table_bytes, error);
	if (!capture->tables)
		return false;
	capture->reader =
		ring_reader_create(bpf_map__fd(bpf->maps.messages), budget->queue_bytes, error);
	if (!capture->reader)
		return false;
	if (bpf->rodata->config.estimates) {
		capture->estimate = estimate_create(bpf, options, budget, error);
		if (!capture->estimate)
			return false;
		for (uint32_t i = 0; i < capture->builder_count; i++) {
			capture->builders[i].complete_access = late_accesses_complete;
			capture->builders[i].late = estimate_late_accesses(capture->estimate);
		}
	}
	if (bpf->rodata->config.waits) {
		capture->sources.kept_paths = kept_paths_create();
		capture->waits = waits_create(bpf, &capture->sources, serve_tables, capture, error);
		if (!capture->waits)
			return false;
	}
	capture->objects = objects_create(bpf, options, &capture->sources);
	capture->opened = open_events_create(capture->events, options->scope,
					     bpf_program__fd(settings_sampler(bpf)),
					     bpf_program__fd(bpf->progs.on_branch_sample), error);
	return capture->opened;
}

struct capture *capture_create(const struct capture_options *options, GError **error)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->options = *options;
	capture->events = g_ptr_array_new();
	for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++) {
		if (!options->plans[kind])
			continue;
		g_ptr_array_extend(capture->events, options->plans[kind]->events, NULL, NULL);
		capture->builders[capture->builder_count++] =
			(struct profile_builder){ kind, &capture->options, capture->events,
						  &capture->sources };
	}
	for (int i = 0; i < GENERATIONS; i++)
		capture->finished[i] =
			g_ptr_array_new_with_free_func((GDestroyNotify)finished_sample_destroy);
	if (!set_up(capture, error)) {
		capture_destroy(capture);
		return NULL;
	}
	for (uint32_t i = 0; i < capture->builder_count; i++)
		profile_builder_begin(&capture->builders[i]);
	return capture;
}

void capture_destroy(struct capture *capture)
{
	g_clear_pointer(&capture->tracepoints, tracepoints_detach);
	g_clear_pointer(&capture->opened, open_events_destroy);
	g_clear_pointer(&capture->waits, waits_destroy);
	g_clear_pointer(&capture->objects, objects_destroy);
	g_clear_pointer(&capture->reader, ring_reader_destroy);
	g_clear_pointer(&capture->estimate, estimate_destroy);
	for (uint32_t i = 0; i < capture->builder_count; i++)
		profile_builder_deinit(&capture->builders[i]);
	g_clear_pointer(&capture->tables, count_tables_destroy);
	g_clear_pointer(&capture->sources.kept_paths, kept_paths_destroy);
	g_clear_pointer(&capture->sources.contexts, contexts_destroy);
	g_clear_pointer(&capture->sources.files, mapped_files_destroy);
	g_clear_pointer(&capture->sources.runtimes, runtimes_destroy);
	for (int i = 0; i < GENERATIONS; i++)
		g_ptr_array_unref(capture->finished[i]);
	g_ptr_array_unref(capture->events);
	sampler_bpf__destroy(capture->bpf);
	g_free(capture);
}

const struct budget *capture_budget(const struct capture *capture)
{
	return &capture->budget;
}

bool capture_start(struct capture *capture, GError **error)
{
	ring_reader_share_descriptors(capture->reader);
	capture->tracepoints = tracepoints_attach(capture->bpf, capture->events, error);
	if (!capture->tracepoints)
		return false;
	open_events_enable(capture->opened);
	return !capture->waits || waits_find_threads(capture->waits, error);
}

void capture_stop(struct capture *capture)
{
	if (capture->waits)
		waits_stop(capture->waits);
	open_events_disable(capture->opened);
	g_clear_pointer(&capture->tracepoints, tracepoints_detach);
}

int capture_fd(const struct capture *capture)
{
	return ring_reader_fd(capture->reader);
}

uint64_t capture_taken(const struct capture *capture)
{
	return count_tables_taken(capture->tables);
}

static void read_message(struct capture *capture, struct received *received)
{
	struct decoder_sources *sources = &capture->sources;
	const void *message = received->message;
	const struct id_message *id = message;
	const struct site_message *site = message;

	switch (id->kind) {
	case MESSAGE_FILE:
		mapped_files_add(sources->files, message, &received->found);
		break;
	case MESSAGE_TABLE_WANTED:
		mapped_files_serve_wait(sources->files, id->id);
		break;
	case MESSAGE_CODE_COPY:
		mapped_files_check_copy(sources->files, message);
		break;
	case MESSAGE_JIT:
		if (sources->runtimes)
			find_runtime(sources->runtimes,
				     &((const struct jit_message *)message)->process);
		contexts_add_jit(sources->contexts, message, received->found.root_fd);
		break;
	case MESSAGE_CGROUP:
		contexts_add_cgroup(sources->contexts, id->id,
				    g_steal_pointer(&received->found.path));
		break;
	case MESSAGE_STACK_COPY:
		stack_copy_finish(received, sources, capture->finished);
		capture->copies_arrived = true;
		break;
	case MESSAGE_ESTIMATE:
		late_accesses_add(estimate_late_accesses(capture->estimate), sources->files,
				  message);
		break;
	case MESSAGE_OBJECT:
		objects_serve(capture->objects, message);
		break;
	case MESSAGE_RUNTIME_CODE:
	case MESSAGE_RUNTIME_STACK:
		runtimes_receive(sources->runtimes, message, received->size);
		break;
	case MESSAGE_SITE:
		contexts_add_site(sources->contexts, site->id, site->frames, site->depth);
		break;
	default:
		break;
	}
}

static void read_messages(struct capture *capture)
{
	GQueue queue;

	capture->transferred_bytes += ring_reader_collect(capture->reader, &queue);
	while (queue.length) {
		g_autoptr(received) received = g_queue_pop_head(&queue);

		read_message(capture, received);
	}
}

/* For each profile. */
static struct profile_room profile_room(const struct capture *capture)
{
	struct profile_room room =
		budget_profile_room(&capture->budget, count_tables_bytes(capture->tables),
				    mapped_files_table_bytes(capture->sources.files) +
					    runtimes_bytes(capture->sources.runtimes),
				    capture->options.one_window);

	return (struct profile_room){ room.bytes / capture->builder_count,
				      room.writing_bytes / capture->builder_count };
}

static bool drain(struct capture *capture, GError **error)
{
	g_auto(drained_tables) drained = {};

	if (!count_tables_drain(capture->tables, &drained, error))
		return false;

	GPtrArray *finished = capture->finished[drained.generation];
	uint64_t copied = drained.totals.of[0].copied + drained.totals.of[1].copied;

	for (size_t i = 0; capture->waits && i < drained.link_count; i++)
		kept_paths_add_link(capture->sources.kept_paths, drained.link_keys[i],
				    &drained.links[i]);
	read_messages(capture);
	for (long waited_us = 0; finished->len < copied && waited_us < COPY_WAIT_US;
	     waited_us += 1000) {
		g_usleep(1000);
		read_messages(capture);
	}
	for (uint32_t i = 0; i < capture->builder_count; i++)
		profile_builder_add(&capture->builders[i], capture->tables, &drained, finished,
				    profile_room(capture));
	g_ptr_array_set_size(finished, 0);
	capture->window_start_us = capture->window_start_us ?: drained.since_us;
	capture->drained_us = drained.until_us;
	capture->jit_needs_drain = false;
	mapped_files_drained(capture->sources.files);
	if (capture->estimate)
		late_accesses_drained(estimate_late_accesses(capture->estimate));
	if (capture->sources.runtimes)
		runtimes_drained(capture->sources.runtimes);
	capture->transferred_bytes +=
		drained.count * (drained.key_bytes + sizeof(*drained.values)) +
		drained.link_count * (sizeof(*drained.link_keys) + sizeof(*drained.links));
	return true;
}

/* Samples that we unwound wait for their generation's drain, which nothing else may bring. */
static bool copies_need_drain(const struct capture *capture)
{
	const GPtrArray *finished = capture->finished[count_tables_generation(capture->tables)];

	return finished->len * FINISHED_SAMPLE_BYTES > capture->budget.queue_bytes / 4;
}

static bool serve_tables(void *item, GError **error)
{
	struct capture *capture = item;

	read_messages(capture);
	if (!count_tables_need_drain(capture->tables) && !copies_need_drain(capture) &&
	    !capture->jit_needs_drain &&
	    !(capture->sources.runtimes && runtimes_need_drain(capture->sources.runtimes)))
		return true;
	return drain(capture, error);
}

/* A drain that has all the time that has passed, even that of waits which go on. */
static bool drain_everything(struct capture *capture, GError **error)
{
	if (!capture->waits)
		return drain(capture, error);
	kept_paths_begin_round(capture->sources.kept_paths);
	if (!waits_charge(capture->waits, error) || !drain(capture, error))
		return false;
	kept_paths_end_round(capture->sources.kept_paths);
	capture->kept_bytes_in_use = kept_paths_bytes(capture->sources.kept_paths);
	return true;
}

bool capture_serve(struct capture *capture, GError **error)
{
	if (!serve_tables(capture, error))
		return false;
	if (!capture->waits)
		return true;
	if (kept_paths_bytes(capture->sources.kept_paths) >
	    capture->kept_bytes_in_use + capture->budget.queue_bytes / 2)
		return drain_everything(capture, error);
	return !waits_threads_have_moved(capture->waits) ||
	       waits_find_threads(capture->waits, error);
}

/* A sample's only time is its generation's. Longer generations keep a long window's profile small.
 */
static bool jit_span_is_over(const struct capture *capture)
{
	int64_t now_us = g_get_monotonic_time();

	return contexts_have_jit_dump(capture->sources.contexts) &&
	       (!capture->window_start_us ||
		now_us - capture->drained_us >=
			(now_us - capture->window_start_us) / JIT_SPAN_DIVISOR);
}

void capture_tick(struct capture *capture)
{
	capture->jit_needs_drain = jit_span_is_over(capture);
	open_events_follow_hotplug(capture->opened);
	mapped_files_tick(capture->sources.files);
	if (!capture->copies_arrived)
		mapped_files_rest(capture->sources.files);
	capture->copies_arrived = false;
}

bool capture_take(struct capture *capture, struct profile *profiles[PROFILE_KINDS], GError **error)
{
	if (!drain_everything(capture, error))
		return false;
	mapped_files_check_answers(capture->sources.files);
	/* Two profiles share their paths and copies, so the first has the bytes of both. */
	capture->builders[0].profile->accounting.transferred_bytes = capture->transferred_bytes;
	capture->transferred_bytes = 0;
	capture->window_start_us = 0;
	for (uint32_t i = 0; i < capture->builder_count; i++)
		profiles[capture->builders[i].kind] = profile_builder_take(
			&capture->builders[i], capture->opened, capture->tables);
	if (capture->options.plans[PROFILE_MEMORY])
		objects_finish(capture->objects, profiles[PROFILE_MEMORY]);
	if (capture->estimate)
		estimate_finish(capture->estimate, profiles[PROFILE_MEMORY]);
	mapped_files_rest(capture->sources.files);
	return true;
}

void capture_release(struct capture *capture)
{
	objects_prune(capture->objects);
	mapped_files_prune(capture->sources.files);
	contexts_prune(capture->sources.contexts);
}
