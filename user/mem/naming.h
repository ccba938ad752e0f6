/* Names the data of a memory profile, live or imported, once its code has been named. */
#pragma once

#include "profile/detail.h"
#include "profile/profile.h"

struct symbolizer;

/*
 * Does what `detail` asks for, while the modules still have their binaries. A source describes a
 * sample's data by an object with no name, and this gives it one:
 *
 *   kind               what the source sets beside it
 *   DATA_FILE          module, and the file offset in object_offset. For .bss, offsets go on past
 *                      the end of the segment's bytes. It may turn out to be a global.
 *   DATA_SHARED        module for its name, if any, and the offset in it
 *   DATA_THREAD_LOCAL  the program as module, and the distance below the thread pointer
 *   DATA_STACK         nothing: it is the stack of the sampled thread
 *   DATA_KERNEL        the address in object_offset, or in the key's address
 *   DATA_HEAP          site and size if known, and the offset in the block
 *   DATA_ANONYMOUS     the same, for a mapping
 *
 * Without has_offset, object_offset is that of some other byte of the same variable.
 * Objects that have a name keep it. Afterwards an offset is one into the named object, and is
 * left only where `detail` needs it.
 */
void data_name(struct profile *profile, const struct detail *detail, struct symbolizer *symbolizer);
