#include "profile/names.h"

const char *const op_names[OP_COUNT] = {
	[OP_UNKNOWN] = "unknown",
	[OP_LOAD] = "load",
	[OP_STORE] = "store",
	[OP_NONE] = "none",
};

const char *const level_names[LEVEL_COUNT] = {
	[LEVEL_UNKNOWN] = "unknown",
	[LEVEL_L1] = "L1",
	[LEVEL_LFB] = "LFB",
	[LEVEL_L2] = "L2",
	[LEVEL_L3] = "L3",
	[LEVEL_L4] = "L4",
	[LEVEL_PEER] = "peer",
	[LEVEL_HITM] = "HITM",
	[LEVEL_REMOTE_CACHE] = "remote-cache",
	[LEVEL_REMOTE_HITM] = "remote-HITM",
	[LEVEL_DRAM] = "DRAM",
	[LEVEL_REMOTE_DRAM] = "remote-DRAM",
	[LEVEL_CXL] = "CXL",
	[LEVEL_PMEM] = "PMEM",
	[LEVEL_IO] = "IO",
	[LEVEL_UNCACHED] = "uncached",
	[LEVEL_L1_MISS] = "L1-miss",
	[LEVEL_L3_MISS] = "L3-miss",
	[LEVEL_CACHE] = "cache",
};

const char *const state_names[STATE_COUNT] = {
	"unknown", "running", "runnable", "throttled", "sleeping", "uninterruptible", "stopped",
};

const char *const source_names[SOURCE_COUNT] = {
	[SOURCE_NONE] = "",
	[SOURCE_PEBS] = "pebs",
	[SOURCE_IBS] = "ibs",
	[SOURCE_SPE] = "spe",
	[SOURCE_MARKED] = "marked",
	[SOURCE_TIMER] = "timer",
	[SOURCE_COUNTERS] = "counters",
	[SOURCE_FAULTS] = "faults",
};

const char *const by_key_names[BY_COUNT] = {
	[BY_LEVEL] = "level",
	[BY_PROCESS] = "process",
	[BY_THREAD] = "thread",
	[BY_CGROUP] = "cgroup",
	[BY_CPU] = "cpu",
	[BY_NODE] = "node",
	[BY_STATE] = "state",
	[BY_DSO] = "dso",
	[BY_FUNCTION] = "function",
	[BY_LINE] = "line",
	[BY_INSTRUCTION] = "instruction",
	[BY_DATA] = "data",
	[BY_FIELD] = "field",
	[BY_CACHELINE] = "cacheline",
	[BY_PAGE] = "page",
};

const char *const inlines_names[INLINES_COUNT] = { "default", "own", "all", "none" };

int name_index(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (g_ascii_strcasecmp(names[i], name) == 0)
			return i;
	return -1;
}

bool by_keys_has(const struct by_keys *by, enum by_key key)
{
	for (unsigned int i = 0; i < by->count; i++)
		if (by->keys[i] == key)
			return true;
	return false;
}
