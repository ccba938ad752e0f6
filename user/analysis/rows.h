/* Samples grouped by the keys of --by. */
#pragma once

#include "analysis/inlines.h"

/* The samples of one row that have the same series, op and level. */
struct row_part {
	struct row_part *next; /* by series, op and level */
	struct sample_values values;
	uint64_t tlb_misses; /* samples with ACCESS_TLB_MISS */
	uint64_t locked;
	uint64_t doubtful;
	uint8_t series; /* see event_series */
	uint8_t op;
	uint8_t level;
};

struct row {
	struct row_part *parts;
	struct sample_values values;	  /* of all its parts */
	const struct sample_key *example; /* of one of its samples */
	struct hidden_code hidden;
	const char *cells[]; /* the text of each of rows->by; NULL if not known */
};

struct rows {
	/* The keys that were asked for, less `level`; then those that an instruction implies. */
	struct by_keys by;
	unsigned int asked_count;
	GPtrArray *list;	/* struct row, the heaviest first */
	struct row **of_sample; /* for each of profile->samples; NULL if it was not kept */
	GStringChunk *texts;
};

/* Without keys, there is one row if there is a sample. `keep` may be NULL, for all samples. */
struct rows *rows_group(const struct profile *profile, const struct by_keys *by,
			bool (*keep)(const struct sample_key *key, const void *context),
			const void *context);
void rows_destroy(struct rows *rows);
DEFINE_AUTOPTR(rows, rows_destroy)

/* What rows charge the stack to. Beside a module or an instruction, that lies in its leaf. */
struct charged_line rows_charge(const struct by_keys *by, const struct stack *stack);

/* The sample with the address of its page or its line, as BY_PAGE and BY_CACHELINE need it. */
struct sample_key row_key_rounded(enum by_key by, struct sample_key key, struct memory_sizes sizes);
/* Appends the sample's text under the key, or returns false if it has none. */
bool row_key_append(enum by_key by, const struct sample_key *key, GString *text);

/*
 * A series is the events whose weights may be added within one op: those of one precise memory
 * source (a hybrid CPU has several), or else a single event. It goes by its first event's index.
 */
uint8_t event_series(const struct profile *profile, uint8_t event);
/* The event, or one with no source and the name "samples" if the profile does not say. */
const struct profile_event *event_or_default(const struct profile *profile, uint8_t event);
/* A new text: the names of the series' events, joined by '+'. */
char *series_name(const struct profile *profile, uint8_t series);
/* Whether the samples are of several series; `one` is set if there is any sample. */
bool series_find_two(const struct profile *profile, uint8_t *one, uint8_t *other);
