#!/usr/bin/env bats
# Machines that lack something: hotmap says what, and does what it still can.

load guest

user_stacks_work() {
	assert_between "$(samples hidden.folded '^bpf_spin;_start;.*;main;syscall(;|$)')" 10 100000
	assert_same "$(grep -c kptr_restrict hidden.err)" 1
	assert_share hidden.folded '(^|;)[a-z_0-9]+_\[k]' '' 0 0
}

@test "with kptr_restrict=2, user stacks work, with one warning and no kernel names" {
	in_case restricted user_stacks_work
}

refuses_without_btf() {
	assert_same "$(<no-btf.status) $(wc -l <no-btf.err)" "1 1"
	assert_contains "$(<no-btf.err)" CONFIG_DEBUG_INFO_BTF
	[[ ! -e started && ! -e no-btf.folded ]]
}

@test "without BTF there is one message with the cure, and the command does not start" {
	in_case restricted refuses_without_btf
}

# explains NAME CAUSE CURE: a refusal if the source was asked for, else a labelled fallback.
explains() {
	local messages

	for messages in "$1-asked.err" "$1.err"; do
		assert_contains "$(<"$messages")" "$2"
		assert_contains "$(<"$messages")" "$3"
	done
	assert_same "$(<"$1-asked.status")" 1
	[[ ! -e $1.started ]]
	assert_same "$(query "$1" "select count(*) > 0, sum(source in ('pebs', 'ibs')) from shown")" 1,0
}

@test "mem without a PMU names the cause and the cure" {
	only_guest=6.1-intel in_case no-levels explains no-pmu 'virtual machine has no PMU' bare-metal
}

@test "mem with counters but no PEBS names the cause and the cure" {
	only_guest=6.1-intel in_case no-levels explains no-pebs 'counters but no PEBS' 'pass PEBS through'
}

@test "mem on AMD with IBS turned off names the cause and the cure" {
	only_guest=6.12-amd in_case no-levels explains ibs-off 'IBS is off in the firmware' 'enable IBS'
}
