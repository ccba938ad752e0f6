/* Writes the recipes for pages of code, and numbers them. */
#pragma once

#include "elf/binary.h"
#include "estimate.h"

struct recipe_table;

/* It holds at most `capacity` distinct recipes, and reads no .eh_frame over limit_bytes. */
struct recipe_table *recipe_table_create(uint32_t capacity, size_t limit_bytes);
void recipe_table_destroy(struct recipe_table *table);
DEFINE_AUTOPTR(recipe_table, recipe_table_destroy)

/*
 * Fills in the page that starts at this offset of the file. False if the table had no room for all
 * of its recipes; the others are there.
 */
bool recipe_table_write_page(struct recipe_table *table, uint32_t file_id, struct binary *binary,
			     uint64_t offset, struct recipe_page *page);
/* Ids run from RECIPE_ID_FIRST up to this one, in the order in which they were written. */
uint32_t recipe_table_next_id(const struct recipe_table *table);
const struct recipe *recipe_table_get(const struct recipe_table *table, uint32_t id);
