/* How BPF can find a shared library's thread-local variables, wherever the loader has put them. */
#pragma once

#include "elf/binary.h"
#include "objects.h"

/* Its slot is GOT_SLOT_NONE if the file has no such variables, or no relocation for them. */
struct library_thread_locals library_thread_locals_find(struct binary *binary);
