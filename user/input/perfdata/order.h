/*
 * Puts records in order of time. perf empties each CPU's buffer in turn, so a sample may come
 * before the mapping that it needs. Two of perf's rounds are held, not the whole file.
 */
#pragma once

#include "input/perfdata/recording.h"

struct record_order {
	void (*deliver)(const struct record *record, void *context);
	void *context;
	GPtrArray *held;
	size_t held_bytes;
	uint64_t latest_time;
	uint64_t safe_time; /* after the next round, nothing as old as this can still come */
};

void record_order_init(struct record_order *order,
		       void (*deliver)(const struct record *record, void *context), void *context);
void record_order_deinit(struct record_order *order);

/* A record with a time of 0 is delivered at once. */
void record_order_add(struct record_order *order, const struct record *record, uint64_t time);
void record_order_end_round(struct record_order *order);
void record_order_flush(struct record_order *order);
/* For a source that knows that nothing as old as this can still come. */
void record_order_deliver(struct record_order *order, uint64_t up_to_time);
