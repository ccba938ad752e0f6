#include "capture/decoder.h"

#include "base/notice.h"
#include "base/word_hash.h"
#include "branch_records.h"
#include "degrade.h"
#include "profile/state_frames.h"
#include "symbol/perf_map.h"
#include "wait_hooks.h"

static const char *const cut_reasons[STACK_END_COUNT] = {
	[STACK_TOO_DEEP] = "too-deep",
	[STACK_NO_UNWIND_DATA] = "no-unwind-data",
	[STACK_UNSUPPORTED_RULE] = "unsupported-rule",
	[STACK_UNREADABLE] = "stack-unreadable",
	[STACK_BAD_ADDRESS] = "bad-return-address",
	[STACK_BAD_FRAME_POINTER] = "bad-frame-pointer",
	[STACK_TABLE_NOT_READY] = "table-not-ready",
	[STACK_FILE_UNREADABLE] = "file-unreadable",
	[STACK_NO_MEMORY] = "no-memory",
	[STACK_FRAME_POINTERS_ONLY] = "frame-pointers-only",
	[STACK_KERNEL_TOO_DEEP] = "kernel-too-deep",
	[STACK_RAN_BEFORE_READ] = "ran-before-read",
	[STACK_32_BIT_CODE] = "32-bit-code",
};

const char *const degraded_reasons[DEGRADED_COUNT] = {
	[DEGRADED_TO_PAGE] = "page-only",
	[DEGRADED_NO_ADDRESS] = "no-address",
	[DEGRADED_NO_STACK] = "no-stack",
	[DEGRADED_NO_PROCESS] = "no-process",
};

/* A link of the kernel's path table, and the stack that it gave as part of a user path. */
struct link {
	const struct path_link *frames;
	const struct stack *stack;
	uint32_t only_for_pid; /* if it runs through JIT code, which is one process's */
};

/* Spares the commonest frames two lookups. */
#define RECENT_FRAMES 4096

struct recent_frame {
	uint64_t frame;
	const struct location *location;
};

struct decoder {
	struct profile *profile;
	const struct decoder_sources *sources;
	struct profile_room room;
	int64_t since_ns, until_ns; /* of the generation in hand */
	struct link *links;
	GHashTable *links_by_key;
	GPtrArray *earlier_links; /* those of the kept paths that this generation has used */
	GHashTable *file_modules; /* by id */
	GHashTable *failures;	  /* from a module to why its file is not open */
	const struct module *kernel, *unmapped;
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t degraded[DEGRADED_COUNT];
	struct recent_frame recent[RECENT_FRAMES];
};

/* A stack under construction. */
struct stack_builder {
	const struct stack *stack;
	uint32_t pid;
	bool may_grow; /* else only stacks that the profile has are found */
	bool failed;
	bool has_jit;
};

struct decoder *decoder_create(struct profile *profile, const struct decoder_sources *sources)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->profile = profile;
	decoder->sources = sources;
	decoder->links_by_key = g_hash_table_new(NULL, NULL);
	decoder->earlier_links = g_ptr_array_new_with_free_func(g_free);
	decoder->file_modules = g_hash_table_new(NULL, NULL);
	decoder->failures = g_hash_table_new(NULL, NULL);
	decoder->kernel = profile_module(
		profile, &(struct module){ .kind = MODULE_KERNEL, .path = "[kernel]" });
	decoder->unmapped = profile_module(profile, &(struct module){ .kind = MODULE_UNKNOWN });
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	g_hash_table_unref(decoder->links_by_key);
	g_ptr_array_unref(decoder->earlier_links);
	g_hash_table_unref(decoder->file_modules);
	g_hash_table_unref(decoder->failures);
	g_free(decoder->links);
	g_free(decoder);
}

struct profile *decoder_profile(const struct decoder *decoder)
{
	return decoder->profile;
}

void decoder_begin(struct decoder *decoder, const struct drained *drained, struct profile_room room)
{
	decoder->room = room;
	decoder->since_ns = drained->since_us * 1000;
	decoder->until_ns = drained->until_us * 1000;
	memset(decoder->recent, 0, sizeof(decoder->recent));
	g_hash_table_remove_all(decoder->file_modules);
	g_hash_table_remove_all(decoder->links_by_key);
	g_ptr_array_set_size(decoder->earlier_links, 0);
	g_free(decoder->links);
	decoder->links = g_new0(struct link, drained->link_count);
	for (size_t i = 0; i < drained->link_count; i++) {
		decoder->links[i].frames = &drained->links[i];
		g_hash_table_insert(decoder->links_by_key, GSIZE_TO_POINTER(drained->link_keys[i]),
				    &decoder->links[i]);
	}
}

const struct module *decoder_file_module(struct decoder *decoder, uint32_t file_id)
{
	const struct module *module =
		g_hash_table_lookup(decoder->file_modules, GUINT_TO_POINTER(file_id));

	if (module)
		return module;

	struct mapped_file *file = mapped_files_get(decoder->sources->files, file_id);
	struct module description = { .kind = MODULE_UNKNOWN };

	if (file)
		description = (struct module){
			.kind = MODULE_FILE,
			.path = file->path,
			.build_id = file->binary ? binary_build_id(file->binary) : NULL,
			.binary = file->binary,
		};
	module = profile_module(decoder->profile, &description);
	g_hash_table_insert(decoder->file_modules, GUINT_TO_POINTER(file_id), (void *)module);
	if (file && file->failure)
		g_hash_table_insert(decoder->failures, (void *)module, (void *)file->failure);
	return module;
}

/* An address in a jitdump file is a location of its own in each generation. */
static const struct module *jit_module(struct decoder *decoder, uint32_t pid)
{
	struct module module = { .kind = MODULE_JIT,
				 .pid = pid,
				 .perf_map = contexts_perf_map(decoder->sources->contexts, pid) };

	if (module.perf_map && perf_map_jit_dump(module.perf_map)) {
		module.since_ns = decoder->since_ns;
		module.until_ns = decoder->until_ns;
	}
	return profile_module(decoder->profile, &module);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = hash_step(hash, (uint8_t)*text);
	return hash_step(hash, 0);
}

static uint64_t hash_lines(const struct source_line *lines, uint32_t count)
{
	uint64_t hash = 0;

	for (uint32_t i = 0; i < count; i++)
		hash = hash_text(hash_text(hash + lines[i].line, lines[i].file), lines[i].function);
	return hash;
}

/* A runtime's location is its lines. Its offset is a hash of those, the same in every run. */
static const struct stack *runtime_frame_on(struct decoder *decoder,
					    const struct stack_builder *builder, uint64_t frame)
{
	struct profile *profile = decoder->profile;
	g_autoptr(GArray) lines = runtime_lines_create();
	const char *path = runtimes_name(decoder->sources->runtimes, frame, lines);
	const struct module *module =
		profile_module(profile, &(struct module){ .kind = MODULE_JIT, .path = path });
	const struct source_line *line =
		path ? (const void *)lines->data : &(struct source_line){ "[unknown]" };
	uint32_t count = path ? lines->len : 1;
	uint64_t offset = hash_lines(line, count) >> 2;
	const struct stack *stack =
		builder->may_grow ? profile_stack(profile, builder->stack,
						  profile_location(profile, module, offset))
				  : profile_find_stack(profile, builder->stack, module, offset);

	if (stack && !stack->location->line_count) {
		profile_name_location(profile, stack->location, 0, line, count);
		tally_add(profile->accounting.unnamed, "code-not-read", !path);
	}
	return stack;
}

static void push_frame(struct decoder *decoder, struct stack_builder *builder, uint64_t frame)
{
	struct profile *profile = decoder->profile;
	const struct module *module;
	uint64_t offset = frame;
	struct recent_frame *recent =
		&decoder->recent[word_hash(GSIZE_TO_POINTER(frame)) % RECENT_FRAMES];

	if (recent->location && recent->frame == frame && builder->may_grow) {
		builder->stack = profile_stack(profile, builder->stack, recent->location);
		return;
	}
	if (FRAME_IS_RUNTIME(frame)) {
		builder->stack = runtime_frame_on(decoder, builder, frame);
		builder->failed |= !builder->stack;
		if (builder->stack)
			*recent = (struct recent_frame){ frame, builder->stack->location };
		return;
	}
	if (FRAME_IS_KERNEL(frame)) {
		module = decoder->kernel;
	} else if (FRAME_IS_FILE(frame)) {
		module = decoder_file_module(decoder, FRAME_FILE_ID(frame));
		offset = FRAME_FILE_OFFSET(frame);
	} else if (FRAME_IS_UNMAPPED(frame)) {
		module = decoder->unmapped;
		offset = frame & ~FRAME_UNMAPPED;
	} else {
		module = jit_module(decoder, builder->pid);
		builder->has_jit = true;
	}
	if (builder->may_grow)
		builder->stack = profile_stack(profile, builder->stack,
					       profile_location(profile, module, offset));
	else
		builder->stack = profile_find_stack(profile, builder->stack, module, offset);
	builder->failed |= !builder->stack;
	if (builder->stack && module->kind != MODULE_JIT)
		*recent = (struct recent_frame){ frame, builder->stack->location };
}

static void push_frames(struct decoder *decoder, struct stack_builder *builder,
			const GArray *frames)
{
	for (guint i = frames->len; i-- > 0 && !builder->failed;)
		push_frame(decoder, builder, g_array_index(frames, uint64_t, i));
}

static struct link *find_link(struct decoder *decoder, uint64_t key)
{
	if (!key)
		return NULL;

	struct link *link = g_hash_table_lookup(decoder->links_by_key, GSIZE_TO_POINTER(key));
	struct kept_paths *kept = decoder->sources->kept_paths;
	const struct path_link *frames = !link && kept ? kept_paths_find(kept, key) : NULL;

	if (!frames)
		return link;
	link = g_new0(struct link, 1);
	link->frames = frames;
	g_ptr_array_add(decoder->earlier_links, link);
	g_hash_table_insert(decoder->links_by_key, GSIZE_TO_POINTER(key), link);
	return link;
}

/* Only a path that starts at the root gives the same stack each time, and is remembered. */
static void push_path(struct decoder *decoder, struct stack_builder *builder, uint64_t key)
{
	struct link *link = find_link(decoder, key);
	bool from_root = !builder->stack;

	builder->failed |= key && !link;
	if (!link || builder->failed)
		return;
	if (from_root && link->stack &&
	    (!link->only_for_pid || link->only_for_pid == builder->pid)) {
		builder->stack = link->stack;
		builder->has_jit = link->only_for_pid;
		return;
	}
	push_path(decoder, builder, link->frames->caller);
	for (int i = 0; i < LINK_FRAMES && link->frames->frames[i] && !builder->failed; i++)
		push_frame(decoder, builder, link->frames->frames[i]);
	if (from_root && !builder->failed) {
		link->stack = builder->stack;
		link->only_for_pid = builder->has_jit ? builder->pid : 0;
	}
}

const struct stack *decoder_site(struct decoder *decoder, uint32_t pid, uint64_t site)
{
	const GArray *frames = contexts_site(decoder->sources->contexts, site);
	struct stack_builder builder = { .pid = pid, .may_grow = true };

	if (frames)
		push_frames(decoder, &builder, frames);
	return builder.stack;
}

const struct task *decoder_task(struct decoder *decoder, const struct count_key *key,
				const struct count_value *value)
{
	char comm[COMM_BYTES + 1] = "", process[COMM_BYTES + 1] = "";

	memcpy(comm, key->comm, COMM_BYTES);
	memcpy(process, value->process, COMM_BYTES);
	return profile_task(
		decoder->profile,
		&(struct task){ key->pid, key->tid, comm, process,
				contexts_cgroup(decoder->sources->contexts, key->cgroup) });
}

/* A wait's user path may be one that we unwound. Sets how that ended, or drops it if it never came.
 */
static uint8_t resolve_kept_walk(struct decoder *decoder, uint64_t *user_path, enum stack_end end)
{
	if (end != STACK_TABLE_NOT_READY && end != STACK_RAN_BEFORE_READ)
		return end;
	if (!find_link(decoder, *user_path))
		*user_path = 0;
	return kept_paths_walk_end(decoder->sources->kept_paths, *user_path) ?: end;
}

static void push_location(struct decoder *decoder, struct stack_builder *builder,
			  const struct location *location)
{
	builder->stack = profile_stack(decoder->profile, builder->stack, location);
}

static void push_waker(struct decoder *decoder, struct stack_builder *builder, uint64_t key)
{
	const struct link *link = find_link(decoder, key);

	if (!link)
		return;

	const uint64_t *words = link->frames->frames;
	g_autofree char *comm = g_strndup((const char *)&words[WAKER_COMM], COMM_BYTES);
	uint64_t user_path = words[WAKER_USER_PATH];

	push_location(decoder, builder, waker_frame(decoder->profile, comm));
	if (resolve_kept_walk(decoder, &user_path, words[WAKER_STACK_END]) != STACK_WHOLE)
		push_location(decoder, builder, truncated_waker_frame(decoder->profile));
	builder->pid = words[WAKER_PID];
	push_path(decoder, builder, user_path);
	push_path(decoder, builder, words[WAKER_KERNEL_PATH]);
}

static bool is_cut(const struct decoder *decoder, const struct count_key *key)
{
	return decoder->sources->callers && key->stack_end != STACK_WHOLE;
}

static bool profile_has_room(const struct decoder *decoder, const struct count_key *key)
{
	return key_has_room(key, profile_bytes(decoder->profile), decoder->room.bytes) &&
	       key_has_room(key, profile_writing_bytes(decoder->profile),
			    decoder->room.writing_bytes);
}

/* False if the key is new, and the profile has no room for one with this much detail. */
static bool decode_key(struct decoder *decoder, const struct count_key *key,
		       const struct count_value *value, const GArray *user_frames,
		       struct sample_key *decoded)
{
	bool has_room = profile_has_room(decoder, key);
	struct stack_builder builder = { .pid = key->pid, .may_grow = has_room };

	*decoded = (struct sample_key){
		.event = decoder->sources->event_index[key->event],
		.op = key->op,
		.level = key->level,
		.flags = key->flags | (key->skidded ? ACCESS_SKIDDED : 0),
		.truncated = is_cut(decoder, key),
		.state = key->state,
		.length_class = key->length_class,
		.unfinished = key->unfinished,
		.rival = key->rival,
	};
	if (key->state)
		decoded->stack = profile_stack(decoder->profile, NULL,
					       state_frame(decoder->profile, key->state));
	if (key->degraded == DEGRADED_NO_PROCESS)
		return true;
	if (!has_room && key->degraded == DEGRADED_NO_STACK)
		return false;

	if (user_frames && key->degraded != DEGRADED_NO_STACK)
		push_frames(decoder, &builder, user_frames);
	push_path(decoder, &builder, key->user_path);
	push_path(decoder, &builder, key->kernel_path);
	if (key->leaf && !builder.failed && key->state <= STATE_RUNNING)
		push_frame(decoder, &builder, key->leaf);
	if (key->state && !builder.failed)
		push_location(decoder, &builder, decoded->stack->location);
	if (key->state > STATE_RUNNING && !builder.failed && has_room)
		push_waker(decoder, &builder, key->leaf);
	if (builder.failed)
		return false;

	decoded->stack = builder.stack;
	decoded->task = decoder_task(decoder, key, value);
	decoded->address = key->address;
	decoded->grain = key->grain;
	decoded->cpu_plus_one = key->cpu_plus_one;
	if (key->object.kind)
		decoder->sources->decode_object(decoder, key, decoded);
	return has_room || profile_has(decoder->profile, decoded);
}

static const struct location *branch_end(struct decoder *decoder, uint32_t pid, uint64_t frame)
{
	struct stack_builder builder = { .pid = pid, .may_grow = true };

	push_frame(decoder, &builder, frame);
	return builder.stack->location;
}

/* Branches give way to samples: the profile takes none once it is mostly full. */
static void add_branch(struct decoder *decoder, const struct count_key *key,
		       const struct count_value *value)
{
	if (!branches_have_room(profile_bytes(decoder->profile), decoder->room.bytes) ||
	    !branches_have_room(profile_writing_bytes(decoder->profile),
				decoder->room.writing_bytes)) {
		profile_add_note(decoder->profile, NOTE_BRANCHES_LEFT_OUT);
		notice_once("memory was short, so some branch records are left out; raise "
			    "--memory, or use -i");
		return;
	}

	struct branch branch = {
		.key.task = decoder_task(decoder, key, value),
		.key.start = key->user_path ? branch_end(decoder, key->pid, key->user_path) : NULL,
		.key.from = branch_end(decoder, key->pid, key->leaf),
		.key.to = branch_end(decoder, key->pid, key->kernel_path),
		.key.event = decoder->sources->event_index[key->event],
		.count = value->sums.samples,
		.mispredicted = value->sums.weight,
	};

	profile_add_branch(decoder->profile, &branch);
}

void decoder_add(struct decoder *decoder, const struct count_key *key,
		 const struct count_value *value, const GArray *user_frames)
{
	const struct count_sums *sums = &value->sums;
	struct count_key own = *key;
	struct sample_key decoded;

	if (key->stack_end == KEY_OF_BRANCH) {
		add_branch(decoder, key, value);
		return;
	}
	if (own.state > STATE_RUNNING)
		own.stack_end = resolve_kept_walk(decoder, &own.user_path, own.stack_end);
	while (!decode_key(decoder, &own, value, user_frames, &decoded))
		if (!key_degrade(&own, decoder->profile->sizes))
			own.degraded = DEGRADED_NO_PROCESS;
	profile_add(decoder->profile, &decoded,
		    &(struct sample_values){ sums->samples, sums->weight, sums->latency_cycles,
					     sums->latency_samples });
	decoder->degraded[own.degraded] += sums->samples;
	if (decoder->sources->callers)
		decoder->stack_ends[own.stack_end] += sums->samples;
}

void decoder_finish(struct decoder *decoder)
{
	struct profile *profile = decoder->profile;
	struct accounting *accounting = &profile->accounting;

	accounting->complete += decoder->stack_ends[STACK_WHOLE];
	for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
		tally_add(accounting->incomplete, cut_reasons[end], decoder->stack_ends[end]);
	for (int step = DEGRADED_NOT + 1; step < DEGRADED_COUNT; step++)
		tally_add(accounting->degraded, degraded_reasons[step], decoder->degraded[step]);
	for (guint i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile->locations->pdata[i];
		const char *failure = g_hash_table_lookup(decoder->failures, location->module);

		if (failure)
			tally_add(accounting->unnamed, failure, 1);
	}
}
