#!/usr/bin/env bats
# Recordings of Arm's SPE. A program writes them, and says what it wrote; perf reads them too.

load helpers
load spe

N1=neoverse:413fd0c1
V2=neoverse:410fd4f0
AMPERE=ampere:c00fac40
HISILICON=hisilicon:480fd060
OTHER=other:460f0010

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# generate OPTION... CORE CORE: makes spe.data, truth.csv with its records, and our shown.csv.
generate() {
	"$ROOT/build/workloads/spe/spe_recording" -o spe.data "$@" <"$ROOT/tests/vm/spe_accesses.csv" >truth.csv
	"$HOTMAP" report spe.data --by thread,cpu,dso,level -o shown.csv --stats stats.json 2>err
	assert_balanced stats.json
}

# assert_as_written: by thread, CPU, file, op and level, the samples and their latency.
assert_as_written() {
	awk -F , 'NR > 1 {
		key = $1 "-" $2 "," $3 "," ($4 == "[kernel]" ? $4 : $4 ".bin") "," $5 "," $6
		samples[key]++
		latency[key] += $7
	}
	END { for (key in samples) print key "," samples[key] "," latency[key] }' truth.csv | sort >wanted
	awk -F , -v OFS=, 'NR > 1 { print $1, $2, $3, $4, $5, $6, $7 + 0 }' shown.csv | sort >got
	[[ -s wanted ]]
	diff -u got wanted
}

@test "threads come from switches by time, and levels are perf's" {
	generate $N1 $N1
	assert_as_written
	assert_levels_as_perf shown.csv spe.data
	jq -e '.lost == {} and .degraded == {}' stats.json
}

@test "threads come from context packets, and a CPU that we do not know has levels by its events" {
	generate -c $OTHER $OTHER
	assert_as_written
	assert_levels_as_perf shown.csv spe.data
	assert_contains "$("$HOTMAP" report spe.data -f table)" "(MIDR 0x460f0010) are not known"
}

@test "in the second version each CPU has its own codes" {
	generate -2 $AMPERE $HISILICON
	assert_as_written
	generate -2 $OTHER $V2
	assert_as_written
}

@test "a sample weighs the period that the driver used" {
	generate $N1 $N1
	[[ $(awk -F , 'NR > 1 { print $9 / $6 }' shown.csv | sort -u) == 1024 ]]
	generate -2 $N1 $N1
	[[ $(awk -F , 'NR > 1 { print $9 / $6 }' shown.csv | sort -u) == 2048 ]]
}

@test "addresses lose their tags, and the kernel's get their top byte" {
	generate $N1 $N1
	"$HOTMAP" report spe.data --by page --op load -f csv 2>/dev/null >pages.csv
	[[ $(grep -o '0x[0-9a-f]*' pages.csv | sort -u | xargs) == "0xffff800008010000 0xffffa0000000" ]]
}

@test "gaps, cut records and collisions are counted, and spoil no other record" {
	generate -l $N1 $N1
	assert_as_written
	jq -e '.lost == { "spe-truncated": 14, "spe-partial": 14, "spe-collision": 14 }' stats.json
	assert_contains "$(<err)" "its buffer was full"
}

@test "only in snapshots is a record with an earlier time a repeat" {
	generate -r -s $N1 $N1
	assert_as_written
	generate -r $N1 $N1
	jq -e ".shown == 2 * $(($(wc -l <truth.csv) - 1))" stats.json
}

@test "a long trace, also through a pipe, is whole" {
	generate -t 60 $N1 $N1
	assert_as_written
	gzip -1 <spe.data | "$HOTMAP" report - --by thread,cpu,dso,level -o shown.csv 2>/dev/null
	assert_as_written
}

@test "with no times and no contexts, no thread is guessed" {
	generate -n $N1 $N1
	[[ $(awk -F , 'NR > 1 { print $1 }' shown.csv | sort -u) == "[unknown]"* ]]
	jq -e --argjson records $(($(wc -l <truth.csv) - 1)) \
		'.shown == $records and .degraded == { "no-process": $records }' stats.json
	assert_contains "$(<err)" "ts_enable=1"
}
