/*
 * Guesses from names alone which runtimes a target runs, before any of it is sampled. A wrong guess
 * costs only time: it is a file's content that decides how its frames are read.
 */
#pragma once

#include <stdint.h>

#include "target/target.h"

/* A mask of 1 << enum runtime_kind. It may start a thread. */
uint32_t expected_runtimes(const struct target *target);
/* The same, by the name of one file. */
uint32_t runtimes_of_path(const char *path);
