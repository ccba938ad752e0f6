/*
 * With -gsplit-dwarf a binary has only a skeleton of each unit: its addresses and its lines. The
 * functions and inlined calls are in a .dwo file, or in the .dwp file that packs them all. libdw
 * would open any path that a skeleton names, so the halves are joined here. For user/elf only.
 */
#pragma once

#include "elf/dwarf_file.h"

struct split_dwarf;
struct split_unit;

/* Memory is charged to `skeletons`, which must outlive it. */
struct split_dwarf *split_dwarf_create(struct dwarf_file *skeletons);
/* Takes NULL. */
void split_dwarf_destroy(struct split_dwarf *split);

/* The half with the skeleton's ID. NULL if it is no skeleton or, with a notice, if none is found.
 */
const struct split_unit *split_dwarf_find(struct split_dwarf *split, Dwarf_Die *skeleton);
/*
 * Makes the unit the one that libdw sees in the returned file, and gives its root. DIEs last until
 * another unit is entered; their offsets and strings last longer. NULL on failure.
 */
struct dwarf_file *split_unit_enter(const struct split_unit *unit, Dwarf_Die *root);

/* Calls `take` with each address range of one of its DIEs, until that returns false. */
void split_unit_each_range(const struct split_unit *unit, Dwarf_Die *die,
			   bool (*take)(uint64_t start, uint64_t end, void *context),
			   void *context);
