/* Takes the place of intel_pt.c where there is no libipt: each trace is counted as lost. */
#include "input/trace/intel_pt.h"

struct pt_reader {
	const struct pt_setup *setup;
};

struct pt_reader *pt_reader_create(const struct pt_setup *setup, const GArray *pieces)
{
	return g_memdup2(&(struct pt_reader){ setup }, sizeof(struct pt_reader));
}

void pt_reader_destroy(struct pt_reader *reader)
{
	g_free(reader);
}

bool pt_reader_advance(struct pt_reader *reader, uint64_t *tsc)
{
	tally_add(reader->setup->lost, LOST_TRACE_NO_DECODER, 1);
	*tsc = 0;
	return false;
}
