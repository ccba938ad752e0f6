/* The sampler's generated skeleton, after the types of the variables that it shares with us. */
#pragma once

#include <estimate.h>

#include "filter_config.h"
#include "sampler.h"
#include "wait_hooks.h"

#include <sampler.skel.h>
