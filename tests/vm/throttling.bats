#!/usr/bin/env bats
# What hotmap says when the kernel stops an event that interrupts too often.

load guest

each_throttle_is_told() {
	assert_between "$(<throttled.throttles)" 3 1000
	assert_contains "$(<throttled.err)" " $(<throttled.throttles) times"
	assert_contains "$(<throttled.err)" "kernel.perf_event_max_sample_rate is 500"
	assert_balanced throttled.stats.json
	grep 'kernel throttled' throttled.txt
	grep 'kernel throttled' saved.txt
}

@test "each time that the kernel throttles PEBS or IBS is counted, and the profile says so" {
	in_case throttling each_throttle_is_told
}

unseen_samples_are_estimated() {
	jq -e '.estimated_unseen["throttled-or-busy"] > 0' throttled.stats.json
}

@test "the samples that throttling cost are estimated, though the counter stood still" {
	in_case throttling unseen_samples_are_estimated
}

nothing_is_told() {
	assert_same "$(<free.throttles)" 0
	jq -e '.taken > 0 and .estimated_unseen == {}' free.stats.json
	run ! grep throttl free.err free.txt
}

@test "a run that was not throttled does not say that it was" {
	in_case throttling nothing_is_told
}
