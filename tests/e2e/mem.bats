#!/usr/bin/env bats
# hotmap mem on page faults, whose addresses and number are known. Levels are tested in tests/vm.

load helpers

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

faults() {
	"$HOTMAP" mem --source faults -c 1 "$@"
}

# column_sum CSV NAME [REGEX]: over the rows that match.
column_sum() {
	awk -F, -v name="$2" -v pattern="${3:-}" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; next }
		$0 ~ pattern { sum += $column } END { print sum + 0 }' "$1"
}

@test "faults give the very pages and lines that were touched" {
	faults --by function,page -f csv -- "$WORKLOADS/touch_pages" 300 2 >pages.csv
	faults --by function,cacheline -f csv -- "$WORKLOADS/touch_pages" 300 2 >lines.csv
	[[ $(head -n 1 pages.csv) == function,page,op,level,samples,latency_cycles,source,weight* ]]
	local i
	for ((i = 0; i < 300; i++)); do
		printf 'touch,0x%x,unknown,unknown,2,,faults,2\n' $((0x200000000 + i * 4096)) >&4
		printf 'touch,0x%x,unknown,unknown,2,,faults,2\n' $((0x200000040 + i * 4096)) >&5
	done 4>pages.expected 5>lines.expected
	grep ^touch, pages.csv | cut -d, -f1-8 | sort | diff - pages.expected
	grep ^touch, lines.csv | cut -d, -f1-8 | sort | diff - lines.expected
}

@test "a period takes that share of the faults, and the weight gives the rest back" {
	"$HOTMAP" mem --source faults -c 10 --by function -f csv -- "$WORKLOADS/touch_pages" 1000 10 >out
	assert_between "$(column_sum out samples ^touch,)" 900 1100
	assert_between "$(column_sum out weight ^touch,)" 9000 11000
}

@test "the table says that faults have no levels" {
	run --separate-stderr faults -- "$WORKLOADS/touch_pages" 1000
	[[ $status == 0 && $output == *touch* && $output != *DRAM* ]]
	assert_contains "$output" "no cache levels"
}

@test "one run gives stacks, rows and JSON that agree" {
	faults -o out.folded -o out.csv -o out.json --stats stats.json -- "$WORKLOADS/touch_pages" 1000
	local taken
	taken=$(jq .taken stats.json)
	[[ $(samples out.folded ';main;touch;\[unknown\]$') == 1000 ]]
	[[ $(samples out.folded) == "$taken" && $(column_sum out.csv samples) == "$taken" ]]
	jq -e . out.json >/dev/null
}

@test "a short program has whole stacks though hotmap does not run meanwhile" {
	# shellcheck disable=SC2016
	faults -o out.folded -- sh -c 'kill -STOP $PPID; "$0" 3000; kill -CONT $PPID' "$WORKLOADS/touch_pages"
	[[ $(samples out.folded ';main;touch;\[unknown\]$') == 3000 ]] || fail "$(grep touch out.folded)"
}

@test "--by process, thread, cpu and dso name the workload's own" {
	local cpu
	cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	# shellcheck disable=SC2016
	faults --by process,thread,cpu,dso,function -f csv -- taskset -c "$cpu" \
		sh -c 'echo $$ >pid; exec "$0" 700' "$WORKLOADS/touch_pages" >out
	local pid
	pid=$(cat pid)
	[[ $(column_sum out samples "^touch_pages-$pid,touch_pages-$pid,$cpu,[^,]*touch_pages,touch,") == 700 ]] ||
		fail "$(head -n 5 out)"
}

@test "tiny tables and short intervals keep the total exact" {
	faults --memory 1M -i 0.1 --by cacheline -o out.csv --stats stats.json \
		-- "$WORKLOADS/touch_pages" 50000 3
	assert_balanced stats.json
	jq -e '.lost == {} and ([.degraded[]] | add) > 0' stats.json
	[[ $(head -c 5 out.csv) == time, && $(grep -c ^time, out.csv) == 1 ]]
	[[ $(column_sum out.csv samples) == "$(jq .taken stats.json)" ]]
	assert_between "$(column_sum out.csv samples)" 150000 150200
}

@test "samples that --level leaves out are counted" {
	faults --level dram -f csv --stats stats.json -- "$WORKLOADS/touch_pages" 1000 >out
	jq -e '.shown == 0 and .lost.filtered == .taken and .taken >= 1000' stats.json
}
