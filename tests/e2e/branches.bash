# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests use these variables
# What the tests of branch records, traces and optimizers share.

# shellcheck source=helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

PROGRAM=$WORKLOADS/branches/known_flow
STATIC=${PROGRAM}_static

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR LC_ALL=C
}

# step NAME OPTION...: writes NAME.data, and the address of each instruction that ran to NAME.steps.
step() {
	"$WORKLOADS/branches/single_step" -o "$1.data" "${@:2}" >"$1.steps"
}

# assert_equal_files GOT WANTED: and not empty.
assert_equal_files() {
	[[ -s $2 ]] || fail "$2 is empty, so the test is broken"
	diff -u "$1" "$2" | head -n 40 >&2
	cmp -s "$1" "$2"
}
