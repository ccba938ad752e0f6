#include "sys/kernel_features.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* Each is known by a member of a struct, or by an enumerator. */
static const struct {
	const char *type, *member, *phrase;
} needed[] = {
	{ "bpf_func_id", "BPF_FUNC_task_pt_regs", "the BPF helper bpf_task_pt_regs" },
	{ "bpf_func_id", "BPF_FUNC_loop", "the BPF helper bpf_loop" },
	{ "bpf_func_id", "BPF_FUNC_ringbuf_reserve_dynptr", "dynamic pointers in BPF" },
	{ "perf_event_attr", "sig_data", "sig_data in perf events" },
	{ "perf_sample_data", "sample_flags", "the flags that mark a perf sample's valid fields" },
	{ "mm_struct", "mm_mt", "the maple tree of mappings" },
};

static struct btf *read_btf(const struct machine *machine)
{
	g_autofree char *path = g_build_filename(machine->root, "sys/kernel/btf/vmlinux", NULL);

	return btf__parse_raw(path);
}

static bool is_named(const struct btf *btf, uint32_t name_offset, const char *name)
{
	return g_strcmp0(btf__name_by_offset(btf, name_offset), name) == 0;
}

/* It also looks inside members that have no name. */
static bool type_has(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (int i = 0; type && btf_is_enum(type) && i < btf_vlen(type); i++)
		if (is_named(btf, btf_enum(type)[i].name_off, name))
			return true;
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (member->name_off ? is_named(btf, member->name_off, name)
				     : type_has(btf, btf__type_by_id(btf, member->type), name))
			return true;
	}
	return false;
}

static bool btf_has(const struct btf *btf, const char *type, const char *member)
{
	int id = btf__find_by_name_kind(btf, type, BTF_KIND_STRUCT);

	if (id < 0)
		id = btf__find_by_name_kind(btf, type, BTF_KIND_ENUM);
	return id > 0 && type_has(btf, btf__type_by_id(btf, id), member);
}

bool kernel_features_probe(const struct machine *machine, const char **missing)
{
	struct btf *btf = read_btf(machine);

	*missing = NULL;
	if (!btf)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(needed) && !*missing; i++)
		if (!btf_has(btf, needed[i].type, needed[i].member))
			*missing = needed[i].phrase;
	btf__free(btf);
	return true;
}

bool kernel_has_member(const struct machine *machine, const char *type, const char *member)
{
	struct btf *btf = read_btf(machine);
	bool has = btf && btf_has(btf, type, member);

	btf__free(btf);
	return has;
}
