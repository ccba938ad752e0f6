/* Descriptors 0 to 2, in the states in which shells hand them over. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/*
 * Fills each closed one, so that no file that we open gets its number and with it our messages.
 * Using it still fails, and a command that we start finds it closed.
 */
void standard_streams_reserve(void);

/*
 * While it is held, a reader that has left, such as head, fails one write and costs no other
 * output. At the release it ends us in silence, as it would have.
 */
void pipe_signal_hold(void);
void pipe_signal_release(void);

/*
 * Ctrl-C and a hangup reach a whole pipeline, and a recorder at its head prints only then. So while
 * we read a pipe, neither ends us; a second Ctrl-C does.
 */
struct pipe_guard {
	bool active;
	struct sigaction interrupt;
};

/* Does nothing unless `fd` is a pipe or a socket. */
struct pipe_guard pipe_guard_begin(int fd);
void pipe_guard_end(const struct pipe_guard *guard);
