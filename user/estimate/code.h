/* The functions of one binary, stripped or not. Addresses are link-time ones. */
#pragma once

#include "arch/function.h"
#include "elf/binary.h"

struct file_code;

/* The binary is not kept: each later call must be given the same file again. */
struct file_code *file_code_create(struct binary *binary, size_t limit_bytes);
void file_code_destroy(struct file_code *code);
DEFINE_AUTOPTR(file_code, file_code_destroy)

/* The function that holds the address, valid until the next call; NULL if no start is known. */
const struct function_code *file_code_function_at(struct file_code *code, struct binary *binary,
						  uint64_t address);
/* Frees that function, which is otherwise kept in case it is asked for again. */
void file_code_rest(struct file_code *code);
