/* The decoded functions of binaries, stripped or not. Addresses are link-time ones. */
#pragma once

#include "arch/function.h"
#include "elf/binary.h"

struct code_store;

/* It keeps about cache_bytes, and reads no .eh_frame over frame_data_bytes. */
struct code_store *code_store_create(size_t cache_bytes, size_t frame_data_bytes);
void code_store_destroy(struct code_store *store);
DEFINE_AUTOPTR(code_store, code_store_destroy)

/*
 * The function that holds the address, valid until the next call; NULL if no start is known. The
 * binary is not kept, but an id must always come with the same file.
 */
const struct function_code *code_store_function_at(struct code_store *store, uint32_t file_id,
						   struct binary *binary, uint64_t address);
