/* Whether this machine's runtimes can be read at all. */
#pragma once

#include "arch/arch.h"
#include "base/notice.h"
#include "runtime_abi.h"

/* For a file that holds a runtime. If not, a notice says how its functions can still get names. */
static inline bool runtime_is_read_here(const char *functions, const char *cure)
{
	if (!ARCH_READS_RUNTIMES)
		notice_once("%s are not read on %s, so their stacks are native; %s", functions,
			    arch_native()->name, cure);
	return ARCH_READS_RUNTIMES;
}
