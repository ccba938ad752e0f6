#!/usr/bin/env bats
# Names of data. The workloads take known numbers of page faults, and every fault is sampled.

load helpers
load data

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

faults() {
	"$HOTMAP" mem --source faults -c 1 --stats stats.json -o rows.csv "$@"
	assert_balanced stats.json
}

@test "globals, stacks, files, and mappings that are reused, cut, moved or inherited get their names" {
	faults --by data -- "$WORKLOADS/data_pages" "$PWD/mapped"
	assert_pages
	assert_rows "make_records data_pages.c:$(grep -n 'malloc(1000' "$ROOT/tests/workloads/data_pages.c" | cut -d: -f1) .*" 900 1
}

@test "the same without DWARF, from another linker, at fixed addresses and below a shell" {
	faults --by data -- sh -c "'$WORKLOADS/data_pages_bare' '$PWD/mapped'; true"
	assert_pages
}

@test "fields come from a global's address and from the pointer into a block, also in a saved profile" {
	faults --by field -o saved.pb.gz -- "$WORKLOADS/data_pages" "$PWD/mapped"
	assert_rows 'struct record.hits' 900
	assert_rows 'table[[][]].value' 200
	assert_rows 'table[[][]].rest[[][]]' 98
	"$HOTMAP" report --by field saved.pb.gz >table.txt
	grep -E '^struct record: 4,096 bytes, 900 samples' table.txt
	grep -E '^ +8 +8 +hits +long int +900 +100.0%' table.txt
	"$HOTMAP" report --by instruction saved.pb.gz >table.txt
	grep -A3 -F 'records[i].hits = i;' table.txt | grep -E '^ +900 +100.0% .* mov'
}

@test "where the type is unknown, a field is an offset" {
	faults --by field -- "$WORKLOADS/data_pages_bare" "$PWD/mapped"
	assert_rows 'zeroed' 126
	assert_rows 'completed[+]0x0' 1 2
}

@test "a large thread-local array is named in each thread" {
	faults --by data -- "$WORKLOADS/data_thread_local"
	# The main thread also clears its own copy as it starts.
	assert_rows 'scratch [(]thread-local[)]' 300 65
}

@test "so is a library's, whichever way its code finds it" {
	for model in global-dynamic initial-exec; do
		faults --by data -- "$WORKLOADS/data_thread_local_$model"
		assert_rows 'scratch [(]thread-local[)]' 300
	done
}

@test "a huge global and a huge block take no key for each address" {
	faults --memory 16M --by field,data -- "$WORKLOADS/data_huge"
	assert_rows 'slots[[][]].value' 65536 1
	grep -E '^start\[\],main data_huge.c:[0-9]+ \(heap\),.*,65536,' rows.csv
	jq -e '.degraded == {}' stats.json
}

@test "--heap names small blocks from each function of the allocator, and a reused one anew" {
	faults --heap --by data -- "$WORKLOADS/data_heap"
	assert_blocks
}

@test "--heap follows a child process" {
	faults --heap --by data -- sh -c "'$WORKLOADS/data_heap' -w; true"
	assert_blocks
}

@test "the mappings of processes that have ended make room for new ones" {
	# Each leaves 7 behind, and there is room for 409 at a time.
	run -0 faults --memory 2M --by data -c 20 -- \
		sh -c "for i in \$(seq 90); do '$WORKLOADS/data_pages' mapped; done"
	[[ $output != *"have no names"* ]]
}

@test "without --heap, small blocks are just the heap" {
	faults --by data -- "$WORKLOADS/data_heap"
	assert_rows '[[]heap[]]' 2100 20
}

@test "--heap works in a static program that already runs" {
	background "$WORKLOADS/data_heap_static" go
	wait_until grep -q data_heap "/proc/$PID/comm"
	faults --heap --by data -p "$PID" -- sh -c "touch go; while grep -qs '^State:.[^Z]' /proc/$PID/status; do sleep 0.05; done"
	assert_blocks
}

@test "--heap names C++ blocks by the caller of new, and a failed new still throws" {
	faults --heap --by data -- "$WORKLOADS/data_new"
	assert_site by_new heap 100 5
	assert_site by_vector heap 200 5
}

@test "--heap names all of a burst of blocks in a program's first moments" {
	faults --heap --by data -- "$WORKLOADS/data_heap" -k 20000
	# 20,000 blocks of 1 KiB, each with a header of 16 bytes.
	assert_site keep heap 5070 20
}

@test "blocks that find no room are reported, and their samples stay" {
	run -0 faults --heap --memory 600K --by data -- "$WORKLOADS/data_heap" -k 3000
	assert_contains "$output" "some have no names; raise --memory"
}

@test "--heap probes nothing where a later seccomp filter would make a return probe kill" {
	# shellcheck disable=SC2016 # the inner shell expands it
	local probed='grep -c uprobes /proc/$$/maps; true'

	run -0 faults --heap --by data -- sh -c "$probed"
	grep -x 1 <<<"$output"
	run -0 env KERNEL_RELEASE=6.13.2 LD_PRELOAD="$WORKLOADS/old_kernel.so" \
		"$HOTMAP" mem --source faults --heap --by data -o rows.csv -- sh -c "$probed"
	grep -x 0 <<<"$output"
	assert_contains "$output" "--heap is off"
}

@test "--heap refuses the whole machine" {
	run -2 unshare --pid --fork --mount-proc "$HOTMAP" mem --source faults --heap --by data -d 0.1
	assert_contains "$output" "choose processes with -p"
}

@test "a source with no HITM cannot tell about sharing" {
	run -0 "$HOTMAP" mem --source faults --by cacheline -- "$WORKLOADS/data_thread_local"
	assert_contains "$output" "Contended lines: cannot tell, as this source reports no HITM"
}

@test "a real recording's contended lines are a lock beside private counters, and a lock alone" {
	require_recordings
	"$HOTMAP" report --by cacheline "$SHARED/recordings/coffeelake-contended.data" >table.txt
	run grep '^Line ' table.txt
	[[ ${#lines[@]} == 2 ]]
	assert_contains "${lines[0]}" "0x643765f2a280: false and true sharing"
	assert_contains "${lines[1]}" "0x643765f2a380: true sharing"
	grep -A1 '^Line 0x643765f2a280' table.txt | grep ' 295 HITM'
}

@test "the walkthrough's program shows its block and its hot fields from the timer alone" {
	# What its page faults cost the kernel depends on the machine.
	"$HOTMAP" mem --source timer -U --by data,field -o rows.csv -- "$WORKLOADS/walkthrough" 40
	share=$(awk -F, 'NR > 1 && $3 != "none" { all += $5 }
		/^load_orders orders.c:30 \(heap\),struct order.(is_open|price|quantity),/ { named += $5 }
		END { print 100 * named / all }' rows.csv)
	assert_between "$share" 85 100
}
