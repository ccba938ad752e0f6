/* What plan.c and memory_plan.c share. */
#pragma once

#include "event/catalog.h"
#include "event/plan.h"

struct planner {
	const struct sampling_request *request;
	const struct machine *machine;
	struct catalog *catalog;
	struct sampling_plan *plan;
};

/* Adds a sentence to the plan's notes, unless it is there. */
void planner_note(struct planner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Completes the attributes of the events for their source, tries them all, and only then moves
 * them into the plan. On failure errno is that of the trial, or 0.
 */
bool planner_adopt(struct planner *planner, GPtrArray *events, GError **error);

/* Sets source, op and level from what the event is. False if it says nothing about memory. */
bool memory_plan_classify(struct event *event);
/* Fills the plan from the requested source, or from the best one here. */
bool memory_plan_choose(struct planner *planner, GError **error);
/* Adds what holds for the events of the finished plan. */
void memory_plan_conclude(struct planner *planner);
