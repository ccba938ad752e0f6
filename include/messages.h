/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What BPF tells user space through the ring buffer. Each starts with its kind. Most are sent once,
 * when something is new; those about a missing table or a copy of code repeat until they are
 * answered.
 */
#pragma once

#include "counts.h"
#include "files.h"
#include "stack.h"

enum message_kind {
	MESSAGE_DRAIN, /* a table is half full, or another variable asks for attention */
	MESSAGE_FILE,
	MESSAGE_TABLE_WANTED,
	MESSAGE_CODE_COPY,
	MESSAGE_JIT,
	MESSAGE_CGROUP,
	MESSAGE_STACK_COPY,
	MESSAGE_SITE,
	MESSAGE_ESTIMATE,     /* include/estimate.h */
	MESSAGE_OBJECT,	      /* include/objects.h */
	MESSAGE_RUNTIME_CODE, /* these two: include/runtimes/runtime.h */
	MESSAGE_RUNTIME_STACK,
};

/* MESSAGE_DRAIN, MESSAGE_TABLE_WANTED and MESSAGE_CGROUP. */
struct id_message {
	uint64_t kind;
	uint64_t id;
};

/* Ways to reach the root directory of a process that may be gone. PIDs are our namespace's. */
struct process_hint {
	uint32_t tid;
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t padding;
};

#define PATH_BYTES 4096
#define NAME_BYTES 256

struct file_message {
	uint64_t kind;
	uint64_t id;
	struct file_identity identity;
	struct file_version version;
	struct process_hint process;
	uint64_t start;
	uint64_t end;
	char file_system[16];
	uint32_t names_bytes;
	/* The path's names, innermost first, each with its NUL. Only names_bytes are sent. */
	char names[PATH_BYTES + NAME_BYTES];
};

/* Some anonymous code that may be a copy of the file's at this offset. */
struct code_copy_message {
	uint64_t kind;
	uint32_t id;
	uint32_t offset;
	uint8_t bytes[64];
};

struct jit_message {
	uint64_t kind;
	struct process_hint process;
	uint64_t address_space;
	uint64_t age_ns;
	uint32_t innermost_pid;
	uint32_t owner;
};

/* The frames of an allocation site, innermost first. Only `depth` are sent. */
#define SITE_MAX_FRAMES 64

struct site_message {
	uint64_t kind;
	uint64_t id;
	uint64_t depth;
	uint64_t frames[SITE_MAX_FRAMES];
};

#define COPY_MAX_MAPPINGS 128
#define COPY_MAX_STACK_BYTES (256UL * 1024)
#define COPY_BLOCK_BYTES 1024

/* A stack that met a file with no table yet. The code that it points at follows, then its bytes. */
struct stack_copy_message {
	uint64_t kind;
	uint64_t site;		/* these two are 0 for a sample */
	uint64_t kept_path;	/* the key to keep the stack of a wait under */
	uint64_t runtime_token; /* of a MESSAGE_RUNTIME_STACK that came before, or 0 */
	uint32_t generation;
	uint16_t skipped_frames; /* the innermost ones, which the key already has */
	uint16_t is_access;	 /* for walk_settle_leaf */
	uint32_t awaited_file;	 /* its table is wanted, even if the copy ends before its frame */
	uint32_t lacks_mappings; /* the search for them was given up */
	uint32_t mapping_count;
	uint32_t stack_bytes;
	uint64_t stack_start;
	struct user_registers registers;
	struct probed_returns probed;
	struct count_key key;
	struct count_value value;
};
