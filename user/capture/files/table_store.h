/*
 * Keeps unwind tables where BPF can search them. They are packed into a few large arrays, since
 * each array that is added makes the kernel wait for every running BPF program.
 */
#pragma once

#include "files.h"
#include "unwind/table.h"

struct table_store;

struct table_store *table_store_create(int chunks_map_fd, size_t limit_bytes);
void table_store_destroy(struct table_store *store);

/* The largest table that table_store_add would take now. */
size_t table_store_room(const struct table_store *store);
size_t table_store_bytes(const struct table_store *store);
/* False if there is no room. */
bool table_store_add(struct table_store *store, const struct unwind_table *table,
		     struct table_place *place);
/* BPF must have stopped using it. An array is freed with its last table. */
void table_store_remove(struct table_store *store, const struct table_place *place);

/* The table's words, or NULL. They are mapped on demand, and stay so until table_store_unmap. */
const uint64_t *table_store_words(struct table_store *store, const struct table_place *place);
void table_store_unmap(struct table_store *store);
