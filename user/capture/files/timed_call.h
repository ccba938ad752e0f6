/* Calls that may never return: into NFS whose server is gone, or into a process that is stuck. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CALL_TIMEOUT_US G_USEC_PER_SEC

/* What a call depends on. One that hangs holds up only calls with the same kind and key. */
enum call_kind {
	CALL_FILE_SYSTEM, /* the key tells file systems apart */
	CALL_PATH,	  /* the same key, for a look-up that may cross other file systems */
	CALL_PROCESS,	  /* the key is its PID; the call takes the lock on its mappings */
};

/*
 * Runs work(data) on another thread, and returns true once it is done. If that takes too long it
 * returns false, and discard(data) is called when the work ends. Until then, every call with the
 * same kind and key is discarded at once. Thread-safe.
 */
bool timed_call(enum call_kind kind, uint64_t key, void (*work)(void *data), void *data,
		GDestroyNotify discard);

/* For the work itself, as it goes on to depend on something else. False if that is hung. */
bool timed_call_move_to(enum call_kind kind, uint64_t key);

/* False if the file's file system is known not to answer a question or a read. */
bool file_system_answers(uint64_t key, int fd);
/* maps_read for one of the process's threads; NULL if the process is stuck. */
char *maps_read_in_time(uint32_t pid, uint32_t tid);
