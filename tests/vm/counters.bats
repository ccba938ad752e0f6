#!/usr/bin/env bats
# `hotmap mem` on a machine with counters and nothing precise.

load guest
load ../e2e/estimate

check_samples() {
	assert_balanced counters.stats.json
	assert_same_answers counters \
		"select source, op, level, sum(samples) from shown group by 1, 2, 3" \
		"select 'counters', 'load', iif(event like 'L1%', 'L1-miss', 'L3-miss'), sum(samples)
			from emitted where comm = 'memory-static' and reader = 'bpf' group by 3"
	assert_same "$(query counters "select distinct weight / samples from shown")" 400000
	assert_share counters.folded '^memory-static;.*main;.*compute.*;\[L1-miss\]$' '\[L1-miss\]$' 20 100
}

miss_rate() {
	awk -v event="$1" '$1 == event && $3 ~ /%$/ { print $3 + 0 }' counters.txt
}

# Of the stand-in's loads, 10% miss L1; of its last-level loads, 25% miss.
check_miss_rates() {
	cat counters.txt
	assert_between "$(miss_rate L1-dcache-load-misses)" 7 13
	assert_between "$(miss_rate LLC-load-misses)" 12 38
}

check_best_source() {
	assert_contains "$(cat best.err)" "Source: counters together with the timer"
	assert_balanced best.stats.json
	assert_same "$(query best "select distinct source from shown")" $'counters\ntimer'
	# The emulator interrupts only at branches, so these come through a compare fused with one.
	assert_between "$(percent best 'array == "visited"' \
		'name == "dijkstra" && source == "timer" && op == "load"')" 95 100
}

check_no_invented_level() {
	assert_same "$(query best "select distinct level from shown where source = 'timer'")" unknown
	assert_contains "$(cat best.txt)" "cannot tell cache from DRAM"
}

@test "--source counters shows each miss sample under its level and its stack" {
	in_case counters check_samples
}

@test "--source counters gives the miss rates of the counters" {
	in_case counters check_miss_rates
}

@test "without PEBS, mem takes counters together with the timer, which finds addresses" {
	in_case counters-timer check_best_source
}

@test "where the clock cannot tell cache from DRAM, the timer gives no level" {
	in_case counters-timer check_no_invented_level
}
