#!/usr/bin/env bats
# -f llvm-profile and -f bolt, as LLVM's own tools read them.

load branches

SOURCE=$ROOT/tests/workloads/branches/known_flow.c

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	step lbr -m lbr "$STATIC" 20
	((EUID != 0)) || "$HOTMAP" record -e cpu-clock -F 4999 -o timer.pb.gz -f llvm-profile -o timer.prof \
		-- "$PROGRAM" 3000000
}

teardown() {
	stop_background
}

# body PROFILE FUNCTION
body() {
	sed -n "/^$2:/,/^[^ ]/{ /^ /p }" "$1"
}

# similarity PROFILE PROFILE: the lesser of LLVM's two measures, in percent.
similarity() {
	llvm-profdata overlap --sample "$1" "$2" | sed -n 's/^  Whole program .*: \(.*\)%/\1/p' | sort -g | head -n 1
}

# profgen RECORDING BINARY: what LLVM's own converter makes of it.
profgen() {
	local version
	version=$(llvm-config --version)
	perf script -i "$1" -F ip,brstack --hide-call-graph --show-mmap-events >records
	"llvm-profgen-${version%%.*}" --perfscript records --binary "$2" --format text --output theirs.prof
}

# bolt BINARY PROFILE: makes ./bolted. BOLT warns of stale functions, and leaves them alone.
bolt() {
	llvm-bolt-16 "$1" -o bolted -data "$2" -reorder-blocks=ext-tsp -update-debug-sections \
		-dyno-stats "${@:3}" &>bolt.log
	cat bolt.log
	! grep -iE 'warning|error|invalid|stale' bolt.log
}

@test "clang takes a profile from the timer with no warning, and applies it" {
	require_root
	local profile=$BATS_FILE_TMPDIR/timer.prof
	run -0 llvm-profdata merge --sample "$profile" -o binary.prof
	[[ -z $output ]]
	run -0 clang -O2 -Werror -gline-tables-only -fdebug-info-for-profiling -fprofile-sample-use="$profile" \
		-Rpass-analysis=sample-profile "$SOURCE" -o guided
	hottest=$(body "$profile" often | awk '$2 > most { most = $2 } END { print most }')
	assert_contains "$output" "Applied $hottest samples from profile"
	./guided 1

	# It runs nine times as often, but its twin pays for the mispredicted calls.
	awk -F: '{ total[$1] = $2 } END { exit !(total["often"] > 2 * total["seldom"] && total["seldom"]) }' "$profile"
	body "$profile" round_of_jobs | grep -E '^ [0-9]+: [0-9]+ often:[0-9]+ seldom:[0-9]+$'
	cold=$(awk '/void round_of_jobs/ { start = NR } /cold line/ { print NR - start }' "$SOURCE")
	body "$profile" round_of_jobs | grep -x " $cold: 0"
	run -1 grep '^never:' "$profile"
}

@test "a saved run gives the live run's profile, and merged runs add up" {
	require_root
	cd "$BATS_FILE_TMPDIR"
	"$HOTMAP" report timer.pb.gz -f llvm-profile >saved.prof
	assert_equal_files saved.prof timer.prof
	"$HOTMAP" report timer.pb.gz -f bolt | awk 'NR > 1 { $4 *= 2 } 1' >twice.fdata
	"$HOTMAP" report timer.pb.gz timer.pb.gz -o merged.fdata
	assert_equal_files merged.fdata twice.fdata
}

@test "the agent's windows give one profile" {
	require_root
	background "$PROGRAM" 100000000000
	background "$HOTMAP" agent -p "$PID" -e cpu-clock -F 999 -i 1 --dir windows
	has_two_windows() { (($(find windows -name '*.pb.gz' | wc -l) >= 2)); }
	wait_until has_two_windows
	kill "$PID"
	wait "$PID"
	"$HOTMAP" report windows -f llvm-profile -o out.prof -o out.fdata -o out.folded
	llvm-profdata show --sample --function=often out.prof | grep 'Samples collected in the function'
	assert_between "$(awk '$2 == "often/1" { sum += $4 } END { print sum }' out.fdata)" \
		"$(samples out.folded ';often(;mix_\[i\])?$')"{,}
}

@test "BOLT takes the timer's samples with no warning" {
	require_root
	"$HOTMAP" report "$BATS_FILE_TMPDIR/timer.pb.gz" -o timer.fdata
	bolt "$PROGRAM" timer.fdata -reorder-functions=hfsort -split-functions
	./bolted 1
	# The hot functions have moved to a section of their own, and only they.
	objdump -t bolted >symbols
	grep -E '\.text\s.* often$' symbols
	grep -E '\.bolt\.org\.text\s.* never$' symbols
}

@test "a known program's lines and calls have the counts that it gives them" {
	# A sample has 32 branches and the 31 ranges between them, and one comes at every 13th.
	"$HOTMAP" report "$BATS_FILE_TMPDIR/lbr.data" -f llvm-profile >lbr.prof
	assert_between "$(body lbr.prof often | sed -n 's/^ 4: //p')" $((3600 * 31 / 13 - 31)) $((3600 * 31 / 13 + 31))
	read -r _ _ often seldom < <(body lbr.prof round_of_jobs | grep often)
	assert_between "${often#often:}" $((180 * 2)) $((180 * 3))
	assert_between "${seldom#seldom:}" $((20 * 2)) $((20 * 3))

	# With a sample of every instruction, the estimate is exact. It counts in hundredths.
	step every "$STATIC" 20
	"$HOTMAP" report every.data -f llvm-profile >every.prof
	body every.prof often | grep -x ' 4: 360000'
	body every.prof round_of_jobs | grep -x ' 4: 20000 often:18000 seldom:2000'
}

@test "from a real recording, the profile overlaps llvm-profgen's, and BOLT takes every edge" {
	require_recordings
	local recording=$SHARED/recordings/branches.data binary=$SHARED/recordings/branches.binary
	"$HOTMAP" report "$recording" --binary "$binary" -f llvm-profile -o ours.prof -o ours.fdata
	profgen "$recording" "$binary"
	assert_between "$(similarity theirs.prof ours.prof)" 95 100
	bolt "$binary" ours.fdata
	grep "INFO: $(grep -c '^[^ ]' theirs.prof) out of .* have non-empty execution profile" bolt.log
}

@test "another build, a stripped one and one without line tables are refused with the cure" {
	local recording=$BATS_FILE_TMPDIR/lbr.data
	require_root
	clang -O1 -g "$SOURCE" -o known_flow
	run -1 "$HOTMAP" report "$BATS_FILE_TMPDIR/timer.pb.gz" -f llvm-profile --binary known_flow -o out
	assert_contains "$output" "known_flow is another build: its build ID is"
	assert_contains "$output" "give --binary the build that ran"
	# This recording has no build IDs.
	clang -O0 -g -static "$SOURCE" -o known_flow_static
	run -1 "$HOTMAP" report "$recording" -f bolt --binary known_flow_static -o out
	assert_contains "$output" "is another build"
	strip -g "$PROGRAM" -o no_lines
	run -1 "$HOTMAP" record -f llvm-profile --binary no_lines -o out -- touch ran
	assert_contains "$output" "has no line tables; build it with -g"
	strip "$PROGRAM" -o stripped
	run -1 "$HOTMAP" report "$recording" -f bolt --binary stripped -o out
	assert_contains "$output" "from before it was stripped"
	echo 'main;f 1' >in.folded
	run -1 "$HOTMAP" report in.folded -f bolt -o out
	assert_contains "$output" "no sample has an address"
	[[ ! -e out && ! -e ran ]]
	run -2 "$HOTMAP" report "$recording" -f bolt --binary no_lines -o no_lines
	run -2 "$HOTMAP" report "$recording" --binary no_lines
}

@test "a stripped program is profiled for its unstripped build, and of two programs one is chosen" {
	require_root
	strip "$PROGRAM" -o stripped
	# shellcheck disable=SC2016 # for the inner shell
	"$HOTMAP" record -e cpu-clock -F 4999 -o two.pb.gz -- sh -c './stripped 500000; "$0" 500000' "$STATIC"
	run -1 "$HOTMAP" report two.pb.gz -f llvm-profile
	assert_contains "$output" "choose one with --binary FILE"
	"$HOTMAP" report two.pb.gz -f llvm-profile --binary "$PROGRAM" | grep '^often:'
}
