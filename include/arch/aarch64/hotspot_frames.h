/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What runtimes/hotspot/steps.h needs to know of HotSpot's frames on arm64. A frame ends with a
 * record of the caller's x29 and the return address. Until that is stored, and once it is loaded
 * again, they are in x29 and x30. The instructions around the pc tell which.
 */
#pragma once

#include "arch/aarch64/registers.h"
#include "runtimes/hotspot/returns.h"

/* An interpreted frame, from its lowest fixed word to its return address. */
struct hotspot_interpreted {
	uint64_t monitors, bytecode, locals, cache, mirror, extended_sp, profile, method, last_sp;
	uint64_t caller_sp, caller_fp, return_address;
};

#define HOTSPOT_FIXED_BYTES offsetof(struct hotspot_interpreted, caller_fp)
#define HOTSPOT_BYTECODE_REGISTER UNWIND_X22
/* From this version the interpreter gets its caller's stack pointer in x19, and before in x13. */
#define HOTSPOT_CALLER_SP_IN_X19 20
#define HOTSPOT_RECORD_BYTES 16
#define HOTSPOT_MOST_STUB_BYTES 4096

#define HOTSPOT_STEPS_BACK (HOTSPOT_BYTES_BEFORE_PC / 4)
#define HOTSPOT_STEPS_AHEAD 20
#define HOTSPOT_STEPS_OF_EXIT 5
#define HOTSPOT_STEPS_OF_ENTRY (HOTSPOT_BYTES_FROM_PC / 4)

/* Whole instructions. */
#define A64_RETURN 0xd65f03c0
#define A64_SP_FROM_X29 0x910003bf
#define A64_SP_FROM_X20 0x9100029f
#define A64_ALIGNED_SP_FROM_X20 0x927cee9f
#define A64_X20_FROM_X9 0xaa0903f4
#define A64_X20_FROM_SP 0x910003f4
#define A64_X13_FROM_SP 0x910003ed
#define A64_X19_FROM_SP 0x910003f3
#define A64_PUSH_RECORD 0xa9bf7bfd
#define A64_POP_RECORD 0xa8c17bfd
/* stp xzr, x13, [sp, #64], and the same with x19: the last that a step needs of a new frame. */
#define A64_STORE_X13 0xa90437ff
#define A64_STORE_X19 0xa9044fff

/* Kinds of instructions. */
#define A64_MATCHES(word, mask, bits) (((word) & (mask)) == (bits))
#define A64_IS_DATA(word) A64_MATCHES(word, 0xffff0000, 0)
#define A64_IS_TRAP(word) A64_MATCHES(word, 0xff000000, 0xd4000000)
#define A64_IS_B(word) A64_MATCHES(word, 0xfc000000, 0x14000000)
#define A64_IS_BL(word) A64_MATCHES(word, 0xfc000000, 0x94000000)
#define A64_IS_BR_OR_RET(word) A64_MATCHES(word, 0xffbffc1f, 0xd61f0000)
#define A64_IS_BLR(word) A64_MATCHES(word, 0xfffffc1f, 0xd63f0000)
#define A64_IS_B_COND(word) A64_MATCHES(word, 0xff000010, 0x54000000)
#define A64_IS_CBZ(word) A64_MATCHES(word, 0x7e000000, 0x34000000) /* or cbnz */
#define A64_IS_CMP(word)                                                                           \
	(A64_MATCHES(word, 0x7f00001f, 0x6b00001f) || A64_MATCHES(word, 0x3f80001f, 0x3100001f))
#define A64_IS_X29_FROM_SP(word) A64_MATCHES(word, 0xffc003ff, 0x910003fd)
#define A64_IS_STP_OF_RECORD(word) A64_MATCHES(word, 0xfe407fff, 0xa8007bfd)
#define A64_IS_LDP_OF_RECORD(word) A64_MATCHES(word, 0xfe407fff, 0xa8407bfd)
/* These move sp by a number in the instruction. */
#define A64_IS_ADD_TO_SP(word) A64_MATCHES(word, 0xbf8003ff, 0x910003ff) /* or sub */
#define A64_IS_PAIR_MOVING_SP(word) A64_MATCHES(word, 0x3a8003e0, 0x288003e0)
#define A64_IS_WORD_MOVING_SP(word) A64_MATCHES(word, 0x3b2007e0, 0x380007e0)
/* add, sub or and into sp; and vectors that are loaded or stored with a step of sp. */
#define A64_WRITES_SP(word)                                                                        \
	(A64_MATCHES(word, 0xbf80001f, 0x9100001f) || A64_MATCHES(word, 0xbfe0001f, 0x8b20001f) || \
	 A64_MATCHES(word, 0xff80001f, 0x9200001f) || A64_MATCHES(word, 0xbe8003e0, 0x0c8003e0))

SHARED_INLINE int64_t a64_signed_bits(uint32_t word, uint32_t low, uint32_t count)
{
	return (int64_t)((uint64_t)word << (64 - low - count)) >> (64 - count);
}

SHARED_INLINE bool a64_is_call(uint32_t word)
{
	return A64_IS_BL(word) || A64_IS_BLR(word);
}

/* Whether what follows it is reached only by a jump. */
SHARED_INLINE bool a64_ends_flow(uint32_t word)
{
	return A64_IS_B(word) || A64_IS_BR_OR_RET(word) || A64_IS_TRAP(word) || A64_IS_DATA(word);
}

/* What it adds to sp, if that is in the instruction. */
SHARED_INLINE int64_t a64_sp_change(uint32_t word)
{
	if (A64_IS_ADD_TO_SP(word)) {
		int64_t bytes = (int64_t)(word >> 10 & 0xfff) << 12 * (word >> 22 & 1);

		return word >> 30 & 1 ? -bytes : bytes;
	}
	if (A64_IS_PAIR_MOVING_SP(word))
		return a64_signed_bits(word, 15, 7) *
		       (4L << (word >> 26 & 1 ? word >> 30 : word >> 31));
	return A64_IS_WORD_MOVING_SP(word) ? a64_signed_bits(word, 12, 9) : 0;
}

/* From the sp before a load or store of the record, to the record's end. */
SHARED_INLINE int64_t a64_record_end(uint32_t word)
{
	bool adds_first = word >> 24 & 1;

	return adds_first * 8 * a64_signed_bits(word, 15, 7) + HOTSPOT_RECORD_BYTES;
}

/* What cannot be read counts as data. */
SHARED_INLINE void hotspot_read_instructions(struct hotspot_walk *walk, uint32_t ahead)
{
	uint64_t bytes = HOTSPOT_BYTES_BEFORE_PC + 4UL * ahead;

	if (!runtime_read(&walk->common, &walk->instructions, bytes,
			  walk->at.pc - HOTSPOT_BYTES_BEFORE_PC))
		walk->instructions.words[HOTSPOT_BYTES_BEFORE_PC / 8 - 1] =
			walk->instructions.words[HOTSPOT_BYTES_BEFORE_PC / 8] = 0;
}

/* So many after the pc. */
SHARED_INLINE uint32_t hotspot_instruction(const struct hotspot_walk *walk, int64_t index)
{
	return walk->instructions
		.halves[(uint64_t)(HOTSPOT_STEPS_BACK + index) % (HOTSPOT_INSTRUCTION_BYTES / 4)];
}

/* To the caller that x29 and x30 still tell. */
RUNTIME_FUNCTION int hotspot_return_by_link(struct hotspot_walk *walk, uint64_t sp,
					    uint32_t is_method)
{
	if (!walk || !walk->is_interrupted || !walk->link)
		return STACK_NO_UNWIND_DATA;
	return hotspot_return(walk, (struct native_frame){ walk->link, sp, walk->at.fp },
			      is_method);
}

enum hotspot_entering {
	HOTSPOT_NOT_ENTERING,
	HOTSPOT_BEFORE_X29, /* is set to the new frame */
	HOTSPOT_AFTER_X29,
};

/* Each piece of the interpreter starts with its size, so the search stays in the pc's own. */
RUNTIME_FUNCTION int hotspot_entering(struct hotspot_walk *walk)
{
	int stage = HOTSPOT_AFTER_X29;

	for (int i = 0; walk && i < HOTSPOT_STEPS_OF_ENTRY; i++) {
		uint32_t word = hotspot_instruction(walk, i);

		if (word == A64_STORE_X13 || word == A64_STORE_X19)
			return stage;
		if (A64_IS_DATA(word))
			break;
		if (A64_IS_X29_FROM_SP(word))
			stage = HOTSPOT_BEFORE_X29;
	}
	return HOTSPOT_NOT_ENTERING;
}

/* The caller's sp if the interpreter has popped its frame and has yet to restore that; else 0. */
RUNTIME_FUNCTION uint64_t hotspot_sp_on_leaving(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;

	const uint64_t *registers = walk->common.registers.general;
	uint64_t sp = registers[UNWIND_X20];

	for (int i = 0; i < HOTSPOT_STEPS_OF_EXIT; i++) {
		uint32_t word = hotspot_instruction(walk, i);

		if (word == A64_POP_RECORD || a64_ends_flow(word))
			break;
		if (word == A64_X20_FROM_X9)
			sp = registers[UNWIND_X9];
		if (word == A64_ALIGNED_SP_FROM_X20 || word == A64_SP_FROM_X20)
			return sp & ~15UL;
	}
	return 0;
}

/* As a method's entry in the interpreter is given it. */
SHARED_INLINE uint64_t hotspot_given_sp(const struct hotspot_walk *walk)
{
	const uint64_t *registers = walk->common.registers.general;

	return walk->layout.version < HOTSPOT_CALLER_SP_IN_X19 ? registers[UNWIND_X13]
							       : registers[UNWIND_X19];
}

/* A few methods, such as Math.sqrt, get none. x29's frame then returns elsewhere than x30 says. */
SHARED_INLINE bool hotspot_is_without_frame(struct hotspot_walk *walk)
{
	return hotspot_heap_of(walk, walk->link) && !hotspot_is_interpreter(walk, walk->link) &&
	       walk->link != hotspot_return_address(walk, walk->at.fp);
}

/*
 * As the interpreter enters or leaves a method, x29 is the caller's, which compiled code may have
 * left at any value. Returns STACK_AT_JIT_CODE if x29 does lead to the frame.
 */
RUNTIME_FUNCTION int hotspot_step_between_frames(struct hotspot_walk *walk)
{
	if (!walk)
		return STACK_AT_JIT_CODE;
	hotspot_read_instructions(walk, HOTSPOT_STEPS_OF_ENTRY);

	uint64_t caller_sp = hotspot_given_sp(walk), left_sp = hotspot_sp_on_leaving(walk);
	int stage = hotspot_entering(walk);

	if (stage != HOTSPOT_NOT_ENTERING) {
		if (stage == HOTSPOT_AFTER_X29)
			walk->at.fp = hotspot_word(walk, walk->at.fp);
		if (hotspot_identify_method(walk, walk->common.registers.general[UNWIND_X12]))
			walk->frame = hotspot_method_frame(walk, 0);
	} else if (hotspot_instruction(walk, 0) == A64_RETURN) {
		caller_sp = walk->at.sp;
	} else if (left_sp) {
		caller_sp = left_sp;
	} else if (!hotspot_is_without_frame(walk)) {
		return STACK_AT_JIT_CODE;
	}
	return hotspot_return_by_link(walk, hotspot_caller_sp(walk, walk->link, caller_sp), true);
}

/* Where the caller's x29 and the return address are. */
enum hotspot_built {
	HOTSPOT_BUILT_UNKNOWN, /* in a whole frame, below which walk->rise bytes are pushed */
	HOTSPOT_BUILT_NOTHING, /* in registers; the caller's sp is walk->rise above */
	HOTSPOT_BUILT_RECORD,  /* on the stack, where the frame ends walk->rise above */
	HOTSPOT_LOOK_FURTHER,
};

/* Follows one of the coming instructions. Returns an enum hotspot_built. */
RUNTIME_FUNCTION int hotspot_follow(struct hotspot_walk *walk, uint32_t word, uint32_t has_link)
{
	if (!walk)
		return HOTSPOT_BUILT_UNKNOWN;
	if (word == A64_RETURN)
		return has_link ? HOTSPOT_BUILT_NOTHING : HOTSPOT_BUILT_UNKNOWN;
	if (A64_IS_STP_OF_RECORD(word) || A64_IS_LDP_OF_RECORD(word)) {
		walk->rise += a64_record_end(word);
		if (A64_IS_LDP_OF_RECORD(word))
			return HOTSPOT_BUILT_RECORD;
		return has_link ? HOTSPOT_BUILT_NOTHING : HOTSPOT_BUILT_UNKNOWN;
	}
	if (word == A64_SP_FROM_X29) {
		walk->rise = (int64_t)(walk->at.fp - walk->at.sp);
		return HOTSPOT_LOOK_FURTHER;
	}

	int64_t change = a64_sp_change(word);

	if (a64_ends_flow(word) || (!change && A64_WRITES_SP(word)))
		return HOTSPOT_BUILT_UNKNOWN;
	walk->rise += change;
	if (walk->rise > walk->most_rise)
		walk->most_rise = walk->rise;
	return HOTSPOT_LOOK_FURTHER;
}

/* All ways on from the pc agree about the frame, so this takes no branch. */
RUNTIME_FUNCTION int hotspot_built_by_what_comes(struct hotspot_walk *walk)
{
	if (!walk)
		return HOTSPOT_BUILT_UNKNOWN;

	bool has_link = walk->is_interrupted;
	uint32_t next = hotspot_instruction(walk, 0);

	if (A64_IS_STP_OF_RECORD(hotspot_instruction(walk, -1)) && A64_IS_X29_FROM_SP(next)) {
		walk->rise = (next >> 10 & 0xfff) + HOTSPOT_RECORD_BYTES;
		return HOTSPOT_BUILT_RECORD;
	}
	walk->rise = walk->most_rise = 0;
	for (int i = 0; i < HOTSPOT_STEPS_AHEAD; i++) {
		uint32_t word = hotspot_instruction(walk, i);
		int built = hotspot_follow(walk, word, has_link);

		if (built == HOTSPOT_BUILT_UNKNOWN)
			break;
		if (built != HOTSPOT_LOOK_FURTHER)
			return built;
		has_link &= !a64_is_call(word);
	}
	walk->rise = walk->most_rise;
	return HOTSPOT_BUILT_UNKNOWN;
}

/* For an interrupted frame that is left by a jump, or whose prologue goes on after the record. */
RUNTIME_FUNCTION int hotspot_built_by_what_came(struct hotspot_walk *walk, uint64_t offset,
						uint32_t is_in_prologue)
{
	bool has_moved_sp = false;

	for (uint32_t back = 1; walk && back <= HOTSPOT_STEPS_BACK && back <= offset / 4; back++) {
		uint32_t word = hotspot_instruction(walk, -(int64_t)back);

		if (word == A64_POP_RECORD && has_moved_sp)
			return HOTSPOT_BUILT_UNKNOWN;
		if (A64_IS_LDP_OF_RECORD(word))
			return HOTSPOT_BUILT_NOTHING;
		if (word == A64_PUSH_RECORD && !has_moved_sp) {
			walk->rise = HOTSPOT_RECORD_BYTES;
			return HOTSPOT_BUILT_RECORD;
		}
		if (A64_IS_STP_OF_RECORD(word) || a64_is_call(word) ||
		    (!is_in_prologue && a64_ends_flow(word)))
			return HOTSPOT_BUILT_UNKNOWN;
		has_moved_sp |= A64_WRITES_SP(word) || a64_sp_change(word);
	}
	return is_in_prologue ? HOTSPOT_BUILT_NOTHING : HOTSPOT_BUILT_UNKNOWN;
}

/* Returns an enum hotspot_built for the walk's blob. A frame that called a method is whole. */
RUNTIME_FUNCTION int hotspot_built(struct hotspot_walk *walk)
{
	if (!walk)
		return HOTSPOT_BUILT_UNKNOWN;
	walk->rise = 0;
	if (walk->callee_is_method)
		return HOTSPOT_BUILT_UNKNOWN;
	hotspot_read_instructions(walk, HOTSPOT_STEPS_AHEAD);

	int built = hotspot_built_by_what_comes(walk);
	int64_t bytes = hotspot_frame_bytes(walk);
	int64_t offset = (int64_t)(walk->at.pc - hotspot_blob_place(walk, HOTSPOT_BLOB_CODE));

	if (built == HOTSPOT_BUILT_RECORD && bytes > 0 && walk->rise >= bytes) {
		walk->rise -= bytes;
		return HOTSPOT_BUILT_UNKNOWN;
	}
	if (built != HOTSPOT_BUILT_UNKNOWN || !walk->is_interrupted)
		return built;
	return hotspot_built_by_what_came(
		walk, offset,
		bytes > 0 &&
			offset < (int16_t)hotspot_blob_member(walk, HOTSPOT_BLOB_FRAME_COMPLETE));
}

/*
 * A loop has its safepoint just before its last test, so what the compiler has recorded next lies
 * beyond the loop. From that test, or any other jump back, this gives the place that it leads to.
 */
RUNTIME_FUNCTION uint64_t hotspot_pc_after_jump(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;

	int64_t index = A64_IS_CMP(hotspot_instruction(walk, 0));
	uint32_t jump = hotspot_instruction(walk, index);

	if (A64_IS_B(jump))
		index += a64_signed_bits(jump, 0, 26);
	else if (A64_IS_B_COND(jump) || A64_IS_CBZ(jump))
		index += a64_signed_bits(jump, 5, 19);

	uint64_t target = walk->at.pc + 4 * index;

	return index < 0 && hotspot_blob_holds(walk, target) ? target : walk->at.pc;
}

/* For a blob that tells the size of its frame. */
RUNTIME_FUNCTION int hotspot_return_by_size(struct hotspot_walk *walk, uint32_t built,
					    uint32_t is_method)
{
	if (!walk)
		return STACK_BAD_ADDRESS;

	uint64_t bytes = hotspot_frame_bytes(walk), sp = walk->at.sp + walk->rise;

	if (built == HOTSPOT_BUILT_RECORD)
		return hotspot_return_at(walk, sp, true, is_method);
	if (built == HOTSPOT_BUILT_NOTHING || !bytes)
		return hotspot_return_by_link(walk, sp, is_method);
	/* A stub that saves the registers fills its frame by steps, once x29 points into it. */
	if (!is_method && walk->at.fp - walk->at.sp < bytes)
		return hotspot_return_by_fp(walk, false);
	return hotspot_return_at(walk, sp + bytes, true, is_method);
}

/* The first four letters of the names of blobs whose code jumps on, and has no frame. */
#define HOTSPOT_NAME(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)
#define HOTSPOT_VTABLE_CHUNKS HOTSPOT_NAME('v', 't', 'a', 'b')
#define HOTSPOT_INLINE_CACHES HOTSPOT_NAME('I', 'n', 'l', 'i')
#define HOTSPOT_HANDLE_ADAPTERS HOTSPOT_NAME('M', 'e', 't', 'h')
#define HOTSPOT_CALL_ADAPTERS HOTSPOT_NAME('I', '2', 'C', '/')

SHARED_INLINE bool hotspot_follows_call(struct hotspot_walk *walk, uint64_t address)
{
	return a64_is_call(hotspot_read(walk, address - 4, 4));
}

/*
 * The adapter from compiled code to the interpreter copies sp for it, and makes room for the
 * arguments. It ends by pointing x20 at them. Returns the caller's sp.
 */
RUNTIME_FUNCTION uint64_t hotspot_sp_in_adapter(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;
	hotspot_read_instructions(walk, HOTSPOT_STEPS_OF_ENTRY);
	for (int i = -2; i < HOTSPOT_STEPS_OF_ENTRY; i++) {
		uint32_t word = hotspot_instruction(walk, i);

		if (word == A64_X20_FROM_SP)
			return walk->is_leaf ? hotspot_given_sp(walk) : 0;
		/* It has a frame while it patches its caller. */
		if (i >= 0 && (word == A64_POP_RECORD || a64_is_call(word)))
			break;
		if (i >= 0 && (word == A64_X13_FROM_SP || word == A64_X19_FROM_SP ||
			       word == A64_PUSH_RECORD || a64_ends_flow(word)))
			return walk->at.sp + walk->rise;
	}
	return 0;
}

/* Such a stub keeps a frame pointer, or has no frame. */
RUNTIME_FUNCTION int hotspot_return_from_unsized(struct hotspot_walk *walk)
{
	if (!walk)
		return STACK_BAD_ADDRESS;

	uint64_t name = hotspot_read(walk, hotspot_blob_member(walk, HOTSPOT_BLOB_NAME), 4);
	uint64_t link = walk->link, saved = hotspot_return_address(walk, walk->at.fp);
	bool has_link = walk->is_interrupted && !hotspot_blob_holds(walk, link);

	if (has_link && (name == HOTSPOT_VTABLE_CHUNKS || name == HOTSPOT_INLINE_CACHES ||
			 name == HOTSPOT_HANDLE_ADAPTERS))
		return hotspot_return_by_link(walk, walk->at.sp, true);
	/* Only a compiled caller needs its sp. */
	if (has_link && name == HOTSPOT_CALL_ADAPTERS) {
		bool is_compiled =
			!hotspot_is_interpreter(walk, link) && link != walk->vm.call_stub_return;

		return hotspot_return_by_link(
			walk, is_compiled ? hotspot_sp_in_adapter(walk) : walk->at.sp, true);
	}

	bool has_record = walk->at.fp - walk->at.sp < HOTSPOT_MOST_STUB_BYTES &&
			  hotspot_follows_call(walk, saved);

	if (has_link && (!has_record || link != saved))
		return hotspot_follows_call(walk, link)
			       ? hotspot_return_by_link(walk, walk->at.sp + walk->rise, false)
			       : STACK_NO_UNWIND_DATA;
	return has_record ? hotspot_return_by_fp(walk, false) : STACK_NO_UNWIND_DATA;
}
