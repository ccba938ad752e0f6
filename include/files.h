/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Mapped files. BPF gives each an id when it first sees it; user space opens it and says so. */
#pragma once

#include "types.h"

#define FILE_ID_VDSO 1
#define TABLE_CHUNKS 256

/* Tells a file from one that replaced it, or that was written over it. */
struct file_identity {
	uint64_t super_block;
	uint64_t inode;
	uint64_t size;
	int64_t modified_seconds;
	uint32_t modified_ns;
	uint32_t generation;
};

enum file_state {
	FILE_UNANNOUNCED,
	FILE_AWAITS_TABLE,
	FILE_HAS_TABLE,
	FILE_NOT_FOUND, /* another process that maps it may lead to it */
	FILE_UNREADABLE,
	FILE_NO_MEMORY,
	FILE_NOT_ELF, /* a JIT compiler's backing store */
};

/* Where an unwind table lies. */
struct table_place {
	uint32_t chunk;
	uint32_t first_word;
	uint32_t first_page;
	uint32_t page_count;
};

struct file_entry {
	uint32_t id;
	uint32_t state;
	uint32_t announced_by; /* a tgid */
	struct table_place table;
};

/* An executable mapping. File id 0 is anonymous memory. */
struct code_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint32_t file_id;
	uint32_t padding;
};
