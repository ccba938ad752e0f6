/*
 * A target, checked against the running system. It sets up bpf/core/filter.h in any BPF object that
 * includes it: scope_configure before the load, and scope_apply after.
 */
#pragma once

#include <bpf/libbpf.h>

#include "filter_config.h"
#include "target/child.h"
#include "target/descendants.h"
#include "target/target.h"

struct scope {
	const struct target *target;
	struct child *child; /* the held command, or NULL */
	GArray *cgroup_fds;  /* of int: directories, none of them below another */
	/* The rest is private. */
	GArray *watched;
	int epoll_fd;
	GPtrArray *objects; /* those that it was applied to */
	GPtrArray *links;
	/* For the hint that the work is in the children of -p. */
	struct family_time first_time;
	int64_t started_us, next_look_us; /* the latter is 0 if there is nothing to look for */
};

/*
 * Refuses a process, thread, cgroup or CPU that is not there. It forks the command, so call it
 * before any thread is started; then it raises our limit on descriptors.
 */
struct scope *scope_create(const struct target *target, bool command_output_to_stderr,
			   GError **error);
void scope_destroy(struct scope *scope);
DEFINE_AUTOPTR(scope, scope_destroy)

/* The inode of our PID namespace; 0 for the initial one, which sees every process. */
uint32_t scope_pid_namespace(void);

void scope_configure(const struct scope *scope, struct bpf_object *object,
		     struct filter_config *config);
bool scope_apply(struct scope *scope, struct bpf_object *object, GError **error);

/* A new array of int: the -t threads, or else the present threads of the target's processes. */
GArray *scope_threads(const struct scope *scope);
/* Whether an earlier such array still has them all. */
bool scope_has_no_new_threads(const struct scope *scope, const GArray *earlier);

/* Readable when a process of the target has exited. Threads give no such sign. */
int scope_fd(const struct scope *scope);
/* Notes what has exited. True once the command has, or every named process or thread. */
bool scope_has_ended(struct scope *scope);
