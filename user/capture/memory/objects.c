#include "capture/memory/objects.h"

#include <bpf/bpf.h>

#include "base/notice.h"
#include "base/text.h"
#include "capture/decoder.h"
#include "capture/memory/heap_probes.h"
#include "capture/memory/large_variables.h"
#include "capture/skeleton.h"
#include "sys/kernel_faults.h"

/* An entry of either table, as the kernel's allocator rounds it, with its bucket. */
#define ENTRY_BYTES (128 + 32)
#define PRUNE_US (30L * G_USEC_PER_SEC)
#define BATCH 1024

struct objects {
	struct sampler_bpf *bpf;
	const struct decoder_sources *sources;
	GPtrArray *links;
	struct heap_probes *probes; /* NULL without --heap */
	GArray *described;	    /* the spaces of files */
	uint64_t reported_untracked;
	int64_t pruned_at_us;
};

/* Kernels without ftrace have no fexit, and some that have it do not allow it. */
static bool fexit_works(const struct bpf_program *like)
{
	const char *function = strchr(bpf_program__section_name(like), '/') + 1;
	const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
					    { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
		    .attach_btf_id = libbpf_find_vmlinux_btf_id(function, BPF_TRACE_FEXIT));
	autoclose int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", nothing,
					      G_N_ELEMENTS(nothing), &options);
	autoclose int link = program < 0 ? -1 : bpf_raw_tracepoint_open(NULL, program);

	return link >= 0;
}

static void choose_programs(struct sampler_bpf *bpf, bool heap)
{
	bool has_fexit = fexit_works(bpf->progs.on_mremap);

	bpf_program__set_autoload(bpf->progs.on_space_end, true);
	bpf_program__set_autoload(bpf->progs.sweep_ranges, true);
	bpf_program__set_autoload(bpf->progs.on_mmap, has_fexit);
	bpf_program__set_autoload(bpf->progs.on_munmap, has_fexit);
	bpf_program__set_autoload(bpf->progs.on_mremap, has_fexit);
	bpf_program__set_autoload(bpf->progs.on_system_call, !has_fexit);
	bpf_program__set_autoload(bpf->progs.on_allocator_call, heap);
	bpf_program__set_autoload(bpf->progs.on_allocator_return, heap);
}

static bool wants_objects(const struct capture_options *options)
{
	return options->plans[PROFILE_MEMORY] && options->detail.objects;
}

static bool names_processes(const struct target *target)
{
	return target->pids->len || target->tids->len || target->cgroups->len ||
	       target_follows_command(target);
}

static bool asks_for_call_chains(const struct capture_options *options)
{
	for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++) {
		const GPtrArray *events =
			options->plans[kind] ? options->plans[kind]->events : NULL;

		for (guint i = 0; events && i < events->len; i++)
			if (((struct event *)events->pdata[i])->attr.sample_type &
			    PERF_SAMPLE_CALLCHAIN)
				return true;
	}
	return false;
}

/* A process can install a seccomp filter at any time, so looking for one first does not help. */
static bool uprobes_are_safe(const struct capture_options *options)
{
	if (kernel_return_probes_trip_seccomp()) {
		notice("--heap is off, as this kernel's return probes can kill a process that "
		       "turns on seccomp; update it to 6.12.19, 6.13.3 or later");
		return false;
	}
	if (asks_for_call_chains(options) && kernel_user_chains_race_uprobes()) {
		notice("--heap is off, as its probes beside PEBS or IBS may panic this kernel; use "
		       "--source timer, or update it to 6.1.131, 6.6.83, 6.12.19 or later");
		return false;
	}
	return true;
}

bool objects_configure(struct sampler_bpf *bpf, const struct capture_options *options,
		       struct budget *budget, GError **error)
{
	if (options->track_heap && !names_processes(options->scope->target))
		return error_usage(error,
				   "--heap slows every allocation, so it is not for the whole "
				   "machine; choose processes with -p, -G or -- COMMAND");
	if (options->track_heap && !wants_objects(options))
		notice("--heap does nothing here, as no output shows data; add --by data");
	if (!wants_objects(options))
		return true;

	bool heap = options->track_heap && uprobes_are_safe(options);
	uint32_t spaces = CLAMP(budget->total_bytes / 128 / ENTRY_BYTES, 16, 1 << 16);
	uint32_t ranges = CLAMP(budget->total_bytes / (heap ? 4 : 32) / ENTRY_BYTES, 64, 1 << 26);

	*(struct object_config *)&bpf->rodata->object_config =
		(struct object_config){ options->detail.fields, heap, ranges };
	bpf_map__set_max_entries(bpf->maps.spaces, spaces);
	bpf_map__set_max_entries(bpf->maps.ranges, ranges);
	budget->fixed_bytes += (uint64_t)(spaces + ranges) * ENTRY_BYTES;

	/* Only where the kernel does not number address spaces. */
	struct bpf_map *ids = bpf_object__find_map_by_name(bpf->obj, "space_ids");

	if (ids) {
		bpf_map__set_max_entries(ids, spaces);
		budget->fixed_bytes += (uint64_t)spaces * ENTRY_BYTES;
	}
	choose_programs(bpf, heap);
	return true;
}

/* In this order, nothing is remembered whose end could be missed. */
static void attach_hooks(struct objects *objects)
{
	const struct sampler_bpf *bpf = objects->bpf;
	struct bpf_program *hooks[] = { bpf->progs.on_space_end, bpf->progs.on_munmap,
					bpf->progs.on_mremap, bpf->progs.on_mmap,
					bpf->progs.on_system_call };

	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		if (!bpf_program__autoload(hooks[i]))
			continue;

		struct bpf_link *link = bpf_program__attach(hooks[i]);

		if (!link) {
			notice("large blocks and mappings will have no names, as BPF cannot follow "
			       "mmap here: %s",
			       g_strerror(errno));
			return;
		}
		g_ptr_array_add(objects->links, link);
	}
}

static pid_t process_of_thread(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid), *text = NULL;
	const char *line =
		g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "\nTgid:") : NULL;

	return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

/* Any other process is probed when it is first sampled, or maps code. */
static void probe_known_processes(struct heap_probes *probes, const struct scope *scope)
{
	const struct target *target = scope->target;

	for (guint i = 0; i < target->pids->len; i++)
		heap_probes_add_process(probes, g_array_index(target->pids, int, i));
	for (guint i = 0; i < target->tids->len; i++)
		heap_probes_add_process(probes,
					process_of_thread(g_array_index(target->tids, int, i)));
	if (target_follows_command(target))
		heap_probes_add_command(probes, child_pid(scope->child), target->command[0]);
}

struct objects *objects_create(struct sampler_bpf *bpf, const struct capture_options *options,
			       const struct decoder_sources *sources)
{
	struct objects *objects = g_new0(struct objects, 1);

	objects->bpf = bpf;
	objects->sources = sources;
	objects->links = g_ptr_array_new_with_free_func((GDestroyNotify)(void *)bpf_link__destroy);
	objects->described = g_array_new(false, false, sizeof(uint64_t));
	objects->pruned_at_us = g_get_monotonic_time();
	attach_hooks(objects);
	if (bpf->rodata->object_config.heap) {
		objects->probes = heap_probes_create(bpf->progs.on_allocator_call,
						     bpf->progs.on_allocator_return);
		probe_known_processes(objects->probes, options->scope);
	}
	return objects;
}

void objects_destroy(struct objects *objects)
{
	g_clear_pointer(&objects->probes, heap_probes_destroy);
	g_ptr_array_unref(objects->links);
	g_array_unref(objects->described);
	g_free(objects);
}

static void sweep(struct objects *objects)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	bpf_prog_test_run_opts(bpf_program__fd(objects->bpf->progs.sweep_ranges), &options);
}

/* Those that are still sampled will be asked for again. */
static void forget_files(struct objects *objects)
{
	for (guint i = 0; i < objects->described->len; i++)
		bpf_map_delete_elem(bpf_map__fd(objects->bpf->maps.spaces),
				    &g_array_index(objects->described, uint64_t, i));
	g_array_set_size(objects->described, 0);
	sweep(objects);
}

static void describe_file(struct objects *objects, uint32_t id)
{
	const struct sampler_bpf *bpf = objects->bpf;
	struct mapped_file *file = mapped_files_get(objects->sources->files, id);
	g_autoptr(GArray) ranges = NULL;
	uint64_t space_id = SPACE_OF_FILE(id);
	struct space space = {};

	if (!file || file->retry_at_us)
		return;
	if (objects->described->len >= bpf_map__max_entries(bpf->maps.spaces) / 2)
		forget_files(objects);
	if (file->binary)
		ranges = large_variables_list(file->binary, bpf->rodata->object_config.fields,
					      &space);
	for (guint i = 0; ranges && i < ranges->len; i++) {
		const struct range *range = &g_array_index(ranges, struct range, i);
		uint32_t class = range_class(range);
		struct range_key key = { space_id,
					 range_cell(LAYER_MAPPINGS, class, range->start) };

		bpf_map_update_elem(bpf_map__fd(bpf->maps.ranges), &key, range, BPF_ANY);
		space.classes[LAYER_MAPPINGS] |= 1UL << class;
	}
	if (bpf_map_update_elem(bpf_map__fd(bpf->maps.spaces), &space_id, &space, BPF_NOEXIST) == 0)
		g_array_append_val(objects->described, space_id);
}

void objects_serve(struct objects *objects, const struct object_message *message)
{
	contexts_note_announcement(objects->sources->contexts);
	if (message->request == REQUEST_DESCRIBE_FILE)
		describe_file(objects, message->id);
	else if (message->request == REQUEST_SWEEP)
		sweep(objects);
	else if (objects->probes)
		heap_probes_add_process(objects->probes, (pid_t)message->id);
}

/* As bpf/memory/line_watch.h decides. */
static bool watches_lines(const struct sampler_config *config)
{
	return config->estimates && config->may_read_user && config->grain >= GRAIN_LINE;
}

void objects_finish(struct objects *objects, struct profile *profile)
{
	uint64_t untracked = objects->bpf->bss->object_fill.untracked - objects->reported_untracked;

	profile->reports_hitm |= watches_lines(&objects->bpf->rodata->config);
	objects->reported_untracked += untracked;
	if (!untracked)
		return;
	profile_add_note(profile,
			 "Some blocks or mappings found no room, and their samples show as "
			 "[heap] or [anonymous].");
	notice_once("only %s blocks and mappings can be followed at a time, so some have no names; "
		    "raise --memory",
		    COUNT_TEXT(objects->bpf->rodata->object_config.range_capacity));
}

static void use_live_sites(struct objects *objects)
{
	g_autofree struct range_key *keys = g_new(struct range_key, BATCH);
	g_autofree struct range *ranges = g_new(struct range, BATCH);
	uint32_t position, *from = NULL;

	for (bool more = true; more; from = &position) {
		uint32_t count = BATCH;
		int result = bpf_map_lookup_batch(bpf_map__fd(objects->bpf->maps.ranges), from,
						  &position, keys, ranges, &count, NULL);

		more = result == 0;
		for (uint32_t i = 0; i < count && (more || result == -ENOENT); i++)
			contexts_site(objects->sources->contexts, ranges[i].site);
	}
}

static void use_files_of_site(const GArray *frames, void *files)
{
	for (guint i = 0; i < frames->len; i++)
		if (FRAME_IS_FILE(g_array_index(frames, uint64_t, i)))
			mapped_files_get(files, FRAME_FILE_ID(g_array_index(frames, uint64_t, i)));
}

void objects_prune(struct objects *objects)
{
	int64_t now_us = g_get_monotonic_time();

	if (objects->probes)
		heap_probes_prune(objects->probes);
	if (objects->links->len && now_us - objects->pruned_at_us >= PRUNE_US) {
		objects->pruned_at_us = now_us;
		sweep(objects);
		use_live_sites(objects);
		contexts_prune_sites(objects->sources->contexts);
	}
	contexts_each_site(objects->sources->contexts, use_files_of_site, objects->sources->files);
}
