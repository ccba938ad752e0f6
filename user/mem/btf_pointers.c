#include "mem/btf_pointers.h"

#include <bpf/btf.h>

#define MAX_INSTRUCTIONS 16384
#define MAX_DEPTH 32
#define MAX_OVERLAPPING 3

struct btf_functions {
	const struct btf *btf;
	GHashTable *prototypes; /* by name; NULL for a name that has several */
};

/* A pointer into a struct or a union. */
struct value {
	uint32_t record; /* its id, or 0 if the value is not known */
	int32_t offset;
};

struct state {
	struct value registers[MAX_GENERAL_REGISTERS];
	bool is_reached;
};

struct btf_pointers {
	const struct btf_functions *functions;
	const struct function_code *code;
	function_namer *name_of;
	void *context;
	struct state *states; /* before each instruction */
};

/* The innermost member at an offset. */
struct part {
	uint32_t type; /* 0 if the offset is not at its start, or members overlap */
	bool in_array;
};

struct btf_functions *btf_functions_create(const struct btf *btf)
{
	struct btf_functions *functions = g_new(struct btf_functions, 1);

	*functions = (struct btf_functions){ btf, g_hash_table_new(g_str_hash, g_str_equal) };
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		void *name =
			btf_is_func(type) ? (void *)btf__name_by_offset(btf, type->name_off) : NULL;

		if (name && !g_hash_table_insert(functions->prototypes, name,
						 (void *)btf__type_by_id(btf, type->type)))
			g_hash_table_insert(functions->prototypes, name, NULL);
	}
	return functions;
}

void btf_functions_destroy(struct btf_functions *functions)
{
	if (functions)
		g_hash_table_unref(functions->prototypes);
	g_free(functions);
}

/* A compiler's variant, such as "read.isra.0", may take other arguments. BTF lacks its name. */
static const struct btf_type *prototype_at(const struct btf_pointers *pointers, uint64_t address)
{
	const char *name = pointers->name_of(pointers->context, address);
	const struct btf_type *type =
		name ? g_hash_table_lookup(pointers->functions->prototypes, name) : NULL;

	return type && btf_is_func_proto(type) ? type : NULL;
}

/* Looks through typedefs and qualifiers. What is not known is void, whose id is 0. */
static uint32_t plain_id(const struct btf *btf, uint32_t id)
{
	int plain = btf__resolve_type(btf, id);

	return MAX(plain, 0);
}

static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	return btf__type_by_id(btf, plain_id(btf, id));
}

static struct value value_of_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = plain_type(btf, id);
	uint32_t pointee = btf_is_ptr(type) ? plain_id(btf, type->type) : 0;
	const struct btf_type *record = btf__type_by_id(btf, pointee);

	return (struct value){ btf_is_composite(record) && record->name_off ? pointee : 0 };
}

static bool member_holds(const struct btf *btf, const struct btf_type *record, int index,
			 uint64_t offset)
{
	uint64_t first_bit = btf_member_bit_offset(record, index);
	int64_t bits = btf_member_bitfield_size(record, index)
			       ?: 8 * btf__resolve_size(btf, btf_members(record)[index].type);

	return bits > 0 && first_bit < 8 * (offset + 1) && 8 * offset < first_bit + bits;
}

static bool find_part(const struct btf *btf, uint32_t id, uint64_t offset, int depth, GString *path,
		      struct part *part);

/* Members that overlap are named as ".{one|other}", and have a type only if they agree on it. */
static bool find_member(const struct btf *btf, const struct btf_type *record, uint64_t offset,
			int depth, GString *path, struct part *part)
{
	g_autoptr(GString) names = g_string_new(NULL);
	int found = 0;

	for (int i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *member = &btf_members(record)[i];
		uint64_t start = btf_member_bit_offset(record, i) / 8;
		struct part inner = { .in_array = part->in_array };

		if (!member_holds(btf, record, i, offset))
			continue;

		g_autoptr(GString) name = g_string_new(NULL);

		if (member->name_off)
			g_string_printf(name, ".%s", btf__name_by_offset(btf, member->name_off));
		if (!find_part(btf, member->type, offset - start, depth + 1, name, &inner) ||
		    !name->len)
			continue;
		if (found && plain_id(btf, inner.type) != plain_id(btf, part->type))
			inner.type = 0;
		*part = inner;
		if (++found <= MAX_OVERLAPPING + 1)
			g_string_append_printf(names, "%s%s", found > 1 ? "|" : "",
					       found > MAX_OVERLAPPING ? "…" : name->str + 1);
	}
	if (found)
		g_string_append_printf(path, found > 1 ? ".{%s}" : ".%s", names->str);
	return found;
}

/* False in padding. */
static bool find_part(const struct btf *btf, uint32_t id, uint64_t offset, int depth, GString *path,
		      struct part *part)
{
	const struct btf_type *type = plain_type(btf, id);

	if (depth > MAX_DEPTH)
		return false;
	if (btf_is_composite(type))
		return find_member(btf, type, offset, depth, path, part);
	if (btf_is_array(type)) {
		int64_t stride = btf__resolve_size(btf, btf_array(type)->type);

		g_string_append(path, "[]");
		part->in_array = true;
		return stride > 0 && find_part(btf, btf_array(type)->type, offset % stride,
					       depth + 1, path, part);
	}
	part->type = offset ? 0 : id;
	return true;
}

/* The sum of an operand, less its index. */
static struct value operand_base(const struct state *state, const struct memory_access *access)
{
	if (access->base >= MAX_GENERAL_REGISTERS || access->segment != SEGMENT_FLAT ||
	    access->narrow)
		return (struct value){};

	struct value value = state->registers[access->base];

	if (!value.record ||
	    __builtin_add_overflow(value.offset, access->displacement, &value.offset))
		return (struct value){};
	return value;
}

/* Outside its struct, as after container_of, a pointer has no field. An index needs an array. */
static bool find_operand(const struct btf *btf, const struct state *state,
			 const struct memory_access *access, GString *name, struct part *part)
{
	struct value value = operand_base(state, access);
	const struct btf_type *record = btf__type_by_id(btf, value.record);

	if (!value.record || value.offset < 0)
		return false;
	g_string_printf(name, "%s %s", btf_is_union(record) ? "union" : "struct",
			btf__name_by_offset(btf, record->name_off));
	return find_part(btf, value.record, value.offset, 0, name, part) &&
	       (access->index == REGISTER_NONE || part->in_array);
}

static struct value meet(struct value one, struct value other)
{
	return one.record == other.record && one.offset == other.offset ? one : (struct value){};
}

static struct value moved_value(const struct btf *btf, const struct state *state,
				const struct register_move *move)
{
	struct value value = {};

	if (move->loads && !move->adds) {
		g_autoptr(GString) name = g_string_new(NULL);
		struct part part = {};

		if (find_operand(btf, state, &move->source, name, &part))
			value = value_of_type(btf, part.type);
	} else if (!move->loads && move->source.index == REGISTER_NONE) {
		value = operand_base(state, &move->source);
	}
	return move->conditional ? meet(state->registers[move->target], value) : value;
}

static struct state state_after(const struct btf_pointers *pointers, size_t index)
{
	const struct instruction *instruction = &pointers->code->instructions[index];
	const struct arch_decoder *decoder = pointers->code->decoder;
	const struct btf *btf = pointers->functions->btf;
	const struct btf_type *callee = NULL;
	struct state state = pointers->states[index];
	uint32_t lost = instruction->writes;
	struct register_move moves[MAX_MOVES];

	if (instruction->flow == FLOW_CALL) {
		lost |= ~decoder->kept_by_calls;
		callee = instruction->target ? prototype_at(pointers, instruction->target) : NULL;
	}
	for (int number = 0; number < decoder->register_count; number++)
		if (lost & REGISTER_MASK(number))
			state.registers[number] = (struct value){};
	if (callee)
		state.registers[decoder->result] = value_of_type(btf, callee->type);
	for (size_t i = decoder->decode_moves(pointers->code, instruction, moves); i-- > 0;)
		state.registers[moves[i].target] =
			moved_value(btf, &pointers->states[index], &moves[i]);
	return state;
}

/* A struct that is passed or returned by value moves the later arguments. */
static struct state state_at_entry(const struct btf_pointers *pointers)
{
	const struct btf_type *prototype = prototype_at(pointers, pointers->code->address);
	const struct arch_decoder *decoder = pointers->code->decoder;
	const struct btf *btf = pointers->functions->btf;
	struct state state = { .is_reached = true };

	if (!prototype || btf_is_composite(plain_type(btf, prototype->type)))
		return state;
	for (int i = 0; i < btf_vlen(prototype) && i < decoder->argument_count; i++) {
		uint32_t type = btf_params(prototype)[i].type;

		if (btf_is_composite(plain_type(btf, type)) ||
		    btf__resolve_size(btf, type) > (int64_t)sizeof(uint64_t))
			break;
		state.registers[decoder->arguments[i]] = value_of_type(btf, type);
	}
	return state;
}

/* After the first, a way in can only take knowledge away, so loops come to rest. */
static void flow_into(struct btf_pointers *pointers, const struct instruction *instruction,
		      struct state state, GQueue *pending)
{
	size_t index = instruction - pointers->code->instructions;
	struct state *known = &pointers->states[index];

	for (int number = 0; known->is_reached && number < MAX_GENERAL_REGISTERS; number++)
		state.registers[number] = meet(known->registers[number], state.registers[number]);
	if (known->is_reached &&
	    !memcmp(known->registers, state.registers, sizeof(state.registers)))
		return;
	*known = state;
	g_queue_push_tail(pending, GSIZE_TO_POINTER(index));
}

struct btf_pointers *btf_pointers_follow(const struct btf_functions *functions,
					 const struct function_code *code, function_namer *name_of,
					 void *context)
{
	struct btf_pointers *pointers = g_new(struct btf_pointers, 1);
	g_auto(GQueue) pending = G_QUEUE_INIT;

	*pointers = (struct btf_pointers){ functions, code, name_of, context };
	if (!code->count || code->count > MAX_INSTRUCTIONS)
		return pointers;
	pointers->states = g_new0(struct state, code->count);
	flow_into(pointers, code->instructions, state_at_entry(pointers), &pending);
	while (pending.length) {
		size_t index = GPOINTER_TO_SIZE(g_queue_pop_head(&pending));
		const struct instruction *instruction = &code->instructions[index];
		const struct instruction *target = function_code_at(code, instruction->target);
		struct state state = state_after(pointers, index);

		if (target && instruction->flow != FLOW_CALL)
			flow_into(pointers, target, state, &pending);
		if (index + 1 < code->count && instruction_runs_on(instruction))
			flow_into(pointers, instruction + 1, state, &pending);
	}
	return pointers;
}

void btf_pointers_destroy(struct btf_pointers *pointers)
{
	if (pointers)
		g_free(pointers->states);
	g_free(pointers);
}

char *btf_pointers_field(const struct btf_pointers *pointers, const struct instruction *instruction,
			 const struct memory_access *access)
{
	g_autoptr(GString) name = g_string_new(NULL);
	struct part part = {};

	if (!pointers->states ||
	    !find_operand(pointers->functions->btf,
			  &pointers->states[instruction - pointers->code->instructions], access,
			  name, &part))
		return NULL;
	return g_string_free(g_steal_pointer(&name), false);
}
