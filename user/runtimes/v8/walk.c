/* Compiles the walk that BPF runs for the host. */
#include "runtimes/common/host_port.h"
#include "runtimes/v8/v8.h"

#include "runtimes/v8/walk.h"

void v8_walk(struct runtime_walk *walk, struct runtime_port *port)
{
	g_autofree struct v8_walk *own = g_new0(struct v8_walk, 1);

	own->common = *walk;
	own->common.port = (uintptr_t)port;
	v8_walk_thread(own);
	*walk = own->common;
}
