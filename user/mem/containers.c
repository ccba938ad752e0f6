#include "mem/containers.h"

#include <dwarf.h>

#include "mem/types.h"

static const struct node_kind {
	const char *node; /* how its name starts */
	const char *base; /* the class with its links */
	const char *of_pairs, *of_others;
} node_kinds[] = {
	{ "_Hash_node<", "_Hash_node_base", "std::unordered_map", "std::unordered_set" },
	{ "_Rb_tree_node<", "_Rb_tree_node_base", "std::map", "std::set" },
	{ "_List_node<", "_List_node_base", NULL, "std::list" },
	{ "_Fwd_list_node<", "_Fwd_list_node_base", NULL, "std::forward_list" },
};

static const char *bare_name(Dwarf_Die *type, Dwarf_Die *bare)
{
	return type->addr && dwarf_peel_type(type, bare) == 0 ? dwarf_diename(bare) ?: "" : "";
}

static const struct node_kind *kind_of(const char *name, bool of_base)
{
	for (size_t i = 0; name[0] == '_' && i < G_N_ELEMENTS(node_kinds); i++)
		if (of_base ? g_str_equal(name, node_kinds[i].base)
			    : g_str_has_prefix(name, node_kinds[i].node))
			return &node_kinds[i];
	return NULL;
}

/* The type of the record's n-th child with that tag. */
static bool child_type(Dwarf_Die *record, int tag, int n, Dwarf_Die *type)
{
	Dwarf_Die child;

	for_each_child(&child, record)
	{
		if (dwarf_tag(&child) == tag && n-- == 0)
			return type_of(&child, type);
	}
	return false;
}

static bool template_argument(Dwarf_Die *record, int n, Dwarf_Die *argument)
{
	return child_type(record, DW_TAG_template_type_parameter, n, argument);
}

/* A map's element is a pair whose first type is constant. */
static bool holds_pair(Dwarf_Die *node, Dwarf_Die *key, Dwarf_Die *value)
{
	const struct node_kind *kind = kind_of(dwarf_diename(node) ?: "", false);
	Dwarf_Die element, pair;

	return kind && kind->of_pairs && template_argument(node, 0, &element) &&
	       g_str_has_prefix(bare_name(&element, &pair), "pair<") &&
	       template_argument(&pair, 0, key) && dwarf_tag(key) == DW_TAG_const_type &&
	       template_argument(&pair, 1, value);
}

static void append_argument(GString *text, Dwarf_Die *type)
{
	g_autofree char *name = type_declared_name(type);
	bool has_keyword = g_str_has_prefix(name, "struct ") || g_str_has_prefix(name, "class ");

	g_string_append(text, g_str_has_prefix(name, "class basic_string<char,") ? "std::string"
			      : has_keyword ? strchr(name, ' ') + 1
					    : name);
}

char *container_node_name(Dwarf_Die *type)
{
	Dwarf_Die node, key, value;
	const char *name = bare_name(type, &node);
	const struct node_kind *kind = kind_of(name, true);

	if (kind)
		return g_strdup_printf("%s%s node", kind->of_pairs ?: kind->of_others,
				       kind->of_pairs ? " or set" : "");
	kind = kind_of(name, false);
	if (!kind || !template_argument(&node, 0, &value))
		return NULL;

	bool is_map = holds_pair(&node, &key, &value);
	GString *text = g_string_new(is_map ? kind->of_pairs : kind->of_others);

	g_string_append_c(text, '<');
	if (is_map) {
		append_argument(text, &key);
		g_string_append(text, ", ");
	}
	append_argument(text, &value);
	return g_string_free(g_string_append(text, "> node"), false);
}

void container_reveal_member(Dwarf_Die *record, const char **name, Dwarf_Die *type)
{
	static const char *const plain_names[][2] = {
		{ "_M_nxt", "next" },	 { "_M_next", "next" },	    { "_M_prev", "previous" },
		{ "_M_left", "left" },	 { "_M_right", "right" },   { "_M_parent", "parent" },
		{ "_M_color", "color" }, { "_M_storage", "value" }, { "_M_hash_code", "hash" },
	};
	Dwarf_Die storage, element;

	if (!*name || !g_str_has_prefix(*name, "_M_"))
		return;

	const char *owner = dwarf_diename(record) ?: "";

	if (!kind_of(owner, true) && !kind_of(owner, false) &&
	    !g_str_has_prefix(owner, "_Hash_node_"))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(plain_names); i++)
		if (g_str_equal(*name, plain_names[i][0]))
			*name = plain_names[i][1];
	if (g_str_has_prefix(bare_name(type, &storage), "__aligned_") &&
	    template_argument(&storage, 0, &element))
		*type = element;
}

void container_name_pair(Dwarf_Die *record, GString *path, size_t start)
{
	static const char *const renames[][2] = { { ".value.first", ".key" },
						  { ".value.second", ".value" } };
	Dwarf_Die key, value;

	for (size_t i = 0; i < G_N_ELEMENTS(renames); i++) {
		if (!g_str_has_prefix(path->str + start, renames[i][0]) ||
		    !holds_pair(record, &key, &value))
			continue;
		g_string_erase(path, (gssize)start, (gssize)strlen(renames[i][0]));
		g_string_insert(path, (gssize)start, renames[i][1]);
		return;
	}
}

static bool is_node_of(const struct node_kind *kind, Dwarf_Die *type)
{
	Dwarf_Die bare;

	return kind_of(bare_name(type, &bare), false) == kind && type_size(&bare);
}

/* A container and its iterators each have a typedef for their node, or for a pointer to it. */
static bool find_node_typedef(const struct node_kind *kind, Dwarf_Die *record, Dwarf_Die *node)
{
	Dwarf_Die child;

	for_each_child(&child, record)
	{
		if (dwarf_tag(&child) != DW_TAG_typedef)
			continue;
		if (!type_pointee(&child, node))
			*node = child;
		if (is_node_of(kind, node))
			return true;
	}
	return false;
}

void container_refine_pointee(Dwarf_Die *record, Dwarf_Die *pointee)
{
	Dwarf_Die found;
	const char *name = bare_name(pointee, &found);
	const struct node_kind *kind = kind_of(name, true);

	if (kind && is_node_of(kind, record))
		*pointee = *record;
	else if (kind ? find_node_typedef(kind, record, &found)
		      : g_str_equal(name, "u8") &&
				 g_str_has_prefix(dwarf_diename(record) ?: "", "RawVec<") &&
				 template_argument(record, 0, &found))
		*pointee = found;
}
