/*
 * A run of `stat`. The kernel's own per-task and per-CPU counts serve where they can, as they need
 * no privilege; for cgroups, intersections and sums by task, BPF shares out each CPU's counters.
 */
#pragma once

#include "count/count_rows.h"
#include "profile/names.h"
#include "target/scope.h"

struct counting;

/* Opens everything, and describes the counters. All arguments must outlive the result. */
struct counting *counting_create(struct counters *counters, struct scope *scope,
				 const struct by_keys *by, GError **error);
void counting_destroy(struct counting *counting);
DEFINE_AUTOPTR(counting, counting_destroy)

/* Starts the counters, then the command. */
bool counting_start(struct counting *counting, GError **error);
/* Call about once a second, so that the kernel's tables do not fill. */
bool counting_serve(struct counting *counting, GError **error);
/* All that was counted since the last call. */
struct count_rows *counting_take(struct counting *counting, GError **error);
