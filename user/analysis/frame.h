/* The frames that folded text, flame graphs and lists of functions show. */
#pragma once

#include "profile/profile.h"

enum frame_kind {
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_INLINED,
	FRAME_UNNAMED, /* "[libfoo.so.1+0x1a40]" or "[unknown]", outside the kernel */
	FRAME_TASK,    /* comm, comm-ID or a cgroup */
	FRAME_TRUNCATED,
	FRAME_LEVEL, /* "[DRAM]" */
	FRAME_STATE, /* "[sleeping]" or "[woken by COMM]" */
};

struct frame {
	const char *text;     /* as folded text has it: printable, never empty, with no ';' */
	uint32_t length;      /* of the text, in bytes */
	uint32_t name_length; /* the same without a suffix such as "_[k]" */
	uint32_t index;	      /* into its call tree's frames */
	enum frame_kind kind;
};

/* The last part of the module's path, or "[unknown]". */
const char *module_short_name(const struct module *module);

/* One for each of its lines, or one if it has no symbol. */
static inline uint32_t location_frame_count(const struct location *location)
{
	return MAX(location->line_count, 1);
}

/*
 * Appends the function of location->lines[line]. Without a symbol that is "[libfoo.so.1+0x1a40]";
 * if its start is not known, "[libfoo.so.1]"; and if its file is not, "[unknown]".
 */
void location_append_name(const struct location *location, uint32_t line, GString *text);
/* The same, but never with an offset. */
void location_append_name_or_file(const struct location *location, uint32_t line, GString *text);
enum frame_kind location_frame_kind(const struct location *location, uint32_t line);

/* Turns a name into a frame's text, and returns its name_length. `last`: it may end a line. */
uint32_t frame_make_text(GString *name, enum frame_kind kind, bool last);
