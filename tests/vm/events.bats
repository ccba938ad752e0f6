#!/usr/bin/env bats
# stat and doctor on the stand-in PMU, whose counters advance at known rates.
# A busy host stalls the guest between two readings, so figures of time get a wide margin.

load guest
load ../e2e/counts

has_note() {
	jq -r '.notes[]' "$1" | grep -F -- "$2"
}

check_scopes() {
	local cpu thread user

	cpu=$(count cpu.json page-faults)
	thread=$(count thread.json page-faults)
	user=$(count thread.json page-faults:u)
	((user >= 2000 && user < 2400 && thread >= user + 1000 && thread < 3500 && cpu >= 6000))
	[[ $(field cpu.json page-faults scope) == 'all of CPU 1, idle included, user and kernel' ]]
	[[ $(field thread.json page-faults scope) == 'command taskset'*', user and kernel' ]]
	[[ $(field thread.json page-faults:u scope) == 'command taskset'*', user only' ]]
}

@test "counts for a CPU, for a thread and for its user code differ, and each is labelled" {
	in_case events-intel check_scopes
}

check_machine() {
	jq -e '[.counts[] | select(.event == "page-faults") |
		select(.process | startswith("known_counts-")) | .count] |
		length == 2 and all(. > 3000 and . < 3600)' machine.json
}

@test "BPF sums the whole machine by process" {
	in_case events-intel check_machine
}

check_derived() {
	assert_near "$(count usual.json cycles)" "$(count usual.json task-clock)" 30
	assert_near "$(field usual.json instructions metric_value)" 2 20
	assert_near "$(field usual.json L1-dcache-load-misses metric_value)" 0.1 20
	assert_near "$(field usual.json LLC-load-misses metric_value)" 0.25 20
	grep -E '^instructions +[0-9,]+ +[12]\.[0-9]+ +IPC$' usual.txt
}

@test "stat derives IPC and miss rates" {
	in_case events-intel check_derived
}

check_confusions() {
	[[ $(count confusions.json cpu/mem-loads/u) == null ]]
	has_note confusions.json 'follows only some loads' | grep -F MEM_INST_RETIRED:ALL_LOADS
	has_note confusions.json 'Cannot count L1-dcache-store-misses' | grep -F L2_RQSTS:ALL_RFO
	has_note confusions.json 'PAPI_L3_TCM: on Intel it leaves out L2 prefetches'
	has_note confusions.json 'cache-misses: on Intel it leaves out L2 prefetches'
	has_note nehalem.json 'Cannot count mem-stores' | grep -F MEM_INST_RETIRED:STORES
	assert_near "$(count confusions.json cycles:u)" $((3 * $(count confusions.json cycles:kpp))) 20
	# 60 fills and 1 code read for each 600 loads.
	assert_near $((600 * $(count confusions.json PAPI_L1_TCM) / 61)) \
		"$(count confusions.json mem_inst_retired.all_loads)" 20
	jq -e '.counts | length == 2 and all(.count > 0 and .counted_share == 1)' offcore.json
}

@test "stat explains the events that mislead, and counts the rest" {
	in_case events-intel check_confusions
}

check_multiplexed() {
	assert_near "$(count multiplexed.json cycles)" "$(count multiplexed.json cpu-clock)" 30
	assert_near "$(field multiplexed.json instructions metric_value)" 2 30
	assert_near "$(field multiplexed.json instructions counted_share)" 0.4 75
	has_note multiplexed.json 'Cannot count r3: its group needs more counters'
	grep -E '^cycles +~[0-9,]+ +[0-9.]+%' multiplexed.txt
	grep '^~ Multiplexed' multiplexed.txt
}

@test "multiplexed counts are scaled, and marked" {
	in_case events-intel check_multiplexed
}

check_shared() {
	assert_near "$(count "$1" cycles)" "$(count "$1" task-clock)" 30
	assert_near "$(field "$1" cycles counted_share)" 0.5 70
}

@test "BPF's sums are scaled too, also where it cannot read a counter's times" {
	in_case events-intel check_shared machine.json
	in_case events-hybrid check_shared cpus.json
}

check_hybrid() {
	local all small

	all=$(count command.json cycles)
	small=$(count command.json cpu_atom/cycles/)
	assert_near "$all" "$(count command.json task-clock)" 30
	((small > 0 && small < all))
	[[ $(field command.json cpu_atom/cycles/ scope) == *'on cpu_atom only' ]]
	for cpu in 0 1; do
		assert_near "$(count cpus.json cycles ".cpu == $cpu")" \
			"$(count cpus.json task-clock ".cpu == $cpu")" 30
	done
}

@test "time on another kind of core is not taken for multiplexing" {
	in_case events-hybrid check_hybrid
}

check_user() {
	(($(count user.json cycles) > 0))
	[[ $(field user.json page-faults scope) == *', user only' ]]
	has_note user.json 'Only user code is counted'
	assert_finding paranoid.json perf_event_paranoid broken 'CAP_PERFMON is not enough'
	grep 'perf_event_paranoid is over 2' paranoid.txt
	grep -x 'status 1' paranoid.txt
}

@test "an ordinary user counts user code, or learns why not" {
	in_case events-hybrid check_user
}

check_intel_doctor() {
	assert_finding intel.json PEBS ok 'loads and stores'
	assert_finding intel.json 'precise level' ok 3:
	assert_finding intel.json 'memory source' ok pebs
	assert_finding intel-aux.json PEBS ok mem-loads-aux
	assert_finding loads-only.json PEBS limited 'loads only'
	assert_finding loads-only.json 'precise level' limited 1:
	assert_finding counters.json PEBS limited 'counters but no PEBS'
	assert_finding counters.json 'memory source' info counters
}

check_amd_doctor() {
	assert_finding ibs.json 'memory source' ok ibs
	assert_finding ibs-zen3.json IBS ok 'does not report HITM'
	assert_finding amd-counters.json IBS limited 'enable IBS in the firmware'
	assert_finding amd-counters.json counters ok cpu
}

@test "doctor gives the right cause for each kind of PMU" {
	in_case events-intel check_intel_doctor
	in_case events-hybrid assert_finding hybrid.json counters ok 'cpu_core and cpu_atom'
	in_case events-amd check_amd_doctor
}

check_ibs() {
	(($(grep -c 'is served by IBS' record.txt) == 3))
	grep '^bpf,ibs_op,ibs-cycles,' record.emitted.csv
	grep '^bpf,ibs_op,ibs-ops,' record.emitted.csv
}

@test "on AMD, precise cycles and ops are sampled by IBS" {
	in_case events-amd check_ibs
}
