// SPDX-License-Identifier: MIT OR GPL-2.0
/* A module to find in profiles: a write to its parameter "spin" keeps it busy for half a second. */
#include <linux/jiffies.h>
#include <linux/module.h>

static int spin_in_module(const char *text, const struct kernel_param *parameter)
{
	unsigned long end = jiffies + HZ / 2;

	while (time_before(jiffies, end))
		barrier();
	return 0;
}

module_param_call(spin, spin_in_module, NULL, NULL, 0200);
MODULE_DESCRIPTION("Spends time in a module, for tests");
MODULE_LICENSE("Dual MIT/GPL");
