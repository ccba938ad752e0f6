/* Sections that follow a table's heading. Each starts with a blank line, if it has anything. */
#pragma once

#include <stdio.h>

#include "profile/names.h"

struct view;

/* With no --by: what is wrong with the program, or why nothing is said to be. */
void findings_write(const struct profile *profile, const struct view *view, FILE *stream);
/* --by cacheline: the contended lines, and who uses which offset of each. */
void contention_write(const struct profile *profile, const struct view *view, FILE *stream);
/* --by line or instruction: the hottest functions' source, and for the latter their code. */
void annotation_write(const struct profile *profile, const struct view *view, FILE *stream);
/* Both, for the own samples of the frame with this text. False if the profile lacks its code. */
bool annotation_write_frame(const struct profile *profile, enum inlines inlines, const char *frame,
			    FILE *stream);
/* --by field: the hottest structs, with their cache lines. */
void layouts_write(const struct profile *profile, const struct view *view, FILE *stream);
