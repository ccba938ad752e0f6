#include "mem/pointers.h"

#define LEAST_FIXED_ADDRESS 65536
#define MAX_INSTRUCTIONS 16384
/* Instructions visited and locals looked at. A function that needs more is left untyped. */
#define MAX_STEPS (16 << 20)

/* What a pointer points to. Equal ones have equal addresses. */
struct target {
	Dwarf_Die type;
	uint64_t size;
	struct object_home home;
	char label[];
};

struct value {
	const struct target *target; /* NULL if the value is not known to be a pointer */
	/* For another value, the constant in it: compilers fold a member's offset into an index. */
	int32_t offset;
	bool walks; /* whole elements may have been added to it */
	/* The constant is an address in the file. Its variable is found only when it is used, as
	 * one register may serve all the variables near it. */
	bool is_address;
};

struct state {
	struct value registers[MAX_GENERAL_REGISTERS];
};

struct pointers {
	struct pointer_sources sources;
	const struct arch_decoder *decoder;
	GHashTable *targets;
	struct value *declared; /* each register before each instruction, by DWARF alone */
	struct value *flowing;	/* the same, by what leads to it */
	bool *reached;
	struct frame_base *frame_bases; /* NULL if they are not known */
	long steps_left;
};

static guint target_hash(const void *target)
{
	return g_str_hash(((const struct target *)target)->label);
}

static gboolean target_equal(const void *one_item, const void *other_item)
{
	struct target *one = (void *)one_item, *other = (void *)other_item;

	return g_str_equal(one->label, other->label) && one->home.global == other->home.global &&
	       one->home.in_frame == other->home.in_frame && type_is_same(&one->type, &other->type);
}

static struct value value_at(struct pointers *pointers, Dwarf_Die *type, const char *label,
			     int64_t offset, bool walks, struct object_home home)
{
	size_t label_bytes = strlen(label) + 1;
	g_autofree struct target *target = g_malloc(sizeof(*target) + label_bytes);

	target->type = *type;
	target->home = home;
	target->size = type_size(type);
	memcpy(target->label, label, label_bytes);
	if (walks && target->size)
		offset %= (int64_t)target->size;
	if (!target->size || offset != (int32_t)offset)
		return (struct value){};

	const struct target *known = g_hash_table_lookup(pointers->targets, target);

	if (!known) {
		known = target;
		g_hash_table_add(pointers->targets, g_steal_pointer(&target));
	}
	return (struct value){ known, offset, walks };
}

/* The address of a variable, plus the offset. */
static struct value address_of(struct pointers *pointers, struct variable variable, int64_t offset,
			       struct object_home home)
{
	g_autoptr(GString) label = g_string_new(variable.name);
	Dwarf_Die element;

	if (type_element(&variable.type, &element, label))
		return value_at(pointers, &element, label->str, offset, true, home);
	return value_at(pointers, &variable.type, label->str, offset, false, home);
}

/* What the named part holds, plus the offset. Scalars go by their pointer's name. */
static struct value value_of(struct pointers *pointers, const char *name, Dwarf_Die pointee,
			     int64_t offset)
{
	if (!pointee.addr)
		return (struct value){};

	bool is_record = type_is_record(&pointee);
	g_autofree char *label =
		is_record ? type_name(&pointee) : g_strdup_printf("%.256s[]", name);

	return value_at(pointers, &pointee, label, offset, !is_record, (struct object_home){});
}

/*
 * Appends the field's name. An offset outside the object is another element only for a pointer
 * that walks: otherwise it may as well be in a derived class or in a containing struct.
 */
static bool value_field(struct value value, GString *name, struct type_part *part, uint64_t *offset)
{
	if (!value.target)
		return false;

	Dwarf_Die type = value.target->type;
	int64_t size = value.target->size;

	*offset = value.offset;
	g_string_append(name, value.target->label);

	size_t label_length = name->len;

	if (value.offset >= 0 && type_find_part(&type, *offset, name, part) &&
	    (value.offset < size || (part->in_array && !part->array_size)))
		return true;
	g_string_truncate(name, label_length);
	*offset = (value.offset % size + size) % size;
	return value.walks && type_find_part(&type, *offset, name, part);
}

static bool values_share_field(struct value one, struct value other)
{
	g_autoptr(GString) one_name = g_string_new(NULL);
	g_autoptr(GString) other_name = g_string_new(NULL);
	struct type_part part;
	uint64_t offset;

	return value_field(one, one_name, &part, &offset) &&
	       value_field(other, other_name, &part, &offset) &&
	       g_string_equal(one_name, other_name);
}

/* What is true of both. It only ever loses knowledge of `one`, so loops come to rest. */
static struct value value_meet(struct value one, struct value other)
{
	if (one.target != other.target)
		return (struct value){ .offset = one.target ? 0 : one.offset };
	if (!one.target)
		return one;
	one.walks |= other.walks;
	if (one.offset == other.offset)
		return one;
	if (((int64_t)one.offset - other.offset) % (int64_t)one.target->size == 0) {
		one.walks = true;
		return one;
	}
	return values_share_field(one, other) ? one : (struct value){};
}

/* Of two views of one pointer, that of the larger object says more. */
static struct value value_prefer(struct value flowing, struct value declared)
{
	if (!flowing.target || !declared.target)
		return declared.target ? declared : flowing;

	Dwarf_Die flowing_type = flowing.target->type, declared_type = declared.target->type;

	if (type_is_same(&flowing_type, &declared_type)) {
		declared.target = flowing.target;
		declared.walks |= flowing.walks;
		return declared;
	}
	if (flowing.target->size > declared.target->size &&
	    (flowing.walks || (uint64_t)flowing.offset < flowing.target->size))
		return flowing;
	return declared;
}

static size_t place_of(const struct pointers *pointers, size_t index, uint8_t number)
{
	return index * pointers->decoder->register_count + number;
}

static struct value register_value(const struct pointers *pointers, size_t index, uint8_t number)
{
	if (number >= pointers->decoder->register_count)
		return (struct value){};
	return value_prefer(pointers->flowing[place_of(pointers, index, number)],
			    pointers->declared[place_of(pointers, index, number)]);
}

static struct value stack_address(struct pointers *pointers, size_t index,
				  const struct memory_access *access)
{
	GArray *locals = pointers->sources.locals;
	uint64_t address = pointers->sources.function->instructions[index].address;
	const struct frame_base *bases = pointers->frame_bases;
	int64_t distance = bases && bases[index].number == access->base ? bases[index].depth : 0;

	pointers->steps_left -= locals->len / 16;
	for (guint i = 0; i < locals->len; i++) {
		struct local *local = &g_array_index(locals, struct local, i);
		bool from_frame = local->base == LOCAL_BASE_FRAME && distance;

		if (!local->in_memory || address < local->low || address >= local->high ||
		    (local->base != access->base && !from_frame))
			continue;

		int64_t offset = access->displacement - local->addend - (from_frame ? distance : 0);

		if (offset >= 0 && (uint64_t)offset < type_size(&local->variable.type))
			return address_of(pointers, local->variable, offset,
					  (struct object_home){ .in_frame = true });
	}
	return (struct value){};
}

static struct value global_address(struct pointers *pointers, uint64_t address, bool near_start)
{
	const struct global *global = globals_at(pointers->sources.globals, address, false);

	if (!global || (near_start && address - global->address >= LEAST_PAGE_BYTES))
		return (struct value){};
	return address_of(pointers, global->variable, address - global->address,
			  (struct object_home){ global });
}

static struct value resolved(struct pointers *pointers, struct value value)
{
	return value.is_address ? global_address(pointers, value.offset, false) : value;
}

static struct value meet(struct pointers *pointers, struct value one, struct value other)
{
	if (one.is_address && other.is_address && one.offset == other.offset)
		return one;
	return value_meet(resolved(pointers, one), resolved(pointers, other));
}

/* The register's address in the file, plus a constant. */
static struct value address_plus(struct value base, int64_t constant)
{
	return __builtin_add_overflow(base.offset, constant, &base.offset) ? (struct value){}
									   : base;
}

/* An index steps through an array in the object if the pointer is at one, else through objects. */
static struct value value_indexed(struct value value)
{
	g_autoptr(GString) name = g_string_new(NULL);
	struct type_part part;
	uint64_t offset;

	if (!value_field(value, name, &part, &offset) || !part.in_array)
		value.walks = true;
	return value;
}

/* The sum that an operand makes before the instruction runs. */
static struct value operand_sum(struct pointers *pointers, size_t index,
				const struct memory_access *access)
{
	struct value held = register_value(pointers, index, access->base);
	struct value base = resolved(pointers, held);
	struct value scaled = resolved(pointers, register_value(pointers, index, access->index));
	struct value value = scaled.target ? scaled : base;
	bool is_indexed = access->index != REGISTER_NONE || access->scattered;
	int64_t offset;

	if (access->base == REGISTER_PC)
		return global_address(pointers, access->displacement, false);
	if (held.is_address && !is_indexed)
		return resolved(pointers, address_plus(held, access->displacement));
	if (access->segment != SEGMENT_FLAT || access->narrow ||
	    (scaled.target && (base.target || access->scale != 1)) ||
	    __builtin_add_overflow(base.offset + (int64_t)scaled.offset * access->scale,
				   access->displacement, &offset) ||
	    offset != (int32_t)offset)
		return (struct value){};
	value.offset = offset;
	if (!value.target && (access->base == pointers->decoder->frame_pointer ||
			      access->base == pointers->decoder->stack_pointer)) {
		struct value local = stack_address(pointers, index, access);

		value = local.target ? local : value;
	}
	if (!value.target && pointers->sources.fixed_addresses &&
	    access->displacement >= LEAST_FIXED_ADDRESS)
		value = global_address(pointers, offset, false);
	return is_indexed ? value_indexed(value) : value;
}

static struct value moved_value(struct pointers *pointers, size_t index,
				const struct register_move *move)
{
	const struct memory_access *source = &move->source;
	struct value base = move->is_page ? (struct value){ .is_address = true }
					  : register_value(pointers, index, source->base);

	if (base.is_address && !move->loads && !move->conditional && source->index == REGISTER_NONE)
		return address_plus(base, source->displacement);
	/* A constant that merely falls inside a large array is more likely a count. */
	if (!move->loads && source->base == REGISTER_NONE && source->index == REGISTER_NONE &&
	    pointers->sources.fixed_addresses && source->displacement >= LEAST_FIXED_ADDRESS)
		return global_address(pointers, source->displacement, true);

	struct value value = operand_sum(pointers, index, source);
	struct value old = register_value(pointers, index, move->target);

	if (move->loads) {
		g_autoptr(GString) name = g_string_new(NULL);
		struct type_part part;
		uint64_t offset;

		if (value_field(value, name, &part, &offset))
			value = value_of(pointers, name->str, part.pointee, 0);
		else
			value = (struct value){};
	}
	if (move->adds)
		return old.target && value.target ? (struct value){}
						  : value_indexed(old.target ? old : value);
	return move->conditional ? meet(pointers, old, value) : value;
}

static struct state state_after(struct pointers *pointers, size_t index)
{
	const struct function_code *function = pointers->sources.function;
	const struct instruction *instruction = &function->instructions[index];
	unsigned int lost = instruction->writes;
	struct state state = {};
	struct register_move moves[MAX_MOVES];

	if (instruction->flow == FLOW_CALL)
		lost |= ~pointers->decoder->kept_by_calls;
	for (uint8_t number = 0; number < pointers->decoder->register_count; number++)
		if (!(lost & REGISTER_MASK(number)))
			state.registers[number] = register_value(pointers, index, number);
	for (size_t i = pointers->decoder->decode_moves(function, instruction, moves); i-- > 0;)
		if (moves[i].target != pointers->decoder->stack_pointer)
			state.registers[moves[i].target] = moved_value(pointers, index, &moves[i]);
	return state;
}

static void flow_into(struct pointers *pointers, const struct instruction *instruction,
		      const struct state *state, GQueue *pending)
{
	size_t index = instruction - pointers->sources.function->instructions;
	bool is_first = !pointers->reached[index], changed = is_first;

	pointers->reached[index] = true;
	for (int number = 0; number < pointers->decoder->register_count; number++) {
		struct value *known = &pointers->flowing[place_of(pointers, index, number)];
		struct value met = is_first ? state->registers[number]
					    : meet(pointers, *known, state->registers[number]);

		changed |= met.target != known->target || met.walks != known->walks ||
			   met.is_address != known->is_address;
		*known = met;
	}
	if (changed)
		g_queue_push_tail(pending, GSIZE_TO_POINTER(index));
}

static void flow_from(struct pointers *pointers, const struct instruction *start)
{
	const struct function_code *function = pointers->sources.function;
	g_auto(GQueue) pending = G_QUEUE_INIT;

	flow_into(pointers, start, &(struct state){}, &pending);
	while (pending.length && (pointers->steps_left -= pointers->decoder->register_count) > 0) {
		size_t index = GPOINTER_TO_SIZE(g_queue_pop_head(&pending));
		const struct instruction *instruction = &function->instructions[index];
		const struct instruction *target = function_code_at(function, instruction->target);
		struct state state = state_after(pointers, index);

		if (deadline_has_passed(pointers->sources.deadline))
			pointers->steps_left = 0;
		if (target && instruction->flow != FLOW_CALL)
			flow_into(pointers, target, &state, &pending);
		if (index + 1 < function->count && instruction->flow != FLOW_JUMP &&
		    instruction->flow != FLOW_END)
			flow_into(pointers, instruction + 1, &state, &pending);
	}
}

/* A register may hold a pointer, a struct around one such as an iterator, or a piece of a struct.
 */
static struct value held_value(struct pointers *pointers, const struct local *local)
{
	g_autoptr(GString) name = g_string_new(local->variable.name);
	Dwarf_Die type = local->variable.type;
	struct type_part part;

	if (!type_find_part(&type, local->piece_offset, name, &part))
		return (struct value){};
	return value_of(pointers, name->str, part.pointee, -local->addend);
}

static void declare_local(struct pointers *pointers, const struct local *local)
{
	const struct function_code *function = pointers->sources.function;
	const struct instruction *first =
		function_code_at(function, MAX(local->low, function->address));

	/* stack_address finds those that lie in the frame. */
	if (!first || local->base >= pointers->decoder->register_count ||
	    local->base == pointers->decoder->stack_pointer ||
	    (local->base == pointers->decoder->frame_pointer && local->in_memory))
		return;

	struct value value = local->in_memory ? address_of(pointers, local->variable,
							   -local->addend, (struct object_home){})
					      : held_value(pointers, local);

	for (size_t i = first - function->instructions;
	     value.target && i < function->count &&
	     function->instructions[i].address < local->high && pointers->steps_left-- > 0;
	     i++) {
		struct value *known = &pointers->declared[place_of(pointers, i, local->base)];

		if (!known->target || value.target->size > known->target->size)
			*known = value;
	}
}

struct pointers *pointers_follow(const struct pointer_sources *sources)
{
	const struct function_code *function = sources->function;
	struct pointers *pointers = g_new0(struct pointers, 1);

	pointers->sources = *sources;
	pointers->decoder = function->decoder;
	pointers->targets = g_hash_table_new_full(target_hash, target_equal, g_free, NULL);
	if (function->count > MAX_INSTRUCTIONS)
		return pointers;
	pointers->steps_left = MAX_STEPS;
	pointers->declared = g_new0(struct value, place_of(pointers, function->count, 0));
	pointers->flowing = g_new0(struct value, place_of(pointers, function->count, 0));
	pointers->reached = g_new0(bool, function->count);
	pointers->frame_bases =
		sources->is_cold_part ? NULL : pointers->decoder->frame_bases(function);
	for (guint i = 0; i < sources->locals->len && !deadline_has_passed(sources->deadline); i++)
		declare_local(pointers, &g_array_index(sources->locals, struct local, i));
	/* What the entry does not lead to is reached by a jump table or an exception. */
	for (size_t i = 0; i < function->count; i++)
		if (!pointers->reached[i] && !function->instructions[i].is_padding)
			flow_from(pointers, &function->instructions[i]);
	return pointers;
}

void pointers_destroy(struct pointers *pointers)
{
	if (!pointers)
		return;
	g_hash_table_unref(pointers->targets);
	g_free(pointers->declared);
	g_free(pointers->flowing);
	g_free(pointers->reached);
	g_free(pointers->frame_bases);
	g_free(pointers);
}

bool pointers_place(struct pointers *pointers, const struct instruction *instruction,
		    const struct memory_access *access, struct typed_place *place)
{
	g_autoptr(GString) name = g_string_new(NULL);
	struct type_part part;

	if (pointers->steps_left <= 0)
		return false;

	struct value value = operand_sum(
		pointers, instruction - pointers->sources.function->instructions, access);

	if (!value_field(value, name, &part, &place->offset))
		return false;
	place->label = value.target->label;
	place->type = value.target->type;
	place->home = value.target->home;
	return true;
}
