/* Tells which CPython a file holds, and where that version keeps things on a 64-bit machine. */
#include <elf.h>
#include <pthread.h>

#include "base/notice.h"
#include "elf/symbols.h"
#include "runtimes/common/here.h"
#include "runtimes/python/python.h"

#define FIRST_MINOR 10
#define FIRST_MINOR_WITH_OFFSETS 13
/* 3.10 has no Py_Version, but its _PyRuntime has this size. That of a mutex differs by
 * architecture. */
#define STATE_BYTES_OF_3_10 (592 + 2 * sizeof(pthread_mutex_t))
#define VERSION_3_10 0x030a00f0
/* Layouts change until then. */
#define RELEASE_CANDIDATE 0xc

/* The start of _Py_DebugOffsets, with which _PyRuntime begins from 3.13. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, free_threaded;
	uint64_t runtime_size, finalizing, first_interpreter;
	uint64_t interpreter_size, interpreter_id, next_interpreter, first_thread;
};

#define CODE_FROM_3_11 .code_name = 128, .code_file = 112, .code_lines = 136
#define FROM_3_12                                                                                  \
	CODE_FROM_3_11, .code_first_line = 68, .frame_previous = 8, .frame_position = 56,          \
			.ascii_data = 40, .unicode_data = 56

/* clang-format off */
static const struct python_layout layouts[] = {
	{ .minor = 10, .first_interpreter = 32, .first_thread = 8,
	  .thread_id = 176, .thread_cframe = 48, .thread_frame = 24, .cframe_previous = 8,
	  .frame_code = 32, .frame_previous = 24, .frame_position = 96,
	  .code_name = 112, .code_file = 104, .code_first_line = 40, .code_lines = 120,
	  .ascii_data = 48, .unicode_data = 72 },
	{ .minor = 11, .first_interpreter = 40, .first_thread = 16,
	  .thread_id = 152, .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
	  .frame_code = 32, .frame_previous = 48, .frame_position = 56,
	  CODE_FROM_3_11, .code_first_line = 72, .code_instructions = 184,
	  .ascii_data = 48, .unicode_data = 72 },
	{ .minor = 12, FROM_3_12, .first_interpreter = 40, .first_thread = 72,
	  .thread_id = 136, .thread_cframe = 56, .frame_owner = 70, .code_instructions = 192 },
	{ .minor = 13, FROM_3_12,
	  .thread_id = 152, .thread_frame = 72, .frame_owner = 70, .code_instructions = 200 },
	{ .minor = 14, FROM_3_12,
	  .thread_id = 152, .thread_frame = 72, .frame_owner = 74, .code_instructions = 208 },
};
/* clang-format on */

const struct python_layout *python_layout_of(uint32_t minor)
{
	return minor - FIRST_MINOR < G_N_ELEMENTS(layouts) ? &layouts[minor - FIRST_MINOR] : NULL;
}

static bool is_read_here(void)
{
	return runtime_is_read_here("Python's functions",
				    "to name them, use a build that has -X perf");
}

static bool refuse(const char *path, uint32_t major, uint32_t minor, const char *build)
{
	notice_once(
		"%s is %sPython %u.%u, whose functions cannot be read, so its stacks are native; "
		"use a usual build of 3.%u to 3.%u%s",
		path, build, major, minor, FIRST_MINOR, layouts[G_N_ELEMENTS(layouts) - 1].minor,
		major == 3 && minor >= 12 ? ", or start it with -X perf" : "");
	return false;
}

/* Before 3.10 only the file's name tells. */
static bool refuse_if_old(const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	name += g_str_has_prefix(name, "lib") ? strlen("lib") : 0;
	if (!g_str_has_prefix(name, "python2.") && !g_str_has_prefix(name, "python3."))
		return false;
	name += strlen("python");
	if (g_ascii_isdigit(name[2]) && !g_ascii_isdigit(name[3]) && is_read_here())
		refuse(path, name[0] - '0', name[2] - '0', "");
	return false;
}

static bool note_version(const struct symbol *symbol, void *address)
{
	if (strcmp(symbol->name, "Py_Version") != 0)
		return true;
	*(uint64_t *)address = symbol->start;
	return false;
}

/* As PY_VERSION_HEX, or 0. */
static uint32_t read_version(struct binary *binary, const struct segment *state)
{
	uint64_t address = 0, offset;
	uint32_t version;

	binary_each_object(binary, note_version, &address);
	binary_trim(binary);
	if (!address)
		return state->file_size == STATE_BYTES_OF_3_10 ? VERSION_3_10 : 0;
	if (!binary_offset_of(binary, address, &offset) ||
	    !binary_read(binary, offset, &version, sizeof(version)))
		return 0;
	return version;
}

/* Returns NULL, or the kind of build that cannot be read. */
static const char *take_own_offsets(struct binary *binary, const struct segment *state,
				    uint32_t version, struct python_layout *layout)
{
	struct debug_offsets own;

	if (!binary_read(binary, state->offset, &own, sizeof(own)) || own.version != version ||
	    (own.first_interpreter | own.next_interpreter | own.first_thread) > UINT16_MAX)
		return "an unusual build of ";
	layout->first_interpreter = own.first_interpreter;
	layout->next_interpreter = own.next_interpreter;
	layout->first_thread = own.first_thread;
	return own.free_threaded ? "free-threaded " : NULL;
}

bool python_recognize(struct binary *binary, const char *path, uint8_t layout[RUNTIME_LAYOUT_BYTES],
		      uint64_t *state)
{
	struct segment section;

	if (!binary_find_section(binary, ".PyRuntime", &section))
		return refuse_if_old(path);
	if (!is_read_here())
		return false;

	uint32_t version = read_version(binary, &section);
	uint32_t major = version >> 24, minor = version >> 16 & 0xff;
	const char *identity = elf_getident(binary_elf(binary), NULL);

	if (!version) {
		notice_once("%s is a Python that does not tell its version, so its stacks are "
			    "native; use a build that exports Py_Version",
			    path);
		return false;
	}
	if (major != 3 || !python_layout_of(minor))
		return refuse(path, major, minor, "");
	if (identity && identity[EI_CLASS] != ELFCLASS64)
		return refuse(path, major, minor, "32-bit ");
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return refuse(path, major, minor, "a preview of ");

	struct python_layout own = *python_layout_of(minor);
	const char *build = minor >= FIRST_MINOR_WITH_OFFSETS
				    ? take_own_offsets(binary, &section, version, &own)
				    : NULL;

	if (build)
		return refuse(path, major, minor, build);
	memcpy(layout, &own, sizeof(own));
	*state = section.address;
	return true;
}
