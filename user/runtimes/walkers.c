#include "runtimes/walkers.h"

#include <bpf/bpf.h>

#include "filter_config.h"
#include "runtime_abi.h"
#include "runtimes/variables.h"
#include "sampler.h"
#include "sys/bpf_loader.h"
#include "target/scope.h"

struct walkers {
	void *owner; /* of the skeleton */
	struct bpf_object_skeleton *skeleton;
	struct bpf_object *object;
	struct walker_variables *variables;
	struct filter_config *filter;
};

#if ARCH_READS_RUNTIMES
#include <hotspot.skel.h>
#include <python.skel.h>
#include <v8.skel.h>

#define DEFINE_OPEN(name)                                                                          \
	static struct walkers open_##name(void)                                                    \
	{                                                                                          \
		struct name##_bpf *bpf = name##_bpf__open_opts(bpf_loader_open_options());         \
                                                                                                   \
		return bpf ? (struct walkers){ bpf, bpf->skeleton, bpf->obj, &bpf->bss->walker,    \
					       &bpf->rodata->filter_config }                       \
			   : (struct walkers){};                                                   \
	}

DEFINE_OPEN(python)
DEFINE_OPEN(hotspot)
DEFINE_OPEN(v8)

static struct walkers (*const openers[RUNTIME_KINDS])(void) = {
	[RUNTIME_PYTHON] = open_python,
	[RUNTIME_HOTSPOT] = open_hotspot,
	[RUNTIME_V8] = open_v8,
};
#else
static struct walkers (*const openers[RUNTIME_KINDS])(void);
#endif

/* A program of the sampler, the map through which it calls, and the program that belongs there. */
static const struct call {
	const char *caller, *map, *walker;
} calls[] = {
	{ "on_sample", "sample_walker", "walk_at_sample" },
	{ "on_any_sample", "sample_walker", "walk_at_sample" },
	{ "on_branch_sample", "sample_walker", "walk_at_sample" },
	{ "on_tracepoint", "hit_walker", "walk_at_hit" },
	{ "on_switch", "switch_walker", "walk_at_switch" },
	{ "on_waking", "waking_walker", "walk_at_waking" },
};

static struct bpf_map *map_named(const struct walkers *walkers, const char *name)
{
	return bpf_object__find_map_by_name(walkers->object, name);
}

/* NULL if the sampler has not loaded the caller. */
static struct bpf_program *walker_for(const struct call *call, struct bpf_object *sampler,
				      struct walkers *walkers)
{
	return bpf_program__autoload(bpf_object__find_program_by_name(sampler, call->caller))
		       ? bpf_object__find_program_by_name(walkers->object, call->walker)
		       : NULL;
}

static bool is_shared(const struct walkers *walkers, const struct bpf_map *map)
{
	return map == map_named(walkers, "unwinders") || map == map_named(walkers, "messages");
}

/* The sampler's headers define more of its maps than the two that the walkers use. */
static bool share_maps(struct bpf_object *sampler, struct walkers *walkers, GError **error)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, walkers->object) {
		struct bpf_map *theirs = bpf_object__find_map_by_name(sampler, bpf_map__name(map));

		if (!theirs || bpf_map__is_internal(map))
			continue;
		if (!is_shared(walkers, map))
			bpf_map__set_autocreate(map, false);
		else if (bpf_map__reuse_fd(map, bpf_map__fd(theirs)) != 0)
			return error_errno(error, "cannot share the sampler's tables");
	}
	bpf_map__set_max_entries(map_named(walkers, "runtime_works"),
				 bpf_map__max_entries(map_named(walkers, "unwinders")));
	return true;
}

size_t walkers_bytes(const struct walkers *walkers)
{
	struct bpf_map *map;
	size_t bytes = 0;

	bpf_object__for_each_map(map, walkers->object) {
		size_t entry = bpf_map__value_size(map);

		if (!bpf_map__autocreate(map) || is_shared(walkers, map))
			continue;
		if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
			entry *= libbpf_num_possible_cpus();
		else if (bpf_map__type(map) != BPF_MAP_TYPE_ARRAY)
			entry = hash_entry_bytes(bpf_map__key_size(map), entry);
		bytes += entry * bpf_map__max_entries(map);
	}
	return bytes;
}

static bool load(struct bpf_object *sampler, enum runtime_kind kind, struct walkers *walkers,
		 size_t most_bytes, GError **error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, walkers->object)
		bpf_program__set_autoload(program, false);
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if (walker_for(&calls[i], sampler, walkers))
			bpf_program__set_autoload(walker_for(&calls[i], sampler, walkers), true);
	if (!share_maps(sampler, walkers, error))
		return false;
	if (walkers_bytes(walkers) > most_bytes)
		return error_failed(
			error, "its tables take %zu KiB, and %zu are left for them; raise --memory",
			walkers_bytes(walkers) >> 10, most_bytes >> 10);
	if (!bpf_loader_load(walkers->skeleton, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		struct bpf_program *walker = walker_for(&calls[i], sampler, walkers);

		if (walker &&
		    bpf_map_update_elem(bpf_object__find_map_fd_by_name(sampler, calls[i].map),
					&(uint32_t){ kind }, &(int){ bpf_program__fd(walker) },
					BPF_ANY) != 0)
			return error_errno(error, "cannot join %s to the sampler", calls[i].walker);
	}
	return true;
}

struct walkers *walkers_load(struct bpf_object *sampler, enum runtime_kind kind, uint64_t seed,
			     uint32_t most_codes, size_t most_bytes, GError **error)
{
	struct walkers opened = openers[kind]();

	if (!opened.owner) {
		error_errno(error, "cannot open our BPF object");
		return NULL;
	}

	struct walkers *walkers = g_memdup2(&opened, sizeof(opened));

	walkers->filter->pid_namespace = scope_pid_namespace();
	walkers->variables->seed = seed;
	bpf_map__set_max_entries(map_named(walkers, "described"), most_codes);
	if (load(sampler, kind, walkers, most_bytes, error))
		return walkers;
	walkers_destroy(walkers);
	return NULL;
}

void walkers_destroy(struct walkers *walkers)
{
	bpf_object__destroy_skeleton(walkers->skeleton);
	free(walkers->owner);
	g_free(walkers);
}

void walkers_add_interpreter(struct walkers *walkers, uint32_t number,
			     const struct interpreter *interpreter)
{
	walkers->variables->interpreters[number] = *interpreter;
}

void walkers_add_process(struct walkers *walkers, uint32_t pid, uint32_t number, uint64_t state)
{
	bpf_map_update_elem(bpf_map__fd(map_named(walkers, "places")), &pid,
			    &(uint64_t){ PLACE(number, state) }, BPF_ANY);
}

void walkers_forget_code(struct walkers *walkers, uint64_t id)
{
	bpf_map_delete_elem(bpf_map__fd(map_named(walkers, "described")), &id);
	__atomic_add_fetch(&walkers->variables->epoch, 1, __ATOMIC_SEQ_CST);
}
