#include "capture/waits/waits.h"

#include <bpf/bpf.h>

#include "capture/skeleton.h"
#include "capture/waits/sleepers.h"
#include "sys/bpf_loader.h"

/* The kernel gives at most 32 KiB at a time. Each thread adds a few keys to the tables. */
#define THREADS_AT_A_TIME 128
/* Of one entry of `recent_stacks`, about. */
#define RECENT_STACK_BYTES 576UL

struct waits {
	struct wait_control *control;
	const struct decoder_sources *sources;
	waits_serve serve;
	void *context;
	GPtrArray *links;
	struct bpf_link *sweep;
};

bool waits_configure(struct sampler_bpf *bpf, const struct capture_options *options, GError **error)
{
	const struct target *target = options->scope->target;

	if (!bpf->rodata->config.waits)
		return !options->wakers ||
		       error_usage(error, "--wakers goes with -e off-cpu or -e wall");
	if (target->cpus->len)
		return error_usage(error, "-C does not go with waits, as a thread that waits is on "
					  "no CPU; choose threads with -p, -t or -G");
	bpf_map__set_max_entries(bpf->maps.recent_stacks, RECENT_STACKS);
	bpf_program__set_autoload(bpf->progs.on_switch, true);
	bpf_program__set_autoload(bpf->progs.on_wakeup, true);
	bpf_program__set_autoload(bpf->progs.on_waking, options->wakers);
	bpf_program__set_autoload(bpf->progs.on_fork, true);
	bpf_program__set_autoload(bpf->progs.on_exec, true);
	bpf_program__set_autoload(bpf->progs.on_cgroup_change, target->cgroups->len);
	bpf_program__set_autoload(bpf->progs.sweep_threads, true);
	return true;
}

size_t waits_bytes_per_cpu(void)
{
	return RECENT_STACKS * RECENT_STACK_BYTES;
}

struct waits *waits_create(struct sampler_bpf *bpf, const struct decoder_sources *sources,
			   waits_serve serve, void *context, GError **error)
{
	/* The hooks of fork and exec come after the filter's, whose marks they read. */
	struct bpf_program *programs[] = {
		bpf->progs.on_switch,	  bpf->progs.on_wakeup,	       bpf->progs.on_waking,
		bpf->progs.on_fork,	  bpf->progs.on_cgroup_change, bpf->progs.on_exec,
		bpf->progs.sweep_threads,
	};
	struct waits *waits = g_new(struct waits, 1);

	*waits = (struct waits){ &bpf->bss->wait_control, sources, serve, context,
				 bpf_loader_new_links() };
	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
		if (!bpf_program__autoload(programs[i]))
			continue;

		struct bpf_link *link = bpf_program__attach(programs[i]);

		if (!link) {
			error_errno(error, "cannot attach to the scheduler (%s)",
				    bpf_program__section_name(programs[i]));
			waits_destroy(waits);
			return NULL;
		}
		g_ptr_array_add(waits->links, link);
		waits->sweep = link;
	}
	return waits;
}

void waits_destroy(struct waits *waits)
{
	g_ptr_array_unref(waits->links);
	g_free(waits);
}

/* A waker's own paths are looked up when its wait is counted, which is soon. */
static void note_thread(struct kept_paths *kept, const struct swept_thread *thread, GArray *unread)
{
	for (size_t i = 0; i < G_N_ELEMENTS(thread->held_paths); i++)
		kept_paths_find(kept, thread->held_paths[i]);
	if (thread->user_path &&
	    (thread->was_copied ? kept_paths_is_wanted_again(kept, thread->user_path)
				: !kept_paths_find(kept, thread->user_path)))
		g_array_append_vals(unread, thread, 1);
}

/* Adds the threads whose user stacks are wanted, and not yet kept, to `unread`. */
static bool sweep(struct waits *waits, bool charges, GArray *unread, GError **error)
{
	autoclose int fd = bpf_iter_create(bpf_link__fd(waits->sweep));
	struct swept_thread threads[THREADS_AT_A_TIME];

	waits->control->sweep_charges = charges;
	waits->control->sweep_wanted = false;
	/* The kernel may end a read inside a record, so `held` bytes can be left over. */
	for (size_t held = 0;;) {
		ssize_t size = read(fd, (char *)threads + held, sizeof(threads) - held);

		if (size == 0)
			return true;
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(error, "cannot go through the target's threads");
		held += MAX(size, 0);

		size_t count = held / sizeof(*threads);

		for (size_t i = 0; i < count; i++)
			note_thread(waits->sources->kept_paths, &threads[i], unread);
		held %= sizeof(*threads);
		memmove(threads, threads + count, held);
		if (!waits->serve(waits->context, error))
			return false;
	}
}

static int compare_pids(const void *left, const void *right)
{
	uint32_t a = ((const struct swept_thread *)left)->process.process.pid;
	uint32_t b = ((const struct swept_thread *)right)->process.process.pid;

	return (a > b) - (a < b);
}

/* Fills `walks` with each thread's, under the key that BPF gave its stack. */
static bool unwind_all(struct waits *waits, GArray *threads, GHashTable *walks, GError **error)
{
	g_autoptr(sleepers) sleepers = sleepers_create(waits->sources);
	struct walk walk;

	g_array_sort(threads, compare_pids);
	for (guint i = 0; i < threads->len; i++) {
		const struct swept_thread *thread = &g_array_index(threads, struct swept_thread, i);

		sleepers_unwind(sleepers, thread, &walk);
		g_hash_table_insert(walks, GSIZE_TO_POINTER(thread->user_path),
				    g_memdup2(&walk, offsetof(struct walk, frames) +
							     walk.depth * sizeof(*walk.frames)));
		if (i % THREADS_AT_A_TIME == 0 && !waits->serve(waits->context, error))
			return false;
	}
	return true;
}

/* A stack was read as it stood only if a second sweep finds its thread still in the same wait. */
static bool sweep_and_read(struct waits *waits, bool charges, GError **error)
{
	g_autoptr(GArray) unread = g_array_new(false, false, sizeof(struct swept_thread));
	g_autoptr(GHashTable) walks = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	if (!sweep(waits, charges, unread, error))
		return false;
	/* After the stop no hook tells whether a thread has run. */
	if (!unread->len || waits->control->stopped_ns)
		return true;
	if (!unwind_all(waits, unread, walks, error))
		return false;
	g_array_set_size(unread, 0);
	if (!sweep(waits, false, unread, error))
		return false;
	for (guint i = 0; i < unread->len; i++) {
		uint64_t key = g_array_index(unread, struct swept_thread, i).user_path;
		const struct walk *walk = g_hash_table_lookup(walks, GSIZE_TO_POINTER(key));

		if (walk)
			kept_paths_add_walk(waits->sources->kept_paths, key, walk);
		else
			waits->control->sweep_wanted = true;
	}
	return true;
}

bool waits_find_threads(struct waits *waits, GError **error)
{
	return sweep_and_read(waits, false, error);
}

bool waits_threads_have_moved(const struct waits *waits)
{
	return kept_paths_take_wants(waits->sources->kept_paths) || waits->control->sweep_wanted;
}

bool waits_charge(struct waits *waits, GError **error)
{
	return sweep_and_read(waits, true, error);
}

void waits_stop(struct waits *waits)
{
	if (!waits->control->stopped_ns)
		waits->control->stopped_ns = g_get_monotonic_time() * 1000;
}
