#!/usr/bin/env bats
# Arm's SPE, against the counts of a stand-in that fills a real AUX buffer, and against perf.

load guest
load spe_checks

check_live() {
	assert_spe_exact live
	assert_contains "$(<live.err)" "Source: SPE"
	jq -e '.lost == {} and .degraded == {}' live.stats.json
	assert_feed_is_named live.pb.gz
}

@test "mem takes SPE, and has the stand-in's levels, with names and contention" {
	in_case spe check_live
}

# Both runs had all of spe_feed's loads and stores.
totals() {
	awk -F , '{ sums[$3] += $4 } END { for (level in sums) print level, sums[level] }'
}

check_recorded() {
	read_recording recorded
	assert_spe_exact recorded
	assert_levels_as_perf recorded.csv recorded.data
	assert_same "$(our_levels live.csv | totals)" "$(perf_levels recorded.data | totals)"
	assert_feed_is_named recorded.data
}

@test "perf's recording has the same levels on this host, for hotmap as for perf report" {
	in_case spe check_recorded
}
