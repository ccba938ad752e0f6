/* Names addresses in one binary, and remembers the answers, which outlive its symbols and DWARF. */
#pragma once

#include "elf/binary.h"
#include "profile/profile.h"

struct name_cache;

struct code_name {
	uint64_t address;
	uint64_t function_start; /* as in struct location */
	uint32_t line_count;	 /* 0 if there is no name */
	struct source_line lines[];
};

/* The limit holds for the binary's tables, and again for the cache. Past it, names lose detail. */
struct name_cache *name_cache_create(struct binary *binary, size_t limit_bytes);
void name_cache_destroy(struct name_cache *cache);

/* The result lives as long as the cache. Rising addresses are the cheapest. */
const struct code_name *name_cache_get(struct name_cache *cache, uint64_t address);
/* Whether the limit has cost any name its detail. */
bool name_cache_lacked_memory(const struct name_cache *cache);
size_t name_cache_bytes(const struct name_cache *cache);
