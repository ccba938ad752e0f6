/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* POWER's kernel allows no tail call from a function, by which a runtime's walk is reached. */
#pragma once

#define ARCH_READS_RUNTIMES 0
