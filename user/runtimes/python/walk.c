/* Compiles the walk that BPF runs for the host. */
#include "runtimes/common/host_port.h"
#include "runtimes/python/python.h"

#include "runtimes/python/walk.h"

void python_walk(struct runtime_walk *walk, struct runtime_port *port)
{
	g_autofree struct python_walk *own = g_new0(struct python_walk, 1);

	own->common = *walk;
	own->common.port = (uintptr_t)port;
	python_walk_thread(own);
	*walk = own->common;
}
