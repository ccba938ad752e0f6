#!/usr/bin/env bats
# `hotmap mem --source timer` on arm64.

load guest
load timer_arm64

@test "the timer names known arrays and their fields, also through a tagged pointer" {
	in_case timer-arm64 assert_known_arrays
}

@test "what a driver has mapped counts as device memory" {
	in_case timer-arm64 assert_device_is_spared
}

@test "under emulation it says that levels are unknown" {
	in_case timer-arm64 assert_levels_unknown
}
