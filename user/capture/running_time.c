#include "capture/running_time.h"

struct thread_time {
	const struct task *task;
	uint64_t exact_ns;
	uint64_t sampled_ns;
};

struct running_time {
	GHashTable *by_tid;
};

struct running_time *running_time_create(void)
{
	struct running_time *running = g_new(struct running_time, 1);

	running->by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return running;
}

void running_time_destroy(struct running_time *running)
{
	g_hash_table_unref(running->by_tid);
	g_free(running);
}

static struct thread_time *time_of(struct running_time *running, const struct task *task)
{
	void *tid = GUINT_TO_POINTER(task ? task->tid : 0);
	struct thread_time *time = g_hash_table_lookup(running->by_tid, tid);

	if (!time) {
		time = g_new0(struct thread_time, 1);
		time->task = task;
		g_hash_table_insert(running->by_tid, tid, time);
	}
	return time;
}

void running_time_add(struct running_time *running, const struct task *task, uint64_t ns)
{
	time_of(running, task)->exact_ns += ns;
}

/* Each sample takes its share of what is left, so that rounding loses nothing. */
static void scale(struct thread_time *time, struct sample_values *values)
{
	uint64_t share = time->sampled_ns ? (unsigned __int128)time->exact_ns * values->weight /
						    time->sampled_ns
					  : 0;

	time->sampled_ns -= values->weight;
	time->exact_ns -= share;
	values->weight = share;
}

void running_time_share_out(struct running_time *running, struct profile *profile,
			    struct sample_key bare)
{
	g_autoptr(GPtrArray) samples = g_ptr_array_new();
	GHashTableIter each;
	void *item;

	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = profile->samples->pdata[i];

		if (sample->key.state != STATE_RUNNING)
			continue;
		time_of(running, sample->key.task)->sampled_ns += sample->values.weight;
		g_ptr_array_add(samples, sample);
	}
	for (guint i = 0; i < samples->len; i++) {
		struct sample *sample = samples->pdata[i];

		scale(time_of(running, sample->key.task), &sample->values);
	}
	g_hash_table_iter_init(&each, running->by_tid);
	while (g_hash_table_iter_next(&each, NULL, &item)) {
		const struct thread_time *time = item;

		if (!time->exact_ns)
			continue;
		bare.task = time->task;
		profile_add(profile, &bare, &(struct sample_values){ 1, time->exact_ns });
		profile->accounting.taken++;
		profile->accounting.complete++;
	}
}
