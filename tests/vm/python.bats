#!/usr/bin/env bats
# Python's frames on older kernels.

load guest

assert_python() {
	assert_share split.folded ';split_\[j\];route_\[j\];Cart\.total_\[j\];spin_\[j\]' ';spin_\[j\]' 55 95
	assert_share waits.folded ';waits_\[j\];first_wait_\[j\];' . 5 60
	assert_share waits.folded ';take_lock_\[j\];' . 15 70
}

@test "Python's functions are in samples and in waits" {
	in_case python assert_python
}

# There are about 900 samples. With only 300, 15 points are 6 sigma.
assert_threads() {
	local spin=';route_\[j\];(three|one)_\[j\];spin_\[j\]'

	assert_share split.folded ';route_\[j\];three_\[j\];spin_\[j\]' ';spin_\[j\]' 60 90
	assert_share split.folded "$spin" ';spin_\[j\]' 95 100
	assert_share split.folded "^[^;]*;_start;.*;<module>_\[j\];first_thread_\[j\]$spin" ';spin_\[j\]' 5 95
	assert_share split.folded ";second_thread_\[j\]$spin" ';spin_\[j\]' 5 95
	assert_balanced split.stats.json
}

@test "on arm64, each of Python's threads has its functions and a 3:1 split" {
	in_case python-arm64 assert_threads
}
