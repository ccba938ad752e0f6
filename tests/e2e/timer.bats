#!/usr/bin/env bats
# Memory answers from the timer, against workloads whose truth is known and against cachegrind.

load helpers
load estimate

# Well beyond any last-level cache that a core can use.
LARGE_KIB=262144

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

# run_workload COMPILER KIND KIB [SECONDS]
run_workload() {
	echo "$2 over $3 KiB, by $1"
	estimate run "$(workload_by "$1")" "$2" "$3" "${4:-1}"
	assert_balanced run.stats
}

# check PART WHOLE LOW HIGH: see percent.
check() {
	assert_between "$(percent run "$1" "$2")" "$3" "$4" || {
		sort -t, -k1,2 run.csv | awk 'NR % 20 == 1'
		fail "of the samples with $2, those with $1; $(cat run.stats)"
	}
}

# assert_among PLACE PLACES
assert_among() {
	[[ $1 =~ ^[^\ :]+:[0-9a-fx]+$ ]] || fail "'$1' is no place in the code"
	assert_contains " $2 " " $1 "
}

agrees_with_cachegrind() {
	assert_among "$(top_for_dram run line)" "$(workload_top_lines "$1" "$2")"
}

@test "a walk over 512 MiB is DRAM, and one over 16 KiB is cache" {
	for compiler in gcc clang; do
		run_workload $compiler chase 524288
		check 'level == "DRAM" && array == "nodes"' 'name == "chase"' 85 100
		agrees_with_cachegrind $compiler chase
		run_workload $compiler chase 16
		check 'level == "DRAM"' 'name == "chase"' 0 15
		# With no miss to wait for, Intel's cores take a third of the interrupts elsewhere in the loop.
		check 'op == "load"' 'name == "chase"' 50 100
		check 'level == "cache" && array == "nodes"' 'name == "chase" && op == "load"' 80 100
	done
}

@test "one instruction that reads a large and a small table tells them apart" {
	for compiler in gcc clang; do
		run_workload $compiler both 524288
		check 'level == "DRAM"' 'name == "chase" && array == "large"' 85 100
		check 'level == "cache"' 'name == "chase" && array == "small"' 85 100
	done
}

@test "GUPS samples get an address inside the table" {
	for compiler in gcc clang; do
		run_workload $compiler gups $LARGE_KIB 2
		check 'array == "table"' 'name == "gups"' 95 100
		agrees_with_cachegrind $compiler gups
	done
}

@test "the top line for DRAM is one of cachegrind's top two" {
	for compiler in gcc clang; do
		for kind in stream hash dijkstra naive blocked; do
			run_workload $compiler $kind $LARGE_KIB
			agrees_with_cachegrind $compiler $kind
		done
	done
}

@test "a compute-bound loop does not wait for memory" {
	for compiler in gcc clang; do
		run_workload $compiler compute 16 0.7
		check 'op == "none"' 'name ~ /^(compute|shuffle)$/' 85 100
		check 'level == "DRAM"' 1 0 3
	done
}

@test "in xz, the top instruction for DRAM is one of the simulator's top two" {
	# With text, the order of xz's misses changes with the size, and the two runs differ in that.
	head -c 6000000 /dev/urandom >large
	head -c 100000 large >small
	estimate run xz -9 -T1 large
	assert_among "$(top_for_dram run 'dso ":" instruction')" \
		"$(cachegrind_top_instructions xz -9 -T1 -c small)"
}

@test "each form of access finds its data, and the probe leaves the target alone" {
	estimate run "$WORKLOADS/access_forms" 0.5
	check 'array == "per_thread" && op == "load"' 'name == "thread_local_add"' 80 100
	check 'array == "counter" && locked == samples' 'name == "global_add"' 80 100
	check 'array == "filled" && op == "store"' 'name == "string_fill"' 80 100
	check 'array == "dropped"' 'name == "scatter"' 30 100
	# A line that was hot in its phase is not DRAM because the program has since moved on, or because
	# its neighbours are cold.
	check 'level == "cache"' 'array == "counter"' 70 100
	assert_contains "$(cat run.out)" "pages_back 0"
	jq -e '.degraded["estimate-device-memory"] > 20' run.stats
	check 'level == "unknown"' 'name == "read_device"' 100 100
}

@test "a stripped program that is already running gets levels in each interval" {
	strip -o stripped "$WORKLOADS/memory"
	background ./stripped chase $LARGE_KIB 60 >ranges
	wait_until grep -q nodes ranges
	"$HOTMAP" mem --source timer -p "$PID" --by level -i 0.5 -d 3 -o run.csv --stats run.stats
	assert_balanced run.stats
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ all += $at["samples"] } $at["level"] == "DRAM" { dram += $at["samples"]; times[$1] }
		END { print all, 100 * dram / all, length(times) }' run.csv >sums
	read -r all share intervals <sums
	((all == $(jq .shown run.stats)))
	assert_between "$share" 60 100
	assert_between "$intervals" 4 7
}

@test "a few probes in each interval are enough, also after their log was emptied" {
	"$HOTMAP" mem --source timer -F 8 -i 2.1 --by level -o run.json -- \
		taskset -c 0 "$WORKLOADS/memory" chase 16 9 >/dev/null
	jq -s '.[1:4] | map(.accounting | [.taken, .degraded])' run.json
	jq -es '.[1:4] | length == 3 and
		all(.accounting | (.degraded["estimate-not-probed"] // 0) < .taken / 2)' run.json
}

@test "--level keeps the estimated level, and counts the rest as filtered" {
	"$HOTMAP" mem --source timer -U --level DRAM -o run.folded --stats run.stats -- \
		"$WORKLOADS/memory" both $LARGE_KIB 1
	assert_balanced run.stats
	assert_share run.folded ';\[DRAM\]$' . 100 100
	assert_share run.folded ';main;.*chase;\[DRAM\]$' . 70 100
	(($(samples run.folded) == $(jq .shown run.stats)))
	jq -e '.lost.filtered > 20' run.stats
}

@test "a table says that it is an estimate" {
	"$HOTMAP" mem --source timer -o run.txt -- "$WORKLOADS/memory" chase 16 0.3
	assert_contains "$(cat run.txt)" "Its shares are of time, not of accesses"
	grep -E '^chase +[1-9]' run.txt
}

@test "every key and every format works with the timer" {
	"$HOTMAP" mem --source timer -o run.csv -o run.json -o run.pb.gz -o run.svg -o run.html \
		-o run.folded -o run.txt \
		--by process,thread,cgroup,cpu,node,dso,function,line,instruction,data,field,cacheline,page \
		-- "$WORKLOADS/memory" chase 4096 0.6
	for file in run.svg run.html run.folded run.txt run.json; do
		# The command line, which a title holds, is no sample.
		sed 's/memory chase 4096//g' $file | grep chase >/dev/null
	done
	"$HOTMAP" report --by function -f csv run.pb.gz | grep -E '^chase,load,(cache|DRAM),[0-9]+,,timer,'
	# A load has all thirteen keys.
	grep -m 1 ",chase,.*,load,[cD]" run.csv | cut -d, -f1-13 >row
	grep ',chase,' row
	run ! grep -E '^,|,,|,$' row
}

@test "the demo's table names a list, a large table and a small one, each with its level" {
	"$HOTMAP" mem --source timer --by data,field -o run.csv -- "$WORKLOADS/orders"
	sort -t, -k5,5nr run.csv | awk -F, '!seen[$1]++' | tee heaviest
	grep '^load_orders .*(heap),struct order.next,load,DRAM,' heaviest
	grep '^stock,.*,load,DRAM,' heaviest
	grep '^tax_percent,.*,load,cache,' heaviest
}

@test "with little memory, the timer still accounts for every sample and finds the level" {
	"$HOTMAP" mem --source timer --memory 2M --by function -o run.csv --stats run.stats -- \
		"$WORKLOADS/memory" chase $LARGE_KIB 1
	assert_balanced run.stats
	sed -n 2p run.csv
	assert_between "$(awk -F, '$1 == "chase" && $3 == "DRAM" { print $4 }' run.csv)" 250 1000
}
