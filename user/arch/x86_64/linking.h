#pragma once

#include "arch/linking.h"

extern const struct arch_linking x86_64_linking, i386_linking;
