#include "runtimes/table.h"

#include "runtime_abi.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"
#include "runtimes/v8/v8.h"

const struct runtime runtime_table[RUNTIME_KINDS] = {
#if ARCH_READS_RUNTIMES
	[RUNTIME_PYTHON] = { "[python]", python_recognize, python_walk, python_name },
	[RUNTIME_HOTSPOT] = { "[java]", hotspot_recognize, hotspot_walk, hotspot_name,
			      .library = HOTSPOT_LIBRARY },
	[RUNTIME_V8] = { "[javascript]", v8_recognize, v8_walk, v8_name, .shrink = v8_shrink },
#else
	/* These only say so. */
	[RUNTIME_PYTHON] = { .recognize = python_recognize },
	[RUNTIME_HOTSPOT] = { .recognize = hotspot_recognize },
	[RUNTIME_V8] = { .recognize = v8_recognize },
#endif
};
