/* A runtime shows where its jitdump file is by mapping it as code. */
#pragma once

#include "messages.h"

/* A descriptor for reading the process's jit-PID.dump, or -1. */
int find_jit_dump(const struct jit_message *message, int root_fd);
