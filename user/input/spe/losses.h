/* What SPE did not deliver or cannot tell, in a recording and in a live run alike. */
#pragma once

#include "input/spe/packets.h"
#include "profile/profile.h"

#define LOST_SPE_TRUNCATED "spe-truncated"
#define LOST_SPE_PARTIAL "spe-partial"
#define LOST_SPE_COLLISION "spe-collision"
#define LOST_SPE_DAMAGED "spe-damaged"
#define LOST_SPE_RING_FULL "spe-ring-full"
#define LOST_SPE_NO_THREAD "spe-no-thread"

/* Takes the flags of a PERF_RECORD_AUX. A partial record is counted as the reader meets it. */
void spe_count_flags(GTree *lost, uint64_t flags);
void spe_count_outcome(GTree *lost, enum spe_outcome outcome);
/* Notes what the records of a CPU with this MIDR can tell. */
void spe_note_cpu(struct profile *profile, uint64_t midr);
/* Adds the notes that go with SPE and with its losses. `cure` is that for a full buffer. */
void spe_explain(struct profile *profile, const char *cure);
