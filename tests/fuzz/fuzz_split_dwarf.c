/*
 * The input is the .dwp file, and also the .dwo file, of programs that were built with
 * -gsplit-dwarf. It runs from the project's root.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "elf/debug_info.h"
#include "elf/safe_open.h"

static void name_code(int root_fd, const char *program)
{
	g_autoptr(binary) binary = binary_open(safe_open(-1, program), "/app", root_fd, NULL);
	struct source_frame frames[MAX_SOURCE_FRAMES];

	g_assert(binary);
	for (uint64_t address = 0x1000; address < 0x1280; address += 13) {
		size_t count = binary_source_frames(binary, address, frames);

		for (size_t i = 0; i < count; i++)
			g_assert(strlen(frames[i].function ?: "") < SIZE_MAX);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "app.dwp", "nested-split-gcc-nested.dwo" };
	char path[] = "/tmp/hotmap-XXXXXX";
	autoclose int root = safe_open_directory(-1, mkdtemp(path));

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		autoclose int fd = openat(root, names[i], O_CREAT | O_WRONLY, 0600);

		g_assert(write(fd, data, size) == (ssize_t)size);
	}
	name_code(root, "build/names/nested-split-gcc");
	name_code(root, "build/names/nested-split-gcc4");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		unlinkat(root, names[i], 0);
	rmdir(path);
	return 0;
}
