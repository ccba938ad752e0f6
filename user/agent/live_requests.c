#include "agent/live_requests.h"

#include "base/quantity.h"
#include "profile/merge.h"

#define MAX_REQUESTS 8
#define MAX_REQUEST_BYTES (64 * MIB) /* with the room to write it, which is half or more */
/* However many ask, sampling is cut into slices no faster than this. */
#define SHORTEST_SLICE_US (250L * 1000)

struct live_request {
	struct profile *profile;
	int64_t duration_us;
	int64_t end_us; /* 0 until it starts */
	bool done;
};

struct live_requests {
	GMutex lock;
	GCond finished;
	GPtrArray *open;
	int64_t sliced_at_us;
	bool closed;
};

struct live_requests *live_requests_create(void)
{
	struct live_requests *requests = g_new0(struct live_requests, 1);

	requests->open = g_ptr_array_new();
	return requests;
}

void live_requests_destroy(struct live_requests *requests)
{
	g_ptr_array_unref(requests->open);
	g_free(requests);
}

struct profile *live_requests_await(struct live_requests *requests, enum profile_kind kind,
				    int64_t duration_ns)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&requests->lock);

	if (requests->closed || requests->open->len == MAX_REQUESTS)
		return NULL;

	struct live_request request = { profile_create(kind), duration_ns / 1000 };

	g_ptr_array_add(requests->open, &request);
	while (!request.done && !requests->closed)
		g_cond_wait(&requests->finished, &requests->lock);
	g_ptr_array_remove(requests->open, &request);
	return request.profile;
}

bool live_requests_need_slice(struct live_requests *requests)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&requests->lock);
	int64_t now_us = g_get_monotonic_time();

	for (guint i = 0; i < requests->open->len; i++) {
		const struct live_request *request = requests->open->pdata[i];

		if (!request->done && now_us >= request->end_us)
			return now_us - requests->sliced_at_us >= SHORTEST_SLICE_US;
	}
	return false;
}

void live_requests_add_slice(struct live_requests *requests, const struct profile *slice)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&requests->lock);
	int64_t now_us = requests->sliced_at_us = g_get_monotonic_time();

	for (guint i = 0; i < requests->open->len; i++) {
		struct live_request *request = requests->open->pdata[i];

		if (request->done || request->profile->kind != slice->kind)
			continue;
		if (!request->end_us) {
			/* The sampling thread looks twice a second, so this ends it nearest its
			 * time. */
			request->end_us = now_us + request->duration_us - SHORTEST_SLICE_US;
			continue;
		}
		profile_merge_within(request->profile, slice, MAX_REQUEST_BYTES, NULL);
		profile_join_windows(request->profile);
		request->done = now_us >= request->end_us;
	}
	g_cond_broadcast(&requests->finished);
}

void live_requests_close(struct live_requests *requests)
{
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&requests->lock);

	requests->closed = true;
	g_cond_broadcast(&requests->finished);
}
