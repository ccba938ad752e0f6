#include "sys/kernel_types.h"

#include <glib.h>
#include <stdint.h>

struct copier {
	const struct btf *kernel;
	struct btf *copy;
	GHashTable *new_ids;
	bool failed;
};

static struct btf_type *copied_type(const struct copier *copier, int id)
{
	return (struct btf_type *)btf__type_by_id(copier->copy, id);
}

/* With the types of its members, but not what they point at: no relocation follows a pointer. */
static uint32_t copy_type(struct copier *copier, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(copier->kernel, id);
	int new_id = GPOINTER_TO_INT(g_hash_table_lookup(copier->new_ids, GUINT_TO_POINTER(id)));

	if (!id || new_id)
		return new_id;
	new_id = btf__add_type(copier->copy, copier->kernel, type);
	if (new_id < 0) {
		copier->failed = true;
		return 0;
	}
	g_hash_table_insert(copier->new_ids, GUINT_TO_POINTER(id), GINT_TO_POINTER(new_id));
	/* Each call may move the copies, so it comes before the look-up of this one. */
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			uint32_t member = copy_type(copier, btf_members(type)[i].type);

			btf_members(copied_type(copier, new_id))[i].type = member;
		}
	} else if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);

		array.type = copy_type(copier, array.type);
		array.index_type = copy_type(copier, array.index_type);
		*btf_array(copied_type(copier, new_id)) = array;
	} else if (btf_is_mod(type) || btf_is_typedef(type) || btf_is_ptr(type)) {
		const struct btf_type *target = btf__type_by_id(copier->kernel, type->type);
		uint32_t target_id = btf_is_ptr(type) || btf_is_func_proto(target)
					     ? 0
					     : copy_type(copier, type->type);

		copied_type(copier, new_id)->type = target_id;
	}
	return new_id;
}

/* NULL unless a relocation can start from the type. */
static const char *root_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return type->name_off && (btf_is_composite(type) || btf_is_typedef(type) ||
				  btf_is_any_enum(type))
		       ? btf__name_by_offset(btf, type->name_off)
		       : NULL;
}

static GHashTable *names_without_flavours(const struct btf *btf)
{
	GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const char *name = root_name(btf, id);
		const char *flavour = name ? g_strrstr(name, "___") : NULL;

		if (name)
			g_hash_table_add(names, flavour ? g_strndup(name, flavour - name)
							: g_strdup(name));
	}
	return names;
}

struct btf *kernel_types_named_in(const struct btf *ours)
{
	g_autoptr(GHashTable) names = names_without_flavours(ours);
	g_autoptr(GHashTable) new_ids = g_hash_table_new(NULL, NULL);
	struct btf *kernel = btf__load_vmlinux_btf();
	struct copier copier = { kernel, kernel ? btf__new_empty() : NULL, new_ids };

	for (uint32_t id = 1, count = copier.copy ? btf__type_cnt(kernel) : 0; id < count; id++) {
		const char *name = root_name(kernel, id);

		if (name && g_hash_table_contains(names, name))
			copy_type(&copier, id);
	}
	btf__free(kernel);
	if (copier.failed)
		g_clear_pointer(&copier.copy, btf__free);
	return copier.copy;
}
