/* The runtimes of a live run: finds them in files, has BPF walk them, and names their frames. */
#pragma once

#include <bpf/libbpf.h>

#include "runtimes/common/runtime.h"
#include "stepper/walk.h"

struct runtimes;

/* It borrows the loaded sampler and its variable, and loads nothing until it meets a runtime. */
struct runtimes *runtimes_create(struct bpf_object *sampler, uint32_t *has_runtime_walkers,
				 size_t memory_bytes);
void runtimes_destroy(struct runtimes *runtimes);

/* The number of the interpreter that the file holds, for its file_status; or 0. */
uint32_t runtimes_recognize(struct runtimes *runtimes, struct binary *binary, const char *path);

/* Takes a MESSAGE_RUNTIME_CODE or a MESSAGE_RUNTIME_STACK. */
void runtimes_receive(struct runtimes *runtimes, const void *message, size_t bytes);
/* Adds the frames that were sent ahead of a stack copy to its walk. */
void runtimes_finish_copy(struct runtimes *runtimes, uint64_t token, struct walk *walk);

/* Returns the path of the frame's module, or NULL if it has no name. */
const char *runtimes_name(struct runtimes *runtimes, uint64_t frame, struct runtime_line *line);
bool runtimes_need_drain(const struct runtimes *runtimes);
/* Call after each drain has been decoded. */
void runtimes_drained(struct runtimes *runtimes);

/* The walk of a thread that is asleep. It shares nothing, as reading a process can hang. */
struct runtime_reading;

/* `code` is a mapping of the interpreter's file. */
struct runtime_reading *runtimes_plan_reading(const struct runtimes *runtimes, uint32_t interpreter,
					      const struct code_mapping *code, uint32_t tid,
					      uint64_t thread_pointer);
void runtime_reading_run(void *item);
void runtime_reading_destroy(void *reading);
/* Adds the frames that were read to the thread's native walk. */
void runtimes_finish_reading(struct runtimes *runtimes, const struct runtime_reading *reading,
			     struct walk *walk);
