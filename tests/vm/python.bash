# shellcheck shell=bash
# What the tests of Python on arm64 share.

# assert_threads NAME: a run of threads.py has about 900 samples. With 300, 15 points are 6 sigma.
assert_threads() {
	# In 3.10 each call passes through C.
	local calls='_\[j\];(_PyEval_Vector;)?' spin=';spin_\[j\]'
	local route="route$calls(three|one)${calls}spin_"

	assert_share "$1.folded" ";route${calls}three${calls}spin_" "$spin" 60 90
	assert_share "$1.folded" ";$route" "$spin" 95 100
	assert_share "$1.folded" "^[^;]*;_start;.*;<module>${calls}first_thread$calls$route" "$spin" 5 95
	assert_share "$1.folded" ";second_thread$calls$route" "$spin" 5 95
	assert_balanced "$1.stats.json"
}
