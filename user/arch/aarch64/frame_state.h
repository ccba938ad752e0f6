/* For following arm64's code. */
#pragma once

#include "arch/frame_state.h"

extern const struct frame_reader arm64_frames;
