/* The command after "--". It is forked early and held, so that it can be watched from its start. */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"
#include "base/error.h"

struct child;

/*
 * Call before any thread is started, and before limits are raised. The child gets default signal
 * masks back. If it is never released, it exits without running anything.
 */
struct child *child_fork(char **command, bool output_to_stderr, GError **error);
/* Lets it run the command. If that cannot be run, the error's code is 127 or 126, as in a shell. */
bool child_release(struct child *child, GError **error);
/* Leaves a running command alone. */
void child_destroy(struct child *child);
DEFINE_AUTOPTR(child, child_destroy)

pid_t child_pid(const struct child *child);
/* A pidfd, which is readable once it has exited. */
int child_fd(const struct child *child);
/* Reaps it if it has exited, without waiting. */
bool child_has_ended(struct child *child);
/* As a shell would give it; 0 until it has ended. */
int child_status(const struct child *child);
/* Its CPU time, with that of the descendants that it waited for. False until it has ended. */
bool child_cpu_time(const struct child *child, int64_t *user_ns, int64_t *system_ns);
