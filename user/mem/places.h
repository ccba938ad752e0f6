/* Where the offsets that sources report lie in a binary. */
#pragma once

#include "arch/function.h"
#include "elf/binary.h"
#include "profile/profile.h"

/* Between link-time addresses and file offsets, which for .bss go on past the segment's bytes. */
bool data_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
bool data_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);

/* A program's thread-local variables. */
struct thread_block {
	uint64_t distance; /* the thread pointer less their start; it wraps if they lie above */
	uint64_t bytes;
};

struct thread_block thread_block_of(const struct binary *program);

/*
 * The link-time address of the data of a sample whose object has no name yet; for a thread-local
 * object, its offset among the program's. False if it lies in no binary.
 */
bool sample_link_address(const struct sample_key *key, uint64_t *address);

/* The function around a sampled instruction, or NULL. */
struct function_code *location_decode_function(const struct location *location);
/* The same for one with no symbol, by its unwind data. */
struct function_code *location_decode_unnamed_function(const struct location *location);
/* The access that most likely ran last before an instruction on which blame skidded, or NULL. */
const struct instruction *likely_access(const struct function_code *function,
					const struct instruction *sampled);
/* Whether a sample's instruction may lie after the one that caused it. */
bool sample_skids(const struct profile *profile, const struct sample_key *key);

/* Call when done with a binary, so that the symbols and DWARF of many do not add up. */
void release_if_large(struct binary *binary);
