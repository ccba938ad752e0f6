/*
 * An ELF file that anyone may have crafted. It is read, never mapped, so one that shrinks
 * gives errors instead of SIGBUS. One thread uses it at a time.
 */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct arch;
struct binary;

/*
 * Takes over fd, which is a regular file open for reading, even on failure. `path` is where the
 * file lies under root_fd, the root directory of a process that uses it; separate debug files are
 * looked for there, and on the host by build ID. root_fd is duplicated, and may be -1.
 */
struct binary *binary_open(int fd, const char *path, int root_fd, GError **error);
/* The vDSO that the running kernel gives to processes with words of this size. */
struct binary *binary_open_vdso(uint8_t word_bytes, GError **error);
void binary_close(struct binary *binary);
DEFINE_AUTOPTR(binary, binary_close)

const struct arch *binary_arch(const struct binary *binary);
/* Lower-case hex, or NULL. */
const char *binary_build_id(const struct binary *binary);
/* Whether a profile's ID is its own. Older perf pads a short one with zeros; all cut a long one. */
bool binary_has_build_id(const struct binary *binary, const char *recorded);
/* The file itself, and the root that it was opened with or -1. Both stay the binary's. */
int binary_fd(const struct binary *binary);
int binary_root_fd(const struct binary *binary);
Elf *binary_elf(struct binary *binary);
/* The separate debug file, found on this machine on first use, or NULL. */
Elf *binary_debug_elf(struct binary *binary);

struct segment {
	uint64_t address; /* at link time */
	uint64_t offset;
	uint64_t file_size;
	uint64_t memory_size;
	uint64_t alignment;
	uint32_t flags; /* PF_R, PF_W and PF_X */
};

/* The loadable segments, in the file's order. They live as long as the binary. */
const struct segment *binary_segments(const struct binary *binary, size_t *count);
/* The first program header of a type such as PT_TLS or PT_GNU_EH_FRAME. */
bool binary_find_segment(const struct binary *binary, uint32_t type, struct segment *segment);
/* The address, offset and file_size of a section that has its contents in the file itself. */
bool binary_find_section(const struct binary *binary, const char *name, struct segment *section);
uint64_t binary_entry_point(const struct binary *binary);
/* False for a static program, and for the dynamic loader. */
bool binary_needs_libraries(const struct binary *binary);
/* Whether it is not position-independent. */
bool binary_has_fixed_addresses(const struct binary *binary);

/*
 * A section's contents, decompressed, from the file or else its debug file; NULL if there is none
 * within limit_bytes. The caller owns them. `address` gets its link-time address, and may be NULL.
 */
GBytes *binary_section(struct binary *binary, const char *name, size_t limit_bytes,
		       uint64_t *address);

/* Between file offsets and link-time addresses, by the loadable segments. */
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
/* False unless all size bytes at the file offset were read. */
bool binary_read(struct binary *binary, uint64_t offset, void *buffer, size_t size);

/* Whether it or its debug file was overwritten or cut, so that reading on would mislead. */
bool binary_has_changed(struct binary *binary);

/*
 * Asks the servers in DEBUGINFOD_URLS, once, if there is no local debug information. It may block
 * for long, and trims the binary. Fails if no server answered; then it may be called again.
 */
bool binary_fetch_debug_file(struct binary *binary, GError **error);

/* The most that its symbols and its DWARF may each take from now on. */
void binary_limit_memory(struct binary *binary, size_t bytes);
/* Whether that limit has kept anything out. */
bool binary_hit_limit(const struct binary *binary);
/* About how much memory it holds, caches included. */
size_t binary_bytes(const struct binary *binary);
/*
 * Frees what can be read again: symbols, DWARF and the Go table. Pointers into those become
 * invalid. Naming a profile may do this to any binary.
 */
void binary_trim(struct binary *binary);

/* Ties one cache to the binary: `destroy` is called when it closes or another is attached. */
void binary_attach(struct binary *binary, void *cache, GDestroyNotify destroy);
