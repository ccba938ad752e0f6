/*
 * An x86-64 ELF file that anyone may have crafted. It is read, never mapped, so one that shrinks
 * gives errors instead of SIGBUS. One thread uses it at a time.
 */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct binary;

/*
 * Takes over fd, which is a regular file open for reading, even on failure. `path` is where the
 * file lies under root_fd, the root directory of a process that uses it; separate debug files are
 * looked for there, and on the host by build ID. root_fd is duplicated, and may be -1.
 */
struct binary *binary_open(int fd, const char *path, int root_fd, GError **error);
/* The vDSO of the running kernel, from our own address space. */
struct binary *binary_open_vdso(GError **error);
void binary_close(struct binary *binary);
DEFINE_AUTOPTR(binary, binary_close)

/* Lower-case hex, or NULL. */
const char *binary_build_id(const struct binary *binary);
Elf *binary_elf(struct binary *binary);
/* The separate debug file, found on first use, or NULL. */
Elf *binary_debug_elf(struct binary *binary);

/* Between file offsets and link-time addresses, by the loadable segments. */
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
/* False unless all size bytes at the file offset were read. */
bool binary_read(struct binary *binary, uint64_t offset, void *buffer, size_t size);

/* About how much memory it holds, caches included. */
size_t binary_bytes(const struct binary *binary);
/* Frees what can be read again. Pointers that were got from it become invalid. */
void binary_trim(struct binary *binary);
