/* The outputs of `hotmap diff`. All show one comparison, in the words of words.h. */
#pragma once

#include "compare/gate.h"
#include "output/output.h"

struct diff {
	const struct comparison *comparison; /* with its stacks, if a picture is to be drawn */
	const struct gate *gate;	     /* NULL without --fail-over */
};

/* Up to a NULL; the first is the default. */
extern const char *const diff_formats[];
/* Its context is a struct diff. */
records_writer diff_write;

void diff_table_write(const struct diff *diff, FILE *stream);
void diff_csv_write(const struct diff *diff, FILE *stream);
void diff_json_write(const struct diff *diff, FILE *stream);
/* The red and blue flame graph. Inside the page it has no captions, as the page has the words. */
void diff_svg_write(const struct diff *diff, bool with_captions, FILE *stream);
void diff_page_write(const struct diff *diff, FILE *stream);
