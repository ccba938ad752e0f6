/* Calls into a file system that may never answer, such as NFS whose server is gone. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FILE_SYSTEM_TIMEOUT_US G_USEC_PER_SEC

/*
 * Runs work(data) on another thread, and returns true once it is done. If that takes too long it
 * returns false, and discard(data) is called when the work ends. Until then, every other call for
 * the same file system is discarded at once. Thread-safe.
 */
bool timed_call(uint64_t super_block, void (*work)(void *data), void *data, GDestroyNotify discard);

/* Whether the file's file system answers a question and a read. */
bool file_system_answers(uint64_t super_block, int fd);
