/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The runtimes that we read. */
#pragma once

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_HOTSPOT,
	RUNTIME_V8,
	RUNTIME_KINDS,
};

/* The one that steps through its own frames. The others replace frames of a finished walk. */
#define STEPPING_RUNTIME RUNTIME_HOTSPOT
