/* The functions of one binary, stripped or not. Addresses are link-time ones. */
#pragma once

#include "elf/binary.h"
#include "x86/function.h"

struct x86_code;

/* The binary is not kept: each later call must be given the same file again. */
struct x86_code *x86_code_create(struct binary *binary, size_t limit_bytes);
void x86_code_destroy(struct x86_code *code);
DEFINE_AUTOPTR(x86_code, x86_code_destroy)

/* The function that holds the address, valid until the next call; NULL if no start is known. */
const struct x86_function *x86_code_function_at(struct x86_code *code, struct binary *binary,
						uint64_t address);
/* Frees that function, which is otherwise kept in case it is asked for again. */
void x86_code_rest(struct x86_code *code);
