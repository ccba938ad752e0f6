#include "input/perfdata/spe_sample.h"

#include "input/spe/sources.h"

/*
 * The context is exact, but it is no id of ours in a PID namespace. There it seldom names a thread
 * that the records know.
 */
static bool find_thread(const struct spe_record *record, const struct processes *processes,
			const struct record_origin *running, struct recorded_sample *sample)
{
	sample->pid = sample->tid = record->context;
	if (record->has_context && processes_pid_of(processes, record->context, &sample->pid))
		return true;
	if (running) {
		sample->pid = running->pid;
		sample->tid = running->tid;
	}
	return running || record->has_context;
}

struct spe_sample spe_sample_of(const struct spe_record *record, uint32_t cpu, uint64_t midr,
				const struct processes *processes,
				const struct record_origin *running)
{
	static const struct recorded_event without_stacks;
	struct spe_sample sample = {
		.recorded = { .event = &without_stacks,
			      .ip = record->pc,
			      .address = record->op == OP_NONE ? 0 : record->address,
			      .latency = record->op == OP_NONE ? 0 : record->latency,
			      .cpu = cpu,
			      .mode = record->in_kernel ? PERF_RECORD_MISC_KERNEL
							: PERF_RECORD_MISC_USER },
		.access =
			data_source_classify(spe_data_source(record, midr), (struct access_rule){}),
	};

	sample.has_thread = find_thread(record, processes, running, &sample.recorded);
	return sample;
}

struct sample_key spe_sample_key(const struct spe_sample *sample, struct places *places,
				 const struct recording *recording)
{
	const struct recorded_sample *recorded = &sample->recorded;
	struct sample_key key = { .op = sample->access.op,
				  .level = sample->access.level,
				  .flags = sample->access.flags };

	if (sample->has_thread)
		key.task = places_task(places, recorded->pid, recorded->tid, recorded->cgroup);
	places_set_cpu(places, recording, recorded->cpu, &key);
	places_find_stack(places, recorded, &key);
	places_set_address(places, recorded, &key);
	return key;
}

void spe_sample_add(const struct spe_sample *sample, const struct sample_key *key,
		    const struct places *places)
{
	struct sample_values values = { .samples = 1, .weight = sample->recorded.period };

	places_count_latency(places, &sample->recorded, key, &values);
	places->profile->reports_hitm |=
		key->level == LEVEL_HITM || key->level == LEVEL_REMOTE_HITM;
	profile_add(places->profile, key, &values);
}
