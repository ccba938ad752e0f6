/* Where an SPE record's access was served, as a word that data_source.h classifies. */
#pragma once

#include "input/spe/packets.h"

/* `midr` is the main ID register of the CPU that wrote the record, or 0 if that is not known. */
uint64_t spe_data_source(const struct spe_record *record, uint64_t midr);
/* Whether we know that CPU's codes. If not, levels come from the events, and are coarser. */
bool spe_knows_sources(uint64_t midr);
/* Whether its codes tell a modified line in another core's cache from a clean one. */
bool spe_reports_hitm(uint64_t midr);
