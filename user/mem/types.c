#include "mem/types.h"

#include <dwarf.h>

#include "mem/containers.h"

#define MAX_DEPTH 32
#define MAX_NAME_BYTES 512
#define MAX_OVERLAPS_NAMED 4
#define MAX_VARIANTS 64

struct member {
	Dwarf_Die type;
	const char *name; /* NULL for a base class or an anonymous struct */
	uint64_t offset;
	uint64_t size;
	bool is_bits;
};

bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type))
		return false;
	/* With -fdebug-types-section, a stub stands for the type. */
	if (dwarf_attr(type, DW_AT_signature, &attribute))
		return dwarf_formref_die(&attribute, type);
	return true;
}

/* The tag of what lies under typedefs and qualifiers, or 0. */
static int peel(Dwarf_Die *type, Dwarf_Die *bare)
{
	return dwarf_peel_type(type, bare) == 0 ? dwarf_tag(bare) : 0;
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) == 0 && size < 1UL << 48 ? size : 0;
}

bool type_is_same(Dwarf_Die *one, Dwarf_Die *other)
{
	Dwarf_Die one_bare, other_bare;

	return peel(one, &one_bare) && peel(other, &other_bare) && one_bare.addr == other_bare.addr;
}

bool type_is_record(Dwarf_Die *type)
{
	Dwarf_Die bare;
	int tag = peel(type, &bare);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_pointee(Dwarf_Die *type, Dwarf_Die *pointee)
{
	Dwarf_Die bare;
	int tag = peel(type, &bare);

	return (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
		tag == DW_TAG_rvalue_reference_type) &&
	       type_of(&bare, pointee);
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static void append_dimensions(Dwarf_Die *array, bool with_counts, GString *text)
{
	Dwarf_Die range;
	Dwarf_Word count;

	for_each_child(&range, array)
	{
		if (text->len > MAX_NAME_BYTES)
			return;
		if (with_counts && number_of(&range, DW_AT_count, &count))
			g_string_append_printf(text, "[%lu]", count);
		else if (with_counts && number_of(&range, DW_AT_upper_bound, &count))
			g_string_append_printf(text, "[%lu]", count + 1);
		else
			g_string_append(text, "[]");
	}
}

bool type_element(Dwarf_Die *type, Dwarf_Die *element, GString *path)
{
	Dwarf_Die bare;

	if (peel(type, &bare) != DW_TAG_array_type || !type_of(&bare, element))
		return false;
	if (path)
		append_dimensions(&bare, false, path);
	return true;
}

static void append_name(const char *name, GString *text)
{
	g_string_append_len(text, name, strnlen(name, MAX_NAME_BYTES));
}

static const char *keyword_of(int tag)
{
	switch (tag) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_class_type:
		return "class ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

/* Qualifiers are left out: they do not change what is where. */
static void append_type(Dwarf_Die *type, int depth, GString *text)
{
	const char *name = dwarf_diename(type), *keyword = keyword_of(dwarf_tag(type));
	Dwarf_Die inner;

	if (name || *keyword) {
		g_string_append(text, keyword);
		append_name(name ? name : "{...}", text);
		return;
	}
	if (dwarf_tag(type) == DW_TAG_subroutine_type) {
		g_string_append(text, "function");
		return;
	}
	if (depth < MAX_DEPTH && type_of(type, &inner))
		append_type(&inner, depth + 1, text);
	else
		g_string_append(text, "void");
	if (dwarf_tag(type) == DW_TAG_array_type)
		append_dimensions(type, true, text);
	else if (dwarf_tag(type) == DW_TAG_pointer_type)
		g_string_append(text, g_str_has_suffix(text->str, "*") ? "*" : " *");
	else if (dwarf_tag(type) == DW_TAG_reference_type)
		g_string_append(text, " &");
}

char *type_declared_name(Dwarf_Die *type)
{
	GString *text = g_string_new(NULL);

	append_type(type, 0, text);
	return g_string_free(text, false);
}

char *type_name(Dwarf_Die *type)
{
	return container_node_name(type) ?: type_declared_name(type);
}

static bool member_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
		return true;
	/* libdw gives a constant as this expression too. A virtual base has a longer one. */
	if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return *offset < 1UL << 48;
}

/* False for anything but data that has a fixed place in its record. */
static bool member_read(Dwarf_Die *die, struct member *member)
{
	Dwarf_Word bits, first_bit;

	if ((dwarf_tag(die) != DW_TAG_member && dwarf_tag(die) != DW_TAG_inheritance) ||
	    dwarf_hasattr(die, DW_AT_declaration) || !type_of(die, &member->type) ||
	    !member_offset(die, &member->offset))
		return false;
	member->name = dwarf_diename(die);
	member->size = type_size(&member->type);
	member->is_bits = number_of(die, DW_AT_bit_size, &bits);
	if (member->is_bits && number_of(die, DW_AT_data_bit_offset, &first_bit)) {
		member->offset = (uint32_t)first_bit / 8;
		member->size = (first_bit % 8 + (uint32_t)bits + 7) / 8;
	}
	return true;
}

/* The members of one record at one offset. */
struct member_search {
	struct member found[MAX_OVERLAPS_NAMED];
	unsigned int count;
	bool has_members;
	uint64_t next; /* the start of the first member past the offset */
};

static void search_offer(struct member_search *search, const struct member *member, bool is_union)
{
	const struct member *best = search->found;

	if (!search->count || is_union || (member->is_bits && best->is_bits)) {
		if (search->count < MAX_OVERLAPS_NAMED)
			search->found[search->count++] = *member;
		return;
	}
	/* C++ puts members over an empty base class, and into the padding at a base's end. */
	if (member->offset > best->offset ||
	    (member->offset == best->offset && member->size >= best->size)) {
		search->found[0] = *member;
		search->count = 1;
	}
}

static bool has_member_at(Dwarf_Die *type, uint64_t offset, uint64_t *next)
{
	struct member member;
	Dwarf_Die record, child;
	bool found = false;

	if (!peel(type, &record))
		return false;
	for_each_child(&child, &record)
	{
		if (!member_read(&child, &member))
			continue;
		if (member.offset > offset)
			*next = MIN(*next, member.offset);
		found |= member.offset <= offset && offset - member.offset < member.size;
	}
	return found;
}

/*
 * A Rust enum. Each variant holds one struct as large as the whole, of which only some bytes are
 * its own. An Option goes without the name "Some".
 */
static void search_variants(Dwarf_Die *variants, uint64_t offset, struct member_search *search)
{
	struct member member, tag = {};
	Dwarf_Die child, inner;
	unsigned int seen = 0;

	for_each_child(&child, variants)
	{
		if (member_read(&child, &member) && member.offset > offset)
			search->next = MIN(search->next, member.offset);
		else if (member_read(&child, &member) && offset - member.offset < member.size)
			tag = member;
		else if (dwarf_tag(&child) == DW_TAG_variant && seen++ < MAX_VARIANTS &&
			 dwarf_child(&child, &inner) == 0 && member_read(&inner, &member) &&
			 !member.offset && has_member_at(&member.type, offset, &search->next))
			search_offer(search, &member, true);
	}
	search->has_members = true;
	if (search->count == 1 && g_strcmp0(search->found->name, "Some") == 0)
		search->found->name = NULL;
	tag.name = "{tag}";
	if (!search->count && tag.size)
		search_offer(search, &tag, true);
}

static void search_members(Dwarf_Die *record, uint64_t offset, struct member_search *search)
{
	struct member member, last = {};
	Dwarf_Die child, element;

	*search = (struct member_search){ .next = UINT64_MAX };
	for_each_child(&child, record)
	{
		if (dwarf_tag(&child) == DW_TAG_variant_part) {
			search_variants(&child, offset, search);
			return;
		}
		if (!member_read(&child, &member))
			continue;
		search->has_members = true;
		last = member;
		if (member.offset > offset)
			search->next = MIN(search->next, member.offset);
		else if (offset - member.offset < member.size)
			search_offer(search, &member, dwarf_tag(record) == DW_TAG_union_type);
	}
	/* A flexible array has no size, and holds all that follows. */
	if (!search->count && search->has_members && !last.size && last.offset <= offset &&
	    type_element(&last.type, &element, NULL))
		search->found[search->count++] = last;
}

static bool find_part(Dwarf_Die *type, uint64_t start, uint64_t offset, int depth, GString *path,
		      struct type_part *part);

static bool found_leaf(Dwarf_Die *type, uint64_t start, uint64_t size, struct type_part *part)
{
	part->type = *type;
	if (!type_pointee(type, &part->pointee))
		part->pointee = (Dwarf_Die){};
	part->offset = start;
	part->size = size;
	part->next = size ? start + size : UINT64_MAX;
	return true;
}

static bool find_in_array(Dwarf_Die *array, Dwarf_Die *element, uint64_t start, uint64_t offset,
			  int depth, GString *path, struct type_part *part)
{
	uint64_t stride = type_size(element), size = type_size(array);

	if (!stride)
		return found_leaf(array, start, size, part);

	uint64_t element_start = offset - (offset - start) % stride;
	bool found = find_part(element, element_start, offset, depth + 1, path, part);

	if (part->next >= element_start + stride)
		part->next = size ? start + size : UINT64_MAX;
	if (found && part->size == stride) {
		part->type = *array;
		part->offset = start;
		part->size = size;
	}
	part->in_array = true;
	part->array_offset = start;
	part->array_size = size;
	part->array_stride = stride;
	return found;
}

static bool found_overlaps(struct member_search *search, uint64_t start, GString *path,
			   struct type_part *part)
{
	struct member *widest = search->found;

	for (unsigned int i = 0; i < search->count; i++) {
		struct member *member = &search->found[i];

		g_string_append(path, i ? "|" : ".{");
		append_name(member->name ? member->name : "...", path);
		if (member->size > widest->size)
			widest = member;
	}
	g_string_append_c(path, '}');
	found_leaf(&widest->type, start + widest->offset, widest->size, part);
	for (unsigned int i = 0; i < search->count; i++) {
		part->next =
			MIN(part->next, start + search->found[i].offset + search->found[i].size);
		/* Which of them the bytes hold is not known, so nor is what they may point to. */
		if (!type_is_same(&search->found[i].type, &widest->type))
			part->pointee = (Dwarf_Die){};
	}
	return true;
}

/* A library's wrapper, such as std::atomic's _M_i or the insides of Rust's Box, says nothing new.
 */
static bool is_wrapped(Dwarf_Die *record, const struct member *member)
{
	static const char *const wrappers[] = { "NonNull<", "Unique<", "UnsafeCell<", "RawVec<",
						"RawVecInner<" };
	const char *name = dwarf_diename(record) ?: "";

	for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++)
		if (g_str_has_prefix(name, wrappers[i]) && !g_str_equal(member->name, "cap"))
			return true;
	return member->name[0] == '_' && member->size == type_size(record);
}

static bool find_in_record(Dwarf_Die *type, uint64_t start, uint64_t offset, int depth,
			   GString *path, struct type_part *part)
{
	uint64_t size = type_size(type);
	struct member_search search;
	struct member *member = search.found;
	Dwarf_Die record;
	bool found = false;

	peel(type, &record);
	search_members(&record, offset - start, &search);
	if (!search.has_members)
		return found_leaf(type, start, size, part);
	if (!search.count) {
		part->next = offset - start < size ? start + size : UINT64_MAX;
	} else if (search.count > 1) {
		found = found_overlaps(&search, start, path, part);
	} else {
		size_t path_start = path->len;

		container_reveal_member(&record, &member->name, &member->type);
		if (member->name && !is_wrapped(&record, member)) {
			g_string_append_c(path, '.');
			append_name(member->name, path);
		}
		found = member->is_bits ? found_leaf(&member->type, start + member->offset,
						     member->size, part)
					: find_part(&member->type, start + member->offset, offset,
						    depth + 1, path, part);
		container_name_pair(&record, path, path_start);
		container_refine_pointee(&record, &part->pointee);
	}
	if (search.next != UINT64_MAX)
		part->next = MIN(part->next, start + search.next);
	return found;
}

/* `type` lies at `start`; that and the offset count from the outermost type. */
static bool find_part(Dwarf_Die *type, uint64_t start, uint64_t offset, int depth, GString *path,
		      struct type_part *part)
{
	Dwarf_Die element;

	if (depth < MAX_DEPTH && type_element(type, &element, path))
		return find_in_array(type, &element, start, offset, depth, path, part);
	if (depth < MAX_DEPTH && type_is_record(type))
		return find_in_record(type, start, offset, depth, path, part);
	return found_leaf(type, start, type_size(type), part);
}

bool type_find_part(Dwarf_Die *type, uint64_t offset, GString *path, struct type_part *part)
{
	g_autoptr(GString) unused = path ? NULL : g_string_new(NULL);

	*part = (struct type_part){};

	bool found = find_part(type, 0, offset, 0, path ? path : unused, part);

	if (part->next <= offset)
		part->next = UINT64_MAX;
	return found && (part->in_array || offset - part->offset < part->size);
}
