#!/usr/bin/env bats
# Branch records in perf.data, against perf's reading of real recordings and of a known program.

load branches

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	step lbr -m lbr "$STATIC" 20
}

# "FROM TO TAKEN MISPREDICTED" for each branch of the files.
branches() {
	"$HOTMAP" report -f json "$@" |
		jq -r '.branches[]? | "\(.from_address) \(.to_address) \(.taken) \(.mispredicted)"' | sort
}

# Sums lines of "FROM TO COUNT MISPREDICTED".
sum_branches() {
	awk '{ taken[$1 " " $2] += $3; missed[$1 " " $2] += $4 }
		END { for (ends in taken) print ends, taken[ends], missed[ends] }' | sort
}

@test "each branch of a real recording has the counts that perf report gives it" {
	require_recordings
	for name in branches amd-branches; do
		branches "$SHARED/recordings/$name.data" | sum_branches >ours
		perf report -i "$SHARED/recordings/$name.data" -b -q --stdio --kallsyms /dev/null -n \
			--sort symbol_from,symbol_to,mispredict | sed -E 's/\[.\]//g; s/0x0*/0x/g' |
			awk '$1 ~ /%$/ { print $3, $4, $2, $5 == "Y" ? $2 : 0 }' | sum_branches >perfs
		assert_equal_files ours perfs
	done
}

@test "each branch of a known program has the counts of perf script" {
	branches "$BATS_FILE_TMPDIR/lbr.data" >ours
	perf script -i "$BATS_FILE_TMPDIR/lbr.data" -F brstack | tr -s ' ' '\n' |
		awk -F/ 'NF { print $1, $2, 1, $3 == "M" }' | sum_branches >perfs
	assert_equal_files ours perfs
}

@test "the table has the hottest and the most mispredicted branches, by source line" {
	local loop
	loop=$(grep -n -A3 'void often' "$ROOT/tests/workloads/branches/known_flow.c" | sed -n 's/-\tfor.*//p')
	"$HOTMAP" report "$BATS_FILE_TMPDIR/lbr.data" -f table >text
	for heading in '^ *Taken' '^Mispredicted'; do
		grep -A1 "$heading" text | grep -E "%  often known_flow.c:$loop +(often|mix) known_flow.c:[0-9]+\$"
	done
}

@test "branches are saved, merged and filtered with their samples" {
	branches "$BATS_FILE_TMPDIR/lbr.data" >wanted
	"$HOTMAP" report "$BATS_FILE_TMPDIR/lbr.data" -o saved.pb.gz
	branches saved.pb.gz -p known_flow_static >got
	assert_equal_files got wanted
	cat wanted wanted | sum_branches >twice
	branches saved.pb.gz "$BATS_FILE_TMPDIR/lbr.data" >got
	assert_equal_files got twice
	"$HOTMAP" report saved.pb.gz saved.pb.gz -o both.pb.gz
	branches both.pb.gz --intervals >got
	sort wanted wanted >each
	assert_equal_files got each
	[[ -z $(branches saved.pb.gz -p another) ]]
	"$HOTMAP" report saved.pb.gz --focus '^seldom$' -f json |
		jq -e '[.branches[].from_function] | unique == ["seldom"]'
}

@test "LBR call stacks give the callers, and one that lacks its root is marked" {
	step calls -m calls "$STATIC" 20
	"$HOTMAP" report calls.data --inlines none --stats stats.json -o out.folded -o out.json
	jq -e '.stacks.incomplete == {}' stats.json
	jq -e 'has("branches") | not' out.json
	assert_share out.folded ';_start;__libc_start_main;.*;main;round_of_jobs;often$' ';often$' 100 100

	# Many arguments make its recursion deeper than the CPU's 32 records.
	# shellcheck disable=SC2046
	step deep -m calls "$STATIC" 0 $(seq 200)
	"$HOTMAP" report deep.data --stats stats.json >deep.folded
	((cut = $(samples deep.folded ';\[truncated\];descend;')))
	jq -e --argjson cut "$cut" '.stacks.incomplete == { "lbr-calls-missing": $cut }' stats.json
}

@test "-b is refused with the cure where it cannot work" {
	require_root
	run -2 "$HOTMAP" mem -b -- true
	assert_contains "$output" "-b is for profiles of stacks"
	run ! "$HOTMAP" record -b -e cpu-clock -- true
	[[ $output == *"has no branch records; leave out -b"* ||
		$output == *"no branch records in this CPU; leave out -b"* ||
		$output == *"only the CPU's own counters have branch records"* ]]
}
