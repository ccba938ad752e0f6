/* DWARF types: their names, and what lies at an offset. Any of them may be crafted. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

#define MAX_CHILDREN 16384
#define for_each_child(child, die)                                                                 \
	for (int left = MAX_CHILDREN, more = dwarf_child(die, child) == 0; more && left--;         \
	     more = dwarf_siblingof(child, child) == 0)

/* The type of a variable, a member or an array's element; or what a pointer points to. */
bool type_of(Dwarf_Die *die, Dwarf_Die *type);
/* 0 if it is not known. */
uint64_t type_size(Dwarf_Die *type);
/* A new string, such as "struct node *". */
char *type_declared_name(Dwarf_Die *type);
/* The same, but a container's node says whose it is. */
char *type_name(Dwarf_Die *type);
bool type_is_same(Dwarf_Die *one, Dwarf_Die *other);

/* These look through typedefs and qualifiers. A record is a struct, a class or a union. */
bool type_is_record(Dwarf_Die *type);
bool type_pointee(Dwarf_Die *type, Dwarf_Die *pointee);
/* Also appends "[]" for each dimension to path, which may be NULL. */
bool type_element(Dwarf_Die *type, Dwarf_Die *element, GString *path);

/* The innermost member at an offset. Its offsets count from the start of the outermost type. */
struct type_part {
	Dwarf_Die type;
	uint64_t offset;
	uint64_t size;
	/* What it points to, or all zero. An array of scalars is one part, and goes by its
	 * elements. */
	Dwarf_Die pointee;
	/* Where the next part can start, leaving out an array's further elements. */
	uint64_t next;
	/* The outermost array around the part; its size is 0 if there is none. */
	uint64_t array_offset, array_size, array_stride;
	bool in_array;
};

/*
 * Appends the way to the part, such as ".items[].key", to path, which may be NULL. Members that
 * overlap end it as ".{one|other}". In padding it returns false, and sets only `next`.
 */
bool type_find_part(Dwarf_Die *type, uint64_t offset, GString *path, struct type_part *part);
