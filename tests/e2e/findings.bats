#!/usr/bin/env bats
# Findings from the timer on live programs. Their logic is tested in tests/unit/findings, and all
# the planted faults by tests/bench/findings.sh.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# profile PROGRAM ARGUMENT...: into run.txt, run.json and run.pb.gz.
profile() {
	require_root
	"$HOTMAP" mem --source timer -o run.txt -o run.json -o run.pb.gz -- "$WORKLOADS/$1" "${@:2}"
	cat run.txt
}

# Threads contend only while they run at once.
profile_threads() {
	(($(nproc) >= 2)) || skip "it needs two CPUs"
	profile faults "$1" 0.5
}

assert_first() {
	jq -e --arg kind "$1" '.findings[0].kind == $kind and .no_findings == null' run.json
}

assert_saved_alike() {
	"$HOTMAP" report -o again.json run.pb.gz
	diff <(jq .findings run.json) <(jq .findings again.json)
}

@test "two threads on neighbouring fields are likely false sharing, also once saved" {
	profile_threads neighbours
	assert_first false-sharing
	grep -F '1. Likely false sharing: counters.produced and counters.consumed share a cache line' run.txt
	assert_saved_alike
	"$HOTMAP" report -o page.html run.pb.gz
	grep -qF 'Finding 1, estimated: Likely false sharing: counters.produced and' page.html
	"$HOTMAP" report --by cacheline run.pb.gz | tee lines.txt
	grep -E '^Line 0x[0-9a-f]+: likely false sharing' lines.txt
	grep -E '^ +0x08 +counters.consumed +[1-9].* count faults.c' lines.txt
}

@test "two threads on one atomic counter are likely true sharing" {
	profile_threads one_counter
	assert_first true-sharing
	grep -F '1. Likely true sharing: threads take counters.produced from each other' run.txt
}

@test "padding, shared reading, migration and taking turns are no contention" {
	for twin in padded read_only migrating in_turns; do
		profile faults $twin 0.3
		jq -e '.findings == []' run.json
		"$HOTMAP" report --by cacheline run.pb.gz | tee lines.txt
		grep -E '^Contended lines: (none|by the samples)' lines.txt
		run ! grep -E '^Line .*sharing|^  In (counters|settings)' lines.txt
	done
}

@test "a scan of fat structs is told how much of each line it uses, also once saved" {
	profile walkthrough 50
	assert_saved_alike
	# The CPU decides how much of the loop's time falls on its loads. A finding needs a quarter.
	share=$("$HOTMAP" report --by function -f json run.pb.gz | jq '100 *
		([.rows[] | select(.function == "open_value" and .level == "DRAM").weight] | add // 0) /
		([.rows[].weight] | add) | floor')
	if ((share >= 30)); then
		assert_first partly-used-lines
		grep -F '1. Only 20 of each 64 bytes fetched from struct order are used' run.txt
		grep -F 'in steps of 248 bytes' run.txt
	else
		grep -E 'from struct order are used|The largest part|does not wait for memory' run.txt
	fi
}

@test "a compute loop is told that it does not wait for memory" {
	profile faults compute 0.5
	jq -e '.findings == []' run.json
	grep -F 'This program does not wait for memory' run.txt
}

@test "a real recording's contended line is its first finding, and its fixed twin has none" {
	require_recordings
	"$HOTMAP" report -o run.json "$SHARED/recordings/coffeelake-contended.data"
	assert_first false-sharing
	jq -e '.findings[0] | .share_of == "latency" and (.evidence | contains("295 of"))' run.json
	"$HOTMAP" report -o run.json "$SHARED/recordings/coffeelake-fixed.data"
	jq -e '.findings == []' run.json
}
