#!/usr/bin/env bats
# The timer source on both arm64 kernels, and in their own code.

load ../guest
load ../timer_arm64

# The kernel's code is read, and its data gets an address, only through its page tables.
assert_kernel_data() {
	local accesses="from shown where dso = '[kernel]' and op in ('load', 'store')"

	assert_balanced kernel.stats.json
	assert_between "$(query kernel "select sum(samples) $accesses")" 30 2000
	assert_between "$(query kernel "select 100.0 * sum(iif(data = '[kernel]', samples, 0)) /
		sum(samples) $accesses")" 50 100
}

@test "the kernel's accesses have addresses, with 4 KiB and 16 KiB pages" {
	in_case long/timer-kernel-arm64 assert_kernel_data
}

@test "known arrays have names, a device is spared, and levels are unknown" {
	in_case long/timer-kernel-arm64 assert_known_arrays
	in_case long/timer-kernel-arm64 assert_device_is_spared
	in_case long/timer-kernel-arm64 assert_levels_unknown
}
