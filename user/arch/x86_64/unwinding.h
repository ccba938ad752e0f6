#pragma once

#include "arch/unwinding.h"

extern const struct arch_unwinding x86_64_unwinding, i386_unwinding;
