#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

# record NAME PERCENT: 80,000 samples, without the kernel, whose share follows the machine's load.
# With 15,000, chance alone can take a quarter off the change and hide it.
record() {
	"$HOTMAP" record -e cpu-clock:u -F 9999 -o "$1.pb.gz" -- "$WORKLOADS/three_jobs" 8000 "$2"
}

@test "two runs of a program do not differ, and a function 20% slower is named first" {
	require_root
	record first 100
	record second 100
	record slower 120
	run -0 "$HOTMAP" diff first.pb.gz second.pb.gz --compare share --fail-over 0
	assert_contains "$output" 'No change beyond sampling noise'
	run -0 "$HOTMAP" diff first.pb.gz slower.pb.gz --compare share --fail-over 50 -o - -o diff.json
	assert_contains "$output" 'Changed: parse grew by'
	jq -e '.changed and .rows[0].function == "parse" and .rows[0].verdict == "grew"' diff.json
	assert_between "$(jq '.rows[0].growth' diff.json)" 0.08 0.35
}

@test "--fail-over sets the exit status, after the outputs are written" {
	printf 'app;a 10000\napp;b 20000\napp;c 20000\n' >before.folded
	printf 'app;a 12000\napp;b 20000\napp;c 20000\n' >after.folded
	run -1 --separate-stderr "$HOTMAP" diff before.folded after.folded --fail-over 19% \
		-o diff.csv -o diff.svg
	[[ $stderr == 'hotmap: a grew by 20.0%, which is over the limit of 19%' ]]
	[[ $(sed -n 2p diff.csv) == a,grew,0.2,10000,12000,0.2,0.230769,self,* ]]
	grep -q '</svg>' diff.svg
	"$HOTMAP" diff before.folded after.folded --fail-over 21
	"$HOTMAP" diff after.folded before.folded --fail-over 0
}

@test "a script can tell a regression from an error, and hears what the data could not show" {
	printf 'app;a 10000\napp;b 20000\napp;c 20000\n' >before.folded
	printf 'app;a 20000\napp;b 20000\napp;c 20000\n' >after.folded
	printf 'app;a 20\napp;b 40\napp;c 40\n' >few.folded
	run -3 "$HOTMAP" diff before.folded after.folded --fail-over 10 --fail-status 3 -o diff.json
	[[ $output == "hotmap: $(jq -r .gate.message diff.json)" ]]
	run -1 "$HOTMAP" diff before.folded missing.folded --fail-over 10 --fail-status 3
	run -0 "$HOTMAP" diff few.folded few.folded --fail-over 10 -o diff.json
	assert_contains "$output" 'these runs could not have shown one of 10%'
	jq -e '.gate.result == "unsure"' diff.json
}

# runs FOLDER COUNT...: a run for each count of `a`.
runs() {
	local folder=$1 count
	shift
	mkdir "$folder"
	for count; do
		printf 'app;a %d\napp;b 20000\napp;c 20000\n' "$count" >"$folder/$count.folded"
	done
}

@test "the spread between runs decides the verdict" {
	runs old 9900 9950 10000 10050 10100
	runs steady 11900 11950 12000 12050 12100
	runs uneven 8000 10000 12000 14000 16000
	run -1 "$HOTMAP" diff --before old --after steady --fail-over 10 -o diff.json
	jq -e '.before_runs == 5 and .after_runs == 5 and (.rows[0] | .function == "a" and
		.growth == 0.2 and .growth_low > 0.1 and .growth_high < 0.3)' diff.json
	run -0 "$HOTMAP" diff --before old --after uneven --fail-over 10 -o diff.json
	jq -e '(.changed | not) and .rows[0].growth > 0.1 and .rows[0].growth_low < 0' diff.json
	"$HOTMAP" diff --before old/9900.folded --before old/10100.folded --after steady -f json |
		jq -e '.before_runs == 2 and .rows[0].before_samples == 20000'
}

@test "two commands run in turn, and their saved runs give the same answer" {
	require_root
	run -3 "$HOTMAP" diff -r 3 --fail-over 10 --fail-status 3 --save-runs kept -o - -o diff.json \
		--run-before "echo old >>turns; $WORKLOADS/three_jobs 200 100" \
		--run-after "echo new >>turns; $WORKLOADS/three_jobs 600 100"
	[[ $(xargs <turns) == 'old new old new old new' ]]
	assert_contains "$output" 'Compared by time, as both sides are whole runs of a command'
	assert_contains "$output" 'hotmap: CPU time grew by'
	assert_between "$(jq '.totals[0].growth' diff.json)" 1.3 2.7
	"$HOTMAP" diff --before kept/before --after kept/after -f json |
		jq -e --slurpfile live diff.json '.totals == $live[0].totals'
}

@test "the turns end at a clear answer, and at a command that fails" {
	require_root
	"$HOTMAP" diff -r 50 -o diff.json --run-before "$WORKLOADS/three_jobs 300 100" \
		--run-after "$WORKLOADS/three_jobs 60 100"
	jq -e '.after_runs < 50 and .totals[0].verdict == "shrank"' diff.json
	run -1 "$HOTMAP" diff --run-before true --run-after 'echo no input >&2; exit 7' -o failed.json
	assert_contains "$output" 'no input'
	assert_contains "$output" 'failed with status 7'
	[[ ! -e failed.json ]]
}

@test "stretches of a process are compared by share, or for each second" {
	require_root
	background "$WORKLOADS/three_jobs" 600000 100
	"$HOTMAP" record -F 999 -p "$PID" -d 0.3 -o short.pb.gz
	"$HOTMAP" record -F 999 -p "$PID" -d 0.9 -o long.pb.gz
	run -0 "$HOTMAP" diff short.pb.gz long.pb.gz
	assert_contains "$output" 'Compared by share, as the sides are not known to be whole runs'
	"$HOTMAP" diff short.pb.gz long.pb.gz --compare rate -o diff.json
	"$HOTMAP" report long.pb.gz -f folded >long.folded
	# Each sample stands for a millisecond, and there were 0.9 s.
	assert_between "$(jq --argjson samples "$(awk '{ sum += $NF } END { print sum }' long.folded)" \
		'.totals[0].after_value / ($samples * 1e6 / 0.9)' diff.json)" 0.6 1.02
}

@test "perf's recordings of a command are whole runs, and those of a process are not" {
	require_root
	local record=(perf record -q -N --no-bpf-event -e cpu-clock -F 999)
	"${record[@]}" -o short.data -- "$WORKLOADS/three_jobs" 200 100
	"${record[@]}" -o long.data -- "$WORKLOADS/three_jobs" 600 100
	background "$WORKLOADS/three_jobs" 600000 100
	"${record[@]}" -o stretch.data -p "$PID" -- sleep 0.3
	"$HOTMAP" diff short.data long.data -o diff.json
	assert_between "$(jq '.totals[0].growth' diff.json)" 1.3 2.7
	"$HOTMAP" diff short.data stretch.data -f json | jq -e '.base == "share"'
}

@test "the fix of false sharing is a gain on real hardware's samples" {
	require_recordings
	local slow=$SHARED/recordings/coffeelake-contended.data fast=$SHARED/recordings/coffeelake-fixed.data
	"$HOTMAP" diff "$slow" "$fast" --compare time --fail-over 10 -o diff.json
	jq -e '.totals[0] | .op == "load" and .unit == "cycles" and .verdict == "shrank"' diff.json
	run -1 "$HOTMAP" diff "$fast" "$slow" --compare time --fail-over 10
	assert_contains "$output" 'hotmap: Load latency in cycles grew by'
}

@test "a command that -d cut short is no whole run" {
	require_root
	# It ends at the end of its input.
	mkfifo input
	exec 5<>input
	"$HOTMAP" record -F 999 -d 0.3 -o cut.pb.gz -- \
		bash -c 'while read -rt 0.0001; (($? > 128)); do :; done' <input 5>&- 3>&-
	exec 5>&-
	run -0 "$HOTMAP" diff cut.pb.gz cut.pb.gz
	assert_contains "$output" 'Compared by share'
}

@test "the page in Chromium" {
	export PICTURES=$PWD NODE_PATH=$ROOT/build/web/node_modules
	printf 'app;%s\n' 'parse<img> 2000' 'steady 5000' 'calm 3000' 'rare 10' >before.folded
	printf 'app;%s\n' 'parse<img> 4000' 'steady 5000' 'calm 3000' 'rare 12' >after.folded
	run -1 "$HOTMAP" diff before.folded after.folded --fail-over 10 -o diff.html -o diff.json
	node "$ROOT/tests/web/diff.test.js"
}

@test "memory profiles are compared by level, and more hits are no regression" {
	printf 'app;walk;[L1] 300\napp;walk;[DRAM] 700\napp;sum;[L1] 1000\n' >slow.folded
	printf 'app;walk;[L1] 900\napp;walk;[DRAM] 100\napp;sum;[L1] 1000\n' >fast.folded
	run -0 "$HOTMAP" diff slow.folded fast.folded --fail-over 0
	assert_contains "$output" 'Changed: DRAM shrank'
	assert_contains "$output" 'Accesses of unknown kind: 2,000 before, 2,000 after'
	[[ $output =~ shrank\ [^$'\n']*DRAM\ +walk ]]
	run -1 "$HOTMAP" diff fast.folded slow.folded --fail-over 100
}

@test "what cannot be compared is refused" {
	printf 'app;a 1\n' >stacks.folded
	printf 'app;a;[L1] 1\n' >memory.folded
	run -2 "$HOTMAP" diff stacks.folded
	assert_contains "$output" 'name two profiles'
	run -1 "$HOTMAP" diff stacks.folded memory.folded
	assert_contains "$output" 'make both with the same command'
	run -1 "$HOTMAP" diff stacks.folded stacks.folded -p other
	assert_contains "$output" 'stacks.folded has no samples that pass the filters'
	run -2 "$HOTMAP" diff stacks.folded stacks.folded -o diff.pb.gz
	assert_contains "$output" 'table, csv, json, svg, html'
	run -2 "$HOTMAP" diff stacks.folded stacks.folded --fail-over lots
	assert_contains "$output" 'not a percentage'
	run -2 "$HOTMAP" diff stacks.folded stacks.folded --compare rate
	assert_contains "$output" 'does not say how long it ran'
	run -2 "$HOTMAP" diff stacks.folded stacks.folded --level L1
	assert_contains "$output" 'is for memory profiles'
	run -2 "$HOTMAP" diff stacks.folded stacks.folded -r 3
	assert_contains "$output" 'they are for --run-before'
	run -2 "$HOTMAP" diff stacks.folded stacks.folded --fail-status 3
	assert_contains "$output" 'add --fail-over'
	run -2 "$HOTMAP" diff --before stacks.folded
	assert_contains "$output" 'give both --before and --after'
	run -2 "$HOTMAP" diff --before stacks.folded --before ./stacks.folded --after stacks.folded
	assert_contains "$output" 'is named twice'
	run -2 "$HOTMAP" diff --before stacks.folded --after memory.folded -f csv -o memory.folded
	assert_contains "$output" 'would be replaced'
}

@test "the help lists only the formats that it writes" {
	run -0 "$HOTMAP" diff --help
	[[ $output =~ --format=FORMAT\ +table,\ csv,\ json,\ svg\ or\ html$'\n' ]]
}
