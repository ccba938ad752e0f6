#pragma once

#include "arch/unwinding.h"

extern const struct arch_unwinding power_unwinding;
