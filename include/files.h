/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Mapped files. BPF gives each an id when it first sees it; user space opens it and says so. */
#pragma once

#include "types.h"

#define FILE_ID_VDSO 1
#define FILE_ID_VDSO_32 2
#define TABLE_CHUNKS 256

/* The key of the table of files. */
struct file_identity {
	uint64_t super_block;
	uint64_t inode;
	uint64_t generation;
};

/* Tells a file's contents from those that were written over them. */
struct file_version {
	uint64_t size;
	int64_t modified_seconds;
	uint64_t modified_ns;
};

/* docs/architecture.md has the changes of state. */
enum file_state {
	FILE_UNANNOUNCED,
	FILE_AWAITS_TABLE,
	FILE_HAS_TABLE,
	FILE_NOT_FOUND, /* another process that maps it may lead to it */
	FILE_UNREADABLE,
	FILE_NO_MEMORY,
	FILE_NOT_ELF, /* data, or a JIT compiler's backing store */
};

/* Where an unwind table lies. */
struct table_place {
	uint32_t chunk;
	uint32_t first_word;
	uint32_t first_page;
	uint32_t page_count;
};

/* Whether anonymous code that lies where a file's code belongs is a copy of that code. */
enum copy_check {
	COPY_UNCHECKED,
	COPY_MATCHES,
	COPY_DIFFERS,
};

/* A file's first executable segment. */
struct code_segment {
	uint32_t offset;
	uint32_t bytes;	   /* 0 if it has none, or is not open yet */
	uint32_t distance; /* in memory, from where the file's first byte is mapped */
	uint32_t copies;   /* enum copy_check */
};

struct file_status {
	uint32_t id;
	union {
		struct {
			uint16_t state;	      /* enum file_state */
			uint16_t interpreter; /* its number if the file holds a runtime; else 0 */
		};
		uint32_t state_word; /* BPF swaps no less. It equals `state` until the file is open.
				      */
	};
	struct table_place table;
};

struct file_entry {
	struct file_status status;
	struct file_version version;
	struct code_segment code;
	uint64_t announced_by; /* a tgid */
};

/* An executable mapping. File id 0 is anonymous memory. */
struct code_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint32_t file_id;
	uint32_t padding;
};
