/* Choosing among the samples of a profile. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* A sample must pass each test that is set, by matching any of its items. Zeroed, it keeps all. */
struct profile_filter {
	GPtrArray *processes; /* each a PID in decimal, or a name */
	GPtrArray *threads;   /* each a TID in decimal, or a comm */
	GPtrArray *cgroups;   /* each with all below it */
	GPtrArray *events;    /* by name, with or without modifiers */
	GRegex *focus;	      /* some frame of the stack matches */
	GRegex *ignore;	      /* no frame of the stack matches */
	uint32_t levels;      /* a mask of 1 << enum level */
	uint32_t states;      /* a mask of 1 << enum thread_state */
	enum op op;	      /* OP_UNKNOWN keeps all */
};

/* A filter at work on one profile. */
struct sample_sieve;

struct sample_sieve *sample_sieve_create(const struct profile_filter *filter,
					 const struct profile *profile);
bool sample_sieve_passes(struct sample_sieve *sieve, const struct sample_key *key);
bool sample_sieve_passes_event(const struct sample_sieve *sieve, uint8_t event);
void sample_sieve_destroy(struct sample_sieve *sieve);
DEFINE_AUTOPTR(sample_sieve, sample_sieve_destroy)

/* A new phrase such as "process 4121, frames matching parse"; NULL for just levels, op or events.
 */
char *profile_filter_describe(const struct profile_filter *filter);
bool profile_filter_keeps_all(const struct profile_filter *filter);
/* Replaces the profile by one of the samples that pass, as profile_merge would make it. */
bool profile_narrow(struct profile **profile, const struct profile_filter *filter, GError **error);

/* Follows the name of an option that was given without a wait event. */
#define IS_FOR_WAITS " is for waits; 'hotmap record -e off-cpu' or '-e wall' records them"
