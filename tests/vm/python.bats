#!/usr/bin/env bats
# Python's frames on older kernels.

load guest
load python

assert_python() {
	assert_share split.folded ';split_\[j\];route_\[j\];Cart\.total_\[j\];spin_\[j\]' ';spin_\[j\]' 55 95
	assert_share waits.folded ';waits_\[j\];first_wait_\[j\];' . 5 60
	assert_share waits.folded ';take_lock_\[j\];' . 15 70
}

@test "Python's functions are in samples and in waits" {
	in_case python assert_python
}

@test "on arm64, each of Python's threads has its functions and a 3:1 split" {
	in_case python-arm64 assert_threads split
}
