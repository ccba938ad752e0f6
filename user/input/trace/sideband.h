/* Records that a trace is decoded beside, kept in a temporary file in the order of their times. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "base/error.h"

/* What the record's own trailer says. */
struct sideband_head {
	uint64_t time;
	uint32_t pid, tid, cpu;
	uint32_t type;
	uint16_t misc, size; /* the size of the body alone */
};

struct sideband_record {
	struct sideband_head head;
	uint8_t body[UINT16_MAX];
};

struct sideband {
	GByteArray *early; /* the first records, while it is not known whether there is a trace */
	FILE *file;
};

void sideband_init(struct sideband *sideband);
void sideband_deinit(struct sideband *sideband);
/* Until this is called, only the first records are kept. */
bool sideband_keep_all(struct sideband *sideband, GError **error);
/* False once there is no point in sideband_add. */
bool sideband_is_kept(const struct sideband *sideband);
void sideband_add(struct sideband *sideband, const struct sideband_head *head, const void *body);

/* Ends the adding, and goes to the first record. */
bool sideband_rewind(struct sideband *sideband, GError **error);
/* False at the end. */
bool sideband_next(struct sideband *sideband, struct sideband_record *record);
/* Shows `visit` up to so many of the next records, until it returns false, and stays in place. */
void sideband_peek(struct sideband *sideband, unsigned int count,
		   bool (*visit)(const struct sideband_record *record, void *context),
		   void *context);
