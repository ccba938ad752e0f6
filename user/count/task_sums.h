/* Has BPF share out each CPU's counters among the tasks of a scope. See bpf/counter.bpf.c. */
#pragma once

#include "count/open_counters.h"
#include "profile/names.h"
#include "target/scope.h"

struct task_sums;

/* The events are open on CPUs, and not yet started. They and the scope must outlive the result. */
struct task_sums *task_sums_create(const struct counters *counters, GArray *opened,
				   struct scope *scope, const struct by_keys *by, GError **error);
void task_sums_destroy(struct task_sums *sums);
DEFINE_AUTOPTR(task_sums, task_sums_destroy)

/* Moves all that was counted up to now into `counts`. Call it every second or so. */
bool task_sums_drain(struct task_sums *sums, struct count_rows *counts, GError **error);
