#include "capture/files/find_runtime.h"

#include "capture/files/expected_runtimes.h"
#include "capture/files/find_file.h"
#include "capture/files/timed_call.h"

static uint32_t interpreter_in(struct runtimes *runtimes, const struct process_hint *process,
			       const struct maps_entry *entry)
{
	struct found_file found = find_listed_file(process, entry);
	g_autoptr(binary) binary =
		found.fd >= 0 && found.is_elf
			? binary_open(g_steal_fd(&found.fd), found.path, found.root_fd, NULL)
			: NULL;
	uint32_t interpreter = binary ? runtimes_recognize(runtimes, binary, found.path) : 0;

	found_file_clear(&found);
	return interpreter;
}

void find_runtime(struct runtimes *runtimes, const struct process_hint *process)
{
	g_autofree char *maps = maps_read_in_time(process->pid, process->tid);
	struct maps_entry entry;

	for (char *rest = maps; rest && maps_next(&rest, &entry);) {
		if (!entry.executable || !runtimes_is_library(entry.name))
			continue;
		runtimes_add_process(
			runtimes, process->pid, interpreter_in(runtimes, process, &entry),
			&(struct code_mapping){ entry.start, entry.end, entry.file_offset });
		return;
	}
}

static void recognize_ahead(struct runtimes *runtimes, const struct process_hint *process)
{
	g_autofree char *maps = maps_read_in_time(process->pid, process->tid);
	struct maps_entry entry;

	for (char *rest = maps; rest && maps_next(&rest, &entry);)
		if (entry.executable && runtimes_of_path(entry.name) & 1U << RUNTIME_V8)
			interpreter_in(runtimes, process, &entry);
}

void find_target_runtimes(struct runtimes *runtimes, const struct target *target)
{
	runtimes_expect(runtimes, expected_runtimes(target));
	for (guint i = 0; i < target->pids->len; i++) {
		uint32_t pid = g_array_index(target->pids, int, i);
		struct process_hint process = { .tid = pid, .pid = pid };

		find_runtime(runtimes, &process);
		recognize_ahead(runtimes, &process);
	}
}
