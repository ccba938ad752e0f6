#!/usr/bin/env bats
# hotmap record: counts, output and the life of a run.

load helpers

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

assert_flame_graph_draws() {
	run --separate-stderr perl "$FLAMEGRAPH" "$1"
	[[ $status == 0 && -z ${stderr:-} ]] || fail "flamegraph.pl: $stderr"
	assert_contains "$output" "all ($(LC_ALL=C sed -E ':a;s/([0-9])([0-9]{3})\b/\1,\2/;ta' \
		<<<"$(samples "$1")") samples"
}

@test "a known 3:1 split shows 3:1, with a sample for each millisecond of CPU time" {
	"$HOTMAP" record -e cpu-clock -F 999 --stats stats.json -- "$WORKLOADS/split" 1.5 >out
	assert_share out ';main;three_parts;leaf' ';leaf' 70 80
	assert_share out ';main;one_part;leaf' ';leaf' 20 30
	assert_between "$(samples out)" 1275 1725
	assert_balanced stats.json
	[[ $(jq .shown stats.json) == "$(samples out)" ]]
}

@test "flamegraph.pl draws xz and a compiler run, and ignores no line" {
	head -c 1500000 "$HOTMAP" >input
	"$HOTMAP" record -F 999 -o xz.folded -- xz -k input
	assert_share xz.folded '^xz;.*;lzma_code' '' 80 100
	assert_flame_graph_draws xz.folded

	"$HOTMAP" record -F 999 -- gcc -O2 -c "$ROOT/tests/workloads/threads.c" -D_GNU_SOURCE >cc.folded
	assert_share cc.folded '^cc1;' '' 40 100
	assert_flame_graph_draws cc.folded
	LC_ALL=C sort -c cc.folded
}

@test "20,000 distinct stacks: none is lost or mixed up" {
	"$HOTMAP" record -e page-faults -c 1 --stats stats.json -- "${MANY_STACKS[@]}" 20000 >out
	assert_balanced stats.json
	grep ';touch ' out | sed 's/descend_\[i\];//g' | awk -F '[; ]' '{
		number = 0; weight = 1
		for (i = 1; i < NF; i++)
			if ($i == "zero" || $i == "one") { number += weight * ($i == "one"); weight *= 2 }
		print number, weight, $NF
	}' | sort -n >found
	seq 0 19999 | sed 's/$/ 1048576 1/' | cmp - found
}

@test "tiny tables cost detail, never the total, and the user is told what to raise" {
	run --separate-stderr "$HOTMAP" record -e page-faults -c 1 --memory 1M --stats stats.json \
		-o out -- "${MANY_STACKS[@]}" 20000
	assert_contains "${stderr:-}" "raise --memory"
	assert_balanced stats.json
	jq -e '.lost == {} and ([.degraded[]] | add) > 10000' stats.json
	assert_between "$(samples out)" 20000 20200
}

@test "with -i each sample is in exactly one interval" {
	"$HOTMAP" record -e page-faults -c 1 -i 0.1 --stats stats.json -o 'part-%n.folded' \
		-- "$WORKLOADS/touch_pages" 1000 250
	local parts=(part-*.folded)
	((${#parts[@]} >= 3))
	cat "${parts[@]}" >all
	[[ $(samples all ';touch$') == 250000 ]]
	[[ $(jq .taken stats.json) == "$(samples all)" ]]
}

@test "children that live for less than one period get their share" {
	# shellcheck disable=SC2016 # the inner shell expands them
	"$HOTMAP" record -e cpu-clock -F 99 -o out -- bash -c \
		'TIMEFORMAT="%U %S"; time for ((i = 0; i < 800; i++)); do "$0" 0.005; done' \
		"$WORKLOADS/split" 2>log
	local expected
	expected=$(awk 'NR == 1 { print 99 * ($1 + $2) }' log)
	assert_between "$((100 * $(samples out) / ${expected%.*}))" 80 120
	assert_share out '^split;' '' 70 100
}

@test "names outlive a process that exits before the run does" {
	# shellcheck disable=SC2016
	"$HOTMAP" record -F 999 -- sh -c '"$0" 0.3; sleep 0.5' "$WORKLOADS/split" >out
	assert_share out ';main;.*;leaf' '^split' 80 100
}

@test "-U and -K keep one side of each stack; :u and :k one side of the samples" {
	local copy=(dd if=/dev/urandom of=/dev/null bs=64k count=1500 status=none)

	"$HOTMAP" record -F 999 -- "${copy[@]}" >both
	assert_share both 'read;.*vfs_read_\[k\]' '' 70 100
	"$HOTMAP" record -F 999 -U -- "${copy[@]}" >user
	assert_share user 'read$' '' 70 100
	[[ $(samples user '_\[k\]') == 0 ]]
	"$HOTMAP" record -F 999 -K -- "${copy[@]}" >kernel
	assert_share kernel '^dd;entry_SYSCALL[^;]*_\[k\].*vfs_read_\[k\]' '' 70 100

	"$HOTMAP" record -F 999 -e cpu-clock:u -- "$WORKLOADS/split" 0.2 >user
	assert_share user '_\[k\]' '' 0 0
	"$HOTMAP" record -F 999 -e cpu-clock:k -- "${copy[@]}" >kernel
	assert_share kernel '_\[k\]$' '' 100 100
}

@test "the command's status is ours, and its output stays out of the data" {
	run --separate-stderr "$HOTMAP" record -- sh -c 'echo from-the-command; exit 7'
	[[ $status == 7 && $output != *from-the-command* ]]
	assert_contains "${stderr:-}" from-the-command

	run --separate-stderr "$HOTMAP" record -o out -- sh -c 'echo from-the-command; kill -TERM $$'
	[[ $status == 143 && $output == from-the-command ]]

	run -127 "$HOTMAP" record -o never -- ./no-such-program
	assert_contains "$output" "cannot run ./no-such-program"
	[[ ! -e never ]]
}

@test "the command inherits our descriptors, limits and signal state, and nothing more" {
	local report='ls /proc/self/fd; ulimit -Sn; grep -E "^Sig(Blk|Ign)" /proc/self/status'

	ulimit -Sn 900
	sh -c "$report" >alone
	"$HOTMAP" record -o out -- sh -c "$report" >profiled
	diff alone profiled
}

@test "SIGINT, SIGTERM and -d each stop the run, print, and leave the command alive" {
	local how
	for how in INT TERM duration; do
		rm -f command.pid
		# shellcheck disable=SC2016,SC2046
		background "$HOTMAP" record -F 999 $([[ $how != duration ]] || echo -d 1) -o "$how" \
			-- sh -c '"$0" 0.2; echo $$ >command.pid; exec sleep 20' "$WORKLOADS/split"
		wait_until test -s command.pid
		[[ $how == duration ]] || kill "-$how" "$PID"
		wait "$PID"
		kill "$(cat command.pid)"
		assert_share "$how" ';leaf' '' 60 100
	done
}

@test "a long run shows progress at a terminal, and only there" {
	background sleep 20
	script -qec "$HOTMAP record -p $PID -d 3" terminal >/dev/null &
	"$HOTMAP" record -p "$PID" -d 3 2>log
	wait $!
	grep -q 'samples; Ctrl-C to stop' terminal
	[[ $(grep -v 'there are no samples' log) == "hotmap: 0 samples taken: 0 shown, 0 lost" ]]
}

@test "a run without samples says why that may be, and another does not" {
	background sleep 60
	wait_until grep -q '(sleep) S' "/proc/$PID/stat"
	run -0 "$HOTMAP" record -p "$PID" -d 0.05
	assert_contains "$output" 'there are no samples: a target gives none while it waits'
	run -0 "$HOTMAP" record -e page-faults -- true
	[[ $output != *'there are no samples'* ]]
}

@test "a process's name cannot break a folded line" {
	cp "$WORKLOADS/split" $'a;b\n\e[1m\xff 3'
	"$HOTMAP" record -F 499 -- ./$'a;b\n\e[1m\xff 3' 0.2 >out
	assert_share out '^a:b' '' 90 100
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	assert_flame_graph_draws out
}

@test "perf's -g, and ids as pidof and pgrep print them, are taken" {
	local ids=()
	while ((${#ids[@]} < 3)); do
		background sleep 60
		ids+=("$PID")
	done
	run -0 "$HOTMAP" record -g -d 0.05 -f table -p "${ids[0]} ${ids[1]}"$'\n'"${ids[2]}"
	assert_contains "$output" "${ids[2]}"
}

@test "--stats shares neither a file with -o, nor standard output with the command" {
	run -2 "$HOTMAP" record -o out.json --stats out.json -- touch started
	[[ ! -e started ]]
	"$HOTMAP" record -o out.folded --stats - -- echo hello >stats.json
	jq -e 'has("taken")' stats.json
}
