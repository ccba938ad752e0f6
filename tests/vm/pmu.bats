#!/usr/bin/env bats
# The PMUs of POWER and arm64: their real drivers under QEMU, and the stand-in.

load guest

finding() {
	jq -r --arg check "$1" '.[] | select(.check == $check) | "\(.state): \(.detail); \(.cure)"' doctor.json
}

assert_nothing_of_x86() {
	assert_same "$(grep -cE 'Intel|AMD|PEBS|IBS' doctor.json)" 0
}

check_arm_doctor() {
	assert_contains "$(finding counters)" "ok: armv8_pmuv3"
	assert_contains "$(finding SPE)" "limited: this virtual machine has no SPE"
	assert_nothing_of_x86
}

check_power_doctor() {
	assert_contains "$(finding CPU)" POWER9
	assert_contains "$(finding counters)" "limited: this virtual machine's PMU raises no interrupts"
	assert_contains "$(finding "memory source")" faults
	assert_contains "$(finding "event names")" "ok: libpfm4's power9"
	assert_nothing_of_x86
}

@test "doctor knows the arm64 and POWER guests" {
	in_case pmu-arm64 check_arm_doctor
	in_case pmu-power check_power_doctor
}

check_refills() {
	assert_balanced refills.stats.json
	assert_same_answers refills \
		"select op, level, sum(samples) from shown group by 1, 2" \
		"select iif(event like 'LLC%', 'load', 'unknown'),
			iif(event like 'L1%', 'L1-miss', iif(event like 'LLC%', 'L3-miss', 'unknown')),
			sum(samples) from emitted where reader = 'bpf' and comm = 'sh' group by 1, 2"
	grep -E '^ *l2d_cache_refill .*% +l2d_cache$' refills.txt
}

@test "each of arm64's refill counters has the stand-in's samples, and a miss rate" {
	in_case pmu-arm64 check_refills
}

check_marked() {
	assert_levels_exact marked
	assert_same "$(query marked "select distinct source, op from shown")" $'marked,load\nmarked,store'
	assert_same "$(query marked "select distinct function from shown where op = 'load' and level = 'L1'")" \
		sys_getppid
	assert_same "$(query marked "select count(*) from shown where page like '0xffff%'")" 0
}

@test "Power10's marked loads and stores have the stand-in's levels, latency, weight and IP" {
	in_case pmu-power check_marked
}

check_recording() {
	"$HOTMAP" report marked.perf.data --by level -o recorded.csv
	assert_same_answers recorded \
		"select source, op, level, sum(samples), sum(latency_cycles + 0), sum(weight) from shown group by 1, 2, 3" \
		"select 'marked', op, level, sum(samples), sum(emitted.latency), sum(period)
			from emitted left join accesses using (data_src) group by 2, 3"
}

@test "the host reads the same from what perf mem recorded on POWER" {
	in_case pmu-power check_recording
}

check_reloads() {
	assert_balanced reloads.stats.json
	assert_same_answers reloads \
		"select source, op, level, sum(samples), sum(weight) from shown group by 1, 2, 3" \
		"select 'counters', op, level, sum(samples), sum(period) from truth group by 2, 3"
	assert_same "$(query reloads "select distinct config, errno from opened")" \
		"$(printf '%s,0\n' 0x41c042 0x44c042 0x42c048 0x43c04a 0x44c04c)"
}

@test "POWER8's PM_DATA_FROM events have the stand-in's levels, and the qualifier" {
	in_case pmu-power check_reloads
}

check_prefetches() {
	grep '^PM_DATA_FROM_L2,power8,r41c042,.*(demand loads only' list.csv
	grep '^PM_DATA_ALL_FROM_L2,power8,r61c042,.*(demand loads and prefetches' list.csv
	assert_contains "$(jq -r '.notes[]' group.json)" "PM_DATA_FROM_L3: demand loads only"
	assert_contains "$(jq -r '.counts[1].problem' group.json)" "needs the same counter"
}

@test "list and stat say which of POWER's events have prefetches, and which share a counter" {
	in_case pmu-power check_prefetches
}
