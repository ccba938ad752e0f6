#include "runtimes/table.h"

#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"
#include "runtimes/v8/v8.h"

const struct runtime runtime_table[RUNTIME_KINDS] = {
	[RUNTIME_PYTHON] = { "[python]", python_recognize, python_walk, python_name },
	[RUNTIME_HOTSPOT] = { "[java]", hotspot_recognize, hotspot_walk, hotspot_name,
			      .library = HOTSPOT_LIBRARY },
	[RUNTIME_V8] = { "[javascript]", v8_recognize, v8_walk, v8_name, .shrink = v8_shrink },
};
