#!/usr/bin/env bats
# Names of data and contended lines, with the stand-in PMU reporting what a workload touches.

load guest

# Sites without their line numbers.
DATA="iif(data like '% standin_data.c:%', substr(data, 1, instr(data, ' ') - 1), data)"

check_names() {
	assert_same "$(query names "select $DATA, field, sum(samples) from shown group by 1, 2")" \
		"zeroed,zeroed[],256
table,table[].key,150
table,table[].value,300
per_thread (thread-local),per_thread,40
init_task (kernel),init_task (kernel)+0x10,3
first_block,struct entry.spare,110
second_block,struct node.next,120"
}

@test "every sample of a process that has exited lands on its global, field and allocation site" {
	in_case data-names check_names
}

check_small_blocks() {
	assert_same "$(query lines "select $DATA, sum(samples) from shown where data like '%heap%' group by 1")" \
		$'first_block,50\nsecond_block,70'
}

@test "--heap tells two small blocks at one address apart" {
	in_case data-names check_small_blocks
}

# section VERDICT: what the table says of the line with that verdict.
section() {
	awk -v RS= "/^Line 0x[0-9a-f]+: $1/" lines.txt
}

check_sharing() {
	cat lines.txt
	section 'false sharing' | grep -E '0x00 +counters.produced +50 +100 +0 +producer-[0-9]+ +count standin_data.c'
	section 'false sharing' | grep -E '0x08 +counters.consumed +0 +0 +100 +consumer-[0-9]+ +count standin_data.c'
	section 'true sharing' | grep -E '0x00 +total +100 +200 +0 +producer-[0-9]+, consumer-[0-9]+'
	assert_same "$(grep -c '^Line 0x' lines.txt)" 2
	assert_same "$(query lines "select sum(samples) from shown where data = 'padded'")" 400
}

@test "adjacent counters are false sharing, one counter is true sharing, and padded ones are neither" {
	in_case data-names check_sharing
}

own_writes_are_l3_hits() {
	assert_same "$(query lines "select level, sum(samples) from shown where data = 'own' and op = 'load'
		group by 1")" L3,60
	run ! grep -E '^ *0x00 +own ' lines.txt
}

@test "IBS: a line that only its own thread wrote is an L3 hit, and is not contended" {
	only_guest=6.12-amd in_case data-names own_writes_are_l3_hits
}

probes_keep_away_from_call_chains() {
	assert_same "$(<sound.probed),$(<faulty.probed)" 1,0
	assert_contains "$(<faulty.err)" "--heap is off"
	assert_balanced faulty.stats.json
}

@test "--heap probes nothing beside PEBS on a kernel that could panic, and the run goes on" {
	in_case heap-guard probes_keep_away_from_call_chains
}
