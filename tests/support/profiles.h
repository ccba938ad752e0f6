/* Profiles for tests, and what writers and readers make of them. */
#pragma once

#include "input/input.h"
#include "output/export/writers.h"
#include "output/text/table.h"

/* "main;work" as a stack of the program /bin/app. */
const struct stack *test_stack(struct profile *profile, const char *frames);
/* A memory profile with known figures, which uses every part of the model. */
struct profile *test_example_profile(void);
/* Of either kind, with hostile names. */
struct profile *test_random_profile(uint32_t seed);

/* Keys by their names, such as "process,function". */
struct view test_view(const char *keys);
GString *test_render(profile_writer *write, const struct profile *profile, struct view view);
struct profile *test_read(const void *bytes, size_t size, GError **error);
/* Aborts if it cannot be read. */
struct profile *test_read_text(const char *text);
