#!/usr/bin/env bats
# JIT code has the name and the line that its jitdump file gives for the time of the sample.

load helpers

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

# record COMMAND...: into out.folded, and `lines` with "FUNCTION;FILE:LINE COUNT" of each leaf.
record() {
	"$HOTMAP" record --native -e cpu-clock -F 999 -o run.pb.gz -o out.folded -- "$@"
	"$HOTMAP" report run.pb.gz --by function,line -f csv |
		awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
			{ print $column["function"] ";" $column["line"], $column["samples"] }' >lines
}

@test "code that is replaced or moved keeps the name that it had, in a container too" {
	mkdir root
	cp "$ROOT/build/names/jit-dump" root
	record unshare -pf chroot root /jit-dump 1200
	# Of each 1.2 s, the half second around the replacement may be either's.
	assert_share out.folded ';first_\[j\]' '_\[j\]' 10 36
	assert_share out.folded ';second_\[j\]' '_\[j\]' 42 70
	assert_share out.folded ';(first|second|\[replaced code\])_\[j\]' '^jit-dump' 90 100
	assert_share lines '^first;.*first\.src:11$' '^first' 95 100
	assert_share lines '^second;.*second\.src:21$' '^second' 95 100
}

@test "Node's functions have names, and the optimised ones lines" {
	local script=$ROOT/tests/workloads/names/hot.js line
	line=$(grep -n 'seed \* 31' "$script" | cut -d: -f1)
	record node --perf-prof --no-sparkplug "$script" 500
	assert_share out.folded '\*hotScript [^;]*hot\.js[^;]*_\[j\]' '' 30 100
	assert_share lines "hotScript.*;.*/names/hot\\.js:$line\$" hotScript 90 100

	record node --perf-prof --no-opt --always-sparkplug "$script" 300
	assert_share out.folded '\^hotScript [^;]*hot\.js[^;]*_\[j\]' '' 10 100
	assert_share lines 'hotScript.*;$' hotScript 100 100
}
