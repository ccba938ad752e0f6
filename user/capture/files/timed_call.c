#include "capture/files/timed_call.h"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "sys/maps.h"

/* Of one kind. Each keeps a thread; with this many, no other is made until one returns. */
#define MAX_HUNG_CALLS 256

struct call {
	enum call_kind kind;
	uint64_t key;
	void (*work)(void *data);
	void *data;
	GDestroyNotify discard;
	bool done;
	bool late; /* then the thread owns the call */
};

static GMutex lock;
static GCond ended;
static GQueue hung; /* the calls that are late */
static __thread struct call *own_call;

static void *run(void *item)
{
	struct call *call = item;

	own_call = call;
	call->work(call->data);
	g_mutex_lock(&lock);

	bool late = call->late;

	call->done = true;
	g_queue_remove(&hung, call);
	g_cond_broadcast(&ended);
	g_mutex_unlock(&lock);
	if (late) {
		call->discard(call->data);
		g_free(call);
	}
	return NULL;
}

/* Call these two under the lock. */
static bool is_hung(enum call_kind kind, uint64_t key)
{
	for (const GList *link = hung.head; link; link = link->next) {
		const struct call *call = link->data;

		if (call->kind == kind && call->key == key)
			return true;
	}
	return false;
}

static bool may_call(enum call_kind kind, uint64_t key)
{
	int count = 0;

	for (const GList *link = hung.head; link; link = link->next)
		count += ((const struct call *)link->data)->kind == kind;
	return count < MAX_HUNG_CALLS && !is_hung(kind, key);
}

bool timed_call_move_to(enum call_kind kind, uint64_t key)
{
	g_mutex_lock(&lock);

	bool may = may_call(kind, key);

	if (may) {
		own_call->kind = kind;
		own_call->key = key;
	}
	g_mutex_unlock(&lock);
	return may;
}

bool timed_call(enum call_kind kind, uint64_t key, void (*work)(void *data), void *data,
		GDestroyNotify discard)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	g_autofree struct call *call = g_new(struct call, 1);

	*call = (struct call){ kind, key, work, data, discard };

	g_autoptr(GThread) thread =
		may_call(kind, key) ? g_thread_try_new("hotmap-file", run, call, NULL) : NULL;
	int64_t deadline_us = g_get_monotonic_time() + CALL_TIMEOUT_US;

	if (!thread) {
		discard(data);
		return false;
	}
	while (!call->done && g_cond_wait_until(&ended, &lock, deadline_us))
		continue;
	if (call->done)
		return true;
	call->late = true;
	g_queue_push_tail(&hung, g_steal_pointer(&call));
	return false;
}

/* A network file system asks its server for statfs each time; the read may come from a cache. */
static void ask(void *descriptor)
{
	int fd = GPOINTER_TO_INT(descriptor);
	struct statfs status;
	char byte;

	if (fstatfs(fd, &status) == 0)
		(void)!pread(fd, &byte, 1, 0);
}

static void close_descriptor(void *descriptor)
{
	close(GPOINTER_TO_INT(descriptor));
}

bool file_system_answers(uint64_t key, int fd)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (own >= 0 &&
	    timed_call(CALL_FILE_SYSTEM, key, ask, GINT_TO_POINTER(own), close_descriptor))
		close(own);
	g_mutex_lock(&lock);

	bool answers = !is_hung(CALL_FILE_SYSTEM, key);

	g_mutex_unlock(&lock);
	return answers;
}

struct maps_reading {
	pid_t tid;
	char *text;
};

static void read_maps(void *item)
{
	struct maps_reading *reading = item;

	reading->text = maps_read(reading->tid);
}

static void discard_maps(void *reading)
{
	g_free(((struct maps_reading *)reading)->text);
	g_free(reading);
}

char *maps_read_in_time(uint32_t pid, uint32_t tid)
{
	struct maps_reading *reading = g_new0(struct maps_reading, 1);

	reading->tid = (pid_t)tid;
	if (!timed_call(CALL_PROCESS, pid, read_maps, reading, discard_maps))
		return NULL;

	char *text = g_steal_pointer(&reading->text);

	discard_maps(reading);
	return text;
}
