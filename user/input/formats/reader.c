#include "input/formats/reader.h"

void input_account_for_all(struct profile *profile)
{
	struct accounting *accounting = &profile->accounting;
	uint64_t cut = 0;

	for (guint i = 0; i < profile->samples->len; i++)
		cut += profile_sample(profile, i)->key.truncated
			       ? profile_sample(profile, i)->values.samples
			       : 0;
	accounting->taken = accounting->shown;
	accounting->complete = accounting->shown - cut;
	tally_add(accounting->incomplete, "truncated", cut - tally_sum(accounting->incomplete));
}
