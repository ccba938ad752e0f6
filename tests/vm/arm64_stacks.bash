# shellcheck shell=bash
# For the tests of arm64's stacks, short and long.

# shellcheck disable=SC2034 # for those tests
TO_MAIN='^[^;]*;_start;__libc_start_main;[^;]*;main;'
CUT='^[^;]*;\[truncated]'

# assert_path FOLDED FUNCTION PATH: the function has samples, and nearly all came by the path.
assert_path() {
	assert_between "$(samples "$1" ";$2(;|\$)")" 5 100000
	assert_share "$1" "$3(;|\$)" ";$2(;|\$)" 95 100
}
