#include "capture/waits/sleepers.h"

#include <sys/uio.h>

#include "arch/arch.h"
#include "base/quantity.h"
#include "capture/files/timed_call.h"
#include "sys/maps.h"

/* Most waits are shallow. More of a stack is read only if the walk runs past what was. */
#define FIRST_STACK_BYTES (8 * KIB)
#define MOST_STACK_BYTES (8 * MIB)

struct sleepers {
	const struct decoder_sources *sources;
	GHashTable *file_ids; /* by "DEVICE INODE" */
	const struct swept_thread *thread;
	uint32_t pid; /* whose mappings these are */
	char *maps;
	GArray *code;	  /* of struct maps_entry, in order */
	uint64_t library; /* an address in the code of a runtime that steps, or 0 */
	struct code_mapping found;
	bool met_anonymous_code;
};

struct sleepers *sleepers_create(const struct decoder_sources *sources)
{
	struct sleepers *sleepers = g_new0(struct sleepers, 1);

	sleepers->sources = sources;
	sleepers->file_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	sleepers->code = g_array_new(false, false, sizeof(struct maps_entry));
	return sleepers;
}

void sleepers_destroy(struct sleepers *sleepers)
{
	g_hash_table_unref(sleepers->file_ids);
	g_array_unref(sleepers->code);
	g_free(sleepers->maps);
	g_free(sleepers);
}

struct reading {
	uint32_t tid;
	uint64_t address;
	size_t size;
	char *bytes;
};

static void read_process(void *item)
{
	struct reading *reading = item;

	reading->bytes = g_malloc(reading->size);

	struct iovec ours = { reading->bytes, reading->size };
	struct iovec theirs = { GSIZE_TO_POINTER(reading->address), reading->size };
	ssize_t size = process_vm_readv((pid_t)reading->tid, &ours, 1, &theirs, 1, 0);

	reading->size = MAX(size, 0);
}

static void discard_reading(void *reading)
{
	g_free(((struct reading *)reading)->bytes);
	g_free(reading);
}

/* A new buffer, or NULL. `size` gets how much of it was read. */
static char *read_in_time(const struct process_hint *process, uint64_t address, size_t *size)
{
	struct reading *reading = g_new(struct reading, 1);

	*reading = (struct reading){ process->tid, address, *size };
	*size = 0;
	if (!timed_call(CALL_PROCESS, process->pid, read_process, reading, discard_reading))
		return NULL;

	char *bytes = g_steal_pointer(&reading->bytes);

	*size = reading->size;
	discard_reading(reading);
	return bytes;
}

static void read_mappings(struct sleepers *sleepers, const struct process_hint *process)
{
	struct maps_entry entry;

	g_free(sleepers->maps);
	g_array_set_size(sleepers->code, 0);
	sleepers->pid = process->pid;
	sleepers->library = 0;
	sleepers->met_anonymous_code = false;
	sleepers->maps = maps_read_in_time(process->pid, process->tid);
	for (char *rest = sleepers->maps; rest && maps_next(&rest, &entry);) {
		if (!entry.executable)
			continue;
		g_array_append_val(sleepers->code, entry);
		if (runtimes_is_library(entry.name))
			sleepers->library = entry.start;
	}
}

static char *file_key(const struct maps_entry *entry)
{
	return g_strdup_printf("%lu %lu", entry->device, entry->inode);
}

/* 0 if no walk has met the file. */
static uint32_t known_file_id(const struct sleepers *sleepers, const struct maps_entry *entry)
{
	g_autofree char *key = file_key(entry);

	return GPOINTER_TO_UINT(g_hash_table_lookup(sleepers->file_ids, key));
}

static uint32_t file_id_of(struct sleepers *sleepers, const struct maps_entry *entry)
{
	const struct jit_message *process = &sleepers->thread->process;

	if (strcmp(entry->name, "[vdso]") == 0)
		return sleepers->thread->registers.is_32_bit ? FILE_ID_VDSO_32 : FILE_ID_VDSO;
	if (!entry->inode)
		return 0;

	uint32_t id = known_file_id(sleepers, entry);

	if (id)
		return id;

	struct found_file found = find_listed_file(&process->process, entry);

	id = mapped_files_add_own(sleepers->sources->files, entry->device, &found);
	found_file_clear(&found);
	g_hash_table_insert(sleepers->file_ids, file_key(entry), GUINT_TO_POINTER(id));
	return id;
}

static int compare_with_entry(const void *address, const void *item)
{
	const struct maps_entry *entry = item;
	uint64_t wanted = *(const uint64_t *)address;

	return (wanted >= entry->end) - (wanted < entry->start);
}

static const struct code_mapping *find_mapping(uint64_t address, void *context)
{
	struct sleepers *sleepers = context;
	const struct maps_entry *entry =
		sleepers->code->len ? bsearch(&address, sleepers->code->data, sleepers->code->len,
					      sizeof(*entry), compare_with_entry)
				    : NULL;

	if (!entry)
		return NULL;
	if (sleepers->found.start != entry->start || !sleepers->found.end)
		sleepers->found =
			(struct code_mapping){ entry->start, entry->end, entry->file_offset,
					       file_id_of(sleepers, entry) };
	return &sleepers->found;
}

static struct saved_file table_of(uint32_t file_id, void *sleepers)
{
	return mapped_files_table(((struct sleepers *)sleepers)->sources->files, file_id);
}

/* BPF announces a process's JIT code only when that runs. */
static void look_for_perf_map(struct sleepers *sleepers, const struct walk *walk)
{
	for (uint32_t i = 0; i < walk->depth && !sleepers->met_anonymous_code; i++) {
		if (FRAME_IS_FILE(walk->frames[i]) || FRAME_IS_RUNTIME(walk->frames[i]) ||
		    FRAME_IS_UNMAPPED(walk->frames[i]))
			continue;

		autoclose int root_fd = find_root(&sleepers->thread->process.process);

		contexts_add_jit(sleepers->sources->contexts, &sleepers->thread->process, root_fd);
		sleepers->met_anonymous_code = true;
	}
}

static const struct code_mapping *mapping_of_frame(struct sleepers *sleepers, uint64_t frame)
{
	for (guint i = 0; i < sleepers->code->len; i++) {
		const struct maps_entry *entry =
			&g_array_index(sleepers->code, struct maps_entry, i);

		if (FRAME_FILE_OFFSET(frame) - entry->file_offset < entry->end - entry->start &&
		    known_file_id(sleepers, entry) == FRAME_FILE_ID(frame))
			return find_mapping(entry->start, sleepers);
	}
	return NULL;
}

static void walk_runtime(struct sleepers *sleepers, uint32_t interpreter,
			 const struct code_mapping *code, struct walk *walk)
{
	struct runtimes *runtimes = sleepers->sources->runtimes;
	const struct swept_thread *thread = sleepers->thread;
	struct runtime_reading *reading =
		runtimes_plan_reading(runtimes, interpreter, code, thread->process.process.tid,
				      thread->thread_pointer, &thread->registers, walk);

	if (!timed_call(CALL_PROCESS, sleepers->pid, runtime_reading_run, reading,
			runtime_reading_destroy))
		return;
	runtimes_finish_reading(runtimes, reading, walk);
	runtime_reading_destroy(reading);
}

static void add_runtime_frames(struct sleepers *sleepers, struct walk *walk)
{
	const struct decoder_sources *sources = sleepers->sources;

	for (uint32_t i = 0; i < walk->depth; i++) {
		uint32_t interpreter = mapped_files_interpreter_at(sources->files, walk->frames[i]);
		const struct code_mapping *code =
			interpreter && !runtimes_steps(sources->runtimes, interpreter)
				? mapping_of_frame(sleepers, walk->frames[i])
				: NULL;

		if (code) {
			walk_runtime(sleepers, interpreter, code, walk);
			return;
		}
	}
}

static void hand_over(struct walk *walk, void *context)
{
	struct sleepers *sleepers = context;
	const struct decoder_sources *sources = sleepers->sources;
	const struct code_mapping *code = find_mapping(sleepers->library, sleepers);
	uint32_t interpreter =
		code ? mapped_files_interpreter_at(sources->files, FRAME_OF_FILE(code->file_id, 0))
		     : 0;

	if (runtimes_steps(sources->runtimes, interpreter))
		walk_runtime(sleepers, interpreter, code, walk);
}

void sleepers_unwind(struct sleepers *sleepers, const struct swept_thread *thread,
		     struct walk *walk)
{
	const struct process_hint *process = &thread->process.process;
	const struct arch *arch =
		arch_of_process(arch_native(), USER_WORD_BYTES(&thread->registers));

	if (!arch) {
		walk->depth = 0;
		walk->end = STACK_32_BIT_CODE;
		return;
	}

	uint64_t sp = thread->registers.general[arch->unwinding->stack_pointer];
	struct saved_stack stack = {
		.arch = arch->unwinding,
		.registers = thread->registers,
		.start = sp - MIN(ARCH_RED_ZONE_BYTES, sp % LEAST_PAGE_BYTES),
		.find_mapping = find_mapping,
		.find_file = table_of,
		.context = sleepers,
		.hand_over = hand_over,
	};

	sleepers->thread = thread;
	sleepers->found.end = 0;
	if (sleepers->pid != process->pid)
		read_mappings(sleepers, process);
	for (size_t wanted = FIRST_STACK_BYTES; wanted <= MOST_STACK_BYTES; wanted *= 4) {
		stack.size = wanted;

		g_autofree char *bytes = read_in_time(process, stack.start, &stack.size);

		stack.bytes = (const uint8_t *)bytes;
		saved_stack_unwind(&stack, walk);
		if (stack.size < wanted ||
		    (walk->end != STACK_UNREADABLE && walk->end != STACK_BAD_FRAME_POINTER))
			break;
	}
	look_for_perf_map(sleepers, walk);
	add_runtime_frames(sleepers, walk);
}
