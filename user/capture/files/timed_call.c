#include "capture/files/timed_call.h"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Each has a thread that waits for it. With this many, no file is opened until one answers. */
#define MAX_HUNG_FILE_SYSTEMS 256

struct call {
	uint64_t super_block;
	void (*work)(void *data);
	void *data;
	GDestroyNotify discard;
	bool done;
	bool late; /* then the thread owns the call */
};

static GMutex lock;
static GCond ended;
static GQueue hung; /* the calls that are late */

static void *run(void *item)
{
	struct call *call = item;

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

static bool may_call(uint64_t super_block)
{
	for (const GList *link = hung.head; link; link = link->next)
		if (((const struct call *)link->data)->super_block == super_block)
			return false;
	return hung.length < MAX_HUNG_FILE_SYSTEMS;
}

bool timed_call(uint64_t super_block, void (*work)(void *data), void *data, GDestroyNotify discard)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	g_autofree struct call *call = g_new(struct call, 1);

	*call = (struct call){ super_block, work, data, discard };

	g_autoptr(GThread) thread =
		may_call(super_block) ? g_thread_try_new("hotmap-file", run, call, NULL) : NULL;
	int64_t deadline_us = g_get_monotonic_time() + FILE_SYSTEM_TIMEOUT_US;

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

bool file_system_answers(uint64_t super_block, int fd)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (own < 0)
		return true;
	if (!timed_call(super_block, ask, GINT_TO_POINTER(own), close_descriptor))
		return false;
	close(own);
	return true;
}
