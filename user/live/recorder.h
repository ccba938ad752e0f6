/* A live run, from the user's options to named profiles. Every command that samples uses it. */
#pragma once

#include "event/plan.h"
#include "profile/detail.h"
#include "target/target.h"

#define RECORDER_DEFAULT_MEMORY_BYTES (128UL << 20)

struct recorder_options {
	const struct target *target;
	struct sampling_request sampling;
	struct detail detail;
	bool user_stacks_only;
	bool kernel_stacks_only;
	bool native_stacks;
	bool track_heap;
	uint32_t levels; /* a mask of 1 << enum level; 0 for all */
	uint64_t memory_bytes;
	bool one_window; /* the caller takes one profile, and destroys us before it writes that */
	bool command_output_to_stderr;
	/* Beside a profile of memory: one of stacks, from the same sampler. Or NULL. */
	const struct sampling_request *also_stacks;
};

struct recorder;

/* Checks and loads everything, and refuses here what cannot work. Nothing is sampled yet. */
struct recorder *recorder_create(const struct recorder_options *options, GError **error);
/* Starts sampling, then the command. */
bool recorder_start(struct recorder *recorder, GError **error);
/* Never ends the command. */
void recorder_destroy(struct recorder *recorder);
DEFINE_AUTOPTR(recorder, recorder_destroy)

/*
 * Call recorder_serve whenever this descriptor is readable: it loads unwind tables, and empties
 * the kernel's tables before they fill. A late call costs detail, never samples.
 */
int recorder_fd(const struct recorder *recorder);
bool recorder_serve(struct recorder *recorder, GError **error);

/* True once the command, or every named process or thread, has exited. */
bool recorder_target_ended(const struct recorder *recorder);
/* As a shell would give it; 0 if there is no command or it still runs. */
int recorder_command_status(const struct recorder *recorder);
/* How many samples were taken so far, for progress. */
uint64_t recorder_taken(const struct recorder *recorder);

/* Changes options->detail.listings for the profiles that are taken from now on. */
void recorder_keep_listings(struct recorder *recorder, bool listings);

/* Ends sampling. A last recorder_take gives the rest. */
void recorder_stop(struct recorder *recorder);
/* The samples since the last call, named, as a profile of one window. Sampling goes on. */
struct profile *recorder_take(struct recorder *recorder, GError **error);
/* The same for a run of both kinds. It leaves the place of a kind that is not sampled alone. */
bool recorder_take_each(struct recorder *recorder, struct profile *profiles[PROFILE_KINDS],
			GError **error);
