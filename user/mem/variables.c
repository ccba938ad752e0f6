#include "mem/variables.h"

#include <dwarf.h>

#include "arch/instruction.h"

#define MAX_DEPTH 64
#define MAX_LOCALS 65536
#define MAX_RANGES 4096
/* Sibling links can be crafted so that a walk meets the same entries again and again. */
#define MAX_ENTRIES_WALKED (32 << 20)

struct globals {
	Dwarf *dwarf;
	GArray *list; /* struct global, thread-local ones last, by address */
};

struct die_search {
	GArray *found;
	long entries_left;
	struct local frame_base; /* base and addend; `in_memory` if it is known */
};

#define for_each_entry(child, die, search)                                                         \
	for (bool more = dwarf_child(die, child) == 0; more && (search)->entries_left-- > 0;       \
	     more = dwarf_siblingof(child, child) == 0)

static bool variable_read(Dwarf_Die *die, struct variable *variable)
{
	variable->name = dwarf_diename(die);
	return variable->name && type_of(die, &variable->type);
}

static bool holds_scopes(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

static bool constant_of(Dwarf_Attribute *location, const Dwarf_Op *op, uint64_t *number)
{
	Dwarf_Attribute indexed;

	*number = op->number;
	if (op->atom == DW_OP_addrx)
		return dwarf_getlocation_attr(location, op, &indexed) == 0 &&
		       dwarf_formaddr(&indexed, number) == 0;
	return op->atom == DW_OP_addr || op->atom == DW_OP_const4u || op->atom == DW_OP_const8u;
}

static void add_global(Dwarf_Die *die, GArray *list)
{
	struct global global = {};
	Dwarf_Attribute location;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) != 0 || !count ||
	    !constant_of(&location, ops, &global.address))
		return;
	global.thread_local = count == 2 && (ops[1].atom == DW_OP_form_tls_address ||
					     ops[1].atom == DW_OP_GNU_push_tls_address);
	/* The linker gives the address 0 to a variable that it dropped. */
	if ((!global.thread_local && (count != 1 || !global.address)) ||
	    !variable_read(die, &global.variable))
		return;
	global.size = type_size(&global.variable.type);
	if (global.size)
		g_array_append_val(list, global);
}

static void collect_globals(Dwarf_Die *scope, int depth, struct die_search *search)
{
	Dwarf_Die child;

	for_each_entry(&child, scope, search)
	{
		if (dwarf_tag(&child) == DW_TAG_variable)
			add_global(&child, search->found);
		else if (depth < MAX_DEPTH && holds_scopes(dwarf_tag(&child)))
			collect_globals(&child, depth + 1, search);
	}
}

static int compare_globals(const void *one_item, const void *other_item)
{
	const struct global *one = one_item, *other = other_item;

	if (one->thread_local != other->thread_local)
		return one->thread_local - other->thread_local;
	return (one->address > other->address) - (one->address < other->address);
}

static int compare_to_extent(const void *wanted_item, const void *item)
{
	const struct global *wanted = wanted_item, *global = item;

	if (wanted->thread_local == global->thread_local &&
	    wanted->address - global->address < global->size)
		return 0;
	return compare_globals(wanted, global);
}

struct globals *globals_create(Dwarf *dwarf)
{
	struct globals *globals = g_new0(struct globals, 1);

	globals->dwarf = dwarf;
	return globals;
}

void globals_destroy(struct globals *globals)
{
	if (globals && globals->list)
		g_array_unref(globals->list);
	g_free(globals);
}

const struct global *globals_at(struct globals *globals, uint64_t address, bool thread_local)
{
	struct global wanted = { .address = address, .thread_local = thread_local };

	if (!globals->list) {
		struct die_search search = { g_array_new(false, false, sizeof(wanted)),
					     MAX_ENTRIES_WALKED };
		Dwarf_CU *unit = NULL;
		Dwarf_Die root;

		while (dwarf_get_units(globals->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
			if (root.addr)
				collect_globals(&root, 0, &search);
		g_array_sort(search.found, compare_globals);
		globals->list = search.found;
	}
	if (!globals->list->len)
		return NULL;
	return bsearch(&wanted, globals->list->data, globals->list->len, sizeof(wanted),
		       compare_to_extent);
}

/* Sets base, addend and in_memory, if the expression is a register plus a constant. */
static bool place_read(const Dwarf_Op *ops, size_t count, const struct local *frame_base,
		       struct local *local)
{
	bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;

	if (count != 1 && !is_value)
		return false;
	local->addend = 0;
	local->in_memory = !is_value;
	if (ops->atom >= DW_OP_reg0 && ops->atom < DW_OP_reg0 + MAX_GENERAL_REGISTERS) {
		local->base = ops->atom - DW_OP_reg0;
		local->in_memory = false;
	} else if (ops->atom >= DW_OP_breg0 && ops->atom < DW_OP_breg0 + MAX_GENERAL_REGISTERS) {
		local->base = ops->atom - DW_OP_breg0;
		local->addend = (int32_t)ops->number;
	} else if (ops->atom == DW_OP_call_frame_cfa) {
		local->base = LOCAL_BASE_FRAME;
	} else if (ops->atom == DW_OP_fbreg && frame_base->in_memory) {
		local->base = frame_base->base;
		local->addend = frame_base->addend + (int32_t)ops->number;
	} else {
		return false;
	}
	return true;
}

static void add_local_throughout(Dwarf_Die *scope, struct local *local, struct die_search *search)
{
	Dwarf_Addr base;
	ptrdiff_t at = 0;

	while (search->found->len < MAX_LOCALS && search->entries_left-- > 0 &&
	       (at = dwarf_ranges(scope, at, &base, &local->low, &local->high)) > 0)
		g_array_append_val(search->found, *local);
}

static void add_placed(Dwarf_Die *scope, struct local local, struct die_search *search)
{
	if (local.high == (Dwarf_Addr)-1)
		add_local_throughout(scope, &local, search);
	else if (search->found->len < MAX_LOCALS)
		g_array_append_val(search->found, local);
}

/* Those of a struct that is split up, such as a slice, which are in registers. */
static void add_pieces(Dwarf_Die *scope, struct local local, const Dwarf_Op *ops, size_t count,
		       struct die_search *search)
{
	for (size_t start = 0, end = 0; end < count; end++) {
		if (ops[end].atom != DW_OP_piece)
			continue;
		if (place_read(ops + start, end - start, &search->frame_base, &local) &&
		    !local.in_memory)
			add_placed(scope, local, search);
		local.piece_offset += ops[end].number;
		start = end + 1;
	}
}

static void add_local(Dwarf_Die *die, Dwarf_Die *scope, struct die_search *search)
{
	Dwarf_Attribute location;
	struct local local = {};
	Dwarf_Addr base;
	Dwarf_Op *ops;
	ptrdiff_t at = 0;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &location) || !variable_read(die, &local.variable))
		return;
	for (int i = 0; i < MAX_RANGES && search->found->len < MAX_LOCALS; i++) {
		at = dwarf_getlocations(&location, at, &base, &local.low, &local.high, &ops,
					&count);
		if (at <= 0 || search->entries_left-- <= 0)
			return;
		if (place_read(ops, count, &search->frame_base, &local))
			add_placed(scope, local, search);
		else
			add_pieces(scope, local, ops, count, search);
	}
}

static void collect_locals(Dwarf_Die *scope, int depth, struct die_search *search)
{
	Dwarf_Die child;

	for_each_entry(&child, scope, search)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_local(&child, scope, search);
		else if (depth < MAX_DEPTH &&
			 (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
			collect_locals(&child, depth + 1, search);
	}
}

static bool find_function(Dwarf_Die *scope, uint64_t address, int depth, struct die_search *search,
			  Dwarf_Die *function)
{
	Dwarf_Die child;

	for_each_entry(&child, scope, search)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
			*function = child;
			return true;
		}
		/* A lambda's body lies in a type, which lies in the function that made it. */
		if (depth < MAX_DEPTH &&
		    (holds_scopes(tag) || tag == DW_TAG_structure_type ||
		     tag == DW_TAG_class_type) &&
		    find_function(&child, address, depth + 1, search, function))
			return true;
	}
	return false;
}

GArray *locals_read(Dwarf_Die *unit, uint64_t address)
{
	struct die_search search = { g_array_new(false, false, sizeof(struct local)),
				     MAX_ENTRIES_WALKED };
	Dwarf_Attribute frame_base;
	Dwarf_Die function;
	Dwarf_Op *ops;
	size_t count;

	if (!find_function(unit, address, 0, &search, &function))
		return search.found;
	search.frame_base.in_memory = dwarf_attr(&function, DW_AT_frame_base, &frame_base) &&
				      dwarf_getlocation(&frame_base, &ops, &count) == 0 &&
				      place_read(ops, count, &(struct local){}, &search.frame_base);
	collect_locals(&function, 0, &search);
	return search.found;
}
