#include "capture/files/expected_runtimes.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "capture/files/timed_call.h"
#include "runtimes/kinds.h"
#include "sys/maps.h"

/* Enough for "sudo -u shop env A=1 nice python3". */
#define MOST_WORDS 16
/* As much of a script as the kernel reads. */
#define SHEBANG_BYTES 256

static const char *const usual_names[RUNTIME_KINDS][4] = {
	[RUNTIME_PYTHON] = { "python", "libpython" },
	[RUNTIME_HOTSPOT] = { "java", "javac", "libjvm" },
	[RUNTIME_V8] = { "node", "nodejs", "libnode" },
};

/* "python3.12", "libnode.so.108" and "java (deleted)", but not "node_exporter". */
static bool is_named(const char *file, const char *name)
{
	if (!g_str_has_prefix(file, name))
		return false;
	file += strlen(name);
	file += strspn(file, "0123456789.");
	return !*file || *file == ' ' || g_str_has_prefix(file - 1, ".so");
}

uint32_t runtimes_of_path(const char *path)
{
	const char *slash = strrchr(path, '/');
	uint32_t kinds = 0;

	for (uint32_t kind = 0; slash && kind < RUNTIME_KINDS; kind++)
		for (const char *const *name = usual_names[kind]; *name; name++)
			kinds |= (uint32_t)is_named(slash + 1, *name) << kind;
	return kinds;
}

/* The words after "#!", or NULL. */
static char **read_shebang(const char *path)
{
	char line[SHEBANG_BYTES + 1] = "";
	autoclose int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
				   ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
				   : -1;

	if (fd < 0 || read(fd, line, SHEBANG_BYTES) < 0 || !g_str_has_prefix(line, "#!"))
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	return g_strsplit_set(line + strlen("#!"), " \t", -1);
}

static uint32_t runtimes_of_words(char **words, bool reads_scripts)
{
	uint32_t kinds = 0;

	for (int i = 0; words && words[i] && i < MOST_WORDS; i++) {
		g_autofree char *found = *words[i] ? g_find_program_in_path(words[i]) : NULL;
		g_autofree char *path = found ? realpath(found, NULL) : NULL;
		g_auto(GStrv) shebang = path && reads_scripts ? read_shebang(path) : NULL;

		if (path)
			kinds |= runtimes_of_path(path) | runtimes_of_words(shebang, false);
		/* It may be in another root, as after chroot or nsenter. */
		else if (!g_file_test(words[i], G_FILE_TEST_EXISTS))
			kinds |= runtimes_of_path(words[i]);
	}
	return kinds;
}

static uint32_t runtimes_of_tasks(const GArray *ids)
{
	uint32_t kinds = 0;

	for (guint i = 0; i < ids->len; i++) {
		uint32_t id = g_array_index(ids, int, i);
		g_autofree char *maps = maps_read_in_time(id, id);
		struct maps_entry entry;

		for (char *rest = maps; rest && maps_next(&rest, &entry);)
			kinds |= entry.executable ? runtimes_of_path(entry.name) : 0;
	}
	return kinds;
}

uint32_t expected_runtimes(const struct target *target)
{
	if (target_follows_command(target))
		return runtimes_of_words(target->command, true);
	return runtimes_of_tasks(target->pids) | runtimes_of_tasks(target->tids);
}
