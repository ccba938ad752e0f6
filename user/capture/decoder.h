/* Turns the kernel's keys into the samples of one profile, within a ceiling on its memory. */
#pragma once

#include "capture/budget.h"
#include "capture/contexts.h"
#include "capture/count_tables.h"
#include "capture/files/mapped_files.h"
#include "capture/kept_paths.h"
#include "profile/profile.h"

/* For the accounting. */
extern const char *const degraded_reasons[DEGRADED_COUNT];

struct decoder;

struct decoder_sources {
	struct mapped_files *files;
	struct contexts *contexts;
	struct kept_paths *kept_paths;	 /* NULL unless the run has waits */
	struct runtimes *runtimes;	 /* NULL if stacks are to be native */
	uint8_t event_index[MAX_EVENTS]; /* from BPF's numbers to the profile's */
	bool callers;
	/* Sets the data object of a key that has one. */
	void (*decode_object)(struct decoder *decoder, const struct count_key *key,
			      struct sample_key *decoded);
};

/* It borrows both. */
struct decoder *decoder_create(struct profile *profile, const struct decoder_sources *sources);
void decoder_destroy(struct decoder *decoder);

/* Makes a generation's paths the ones that keys refer to, until the next call. */
void decoder_begin(struct decoder *decoder, const struct drained *drained,
		   struct profile_room room);
/* user_frames, of uint64_t and innermost first, stands in for key->user_path unless it is NULL. */
void decoder_add(struct decoder *decoder, const struct count_key *key,
		 const struct count_value *value, const GArray *user_frames);
/* Adds what was cut, degraded or left unnamed to the profile's accounting. */
void decoder_finish(struct decoder *decoder);

/* For those who decode parts of a key. A module has no path if its file was never announced. */
struct profile *decoder_profile(const struct decoder *decoder);
const struct module *decoder_file_module(struct decoder *decoder, uint32_t file_id);
const struct task *decoder_task(struct decoder *decoder, const struct count_key *key,
				const struct count_value *value);
/* NULL if the site is not known. */
const struct stack *decoder_site(struct decoder *decoder, uint32_t pid, uint64_t site);
