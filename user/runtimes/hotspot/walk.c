/* Compiles the walk that BPF runs for the host. */
#include "runtimes/common/host_port.h"
#include "runtimes/hotspot/hotspot.h"

#include "runtimes/hotspot/walk.h"

void hotspot_walk(struct runtime_walk *walk, struct runtime_port *port)
{
	g_autofree struct hotspot_walk *own = g_new0(struct hotspot_walk, 1);

	own->common = *walk;
	own->common.port = (uintptr_t)port;
	hotspot_walk_thread(own);
}
