/* Writes the recipes for pages of code, and numbers them. */
#pragma once

#include "elf/binary.h"
#include "estimate.h"

struct recipe_book;

/* It holds at most `capacity` distinct recipes, and reads no .eh_frame over limit_bytes. */
struct recipe_book *recipe_book_create(uint32_t capacity, size_t limit_bytes);
void recipe_book_destroy(struct recipe_book *book);
DEFINE_AUTOPTR(recipe_book, recipe_book_destroy)

/*
 * Fills in the page that starts at this offset of the file. False if the book had no room for all
 * of its recipes; the others are there.
 */
bool recipe_book_write_page(struct recipe_book *book, uint32_t file_id, struct binary *binary,
			    uint64_t offset, struct recipe_page *page);
/* Ids run from RECIPE_ID_FIRST up to this one, in the order in which they were written. */
uint32_t recipe_book_next_id(const struct recipe_book *book);
const struct recipe *recipe_book_get(const struct recipe_book *book, uint32_t id);
