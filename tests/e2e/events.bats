#!/usr/bin/env bats
# `hotmap list` and `hotmap doctor` on the host.

load helpers
load counts

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# The program is passed as a descriptor, as its folder may be closed to other users.
as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 "$@" 9<"$HOTMAP"
}

@test "list shows what works here, and with --all why the rest does not" {
	"$HOTMAP" list -o here.json
	"$HOTMAP" list --all -o all.json
	jq -e 'all(.works) and any(.event == "page-faults" and .address)' here.json
	jq -e 'any(.works | not) and all(.works or .problem != null)' all.json
}

@test "list answers for another model, and decodes a raw code" {
	run -0 "$HOTMAP" list --model Skylake r81d0
	grep -E '^MEM_INST_RETIRED:ALL_LOADS +r81d0 +yes +yes ' <<<"$output"
	run -0 "$HOTMAP" list --model bdw -f csv PAPI_L3_TCM
	assert_contains "${lines[1]}" 'leaves out L2 prefetches'
	run -0 "$HOTMAP" list --model zen4 'ls_dispatch.*'
	assert_contains "$output" LS_DISPATCH:LD_DISPATCH
	run -1 "$HOTMAP" list --model skl mem_lod_retired.l3_miss
	assert_contains "$output" "did you mean 'MEM_LOAD_RETIRED:L3_MISS'"
}

@test "list takes a vendor's file, whose text stays text" {
	printf '%s\r\n' '[{"EventName": "NEW.THING", "EventCode": "0x12", "UMask": "0x34",' \
		'"PEBS": "1", "BriefDescription": "=1+\u001b[2J"}]' >events.json
	run -0 "$HOTMAP" list --event-list events.json -f csv new.thing
	[[ ${lines[1]} == NEW.THING,list,*3412*,true,false,*",'=1+"* && $output != *$'\e'* ]]
	run -0 "$HOTMAP" list --event-list events.json r3412
	[[ $output == *NEW.THING* && $output != *$'\e'* ]]
}

@test "doctor agrees with perf and with sysfs about this machine" {
	require_root
	"$HOTMAP" doctor -o doctor.json
	assert_finding doctor.json privileges ok CAP_SYS_ADMIN
	assert_finding doctor.json 'system calls' ok 'perf_event_open and bpf work'
	jq -e 'all(.state != "broken" and (.state != "limited" or .cure != null))' doctor.json
	if perf stat -e cycles true 2>&1 | grep -q 'not supported'; then
		assert_finding doctor.json counters limited 'no PMU'
		assert_finding doctor.json 'memory source' info timer
	else
		assert_finding doctor.json counters ok cpu
	fi
}

@test "doctor runs without root, and says what that costs" {
	require_root
	as_nobody doctor -f json >doctor.json
	assert_finding doctor.json privileges broken 'run as root'
	assert_finding doctor.json BTF ok ''
	run -1 as_nobody doctor --selftest
	assert_contains "$output" 'run as root'
}

@test "doctor --selftest finds cache and DRAM where they are" {
	require_root
	"$HOTMAP" doctor --selftest -o trials.json
	jq -e 'all(.outcome == "right") and .[-1].commonest == "DRAM"' trials.json
}
