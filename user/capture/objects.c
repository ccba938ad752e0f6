#include "capture/objects.h"

void objects_decode(struct objects *objects, struct decoder *decoder, const struct count_key *key,
		    struct sample_key *decoded)
{
}
