#!/usr/bin/env bats
# -b, against the stand-in's own count of the branch records that it handed out.

load guest

assert_branches() {
	assert_same "$(jq -r '.branches[] | [.from_address, .to_address, .taken, .mispredicted] | join(",")' lbr.json)" \
		"$(tail -n +2 lbr.csv)"
	assert_same "$(jq -r '.branches[] | "\(.from_function) \(.to_function) \(.mispredicted > 0)"' lbr.json)" \
		$'caller callee false\ncallee caller false\ncaller caller true'
	assert_same "$(jq '[.stacks[].samples] | add' lbr.json)" "$(jq .shown lbr.stats.json)"
	assert_balanced lbr.stats.json
	jq -e '.degraded == {} and .stacks.complete > 0' lbr.stats.json
}

# The loop's range runs on from one block into the next, which only BOLT's file shows. A sample's
# oldest record has no range.
assert_ranges() {
	local loops samples

	loops=$(awk -F, 'NR == 4 { print $3 }' lbr.csv)
	# Each sample with records has 30 at least.
	samples=$(awk -F, '{ records += $3 } END { print int(records / 30) }' lbr.csv)
	assert_between "$(awk '$2 $3 $5 $6 == "caller/16caller/18" { print $8 }' lbr.fdata)" \
		$((loops - samples)) "$loops"
}

assert_headroom() {
	awk '$1 == "on_branch_sampl" && $2 > 1000 && $2 <= 250000 && $3 <= 7 && $4 <= 448' limits | grep .
}

@test "each branch is counted as often as the PMU gave it, and samples keep their stacks" {
	in_case branches assert_branches
}

@test "the ranges between branches are summed too" {
	in_case branches assert_ranges
}

@test "the program of -b leaves room under the verifier's limits" {
	in_case branches assert_headroom
}
