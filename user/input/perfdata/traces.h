/*
 * A recording's hardware trace. It lags behind the records that say what was mapped and who ran, so
 * those are set aside while the file is read, and played again beside the trace.
 */
#pragma once

#include "input/perfdata/container.h"
#include "input/perfdata/places.h"

struct traces;

/* It borrows both, and uses all of `places` but its processes. */
struct traces *traces_create(const struct recording *recording, const struct places *places);
void traces_destroy(struct traces *traces);

/* Takes any of perf's own records, as it lies in the file. */
bool traces_describe(struct traces *traces, const struct record *record, GError **error);
/* Takes the next bytes of the last RECORD_AUXTRACE. */
bool traces_add_bytes(struct traces *traces, const struct trace_bytes *bytes, GError **error);
/* Takes any of the kernel's records, in order of time. */
void traces_add_sideband(struct traces *traces, const struct record *record);

/*
 * Adds the instructions and calls to the profile, and what could not be decoded to `lost`, with a
 * notice. Widens the span of time by the trace's own.
 */
bool traces_decode(struct traces *traces, const char *path, uint64_t *first_time,
		   uint64_t *last_time, GError **error);
