/*
 * What the standard containers of libstdc++ and Rust hide from DWARF. Their nodes hold elements as
 * raw bytes, and link to each other through a base class that lacks the element.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

/* A new string, such as "std::map<int, Order> node"; NULL if the type is no node. */
char *container_node_name(Dwarf_Die *type);
/* Gives a member of a node its plain name, such as "next", and raw storage its element's type. */
void container_reveal_member(Dwarf_Die *record, const char **name, Dwarf_Die *type);
/* Renames the end of a path into a map's node, from `start` on: ".value.first" is ".key". */
void container_name_pair(Dwarf_Die *record, GString *path, size_t start);
/* Where a pointer in the record is declared to point to less than it does, corrects `pointee`. */
void container_refine_pointee(Dwarf_Die *record, Dwarf_Die *pointee);
