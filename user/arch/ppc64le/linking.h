#pragma once

#include "arch/linking.h"

extern const struct arch_linking power_linking;
