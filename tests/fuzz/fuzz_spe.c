/*
 * Any bytes are records of SPE or are counted as none, whatever lies past the reader's reach. If
 * they are a perf.data, as the seeds are, that gives a profile that adds up, or an error.
 */
#include "data_source.h"
#include "input/spe/packets.h"
#include "input/spe/sources.h"
#include "read_perfdata.h"

static void check_record(const struct spe_record *record)
{
	static const uint64_t midrs[] = { 0, 0x410fd0c0, 0xc00fac40, 0x480fd060 };

	for (size_t i = 0; i < G_N_ELEMENTS(midrs); i++) {
		uint64_t word = spe_data_source(record, midrs[i]);

		if (data_source_op(word) != record->op ||
		    (data_source_level(word) && !record->has_source && !record->events))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_options options = {
		.detail = { .callers = true, .cpus = true, .objects = true, .grain = GRAIN_BYTE },
		.symfs = "/proc/self/fdinfo",
	};

	for (struct cursor input = cursor_over(data, size); input.left;) {
		size_t left = input.left, reach = MIN(left, 2 * SPE_MOST_RECORD_BYTES);
		struct cursor near = cursor_over(input.at, reach);
		struct spe_record record;
		enum spe_outcome outcome = spe_read(&input, &record);

		if (outcome == SPE_RECORD)
			check_record(&record);
		if (input.left >= left || spe_read(&near, &record) != outcome ||
		    (outcome != SPE_PADDING && reach - near.left != left - input.left))
			abort();
	}
	read_perfdata(data, size, &options);
	return 0;
}
