#!/usr/bin/env bats
# mem's levels against what the stand-in PMU emitted, against perf, and against real recordings.

load guest

# assert_all_rows_seen NAME TIMES [CONDITION]: a row that no event was open for is not emitted, so
# matching the stand-in is not enough.
assert_all_rows_seen() {
	assert_same_answers "$1" "select op, sum(samples) from shown group by 1" \
		"select op, $2 * count(*) from rows where ${3:-1} group by 1"
}

all_levels_are_exact() {
	assert_levels_exact "$1"
	assert_all_rows_seen "$1" 2 "${3:-1}"
	assert_same "$(query "$1" "select distinct source from shown")" "$2"
}

@test "PEBS: samples and latency of each level are exact" {
	in_case levels-intel all_levels_are_exact intel pebs
}

@test "PEBS behind the aux leader: samples and latency of each level are exact" {
	in_case levels-intel all_levels_are_exact intel-aux pebs
}

# table_of_loads NAME: the loads' table as level,samples,share,missed,p50,p99,latency_share.
table_of_loads() {
	sed -n '/^Loads:/,/^$/p' "$1.txt" | tr -d ,%/ | awk -v OFS=, '$3 ~ /\./ {
		if ($4 ~ /\./)
			print $1, $2, $3, $4, $5, $6, $8
		else
			print $1, $2, $3, "-", $4, $5, $7
	}'
}

# How far from the core each level is. LFB misses L1 only, and HITM is L3.
DEPTH="case level when 'L1' then 1 when 'LFB' then 1.5 when 'L2' then 2 when 'L3' then 3
	when 'HITM' then 3 else 4 end"

table_has_the_shares() {
	assert_same "$(table_of_loads intel | cut -d , -f 1-4,7)" "$(query intel "
		with loads as (select level, $DEPTH as depth, sum(samples) as n, sum(latency) as latency
			from truth where op = 'load' group by 1)
		select level, n, printf('%.1f', 100.0 * n / (select sum(n) from loads)),
			iif(level in ('L1', 'L2', 'L3'), printf('%.1f',
				100.0 * (select sum(n) from loads where depth > this.depth) /
				(select sum(n) from loads where depth >= this.depth)), '-'),
			printf('%.1f', 100.0 * latency / (select sum(latency) from loads))
		from loads as this")"
	grep -E '^Level +Samples +Share +Missed this level .* Share of latency' intel.txt
}

@test "the table gives counts, shares of loads, shares that missed and shares of latency" {
	in_case levels-intel table_has_the_shares
}

# assert_percentile LEVEL PERCENT CYCLES: within the width of a histogram bucket.
assert_percentile() {
	local bounds

	bounds=$(query intel "with loads as (select weight + 0 as cycles from rows
			join accesses using (data_src) where rows.op = 'load' and level = '$1' order by 1)
		select cycles * 0.93, cycles * 1.07 from loads
		limit 1 offset (select (count(*) * $2 - 1) / 100 from loads)")
	assert_between "$3" "${bounds%,*}" "${bounds#*,}"
}

table_has_the_percentiles() {
	local level p50 p99

	for level in L1 L2 L3 DRAM; do
		IFS=, read -r p50 p99 < <(table_of_loads intel | grep "^$level," | cut -d , -f 5,6)
		assert_percentile $level 50 "$p50"
		assert_percentile $level 99 "$p99"
	done
}

@test "the table's latency percentiles are those of the rows" {
	in_case levels-intel table_has_the_percentiles
}

tlb_misses_are_exact() {
	assert_same_answers "$1" "select level, sum(tlb_misses) from shown where tlb_misses + 0 group by 1" \
		"select level, 2 * count from accesses where vendor = '${GUEST#*-}' and origin like '%TLB miss'"
}

@test "TLB misses are counted in their level" {
	in_case levels-intel tlb_misses_are_exact intel
	in_case levels-amd tlb_misses_are_exact ibs
}

hybrid_is_whole() {
	all_levels_are_exact hybrid pebs
	assert_same "$(query hybrid "select distinct pmu, event, cpu from truth")" "cpu_atom,mem-loads,1
cpu_atom,mem-stores,1
cpu_core,mem-loads,0
cpu_core,mem-stores,0"
	assert_same "$(query hybrid "select count(*) from opened where errno = 2")" 0
}

# The stand-in marks the stores of its E-core as loads.
@test "hybrid: both kinds of core reach the totals, and each event opens only on its own CPUs" {
	in_case levels-intel hybrid_is_whole
}

level_is_the_events() {
	assert_same_answers retired "select op, level, sum(samples) from shown group by 1, 2" \
		"select 'load', 'L3-miss', count from accesses where vendor = 'intel' and level = 'DRAM'"
	assert_same "$(query retired "select count(distinct page) from shown where page != ''")" 1
}

@test "an event that counts one level gives its samples that level, and their addresses" {
	in_case levels-intel level_is_the_events
}

loads_alone_are_shown() {
	all_levels_are_exact loads-only pebs "op = 'load'"
	grep -i 'stores' loads-only.err
	assert_same "$(query loads-only "select distinct precise from opened
		where event = 'mem-loads' and errno = 0")" 1
}

@test "a CPU without mem-stores or an exact IP gives its loads, with a notice" {
	in_case levels-intel loads_alone_are_shown
}

@test "IBS: samples and latency of each level are exact, and other operations are no hits" {
	in_case levels-amd all_levels_are_exact ibs ibs
}

guests_are_only_counted() {
	assert_all_rows_seen kvm 1
	assert_balanced kvm.stats.json
	assert_same "$(jq -c .lost kvm.stats.json)" "{\"kvm-guest\":$(query kvm "select count(*) from rows")}"
}

@test "IBS: the samples of a KVM guest are counted as lost, and not shown as the host's" {
	in_case levels-amd guests_are_only_counted
}

pages_are_the_valid_ones() {
	assert_same_answers pages "select page, sum(samples) from shown group by 1" \
		"select iif(address = '0x0', '', substr(address, 1, length(address) - 3) || '000'), count(*)
		from rows group by 1"
}

@test "IBS: a sample without a valid address is in no page" {
	in_case levels-amd pages_are_the_valid_ones
}

# Prints level,samples,latency from perf's own words. Its last match wins. On AMD, HitM in the own
# complex is an L3 hit.
levels_by_perf() {
	perf mem report -f -i "$1" --stdio -n --sort mem,snoop,local_weight -x ';' | awk -F ';' -v vendor="${GUEST#*-}" '
		/^#/ || NF < 5 { next }
		{ level = "" }
		/L1/ { level = /miss/ ? "L1-miss" : "L1" }
		/LFB/ { level = "LFB" }
		/L2/ { level = "L2" }
		/L3|Any cache/ { level = /miss/ ? "L3-miss" : /HitM/ ? "HITM" : "L3" }
		/L3/ && /HitM/ && vendor == "amd" { level = "L3" }
		/Remote/ { level = /HitM/ ? "remote-HITM" : "remote-cache" }
		/Remote/ && /same node/ { level = /HitM/ ? "HITM" : "peer" }
		/RAM/ { level = /Remote/ ? "remote-DRAM" : "DRAM" }
		/CXL/ { level = "CXL" }
		$3 ~ /^N\/A/ && !level { level = "unknown" }
		{ samples[level] += $2; latency[level] += $2 * $5 }
		END { for (level in samples) print level "," samples[level] "," latency[level] }'
}

perf_agrees() {
	local kind

	for kind; do
		echo "Checking $kind"
		assert_same "$(query "$kind" "select level, sum(samples), sum(latency_cycles + 0)
			from shown group by 1")" "$(levels_by_perf "$kind.perf.data")"
	done
}

@test "perf mem finds the same samples and latency in each level" {
	in_case levels-intel perf_agrees intel intel-aux hybrid loads-only
	in_case levels-amd perf_agrees ibs
}

# Prints recording,op,level,samples,latency from the table in the recordings' README, whose cells
# read "L1 1189 (198688), LFB 1509 (153598)". Names are cut as the kernel cuts a process's.
figures_of_recordings() {
	awk -F '|' '$4 ~ /^ L1 [0-9]/ {
		gsub(/[ `]/, "", $2)
		for (column = 4; column <= 5; column++)
			for (i = split($column, cells, ","); i > 0; i--)
				if (split(cells[i], words, /[ ()]+/) > 2)
					printf "%s,%s,%s,%d,%d\n", substr($2, 1, 15),
						column == 4 ? "load" : "store", words[2], words[3], words[4]
	}' "$SHARED/recordings/README.md"
}

replay_has_the_figures() {
	assert_same "$(query replay "select rtrim(rtrim(process, '0123456789'), '-'), op, level,
		sum(samples), sum(latency_cycles + 0) from shown group by 1, 2, 3")" "$(figures_of_recordings)"
}

@test "replayed recordings of real CPUs give their known figures" {
	require_recordings
	in_case recordings replay_has_the_figures
}

only_slow_loads_are_shown() {
	assert_same_answers slow-loads \
		"select op, level, sum(samples), sum(latency_cycles) from shown group by 1, 2" \
		"select rows.op, level, count(*), sum(weight) from rows join accesses using (data_src)
		where rows.op = 'load' and weight + 0 >= 101 group by 1, 2"
	assert_balanced slow-loads.stats.json
}

@test "--op load --ldlat keeps just the slow loads" {
	in_case filters only_slow_loads_are_shown
}

only_stores_are_shown() {
	assert_levels_exact stores "op = 'store'"
	assert_all_rows_seen stores 1 "op = 'store'"
}

@test "--op store keeps just the stores" {
	in_case filters only_stores_are_shown
}

only_two_levels_are_shown() {
	assert_levels_exact levels "level in ('DRAM', 'L2')"
	assert_same "DRAM,$(samples levels.folded ';\[DRAM]$')
L2,$(samples levels.folded ';\[L2]$')
other,$(($(samples levels.folded) - $(samples levels.folded ';\[(DRAM|L2)]$')))" \
		"$(query levels "select level, sum(samples) from truth where level in ('DRAM', 'L2')
			group by 1 union select 'other', 0")"
}

@test "--level keeps just those levels, in tables and in stacks" {
	in_case filters only_two_levels_are_shown
}

tiny_tables_cost_only_detail() {
	assert_levels_exact tiny
	assert_all_rows_seen tiny 2
	jq -e '[.degraded[]] | add > 0' tiny.stats.json
	grep -e --memory tiny.err
}

@test "tiny tables lose detail, say what to raise, and keep the totals exact" {
	in_case pressure tiny_tables_cost_only_detail
}

each_sample_is_in_one_interval() {
	assert_levels_exact intervals
	assert_all_rows_seen intervals 2
	assert_between "$(query intervals "select count(distinct time) from shown")" 3 10000
}

@test "with -i 0.1 under load, the intervals add up to the exact totals" {
	in_case pressure each_sample_is_in_one_interval
}
