/* Saved profiles hold these names, so none may change. */
#include "profile/pprof.h"

const char *const pprof_label_names[LABEL_COUNT] = {
	[LABEL_PROCESS] = "process",
	[LABEL_THREAD] = "thread",
	[LABEL_CGROUP] = "cgroup",
	[LABEL_UNIT] = "unit",
	[LABEL_CONTAINER_ID] = "container_id",
	[LABEL_POD_UID] = "pod_uid",
	[LABEL_NAMESPACE] = "namespace",
	[LABEL_POD] = "pod",
	[LABEL_CONTAINER] = "container",
	[LABEL_EVENT] = "event",
	[LABEL_OP] = "op",
	[LABEL_LEVEL] = "level",
	[LABEL_STATE] = "state",
	[LABEL_DATA] = "data",
	[LABEL_FIELD] = "field",
	[LABEL_RIVAL] = "other_cpu_wrote",
	[LABEL_TRUNCATED] = "truncated",
	[LABEL_TLB_MISS] = "tlb_miss",
	[LABEL_LOCKED] = "locked",
	[LABEL_DOUBTFUL] = "doubtful",
	[LABEL_MODIFIED] = "modified",
	[LABEL_NEXT_NODE] = "next_node",
	[LABEL_POOLED] = "pooled",
	[LABEL_SCATTERED] = "scattered",
	[LABEL_IN_ORDER] = "in_order",
	[LABEL_SMALL_PAGE] = "small_page",
	[LABEL_HUGE_PAGE] = "huge_page",
	[LABEL_TRANSLATION_KNOWN] = "tlb_known",
	[LABEL_PID] = "pid",
	[LABEL_TID] = "tid",
	[LABEL_CPU] = "cpu",
	[LABEL_NODE] = "node",
	[LABEL_DATA_OFFSET] = "data_offset",
	[LABEL_PAGE] = "page",
	[LABEL_CACHELINE] = "cacheline",
	[LABEL_ADDRESS] = "address",
};

const uint16_t pprof_label_flags[LABEL_COUNT] = {
	[LABEL_TLB_MISS] = ACCESS_TLB_MISS,
	[LABEL_LOCKED] = ACCESS_LOCKED,
	[LABEL_DOUBTFUL] = ACCESS_DOUBTFUL,
	[LABEL_MODIFIED] = ACCESS_MODIFIED,
	[LABEL_NEXT_NODE] = ACCESS_NEXT_NODE,
	[LABEL_POOLED] = ACCESS_POOLED,
	[LABEL_SCATTERED] = ACCESS_SCATTERED,
	[LABEL_IN_ORDER] = ACCESS_IN_ORDER,
	[LABEL_SMALL_PAGE] = ACCESS_SMALL_PAGE,
	[LABEL_HUGE_PAGE] = ACCESS_HUGE_PAGE,
	[LABEL_TRANSLATION_KNOWN] = ACCESS_TRANSLATION_KNOWN,
};

const char *const pprof_rivals[] = {
	[RIVAL_NONE] = "",
	[RIVAL_OTHER_BYTES] = "line",
	[RIVAL_SAME_BYTE] = "byte",
};

const char *const pprof_traversal_kinds[] = {
	[TRAVERSAL_UNKNOWN] = "",    [TRAVERSAL_STEP] = "step",	      [TRAVERSAL_STRIDE] = "stride",
	[TRAVERSAL_INDEX] = "index", [TRAVERSAL_POINTER] = "pointer", [TRAVERSAL_CHAIN] = "chain",
};

const char *const pprof_profile_kinds[] = {
	[PROFILE_STACKS] = "stacks",
	[PROFILE_MEMORY] = "memory",
};

const char *const pprof_module_kinds[] = {
	[MODULE_UNKNOWN] = "unknown", [MODULE_FILE] = "file",	[MODULE_KERNEL] = "kernel",
	[MODULE_JIT] = "jit",	      [MODULE_STATE] = "state",
};

const char *const pprof_data_kinds[] = {
	[DATA_UNKNOWN] = "unknown", [DATA_GLOBAL] = "global", [DATA_THREAD_LOCAL] = "thread-local",
	[DATA_STACK] = "stack",	    [DATA_FILE] = "file",     [DATA_SHARED] = "shared",
	[DATA_KERNEL] = "kernel",   [DATA_HEAP] = "heap",     [DATA_ANONYMOUS] = "anonymous",
};
