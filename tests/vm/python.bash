# shellcheck shell=bash
# What the tests of Python on arm64 share.

# assert_threads NAME: a run of threads.py has about 900 samples. With only 300, 15 points are 6 sigma.
assert_threads() {
	local spin=';route_\[j\];(three|one)_\[j\];spin_\[j\]'

	assert_share "$1.folded" ';route_\[j\];three_\[j\];spin_\[j\]' ';spin_\[j\]' 60 90
	assert_share "$1.folded" "$spin" ';spin_\[j\]' 95 100
	assert_share "$1.folded" "^[^;]*;_start;.*;<module>_\[j\];first_thread_\[j\]$spin" ';spin_\[j\]' 5 95
	assert_share "$1.folded" ";second_thread_\[j\]$spin" ';spin_\[j\]' 5 95
	assert_balanced "$1.stats.json"
}
