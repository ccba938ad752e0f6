#!/usr/bin/env bats
# POWER's sources and prefetches, on the stand-in.

load ../guest

check_choices() {
	assert_contains "$(cat power9.err)" "Source: marked events"
	assert_levels_exact power9
	assert_contains "$(cat power8.err)" "Source: counters, as POWER8 has no mem-loads"
}

@test "mem takes marked events on Power9, and counters on POWER8" {
	in_case long/pmu-power8 check_choices
}

# The words of prefetches end in 8.
events_with_prefetches() {
	query "$1" "select distinct event from emitted where data_src like '%8'"
}

check_qualifier() {
	assert_same "$(events_with_prefetches named)" from-lmem
	assert_same "$(query named "select distinct op, level from shown")" $'load,L2\nunknown,DRAM'
	assert_same "$(events_with_prefetches raw)" $'from-l2\nfrom-lmem'
	assert_contains "$(cat raw.err)" "r1c042: demand loads, and prefetches too"
}

@test "on POWER8 a named event stays free of prefetches beside one that has them, and a raw code does not" {
	in_case long/pmu-power8 check_qualifier
}
