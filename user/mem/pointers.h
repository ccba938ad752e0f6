/*
 * Which field an instruction touches, from the type of the pointer that it goes through. DWARF
 * says which registers hold variables; following moves, additions and loads through the function
 * gives the types of the compiler's own temporaries.
 */
#pragma once

#include "arch/function.h"
#include "mem/deadline.h"
#include "mem/variables.h"

/* Where the code says that an object lies. All zero if only a pointer to it is known. */
struct object_home {
	const struct global *global;
	bool in_frame;
};

/* A place in a typed object. */
struct typed_place {
	const char *label; /* the object's part of a field's name: "struct node", "table[]" */
	Dwarf_Die type;
	uint64_t offset;
	struct object_home home;
};

struct pointer_sources {
	const struct function_code *function;
	GArray *locals; /* struct local */
	struct globals *globals;
	struct deadline deadline;
	bool is_cold_part;    /* the code is jumped to from a function that has made its frame */
	bool fixed_addresses; /* the file is not position-independent */
};

struct pointers;

/* The sources must outlive it. */
struct pointers *pointers_follow(const struct pointer_sources *sources);
void pointers_destroy(struct pointers *pointers);
DEFINE_AUTOPTR(pointers, pointers_destroy)

/* The label lives as long as `pointers`. False if the type is not known. */
bool pointers_place(struct pointers *pointers, const struct instruction *instruction,
		    const struct memory_access *access, struct typed_place *place);
