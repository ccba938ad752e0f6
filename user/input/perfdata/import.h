/* Sums a perf.data file into a profile, by the same rules as a live run. */
#pragma once

#include "input/formats/reader.h"

profile_reader perfdata_read;
bool perfdata_recognises(const uint8_t *head, size_t size);
