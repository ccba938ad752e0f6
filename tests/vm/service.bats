#!/usr/bin/env bats
# The systemd unit, with its user, its capabilities and its sandbox.

load guest

check_service() {
	assert_share stacks.folded '^/work.slice/work.service;split;_start;.*;main;.*leaf' ';split;' 30 100
	assert_share stacks.folded '\[kernel\]' '_\[k\]' 0 20
	grep -q '^leaf,' memory.csv
	grep -q '^hotmap_.*work.service' metrics.txt
}

@test "under systemd, the agent names another user's private program, its cgroup and the kernel" {
	in_case service check_service
}
