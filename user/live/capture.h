/* Owns the BPF sampler: loads it, feeds it tables, and turns what it sums into profiles. */
#pragma once

#include "capture/budget.h"
#include "capture/options.h"

struct capture;

/* The scope and the plans must outlive it. */
struct capture *capture_create(const struct capture_options *options, GError **error);
void capture_destroy(struct capture *capture);
const struct budget *capture_budget(const struct capture *capture);

bool capture_start(struct capture *capture, GError **error);
void capture_stop(struct capture *capture);

/* Call capture_serve when this is readable, and capture_tick a few times a second. */
int capture_fd(const struct capture *capture);
bool capture_serve(struct capture *capture, GError **error);
void capture_tick(struct capture *capture);
uint64_t capture_taken(const struct capture *capture);

/*
 * The samples since the last call, with no names yet: a profile for each plan. Their modules'
 * binaries and perf maps stay valid until capture_release, which comes before any other call.
 */
bool capture_take(struct capture *capture, struct profile *profiles[PROFILE_KINDS], GError **error);
void capture_release(struct capture *capture);
