/* The runtimes of a live run: finds them in files, has BPF walk them, and names their frames. */
#pragma once

#include <bpf/libbpf.h>

#include "runtimes/common/runtime.h"
#include "stepper/walk.h"

struct runtimes;

/*
 * It borrows the loaded sampler and its variable, and loads nothing until it meets a runtime.
 * Descriptions of code take `code_bytes`, and as much again while they wait to be forgotten.
 */
struct runtimes *runtimes_create(struct bpf_object *sampler, uint32_t *loaded_runtimes,
				 size_t code_bytes);
void runtimes_destroy(struct runtimes *runtimes);
/* What its BPF maps and its descriptions of code take now. It may be NULL. */
size_t runtimes_bytes(const struct runtimes *runtimes);

/* Loads the walks of these, a mask of 1 << enum runtime_kind, ahead of their first samples. */
void runtimes_expect(struct runtimes *runtimes, uint32_t kinds);

/* The number of the interpreter that the file holds, for its file_status; or 0. */
uint32_t runtimes_recognize(struct runtimes *runtimes, struct binary *binary, const char *path);

/* Whether a file of this name is to be looked for in each process that runs JIT code. */
bool runtimes_is_library(const char *path);
/* Tells BPF that the process has this mapping of such a library. */
void runtimes_add_process(struct runtimes *runtimes, uint32_t pid, uint32_t interpreter,
			  const struct code_mapping *code);
/* Whether the interpreter steps through its own frames, in place of replacing native ones. */
bool runtimes_steps(const struct runtimes *runtimes, uint32_t interpreter);

/* Takes a MESSAGE_RUNTIME_CODE or a MESSAGE_RUNTIME_STACK. */
void runtimes_receive(struct runtimes *runtimes, const void *message, size_t bytes);
/* Whether a part of a copied stack was walked in BPF. If so, `walk` gets that part. */
bool runtimes_start_copy(struct runtimes *runtimes, uint64_t token, struct walk *walk);
/* Adds the frames that were sent ahead of a stack copy to its walk. */
void runtimes_finish_copy(struct runtimes *runtimes, uint64_t token, struct walk *walk);

/* Fills `lines`, from runtime_lines_create. Returns the path of the frame's module, or NULL. */
const char *runtimes_name(struct runtimes *runtimes, uint64_t frame, GArray *lines);
bool runtimes_need_drain(const struct runtimes *runtimes);
/* Call after each drain has been decoded. */
void runtimes_drained(struct runtimes *runtimes);

/* The walk of a thread that is asleep. It shares nothing, as reading a process can hang. */
struct runtime_reading;

/* `code` is a mapping of the interpreter's file. */
struct runtime_reading *runtimes_plan_reading(const struct runtimes *runtimes, uint32_t interpreter,
					      const struct code_mapping *code, uint32_t tid,
					      uint64_t thread_pointer,
					      const struct user_registers *registers,
					      const struct walk *native);
void runtime_reading_run(void *item);
void runtime_reading_destroy(void *reading);
/* Adds the frames that were read to the thread's native walk. */
void runtimes_finish_reading(struct runtimes *runtimes, const struct runtime_reading *reading,
			     struct walk *walk);
