#include "runtimes/table.h"

#include "runtimes/python/python.h"

const struct runtime runtime_table[RUNTIME_KINDS] = {
	[RUNTIME_PYTHON] = { "[python]", python_recognize, python_walk, python_name },
};
