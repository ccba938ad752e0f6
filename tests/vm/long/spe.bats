#!/usr/bin/env bats
# Arm's SPE on the stand-in: targets, filters, losses, little memory, and windows.

load ../guest
load ../spe_checks

# assert_lost NAME JSON
assert_lost() {
	jq -e ".lost == $2" "$1.stats.json"
}

emitted() {
	spe_query "$1" "select total(samples) from truth where $2" | cut -d . -f 1
}

check_targets() {
	for name in all pid children cpu cgroup namespace; do
		assert_spe_exact $name
		assert_lost $name {}
	done
	(($(emitted all "comm = 'outside'") > 0 && $(emitted cgroups "comm = 'outside'") > 0))
	(($(emitted pid "comm = 'outside'") + $(emitted cgroup "comm = 'outside'") == 0))
	(($(emitted cpu "cpu = '0'") == 0))
	assert_spe_exact cgroups "comm = 'inside'"
	assert_lost cgroups {}
}

@test "-a, -p, -C, -G and a PID namespace have their own samples, under the right threads" {
	in_case long/spe-runs check_targets
}

check_names() {
	assert_feed_is_named pid.pb.gz
	assert_feed_is_named children.pb.gz
}

@test "what was mapped before the run, or in another mount namespace, has its names" {
	in_case long/spe-runs check_names
}

check_switches() {
	read_recording switches
	assert_spe_exact switches
	assert_levels_as_perf switches.csv switches.data
}

@test "a recording with no context packets has its threads from switches" {
	in_case long/spe-runs check_switches
}

check_filters() {
	assert_spe_exact loads
	assert_same "$(spe_query loads "select distinct op, level from shown")" \
		$'load,L3\nload,peer\nload,remote-cache\nload,DRAM'
	assert_spe_exact slow "level = 'DRAM' or op = 'store'"
	assert_lost slow "{ filtered: $(emitted slow "level != 'DRAM' and op != 'store'") }"
	assert_spe_exact hisilicon
}

@test "--op, --ldlat and --level hold, and another CPU has its own codes" {
	in_case long/spe-runs check_filters
}

check_small() {
	assert_same "$(spe_query small "select op, level, sum(samples), sum(latency_cycles) from shown group by 1, 2")" \
		"$(spe_query small "select op, level, sum(samples), sum(latency) from truth group by 1, 2")"
	jq -e '.degraded["no-address"] > 0' small.stats.json
	jq -e --slurpfile flags small.flags.json '(.lost["spe-truncated"] // 0) == $flags[0].truncated' \
		small.stats.json
}

@test "little memory costs addresses, and leaves the levels exact" {
	in_case long/spe-runs check_small
}

check_crowded() {
	assert_same "$(spe_query crowded "select thread, op, level, sum(samples) from shown group by 1, 2, 3")" \
		"$(spe_query crowded "select comm || '-' || tid, op, level, sum(samples) from truth group by 1, 2, 3")"
	jq -e '.degraded == { "no-stack": .shown }' crowded.stats.json
}

@test "a process with too many mappings keeps its threads and levels" {
	in_case long/spe-runs check_crowded
}

check_stopped() {
	assert_same "$(spe_query stopped "select op, level, sum(samples) from shown group by 1, 2")" \
		"$(spe_query stopped "select op, level, sum(samples) from truth group by 1, 2")"
	assert_contains "$(<stopped.err)" "came faster than we read them"
	jq -e '.lost["spe-truncated"] > 0 and .lost["spe-ring-full"] > 0' stopped.stats.json
}

@test "a full ring is told of, and does not hide a full buffer" {
	in_case long/spe-runs check_stopped
}

check_faults() {
	read_recording recorded_faults
	for name in faults recorded_faults; do
		assert_spe_exact $name
		jq -e '.partial > 0' $name.flags.json
		assert_lost $name "$(jq -c 'with_entries(.key |= "spe-" + .)' $name.flags.json)"
	done
}

@test "truncations, partial records and collisions are the stand-in's" {
	in_case long/spe-runs check_faults
}

check_windows() {
	assert_spe_exact windows
	(($(spe_query windows "select count(distinct time) from shown") >= 2))
	"$HOTMAP" report agent/mem --by thread,cpu,level -o agent.csv
	assert_same "$(spe_query agent "select op, level, sum(samples) from shown group by 1, 2")" \
		"$(spe_query agent "select op, level, sum(samples) from truth group by 1, 2")"
	assert_contains "$("$HOTMAP" report agent/mem -f table)" read_table
	assert_contains "$(<top.txt)" read_table
}

@test "windows, the agent and top have every sample once" {
	in_case long/spe-runs check_windows
}
