/* The text that `perf script` prints. */
#pragma once

#include "input/formats/reader.h"

bool perf_script_recognises(const uint8_t *head, size_t size);
profile_reader perf_script_read;
