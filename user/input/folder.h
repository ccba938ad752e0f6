/* A folder of saved profiles, such as the agent keeps, as an input. */
#pragma once

#include "profile/time_range.h"

/* Where the agent keeps its memory profiles, within its folder. */
#define MEMORY_SUBFOLDER "mem"

struct folder {
	GPtrArray *paths; /* by name; one whose name gives a time outside `times` is left out */
	struct time_range times; /* offsets count from `held`, if the names give times */
	struct time_range held;	 /* from the first start to the last end that its names give */
};

/*
 * The new name of the file or folder in NAME@SINCE..UNTIL, whose times replace those given. Any
 * other path is its own name.
 */
char *path_split_times(const char *path, struct time_range *times, GError **error);

/* Reads FOLDER or FOLDER@SINCE..UNTIL. For any other path it succeeds, and gives no folder. */
bool folder_list(const char *path, struct time_range times, struct folder **folder, GError **error);
void folder_destroy(struct folder *folder);
DEFINE_AUTOPTR(folder, folder_destroy)

/* Says in a note and a notice which windows the profile lacks. Each is "NAME: CAUSE". */
void folder_note_unreadable(struct profile *profile, const GPtrArray *unreadable);
