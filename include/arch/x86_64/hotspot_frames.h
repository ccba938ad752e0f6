/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What runtimes/hotspot/steps.h needs to know of HotSpot's frames on x86-64. */
#pragma once

#include "arch/x86_64/registers.h"
#include "runtimes/hotspot/returns.h"

/* An interpreted frame, from its lowest fixed word to its return address. */
struct hotspot_interpreted {
	uint64_t monitors, bytecode, locals, cache, profile, mirror, method, last_sp, caller_sp;
	uint64_t caller_fp, return_address;
};

#define HOTSPOT_FIXED_BYTES offsetof(struct hotspot_interpreted, caller_fp)
#define HOTSPOT_BYTECODE_REGISTER UNWIND_R13
/* Of what a stub may have pushed. */
#define HOTSPOT_MOST_PUSHES 8

/* Instructions, or their first bytes, as little-endian numbers. */
#define X86_PUSH_RBP 0x55
#define X86_POP_RBP 0x5d
#define X86_POP_R13 0x5d41
#define X86_LEAVE 0xc9
#define X86_RET 0xc3
#define X86_CALL 0xe8
#define X86_JMP 0xe9
#define X86_SHORT_JMP 0xeb
#define X86_JCC 0x800f /* these three have four more bits */
#define X86_SHORT_JCC 0x70
#define X86_REX 0x40
#define X86_TEST 0x85
#define X86_CMP 0x3b
#define X86_WITH_BYTE 0x83 /* arithmetic with a number; without bit 1 that has four bytes */
#define X86_MOV_RBP_RSP 0xec8b48
#define X86_SUB_RSP 0xec8148 /* these two have bit 9 set with a short operand */
#define X86_ADD_RSP 0xc48148
#define X86_SHORT_OPERAND 0x200
#define X86_STACK_BANG 0x248489 /* mov %eax, OFFSET(%rsp) */

SHARED_INLINE bool x86_starts(uint64_t bytes, uint64_t start, uint32_t count)
{
	return (bytes ^ start) << (64 - 8 * count) == 0;
}

SHARED_INLINE bool x86_is_sub_rsp(uint64_t bytes)
{
	return x86_starts(bytes & ~X86_SHORT_OPERAND, X86_SUB_RSP, 3);
}

/*
 * As the interpreter enters or leaves a method, rbp is the caller's, which compiled code may have
 * left at any value. r13 is then the caller's stack pointer, or the return address. Returns
 * STACK_AT_JIT_CODE if rbp does lead to the frame.
 */
RUNTIME_FUNCTION int hotspot_step_between_frames(struct hotspot_walk *walk)
{
	if (!walk)
		return STACK_AT_JIT_CODE;

	const uint64_t *registers = walk->common.registers.general;
	uint64_t r13 = registers[UNWIND_R13], rbx = registers[UNWIND_RBX];
	struct native_frame caller = { hotspot_word(walk, walk->at.sp), rbx, walk->at.fp };

	if (x86_starts(hotspot_word(walk, walk->at.pc), X86_POP_R13, 2))
		return hotspot_return(walk, caller, true);
	if (hotspot_heap_of(walk, r13) && !hotspot_is_interpreter(walk, r13)) {
		caller.pc = r13;
		return hotspot_return(walk, caller, true);
	}
	if (walk->at.fp - walk->at.sp < HOTSPOT_FIXED_BYTES) {
		/* The frame has begun. Its first word is the caller's stack pointer. */
		caller = (struct native_frame){
			hotspot_word(walk, walk->at.fp + 8),
			walk->at.fp == walk->at.sp ? r13 : hotspot_word(walk, walk->at.fp - 8),
			hotspot_word(walk, walk->at.fp),
		};
	} else if (r13 - walk->at.sp < HOTSPOT_MOST_FRAME_BYTES) {
		/* The return address is in rax while the locals are cleared. */
		if (!hotspot_heap_of(walk, caller.pc))
			caller.pc = registers[UNWIND_RAX];
		caller.sp = r13;
	} else {
		return STACK_AT_JIT_CODE;
	}
	if (hotspot_identify_method(walk, rbx))
		walk->frame = hotspot_method_frame(walk, 0);
	return hotspot_return(walk, caller, true);
}

/* How much of a frame is on the stack, above its return address. */
enum hotspot_built {
	HOTSPOT_BUILT_UNKNOWN,
	HOTSPOT_BUILT_NOTHING,
	HOTSPOT_BUILT_RBP,
	HOTSPOT_BUILT_ROOM, /* all, but rbp may not be stored yet, and is still the caller's */
};

/* Reads the instructions around the pc, and knows those that make and take down a frame. */
RUNTIME_FUNCTION int hotspot_built_by_instruction(struct hotspot_walk *walk)
{
	if (!walk)
		return HOTSPOT_BUILT_UNKNOWN;
	runtime_read(&walk->common, &walk->instructions, sizeof(walk->instructions),
		     walk->at.pc - HOTSPOT_BYTES_BEFORE_PC);

	uint64_t before = walk->instructions.words[HOTSPOT_BYTES_BEFORE_PC / 8 - 1];
	uint64_t next = walk->instructions.words[HOTSPOT_BYTES_BEFORE_PC / 8];
	uint8_t last = before >> 56;

	if (x86_starts(next, X86_POP_RBP, 1) ||
	    (last == X86_PUSH_RBP &&
	     (x86_starts(next, X86_MOV_RBP_RSP, 3) || x86_is_sub_rsp(next))) ||
	    (before >> 32 == ((uint64_t)X86_MOV_RBP_RSP << 8 | X86_PUSH_RBP) &&
	     x86_is_sub_rsp(next)))
		return HOTSPOT_BUILT_RBP;
	if (x86_starts(next, X86_RET, 1) || x86_starts(next, X86_PUSH_RBP, 1) ||
	    (x86_starts(next, X86_STACK_BANG, 3) && next >> 55 & 1))
		return HOTSPOT_BUILT_NOTHING;
	/* The test for a safepoint or an exception that follows an epilogue, or its jump. */
	if ((last == X86_POP_RBP &&
	     (x86_starts(before, X86_ADD_RSP, 3) ||
	      x86_starts(before >> 24, X86_ADD_RSP | X86_SHORT_OPERAND, 3))) ||
	    (last == X86_LEAVE && x86_starts(next & ~X86_SHORT_OPERAND, 0x087f8149, 4)) ||
	    (x86_starts(next & ~0xf00UL, X86_JCC, 2) && x86_starts(next >> 48, X86_RET, 1)))
		return HOTSPOT_BUILT_NOTHING;
	return HOTSPOT_BUILT_UNKNOWN;
}

/* Before the frame is complete: whether the prologue has made room for it. */
RUNTIME_FUNCTION int hotspot_built_in_prologue(struct hotspot_walk *walk, uint64_t offset)
{
	uint64_t bytes = 0;

	for (uint32_t back = 1; walk && back <= HOTSPOT_BYTES_BEFORE_PC && back <= offset; back++) {
		bytes = bytes << 8 | walk->instructions.bytes[HOTSPOT_BYTES_BEFORE_PC - back];
		if (x86_is_sub_rsp(bytes))
			return HOTSPOT_BUILT_ROOM;
	}
	return HOTSPOT_BUILT_NOTHING;
}

/* The bytes that the next instructions pop: what a check of a type has pushed for a while. */
RUNTIME_FUNCTION uint64_t hotspot_popped_bytes(struct hotspot_walk *walk)
{
	uint64_t next = walk ? walk->instructions.words[HOTSPOT_BYTES_BEFORE_PC / 8] : 0, bytes = 0;

	for (; bytes < 32; bytes += 8, next >>= 8) {
		next >>= x86_starts(next, 0x41, 1) ? 8 : 0;
		if (!x86_starts(next & ~7UL, 0x58, 1))
			break;
	}
	return bytes;
}

/* The length of a comparison of a register with another or with a number; else 0. */
RUNTIME_FUNCTION uint64_t x86_comparison_bytes(uint64_t next)
{
	uint64_t prefix = x86_starts(next & ~0xfUL, X86_REX, 1);
	uint8_t operation = next >> 8 * prefix, operands = next >> (8 * prefix + 8);

	if (operands >= 0xc0 && (operation == X86_TEST || operation == X86_CMP))
		return prefix + 2;
	if (operands >= 0xf8 && (operation | 2) == X86_WITH_BYTE)
		return prefix + (operation == X86_WITH_BYTE ? 3 : 6);
	return 0;
}

/*
 * A loop has its safepoint just before its last test, so what the compiler has recorded next lies
 * beyond the loop. From that test, or any other jump back, this gives the place that it leads to.
 */
RUNTIME_FUNCTION uint64_t hotspot_pc_after_jump(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;

	uint64_t pc = walk->at.pc;
	uint64_t at =
		pc + x86_comparison_bytes(walk->instructions.words[HOTSPOT_BYTES_BEFORE_PC / 8]);
	uint64_t jump = hotspot_word(walk, at), target = pc;

	if (x86_starts(jump & ~0xfUL, X86_SHORT_JCC, 1) || x86_starts(jump, X86_SHORT_JMP, 1))
		target = at + 2 + (int8_t)(jump >> 8);
	else if (x86_starts(jump & ~0xf00UL, X86_JCC, 2))
		target = at + 6 + (int32_t)(jump >> 16);
	else if (x86_starts(jump, X86_JMP, 1))
		target = at + 5 + (int32_t)(jump >> 8);
	return target < pc && hotspot_blob_holds(walk, target) ? target : pc;
}

/* Returns an enum hotspot_built for the walk's blob. A frame that called a method is whole. */
RUNTIME_FUNCTION int hotspot_built(struct hotspot_walk *walk)
{
	if (!walk || walk->callee_is_method)
		return HOTSPOT_BUILT_UNKNOWN;

	int built = hotspot_built_by_instruction(walk);
	int64_t offset = (int64_t)(walk->at.pc - hotspot_blob_place(walk, HOTSPOT_BLOB_CODE));

	if (built == HOTSPOT_BUILT_UNKNOWN && walk->is_interrupted &&
	    offset < (int16_t)hotspot_blob_member(walk, HOTSPOT_BLOB_FRAME_COMPLETE))
		return hotspot_built_in_prologue(walk, offset);
	return built;
}

/* For a blob that tells the size of its frame. */
RUNTIME_FUNCTION int hotspot_return_by_size(struct hotspot_walk *walk, uint32_t built,
					    uint32_t is_method)
{
	if (!walk)
		return STACK_BAD_ADDRESS;

	uint64_t bytes = hotspot_frame_bytes(walk);

	if (built == HOTSPOT_BUILT_RBP)
		return hotspot_return_at(walk, walk->at.sp + 16, true, is_method);
	if (built == HOTSPOT_BUILT_NOTHING || !bytes)
		return hotspot_return_at(walk, walk->at.sp + 8, false, is_method);
	if (!walk->callee_is_method)
		bytes += hotspot_popped_bytes(walk);
	return hotspot_return_at(walk, walk->at.sp + bytes, built != HOTSPOT_BUILT_ROOM, is_method);
}

enum hotspot_call {
	HOTSPOT_NO_CALL,
	HOTSPOT_INDIRECT_CALL,
	HOTSPOT_CALL_OF_BLOB,
};

/* What comes before the address that this word of the stack holds. */
RUNTIME_FUNCTION int hotspot_call_before(struct hotspot_walk *walk, uint64_t place)
{
	if (!walk)
		return HOTSPOT_NO_CALL;

	uint64_t address = hotspot_word(walk, place), before = hotspot_word(walk, address - 8);

	if (x86_starts(before >> 24, X86_CALL, 1) &&
	    hotspot_blob_holds(walk, address + (int32_t)(before >> 32)))
		return HOTSPOT_CALL_OF_BLOB;
	/* Through a register, what one points at, or a variable. */
	bool is_indirect =
		(before >> 48 & ~0xc700UL) == 0x10ff || x86_starts(before >> 16, 0x15ff, 2);

	return is_indirect && address != walk->vm.call_stub_return ? HOTSPOT_INDIRECT_CALL
								   : HOTSPOT_NO_CALL;
}

/* Such a stub keeps a frame pointer, or has no frame, or has pushed a few registers. */
RUNTIME_FUNCTION int hotspot_return_from_unsized(struct hotspot_walk *walk)
{
	if (!walk)
		return STACK_BAD_ADDRESS;

	uint64_t sp = walk->at.sp, fp = walk->at.fp;

	if (hotspot_call_before(walk, sp) == HOTSPOT_CALL_OF_BLOB)
		return hotspot_return_at(walk, sp + 8, false, false);
	if (fp - sp < HOTSPOT_MOST_FRAME_BYTES && hotspot_call_before(walk, fp + 8))
		return hotspot_return_by_fp(walk, false);
	/* The barrier at a method's entry has pushed -1 before it made its frame. */
	if (fp - sp < HOTSPOT_MOST_FRAME_BYTES && hotspot_word(walk, fp + 8) == ~0UL &&
	    hotspot_call_before(walk, fp + 16))
		return hotspot_return(walk,
				      (struct native_frame){ hotspot_word(walk, fp + 16), fp + 24,
							     hotspot_word(walk, fp) },
				      false);

	uint64_t top = hotspot_word(walk, sp);

	/* Native code may have called a function that ended with a jump to the stub. */
	if (walk->is_interrupted && (hotspot_heap_of(walk, top) || hotspot_call_before(walk, sp) ||
				     hotspot_read(walk, top - 5, 1) == X86_CALL))
		return hotspot_return_at(walk, sp + 8, false, false);
	for (uint64_t i = 1; i <= HOTSPOT_MOST_PUSHES; i++)
		if (hotspot_call_before(walk, sp + 8 * i) == HOTSPOT_CALL_OF_BLOB)
			return hotspot_return_at(walk, sp + 8 * i + 8, false, false);
	/* An exception has left a method, and the stub that unwinds it has aligned the stack. */
	return walk->is_interrupted ? STACK_NO_UNWIND_DATA
				    : hotspot_return_at(walk, sp + 16, false, true);
}
