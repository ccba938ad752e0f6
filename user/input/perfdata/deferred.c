#include "input/perfdata/deferred.h"

#include "base/quantity.h"
#include "base/word_hash.h"

/* Past this the oldest cookies are forgotten, and their samples go without user frames. */
#define MAX_HELD_BYTES (32 * MIB)
#define BOOKKEEPING_BYTES 128

/* One stay of one thread in the kernel. */
struct request {
	uint64_t cookie;
	uint32_t tid;
	GByteArray *samples; /* the records that wait, each with its header */
	GBytes *frames;	     /* kept, since a sample can still follow before the thread leaves */
};

struct deferred_chains {
	const struct recording *recording;
	void (*deliver)(const struct recorded_sample *sample, void *context);
	void *context;
	GHashTable *requests;
	GQueue by_age;
	size_t held_bytes;
};

static guint request_hash(const void *item)
{
	const struct request *request = item;

	return word_hash(GSIZE_TO_POINTER(request->cookie)) * 31 +
	       word_hash(GUINT_TO_POINTER(request->tid));
}

static gboolean request_equal(const void *one_item, const void *other_item)
{
	const struct request *one = one_item, *other = other_item;

	return one->cookie == other->cookie && one->tid == other->tid;
}

static void destroy_request(void *item)
{
	struct request *request = item;

	g_byte_array_unref(request->samples);
	g_bytes_unref(request->frames);
	g_free(request);
}

struct deferred_chains *deferred_chains_create(const struct recording *recording,
					       void (*deliver)(const struct recorded_sample *sample,
							       void *context),
					       void *context)
{
	struct deferred_chains chains = { recording, deliver, context,
					  g_hash_table_new_full(request_hash, request_equal,
								destroy_request, NULL) };

	return g_memdup2(&chains, sizeof(chains));
}

void deferred_chains_destroy(struct deferred_chains *chains)
{
	g_queue_clear(&chains->by_age);
	g_hash_table_unref(chains->requests);
	g_free(chains);
}

static void deliver_with(const struct deferred_chains *chains, struct recorded_sample *sample,
			 GBytes *frames)
{
	if (frames)
		sample->user_chain =
			cursor_over(g_bytes_get_data(frames, NULL), g_bytes_get_size(frames));
	chains->deliver(sample, chains->context);
}

static void deliver_waiting(struct deferred_chains *chains, struct request *request)
{
	struct cursor waiting = cursor_over(request->samples->data, request->samples->len);
	struct recorded_sample sample;
	struct record record;

	while (waiting.left) {
		memcpy(&record.header, cursor_take(&waiting, sizeof(record.header)),
		       sizeof(record.header));
		record.body = cursor_split(&waiting, record.header.size - sizeof(record.header));
		if (sample_parse(chains->recording, &record, &sample))
			deliver_with(chains, &sample, request->frames);
	}
	chains->held_bytes -= request->samples->len;
	g_byte_array_unref(request->samples);
	request->samples = g_byte_array_new();
}

static void forget_oldest(struct deferred_chains *chains)
{
	struct request *request = g_queue_pop_head(&chains->by_age);

	deliver_waiting(chains, request);
	chains->held_bytes -=
		BOOKKEEPING_BYTES + (request->frames ? g_bytes_get_size(request->frames) : 0);
	g_hash_table_remove(chains->requests, request);
}

static struct request *find_request(struct deferred_chains *chains, uint64_t cookie, uint32_t tid)
{
	while (chains->held_bytes > MAX_HELD_BYTES)
		forget_oldest(chains);

	struct request wanted = { cookie, tid };
	struct request *request = g_hash_table_lookup(chains->requests, &wanted);

	if (request)
		return request;
	wanted.samples = g_byte_array_new();
	request = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(chains->requests, request);
	g_queue_push_tail(&chains->by_age, request);
	chains->held_bytes += BOOKKEEPING_BYTES;
	return request;
}

void deferred_chains_add_sample(struct deferred_chains *chains, const struct record *record,
				struct recorded_sample *sample)
{
	struct request *request =
		sample->is_deferred
			? find_request(chains, sample->cookie,
				       sample->event->attr.sample_id_all ? sample->tid : 0)
			: NULL;

	if (!request || request->frames) {
		deliver_with(chains, sample, request ? request->frames : NULL);
		return;
	}
	g_byte_array_append(request->samples, (const void *)&record->header,
			    sizeof(record->header));
	g_byte_array_append(request->samples, record->body.at, record->body.left);
	chains->held_bytes += record->header.size;
}

void deferred_chains_add_frames(struct deferred_chains *chains, const struct record *record)
{
	struct cursor body = record->body;
	uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
	struct cursor frames = cursor_split(&body, MIN(count, UINT32_MAX) * sizeof(uint64_t));
	struct request *request =
		find_request(chains, cookie, record_origin(chains->recording, record).tid);

	/* Each event that asked gets a copy. */
	if (request->frames || !frames.left)
		return;
	request->frames = g_bytes_new(frames.at, frames.left);
	chains->held_bytes += frames.left;
	deliver_waiting(chains, request);
}

void deferred_chains_flush(struct deferred_chains *chains)
{
	while (chains->by_age.length)
		forget_oldest(chains);
}
