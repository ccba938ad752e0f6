#!/usr/bin/env bats
# The other tests prove little unless the stand-in PMU is as strict as the drivers.

load guest

# gave NAME RESULT
gave() {
	[[ $(<"$1") == "$2" ]] || fail "$1 gave $(<"$1"), not $2"
}

@test "the stand-in hides batched PEBS records from BPF" {
	in_case standin gave right 640
	in_case standin gave batched 10
}

@test "the stand-in refuses the wrong kind of core, and loads without their aux event" {
	in_case standin gave wrong-core ENOENT
	in_case standin gave no-aux ENODATA
}

ibs_limits_hold() {
	gave ibs-right 640
	gave ibs-user-only EINVAL
	gave ibs-short-period EINVAL
	if [[ $GUEST == 6.1-* ]]; then
		gave ibs-per-task EINVAL
	else
		gave ibs-per-task 640
	fi
}

@test "the stand-in has the limits of IBS" {
	in_case standin ibs_limits_hold
}
