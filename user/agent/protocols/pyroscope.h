/* What Pyroscope's /ingest takes, within the limits that its server has by default. */
#pragma once

#include "agent/protocols/protocol.h"

/* Refuses a --label that its query syntax, or Prometheus, could not carry. */
bool pyroscope_check_label(const char *name, const char *value, GError **error);
#define PYROSCOPE_MAX_LABELS 16

extern const struct push_protocol pyroscope_protocol;
