/*
 * What had to be found while it still existed, to name samples later: cgroups' paths, perf maps
 * and allocation sites.
 */
#pragma once

#include <glib.h>

#include "capture/files/find_file.h"

struct contexts;

struct contexts *contexts_create(int announced_map_fd, uint32_t announced_entries);
void contexts_destroy(struct contexts *contexts);

/* Takes over the path, which may be NULL. */
void contexts_add_cgroup(struct contexts *contexts, uint64_t id, char *path);
void contexts_add_jit(struct contexts *contexts, const struct jit_message *message, int root_fd);
void contexts_add_site(struct contexts *contexts, uint64_t id, const uint64_t *frames,
		       size_t depth);

/* Each gives NULL if there is none, and counts as a use. */
const char *contexts_cgroup(struct contexts *contexts, uint64_t id);
struct perf_map *contexts_perf_map(struct contexts *contexts, uint32_t pid);
/* Whether a process that was sampled lately has a jitdump file. */
bool contexts_have_jit_dump(const struct contexts *contexts);
/* Frames of uint64_t, innermost first. */
const GArray *contexts_site(struct contexts *contexts, uint64_t id);

/* Call between two profiles. It forgets cgroups and processes that are not sampled any more. */
void contexts_prune(struct contexts *contexts);

void contexts_each_site(struct contexts *contexts,
			void (*visit)(const GArray *frames, void *context), void *context);
/* Drops the sites that were neither announced nor looked up over the last few calls. */
void contexts_prune_sites(struct contexts *contexts);
/* For any other message that took a place in BPF's set of what it has announced. */
void contexts_note_announcement(struct contexts *contexts);
