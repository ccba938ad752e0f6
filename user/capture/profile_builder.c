#include "capture/profile_builder.h"
#include "base/page.h"
#include "profile/names.h"
#include "profile/state_frames.h"

static bool owns(const struct profile_builder *builder, uint32_t event)
{
	return event_profile_kind(builder->events->pdata[event]) == builder->kind;
}

static int add_event(struct profile *profile, const struct event *event)
{
	g_autofree char *detail = event_describe(event);
	struct profile_event description = {
		.name = event->name,
		.detail = detail,
		.unit = event_is_clock(event) || event->waits ? "nanoseconds" : "count",
		.counted_only = event->counted_only,
		.skids = event_is_core(event) && event->attr.precise_ip < 2 &&
			 !event_is_ibs(event) && !event_is_marked(event),
		.source = event->source,
		.waits = event->waits,
	};

	return profile_add_event(profile, &description);
}

/* The index of the timer of `wall`, or -1. */
static int wall_timer(const struct profile_builder *builder)
{
	for (guint i = 0; i < builder->events->len; i++)
		if (owns(builder, i) &&
		    ((struct event *)builder->events->pdata[i])->divides_running_time)
			return (int)i;
	return -1;
}

void profile_builder_begin(struct profile_builder *builder)
{
	struct profile *profile = builder->profile = profile_create(builder->kind);

	profile->reports_hitm = builder->options->plans[builder->kind]->reports_hitm;
	profile->sizes = native_sizes();
	profile->only_levels = builder->options->levels;
	for (guint i = 0; i < builder->events->len; i++)
		if (owns(builder, i))
			builder->sources->event_index[i] =
				add_event(profile, builder->events->pdata[i]);
	builder->decoder = decoder_create(profile, builder->sources);
	builder->running = wall_timer(builder) >= 0 ? running_time_create() : NULL;
}

void profile_builder_deinit(struct profile_builder *builder)
{
	g_clear_pointer(&builder->running, running_time_destroy);
	g_clear_pointer(&builder->decoder, decoder_destroy);
	g_clear_pointer(&builder->profile, profile_destroy);
}

static void add_sample(struct profile_builder *builder, struct count_key key,
		       const struct count_value *value, const GArray *user_frames)
{
	if (key.object.kind == OBJECT_UNDECODED)
		builder->complete_access(builder->late, &key);
	decoder_add(builder->decoder, &key, value, user_frames);
}

/* Running time from the scheduler is no sample: it has no stack. */
static void add_count(struct profile_builder *builder, const struct count_key *key,
		      const struct count_value *value)
{
	bool waits = ((const struct event *)builder->events->pdata[key->event])->waits;

	if (waits)
		tally_add(builder->profile->accounting.time_ns, state_names[key->state],
			  value->sums.weight);
	if (!waits || key->state != STATE_RUNNING)
		add_sample(builder, *key, value, NULL);
	else if (builder->running)
		running_time_add(builder->running,
				 key->degraded == DEGRADED_NO_PROCESS
					 ? NULL
					 : decoder_task(builder->decoder, key, value),
				 value->sums.weight);
}

static void add_counts(struct profile_builder *builder, const struct drained *drained)
{
	for (size_t i = 0; i < drained->count; i++) {
		struct count_key key = {};

		memcpy(&key, drained->keys + i * drained->key_bytes, drained->key_bytes);
		if (owns(builder, key.event))
			add_count(builder, &key, &drained->values[i]);
	}
}

static void add_copied_samples(struct profile_builder *builder, const GPtrArray *finished,
			       uint64_t copied)
{
	struct accounting *accounting = &builder->profile->accounting;
	uint64_t arrived = 0;

	for (guint i = 0; i < finished->len; i++) {
		const struct finished_sample *sample = finished->pdata[i];

		if (!owns(builder, sample->key.event))
			continue;
		add_sample(builder, sample->key, &sample->value, sample->user_frames);
		arrived++;
	}
	if (arrived > copied)
		accounting->taken += arrived - copied;
	else
		tally_add(accounting->lost, "stack-copy-late", copied - arrived);
}

static void add_overflow(struct profile_builder *builder, struct count_tables *tables,
			 uint32_t generation, uint32_t event)
{
	for (int slot = 0; slot < OVERFLOW_SLOTS; slot++) {
		bool tlb_miss = slot % 2;
		struct count_key key = {
			.event = event,
			.op = slot / 2 / LEVEL_COUNT,
			.level = slot / 2 % LEVEL_COUNT,
			.flags = tlb_miss ? ACCESS_TLB_MISS : 0,
			.stack_end = STACK_NO_MEMORY,
			.degraded = DEGRADED_NO_PROCESS,
		};
		struct count_value value = { count_tables_take_overflow(
			tables, OVERFLOW_INDEX(event, generation, key.op, key.level, tlb_miss)) };

		if (builder->kind == PROFILE_STACKS) {
			key.state = key.level;
			key.level = LEVEL_UNKNOWN;
		}
		if (value.sums.samples)
			add_count(builder, &key, &value);
	}
}

static void add_histograms(struct profile *profile, struct count_tables *tables,
			   uint32_t generation, enum op op)
{
	for (int level = 0; level < LEVEL_COUNT; level++) {
		uint64_t counts[LATENCY_BUCKETS] = {};

		if (!count_tables_take_histogram(tables, generation, op, level, counts))
			continue;
		for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
			profile_histogram(profile, op, level)[bucket] += counts[bucket];
	}
}

void profile_builder_add(struct profile_builder *builder, struct count_tables *tables,
			 const struct drained *drained, const GPtrArray *finished,
			 struct profile_room room)
{
	const struct sample_totals *totals = &drained->totals.of[builder->kind == PROFILE_MEMORY];
	struct profile *profile = builder->profile;

	decoder_begin(builder->decoder, drained, room);
	add_counts(builder, drained);
	add_copied_samples(builder, finished, totals->copied);
	for (guint event = 0; event < builder->events->len; event++)
		if (owns(builder, event))
			add_overflow(builder, tables, drained->generation, event);
	if (builder->kind == PROFILE_MEMORY) {
		add_histograms(profile, tables, drained->generation, OP_LOAD);
		add_histograms(profile, tables, drained->generation, OP_STORE);
	}
	if (builder->kind == PROFILE_STACKS)
		profile->accounting.reused_stack_ns += drained->totals.reused_stack_ns;
	profile->accounting.taken += totals->taken;
	tally_add(profile->accounting.lost, LOST_FILTERED, totals->filtered);
	tally_add(profile->accounting.lost, "kvm-guest", totals->in_guest);
	tally_add(profile->accounting.degraded, "no-branches", totals->short_of_branches);
}

static void share_running_time(struct profile_builder *builder)
{
	struct profile *profile = builder->profile;
	struct sample_key bare = {
		.stack = profile_stack(profile, NULL, state_frame(profile, STATE_RUNNING)),
		.event = builder->sources->event_index[wall_timer(builder)],
		.state = STATE_RUNNING,
	};

	running_time_share_out(builder->running, profile, bare);
	g_clear_pointer(&builder->running, running_time_destroy);
}

struct profile *profile_builder_take(struct profile_builder *builder,
				     const struct open_events *opened,
				     const struct count_tables *tables)
{
	struct profile *profile = builder->profile;

	for (guint i = 0; i < builder->events->len; i++)
		if (owns(builder, i))
			event_total_report(&builder->reported[i], builder->events->pdata[i],
					   open_events_read(opened, i),
					   count_tables_seen(tables, i), profile,
					   builder->sources->event_index[i]);
	if (builder->running)
		share_running_time(builder);
	decoder_finish(builder->decoder);
	decoder_destroy(builder->decoder);
	profile_builder_begin(builder);
	return profile;
}
