/*
 * Which field an instruction touches, from BTF. That has no variables, only the types of functions,
 * so pointers are followed from the arguments, and from what calls return.
 */
#pragma once

#include "arch/function.h"

struct btf;
struct btf_functions;

/* The BTF must outlive it. */
struct btf_functions *btf_functions_create(const struct btf *btf);
void btf_functions_destroy(struct btf_functions *functions);
DEFINE_AUTOPTR(btf_functions, btf_functions_destroy)

/* The name of the function that starts at the address, or NULL. It need not outlast a next call. */
typedef const char *function_namer(void *context, uint64_t address);

struct btf_pointers;

/* `functions` and `code` must outlive it. */
struct btf_pointers *btf_pointers_follow(const struct btf_functions *functions,
					 const struct function_code *code, function_namer *name_of,
					 void *context);
void btf_pointers_destroy(struct btf_pointers *pointers);
DEFINE_AUTOPTR(btf_pointers, btf_pointers_destroy)

/* A new string such as "struct file.f_pos", or NULL if the type is not known. */
char *btf_pointers_field(const struct btf_pointers *pointers, const struct instruction *instruction,
			 const struct memory_access *access);
