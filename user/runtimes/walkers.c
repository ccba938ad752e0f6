#include "runtimes/walkers.h"

#include <bpf/bpf.h>

#include "filter_config.h"
#include "sampler.h"
#include "sys/bpf_loader.h"

/* The skeleton names the types of all variables. */
struct hint {
	uint64_t words[2];
};

#include <runtimes.skel.h>

struct walkers {
	struct runtimes_bpf *bpf;
};

/* A program of the sampler, the map through which it calls, and the program that belongs there. */
static const struct call {
	const char *caller, *map, *walker;
} calls[] = {
	{ "on_sample", "sample_walker", "walk_at_sample" },
	{ "on_any_sample", "sample_walker", "walk_at_sample" },
	{ "on_tracepoint", "hit_walker", "walk_at_hit" },
	{ "on_switch", "switch_walker", "walk_at_switch" },
	{ "on_waking", "waking_walker", "walk_at_waking" },
};

/* NULL if the sampler has not loaded the caller. */
static struct bpf_program *walker_for(const struct call *call, struct bpf_object *sampler,
				      struct runtimes_bpf *bpf)
{
	return bpf_program__autoload(bpf_object__find_program_by_name(sampler, call->caller))
		       ? bpf_object__find_program_by_name(bpf->obj, call->walker)
		       : NULL;
}

/* The sampler's headers define more of its maps than the two that the walkers use. */
static bool share_maps(struct bpf_object *sampler, struct runtimes_bpf *bpf, GError **error)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, bpf->obj) {
		struct bpf_map *theirs = bpf_object__find_map_by_name(sampler, bpf_map__name(map));

		if (!theirs || bpf_map__is_internal(map))
			continue;
		if (map != bpf->maps.unwinders && map != bpf->maps.messages)
			bpf_map__set_autocreate(map, false);
		else if (bpf_map__reuse_fd(map, bpf_map__fd(theirs)) != 0)
			return error_errno(error, "cannot share the sampler's tables");
	}
	bpf_map__set_max_entries(bpf->maps.runtime_works,
				 bpf_map__max_entries(bpf->maps.unwinders));
	return true;
}

static bool load(struct bpf_object *sampler, struct runtimes_bpf *bpf, GError **error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, false);
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if (walker_for(&calls[i], sampler, bpf))
			bpf_program__set_autoload(walker_for(&calls[i], sampler, bpf), true);
	if (!share_maps(sampler, bpf, error) || !bpf_loader_load(bpf->skeleton, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		struct bpf_program *walker = walker_for(&calls[i], sampler, bpf);

		if (walker &&
		    bpf_map_update_elem(bpf_object__find_map_fd_by_name(sampler, calls[i].map),
					&(uint32_t){ 0 }, &(int){ bpf_program__fd(walker) },
					BPF_ANY) != 0)
			return error_errno(error, "cannot join %s to the sampler", calls[i].walker);
	}
	return true;
}

struct walkers *walkers_load(struct bpf_object *sampler, uint64_t seed, uint32_t most_codes,
			     GError **error)
{
	struct runtimes_bpf *bpf = runtimes_bpf__open_opts(bpf_loader_open_options());

	if (!bpf) {
		error_errno(error, "cannot open our BPF object");
		return NULL;
	}
	bpf->rodata->id_seed = seed;
	bpf_map__set_max_entries(bpf->maps.described, most_codes);
	if (load(sampler, bpf, error))
		return g_memdup2(&(struct walkers){ bpf }, sizeof(struct walkers));
	runtimes_bpf__destroy(bpf);
	return NULL;
}

void walkers_destroy(struct walkers *walkers)
{
	runtimes_bpf__destroy(walkers->bpf);
	g_free(walkers);
}

void walkers_add_interpreter(struct walkers *walkers, uint32_t number,
			     const struct interpreter *interpreter)
{
	walkers->bpf->bss->interpreters[number] = *interpreter;
}

void walkers_forget_code(struct walkers *walkers, uint64_t id)
{
	bpf_map_delete_elem(bpf_map__fd(walkers->bpf->maps.described), &id);
}
