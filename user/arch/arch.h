/*
 * All that differs between CPU architectures, as one table. The row is chosen by the ELF machine of
 * the file at hand, so any host reads any architecture's files.
 */
#pragma once

#include "arch/instruction.h"
#include "sizes.h"

struct arch_linking;
struct arch_unwinding;
struct function_code;
struct replay;

/* For listings, fields and the timer source. */
struct arch_decoder {
	/* Decodes the instruction that starts at bytes[0] and lives at `address`. False if none. */
	bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address,
		       struct instruction *instruction);
	/* A new string, as perf and objdump show code; NULL if the bytes are no instruction. */
	char *(*disassemble)(const uint8_t *bytes, size_t size, uint64_t address);
	/* Gives their count: 0 but for a move, a load, or arithmetic that makes addresses. */
	size_t (*decode_moves)(const struct function_code *function,
			       const struct instruction *instruction,
			       struct register_move moves[MAX_MOVES]);
	/* For a register that it writes. False unless by a move, a load, a sum or a product. */
	bool (*decode_sum)(const struct function_code *function,
			   const struct instruction *instruction, uint8_t number,
			   struct register_sum *sum);
	/* Whether a direct call to the target lies in the bytes, which may start inside an
	 * instruction. */
	bool (*has_call_to)(const uint8_t *bytes, size_t size, uint64_t address, uint64_t target);
	/* A new array with an entry for each instruction. The function must start where it is
	 * called. */
	struct frame_base *(*frame_bases)(const struct function_code *function);
	/* The slot of what the instruction of this age left in the register; see arch/replay.h. */
	int (*replay_write)(struct replay *replay, int age, uint8_t number);

	uint8_t instruction_bytes; /* 0 if they differ */
	uint8_t address_bytes;	   /* the bytes above these are a tag, which the CPU ignores */
	/* An interrupt may abandon an access that waits, and leave its sample at the access. */
	bool abandons_accesses;

	/* By DWARF's numbers. */
	uint8_t register_count, stack_pointer, frame_pointer;
	uint8_t arguments[8], argument_count, result; /* of a C function, if they are integers */
	uint32_t kept_by_calls;			      /* a REGISTER_MASK of each */
};

/* For the machine that we run on. */
struct arch_host {
	/* Takes the line out of every cache, and waits until it is. */
	void (*flush_line)(const void *address);
	/* Whether the kernel emulates the instruction at a uprobe, which saves a second trap. */
	bool (*is_emulated_at_probe)(const struct instruction *instruction);
	/* A new file with the vDSO of `compat` processes, or -1. */
	int (*copy_compat_vdso)(void);
};

struct arch {
	const char *name;
	const char *uname; /* a pattern for what `uname -m` says under its kernel */
	uint16_t machine;  /* EM_... */
	uint8_t word_bytes;
	/* Its usual ones, where they differ between machines; zeros if all have the least. */
	struct memory_sizes sizes;
	const struct arch *compat; /* of the 32-bit processes that its kernel runs, or NULL */
	/* How the names of the kernel's functions that begin an interrupt start. NULL ends them. */
	const char *const *interrupt_entries;
	bool chains_have_link_register; /* as their second entry, whether or not it is a caller */
	const struct arch_linking *linking;
	const struct arch_unwinding *unwinding;
	const struct arch_decoder *decoder; /* NULL if its instructions are not analysed */
	const struct arch_host *host;	    /* NULL unless this program is built for it */
};

/* NULL if there is no such row. */
const struct arch *arch_of_elf(uint16_t machine, uint8_t word_bytes);
const struct arch *arch_of_uname(const char *machine);
/* The one for processes with such words, under the kernel of another. */
const struct arch *arch_of_process(const struct arch *kernel, uint8_t word_bytes);
/* The one that this program is built for. */
const struct arch *arch_native(void);
/* A new string for messages: "a or b". */
char *arch_names(void);
