/*
 * The neutral model between every source and every writer.
 *
 * A profile owns all that it points to. Strings, modules, locations, stacks, tasks and data objects
 * are interned: inside one profile, equal things have equal addresses. Each `profile_THING` call
 * takes a description, whose strings may live anywhere, and returns the interned one. Interned
 * strings are printable (base/text.h); an absent one is NULL.
 */
#pragma once

#include <glib.h>

#include "base/cleanup.h"
#include "level.h"
#include "profile/accounting.h"
#include "thread_state.h"

struct binary;
struct perf_map;

enum module_kind {
	MODULE_UNKNOWN, /* no mapping is known; offsets are addresses */
	MODULE_FILE,	/* offsets are file offsets; also "[vdso]" */
	MODULE_KERNEL,	/* "[kernel]", or "[NAME]" for a kernel module; offsets are addresses */
	MODULE_JIT,	/* code of one process that no file backs; offsets are addresses */
	MODULE_STATE,	/* no code: the frames of a thread's state and of who woke it */
};

struct module {
	enum module_kind kind;
	uint32_t pid; /* MODULE_JIT only */
	const char *path;
	const char *build_id; /* lower-case hex */
	/*
	 * Where names come from, borrowed from the source and valid only until it has had the
	 * profile named. A copy in another profile has neither.
	 */
	struct binary *binary;
	struct perf_map *perf_map;
	/* With a jitdump file, until it is named: when it was sampled, by CLOCK_MONOTONIC. */
	int64_t since_ns, until_ns;
};

struct source_line {
	const char *function;
	const char *file;
	uint32_t line; /* 0 if unknown */
};

/* One instruction. For a caller it is a byte inside the call, not the return address. */
struct location {
	const struct module *module;
	uint64_t offset;
	uint64_t address; /* as objdump shows it; the offset until it is named */
	/* Innermost first: all but the last were inlined. None if there is no symbol. */
	const struct source_line *lines;
	uint32_t line_count;
	/* With no symbol: the address at which its function starts, or 0 if that is not known. */
	uint64_t function_start;
};

/* A call path, by its leaf. Paths share their callers, and NULL is the empty one. */
struct stack {
	const struct stack *caller;
	const struct location *location;
};

struct task {
	uint32_t pid; /* both 0 if not known, and for the idle task */
	uint32_t tid;
	const char *comm;    /* the thread's */
	const char *process; /* the main thread's comm */
	const char *cgroup;  /* from the v2 root, starting with "/" */
	/* Kubernetes' names for that cgroup. */
	const char *pod_namespace;
	const char *pod;
	const char *container;
};

enum data_kind {
	DATA_UNKNOWN,
	DATA_GLOBAL,
	DATA_THREAD_LOCAL,
	DATA_STACK,
	DATA_FILE,
	DATA_SHARED,
	DATA_KERNEL,
	DATA_HEAP,
	DATA_ANONYMOUS,
};

/* A variable, a mapping, or all the blocks of one allocation site. */
struct data_object {
	enum data_kind kind;
	const char *name; /* as tables show it */
	const struct module *module;
	const struct stack *site; /* what allocated or mapped it */
	uint64_t size;		  /* 0 if not known */
};

/* All that tells samples apart. Zero means "not known" in each member; clear it before use. */
struct sample_key {
	const struct task *task;
	const struct stack *stack;
	const struct data_object *object;
	const char *field;	/* "struct node.next" */
	uint64_t address;	/* of the data, rounded down to the grain */
	uint64_t object_offset; /* meaningful if has_offset */
	uint32_t window;	/* index into profile->windows */
	uint16_t cpu_plus_one;
	uint16_t node_plus_one; /* the NUMA node of that CPU */
	uint16_t flags;		/* enum access_flag */
	uint8_t event;		/* index into profile->events */
	uint8_t op;		/* enum op */
	uint8_t level;		/* enum level */
	uint8_t state;		/* enum thread_state */
	uint8_t length_class;	/* of the whole wait, or of what has passed of an unfinished one */
	bool truncated : 1;	/* the stack lacks its root */
	bool has_offset : 1;
	bool unfinished : 1; /* the wait went on past the window, and counts where it ends */
	uint8_t rival : 2;   /* enum rival */
	uint8_t grain : 3;   /* enum grain */
};

struct sample_values {
	uint64_t samples;
	uint64_t weight;	  /* the sum of periods */
	uint64_t latency_cycles;  /* the sum */
	uint64_t latency_samples; /* how many of the samples had a latency */
};

struct sample {
	struct sample_key key;
	struct sample_values values;
};

/* A taken branch, and the range of code that ran straight up to it. */
struct branch_key {
	const struct task *task;
	const struct location *start; /* where the branch before it led; NULL if not known */
	const struct location *from;  /* the branch itself, which ends the range */
	const struct location *to;
	uint32_t window;
	uint32_t event;
};

/* The branch records that came with samples, summed. They are no samples, and have no stacks. */
struct branch {
	struct branch_key key;
	uint64_t count;
	uint64_t mispredicted;
};

#define NOTE_BRANCHES_LEFT_OUT "Memory was short, so some branch records are left out."
/* Beside "instructions", the event of a trace. Views that add up events leave it out. */
#define TRACED_CALLS_EVENT "calls"

enum profile_kind {
	PROFILE_STACKS,
	PROFILE_MEMORY,
};
#define PROFILE_KINDS 2

enum source {
	SOURCE_NONE,
	SOURCE_PEBS,
	SOURCE_IBS,
	SOURCE_SPE,
	SOURCE_MARKED, /* POWER's marked instructions */
	SOURCE_COUNTERS,
	SOURCE_TIMER,
	SOURCE_FAULTS,
	SOURCE_COUNT,
};

struct profile_event {
	const char *name;   /* "cpu-clock", "mem-loads" */
	const char *detail; /* "99 Hz", "latency over 3 cycles (PEBS, exact IP)" */
	const char *unit;   /* of the weight: "nanoseconds" or "count" */
	uint64_t count;	    /* the counter's own total, if it was read */
	bool counted_only;  /* it takes no samples, and is there for miss rates */
	bool skids;	    /* the sampled IP may lie after the instruction that caused the event */
	enum source source;
	/*
	 * "off-cpu" or "wall". A sample's weight is the time that its threads spent in its state
	 * within the window. Its stack ends in the state's frame, "[sleeping]"; after that may come
	 * the frame
	 * "[woken by COMM]" and the waker's stack. Those two frames' module is MODULE_STATE.
	 */
	bool waits;
};

/* One interval, in wall-clock time. */
struct window {
	int64_t start_ns;
	int64_t duration_ns;
};

struct profile {
	enum profile_kind kind;
	const char *scope;	   /* "pid 4121, user and kernel" */
	bool reports_hitm;	   /* false if the absence of HITM proves nothing */
	uint32_t only_levels;	   /* the mask of levels that it was cut down to; 0 if it was not */
	struct memory_sizes sizes; /* of the machine that it was taken on */
	GArray *events;		   /* struct profile_event */
	GArray *windows;	   /* struct window; none if the times are not known */
	GPtrArray *notes;	   /* sentences that belong beside any table of this profile */
	GHashTable *labels;   /* name to value, true of all samples: "host", and the user's own */
	GPtrArray *samples;   /* struct sample, each key once */
	GPtrArray *locations; /* struct location */
	GPtrArray *listings;  /* struct listing (profile/listing.h) */
	GPtrArray *layouts;   /* struct layout (profile/listing.h) */
	GPtrArray *branches;  /* struct branch, each key once */
	struct accounting accounting;
	/* Counts by latency_bucket() for each op and level; NULL where they are not known. */
	uint64_t *histograms[OP_COUNT][LEVEL_COUNT];
	struct profile_store *store;
};

struct profile *profile_create(enum profile_kind kind);
void profile_destroy(struct profile *profile);
DEFINE_AUTOPTR(profile, profile_destroy)

/* Zeroed memory that lives as long as the profile. */
void *profile_allocate(struct profile *profile, size_t size);
/* About how much memory the profile takes. */
size_t profile_bytes(const struct profile *profile);
/* The same, with the rows that an output makes of it, or a call tree of the usual size. */
size_t profile_writing_bytes(const struct profile *profile);
/* What is taken beside the nodes of a call tree while one is written. */
size_t profile_bytes_beside_tree(const struct profile *profile);
/* A call tree that is short of room keeps so many frames of a location. A node takes so much. */
#define PROFILE_USUAL_FRAMES 2
#define PROFILE_TREE_NODE_BYTES 80UL

/* NULL gives NULL. */
const char *profile_string(struct profile *profile, const char *text);
const struct module *profile_module(struct profile *profile, const struct module *module);
const struct task *profile_task(struct profile *profile, const struct task *task);
/* The module and the site must be this profile's. */
const struct data_object *profile_object(struct profile *profile, const struct data_object *object);
const struct stack *profile_stack(struct profile *profile, const struct stack *caller,
				  const struct location *location);

/* The stack that profile_location and profile_stack would give, or NULL if it would be new. */
const struct stack *profile_find_stack(const struct profile *profile, const struct stack *caller,
				       const struct module *module, uint64_t offset);

/* A location that profile_name_location can name later. */
const struct location *profile_location(struct profile *profile, const struct module *module,
					uint64_t offset);
void profile_name_location(struct profile *profile, const struct location *location,
			   uint64_t address, const struct source_line *lines, uint32_t line_count);
/* Replaces the address and the names of any location of the profile, even a named one. */
void profile_rename_location(struct profile *profile, const struct location *location,
			     uint64_t address, const struct source_line *lines,
			     uint32_t line_count);
void location_set_function_start(const struct location *location, uint64_t start);
/* For one that was made before its module was known. */
void profile_move_location(struct profile *profile, const struct location *location,
			   const struct module *module);
/* A location that already has its names, which then are part of its identity. */
const struct location *profile_named_location(struct profile *profile,
					      const struct location *location);

/* The index of the event with this name and source, added if new; -1 past PROFILE_MAX_EVENTS. */
#define PROFILE_MAX_EVENTS 256
int profile_add_event(struct profile *profile, const struct profile_event *event);
uint32_t profile_add_window(struct profile *profile, struct window window);
/* Adds the sentence unless it is there. */
void profile_add_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
void profile_set_label(struct profile *profile, const char *name, const char *value);
/* The histogram, made if it is not there. */
uint64_t *profile_histogram(struct profile *profile, enum op op, enum level level);

/* Sums into the key's sample, and into accounting.shown. A NULL task becomes "[unknown]". */
void profile_add(struct profile *profile, const struct sample_key *key,
		 const struct sample_values *values);
bool profile_has(const struct profile *profile, const struct sample_key *key);
/*
 * Lets `change` rewrite each key, and merges those that become equal. A sample for which it
 * returns false is dropped, and counted as lost under LOST_FILTERED.
 */
void profile_rekey(struct profile *profile, bool (*change)(struct sample_key *key, void *context),
		   void *context);

/*
 * Sums into the key's branch. A start that cannot lead straight to the branch is left out, as after
 * an interrupt that was not recorded. A NULL task becomes "[unknown]".
 */
void profile_add_branch(struct profile *profile, const struct branch *branch);
/* Lets `change` rewrite each key or, by returning false, drop it. Those that become equal merge. */
void profile_rekey_branches(struct profile *profile,
			    bool (*change)(struct branch_key *key, void *context), void *context);

/* Whether the sample's offset is in an object small enough for it to stand for a field. */
bool sample_offset_tells_field(const struct sample_key *key);

static inline const struct sample *profile_sample(const struct profile *profile, size_t index)
{
	return g_ptr_array_index(profile->samples, index);
}

static inline const struct branch *profile_branch(const struct profile *profile, size_t index)
{
	return g_ptr_array_index(profile->branches, index);
}

static inline const struct profile_event *profile_event(const struct profile *profile, size_t index)
{
	return &g_array_index(profile->events, struct profile_event, index);
}

static inline void sample_values_add(struct sample_values *sum, const struct sample_values *values)
{
	sum->samples += values->samples;
	sum->weight += values->weight;
	sum->latency_cycles += values->latency_cycles;
	sum->latency_samples += values->latency_samples;
}
