#!/usr/bin/env bats
# Intel PT. The traces are encoded from single steps of a program, which are then the truth.

load branches

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	step thread -m thread "$STATIC" 20
	step cpus -m cpus "$STATIC" 20
}

# counted RECORDING OPTION...: the address of each instruction that we count, as often as we do.
counted() {
	"$HOTMAP" report "$@" -e instructions --by instruction -f csv |
		awk -F, 'NR > 1 { for (i = 0; i < $2; i++) print substr($1, 3) }' | sort
}

# "START COUNT" for each function, by nm, from the addresses on standard input.
steps_by_function() {
	{
		nm "$STATIC" | awk '$2 ~ /^[tTwWi]$/ { print $1, 0 }'
		awk '{ print substr("0000000000000000", length($1) + 1) $1, 1 }'
	} | sort | awk '!$2 { start = $1 } $2 { counts[start]++ }
		END { for (start in counts) print start, counts[start] }'
}

# The stacks from main down that are all the program's own.
own_stacks() {
	sed -n 's/.*;main/main/p' | grep -E '^[a-z_;]+ ' |
		grep -E '(round_of_jobs|often|seldom|never|descend|call_and_escape|jump_out|after_all) '
}

@test "each instruction is counted as often as single steps and perf script give it" {
	for form in thread cpus; do
		counted "$BATS_FILE_TMPDIR/$form.data" >ours
		sort "$BATS_FILE_TMPDIR/$form.steps" >stepped
		assert_equal_files ours stepped
		perf script -i "$BATS_FILE_TMPDIR/$form.data" --itrace=i1i -F ip |
			awk '{ print $1 }' | sort >perfs
		assert_equal_files ours perfs
	done
}

@test "each function has the instructions that single steps give it" {
	"$HOTMAP" report "$BATS_FILE_TMPDIR/cpus.data" --inlines none --stats stats.json >out.folded
	jq -e '.lost == {} and .stacks.incomplete == {} and .taken == .shown' stats.json
	steps_by_function <"$BATS_FILE_TMPDIR/cpus.steps" >stepped
	for name in main often seldom round_of_jobs descend jump_out on_signal __libc_start_main _start; do
		start=$(nm "$STATIC" | awk -v name=$name '$3 == name { print $1 }')
		grep -x "$start $(samples out.folded ";$name\$")" stepped
	done
	[[ $(samples out.folded '^known_flow_stat[a-z]*;_start(;|$)') == $(wc -l <"$BATS_FILE_TMPDIR/cpus.steps") ]]
}

@test "calls are counted by whole stack, through a recursion, a longjmp, a signal and migrations" {
	cat >wanted <<'END'
main;after_all 1
main;call_and_escape 1
main;call_and_escape;jump_out 1
main;descend 1
main;descend;descend 1
main;descend;descend;descend 1
main;descend;descend;descend;descend 1
main;round_of_jobs 20
main;round_of_jobs;often 180
main;round_of_jobs;seldom 20
END
	for form in thread cpus; do
		"$HOTMAP" report "$BATS_FILE_TMPDIR/$form.data" -e calls --inlines none >calls.folded
		own_stacks <calls.folded | sort >got
		assert_equal_files got wanted
		[[ $(samples calls.folded ';main;(raise|gsignal);.*;on_signal$') == 1 ]]
	done
}

@test "a trace follows the loader into libraries, and every writer takes it" {
	step dynamic -m cpus "$PROGRAM" 1
	"$HOTMAP" report dynamic.data --stats stats.json -o out.folded -o saved.pb.gz
	jq -e '.lost == {} and .stacks.incomplete == {}' stats.json
	[[ $(samples out.folded) == $(wc -l <dynamic.steps) ]]
	"$HOTMAP" report saved.pb.gz >again.folded
	assert_equal_files again.folded out.folded
	for format in table tree annotate csv json svg callgrind llvm-profile bolt; do
		"$HOTMAP" report "$BATS_FILE_TMPDIR/thread.data" -f $format >out
		grep -qw often out || fail "-f $format lacks the hottest function"
	done
	"$HOTMAP" report dynamic.data -o page.html
	run "$HOTMAP" report dynamic.data -f table --by cpu
	assert_contains "$output" "has no data addresses"
	[[ $("$HOTMAP" report dynamic.data -e instructions --by cpu --totals -f csv | wc -l) == 3 ]]
}

@test "a trace that comes through a pipe, or gzipped, gives the same" {
	"$HOTMAP" report "$BATS_FILE_TMPDIR/thread.data" >wanted
	gzip <"$BATS_FILE_TMPDIR/thread.data" | "$HOTMAP" report - >got
	assert_equal_files got wanted
}

@test "an overflow and a full buffer are counted under their reasons, and the rest stays exact" {
	for loss in v:trace-overflow g:trace-gap; do
		step lossy "-${loss%:*}" 20000 "$STATIC" 20
		counted lossy.data --stats stats.json 2>errors >ours
		jq -e --arg reason "${loss#*:}" '.lost | del(.filtered) == { ($reason): 1 }' stats.json
		jq -e '.stacks.incomplete["callers-not-traced"] > 0' stats.json
		assert_contains "$(<errors)" "(${loss#*:}: 1)"
		sort lossy.steps >stepped
		# What came after the last packet before the loss is not in the trace.
		[[ -z $(comm -23 ours stepped) ]]
		assert_between "$(comm -13 ours stepped | wc -l)" 0 100
	done
}

@test "a damaged or cut trace gives a notice, and the rest of its instructions" {
	local whole size psb
	whole=$(wc -l <"$BATS_FILE_TMPDIR/thread.steps")
	size=$(stat -c %s "$BATS_FILE_TMPDIR/thread.data")
	cp "$BATS_FILE_TMPDIR/thread.data" damaged.data
	# Between packets, past the 27 bytes of the second PSB's group. Inside an address, the damage
	# would only lead to code that is not there.
	psb=$(grep -obUaP '(\x02\x82){8}' damaged.data | sed -n '2s/:.*//p')
	printf '\2\377%.0s' {1..16} | dd of=damaged.data bs=1 seek=$((psb + 27)) conv=notrunc status=none
	run --separate-stderr -0 "$HOTMAP" report damaged.data --stats stats.json
	# shellcheck disable=SC2154 # run sets it
	assert_contains "$stderr" "its trace is damaged"
	jq -e --argjson whole "$whole" '.lost["trace-damaged"] >= 1 and .shown > 1000 and .shown < $whole' stats.json
	assert_balanced stats.json
	head -c $((size - 300)) "$BATS_FILE_TMPDIR/thread.data" >cut.data
	run --separate-stderr -0 "$HOTMAP" report cut.data
	assert_contains "$stderr" "it is cut off"
	assert_contains "$output" ";main;round_of_jobs;often "
}

@test "a binary that is missing is counted, and --symfs finds it" {
	cp "$STATIC" moved
	step moved -s 3000 "$PWD/moved" 1
	install -D moved "root$PWD/moved"
	rm moved
	run -0 "$HOTMAP" report moved.data --stats stats.json
	assert_contains "$output" "give --symfs FOLDER (trace-binary-missing: 1)"
	jq -e '.shown == 0 and .lost == { "trace-binary-missing": 1 }' stats.json
	counted moved.data --symfs root >ours
	sort moved.steps >stepped
	assert_equal_files ours stepped
}

@test "a trace from real hardware opens, with its samples, and its missing binaries counted" {
	require_recordings
	run -0 "$HOTMAP" report "$SHARED/recordings/intel-pt.data" -f table --stats stats.json
	assert_contains "$output" "binaries that are not here"
	jq -e '.shown == 15 and (.lost | keys) == ["trace-binary-missing", "trace-in-kernel"]' stats.json
	assert_balanced stats.json
}

@test "mem says that a trace has no data addresses, and record and doctor say how to make one" {
	require_root
	run -2 "$HOTMAP" mem -e intel_pt//u -- true
	assert_contains "$output" "Intel PT carries no data addresses"
	run -2 "$HOTMAP" record -e intel_pt//u -- true
	assert_contains "$output" "perf record -e intel_pt//u -- COMMAND"
	run -0 "$HOTMAP" doctor -f json
	assert_contains "$(jq -r '.. | objects | select(.check == "Intel PT").detail' <<<"$output")" \
		"perf record -e intel_pt//u -- COMMAND"
}
