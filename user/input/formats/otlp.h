/* An OTLP request of profiles, ours or another tool's. */
#pragma once

#include "input/formats/reader.h"

bool otlp_recognises(const uint8_t *head, size_t size);
profile_reader otlp_read;
