/* The table of output formats. */
#pragma once

#include "output/common/writer.h"
#include "profile/detail.h"

/* The options that only some formats follow. */
enum view_option {
	VIEW_INLINES,
	VIEW_WEIGHT,
	VIEW_SORT,
	VIEW_CALLERS,
	VIEW_TOTALS,
	VIEW_BINARY,
	VIEW_OPTION_COUNT,
};

struct format {
	const char *name;
	const char *endings[3]; /* of the file names that imply it */
	profile_writer *write;
	bool appends;	   /* intervals can follow one another in a stream */
	bool is_binary;	   /* not for a terminal */
	bool has_stacks;   /* so it needs whole ones */
	bool sums_events;  /* its counts do not tell them apart */
	bool has_rows;	   /* so it can show every key of --by */
	bool has_all;	   /* whoever reads it chooses the view, so it needs every detail */
	bool has_branches; /* it shows or uses branch records */
	/* Scripts read it, so a function with no symbol has its offset only with --offsets. */
	bool unnamed_by_file;
	enum inlines inlines; /* without --inlines */
	uint32_t follows;     /* a mask of 1 << enum view_option */
};

/* NULL, with a usage error that lists the formats, if there is none of this name. */
const struct format *format_by_name(const char *name, GError **error);
/* NULL if the name of the file implies none. */
const struct format *format_by_path(const char *path);
const struct format *format_default(enum profile_kind kind);

/* A new text: the names of the formats that follow the option, as in "table, csv, json". */
char *formats_following(enum view_option option);

/* Adds to `detail` what the format needs to show this view. */
void format_add_detail(const struct format *format, enum profile_kind kind,
		       const struct by_keys *by, struct detail *detail);

/* Follows the name of an option that was given for a profile of stacks. */
#define IS_FOR_MEMORY                                                                              \
	" is for memory profiles; 'hotmap mem' makes them, and the agent keeps its own in DIR/mem"

/* Refuses the keys and levels that only a memory profile has. */
bool view_suits_kind(const struct by_keys *by, uint32_t levels, enum profile_kind kind,
		     GError **error);
