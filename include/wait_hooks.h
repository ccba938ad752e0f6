/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the scheduler's hooks share with user space. docs/waits.md has the method. */
#pragma once

#include "messages.h"
#include "thread_state.h"

#define RECENT_STACKS 64

struct wait_control {
	uint64_t stopped_ns; /* on the monotonic clock; 0 while the run goes on */
	uint32_t sweep_charges;
	uint32_t sweep_wanted; /* set by BPF: a task has entered or left the target */
};

/* What a sweep writes for each watched thread. */
struct swept_thread {
	/*
	 * If the thread is still in the wait in which it was found, no hook has seen its user
	 * stack. This is then the key under which user space keeps that; else 0.
	 */
	uint64_t user_path;
	uint64_t was_copied; /* or a hook has, and has sent a copy to be kept under that key */
	uint64_t thread_pointer;
	uint64_t held_paths[3]; /* the keys that its wait will be counted under, or 0 */
	struct user_registers registers;
	struct jit_message process;
};

/* A waker is stored as one link of the path table, with these as its frames. */
enum waker_word {
	WAKER_USER_PATH,
	WAKER_KERNEL_PATH,
	WAKER_STACK_END,
	WAKER_PID,
	WAKER_COMM,
	WAKER_WORDS = WAKER_COMM + COMM_BYTES / 8,
};
