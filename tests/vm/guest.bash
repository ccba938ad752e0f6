# shellcheck shell=bash
# For the bats files here, which run on the host and judge what the cases left behind.

# shellcheck source=../e2e/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/helpers.bash"

VM=$ROOT/tests/vm

require_guest() {
	grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release ||
		skip "the guest boots Debian 12's kernels, which only Debian 12's apt can fetch"
}

# The first test that needs a case runs them all, or those in $CASES, as each boot takes seconds.
run_cases_once() {
	local log=$BATS_RUN_TMPDIR/cases.log cases

	read -ra cases <<<"${CASES:-*}"
	[[ -e $log || ${KEEP_RESULTS:-} ]] || "$VM/run-cases" "${cases[@]}" &>"$log" 3>&- || true
}

# in_case CASE COMMAND...: for each guest of that case, checks that its script succeeded, and runs
# COMMAND among the files that it left, with $GUEST set.
in_case() {
	local name=$1 guests checked=0

	require_guest
	run_cases_once
	read -ra guests < <(sed -n 's/^# guests://p' "$VM/cases/$name.sh")
	for GUEST in "${guests[@]}"; do
		[[ " ${GUESTS:-$GUEST} " == *" $GUEST "* ]] || continue
		if ! cd "$ROOT/build/vm/results/$GUEST/$name"; then
			[[ -z ${CASES:-} ]] || skip "$name is not in \$CASES, or its guest crashed"
			cat "$BATS_RUN_TMPDIR/cases.log"
			return 1
		fi
		echo "In $PWD:"
		[[ $(<status) == 0 ]] || { cat log && return 1; }
		"${@:2}"
		checked=1
	done
	((checked)) || skip "no guest of $name is in \$GUESTS"
}
