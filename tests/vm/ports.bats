#!/usr/bin/env bats
# Sampling, filters and waits on other architectures.

load guest
load ports
load ../e2e/waits

@test "a 3:1 split is 3:1, on the timer and on cycles" {
	in_case ports for_each_event assert_split
}

@test "a PID and a cgroup are sampled without the process that shares their CPU" {
	in_case ports for_each_event assert_only_target
}

@test "known sleeps add up" {
	in_case ports assert_mixed_waits 5
}
