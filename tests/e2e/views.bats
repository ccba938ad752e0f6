#!/usr/bin/env bats
# Whose line it is, call trees, annotation, weights, and the cures of poor answers.

load helpers

setup_file() {
	((EUID == 0)) || return 0
	cd "$BATS_FILE_TMPDIR" || return
	"$HOTMAP" record -F 999 -o book.pb.gz -- "$ROOT/build/views/book" 0.5
	"$HOTMAP" record -F 999 -o book-O0.pb.gz -- "$ROOT/build/views/book-O0" 0.3
	"$HOTMAP" record -F 999 -o tally.pb.gz -- "$ROOT/build/views/tally" 8000000
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
	SAVED=$BATS_FILE_TMPDIR
	SOURCES=$ROOT/tests/workloads/views
	STACKS=$SHARED/recordings/sandybridge-stacks.data
}

report() {
	"$HOTMAP" report "$@" 2>stderr
}

# The line below the last row of titles.
first_row() {
	awk '$1 == "Self" { getline; row = $0 } END { print row }'
}

hottest_line() {
	echo "$1:$(grep -n 'the hottest line' "$SOURCES/$1" | cut -d: -f1)"
}

# assert_same_shares THEIRS OURS: lines of "SHARE NAME", equal to 0.1 point. Ours of one name add up,
# as a process has a row for each program that it ran.
assert_same_shares() {
	awk 'NR == FNR { want[$2] = $1; count++; next } { got[$2] += $1 }
		END { for (name in want) if (!(name in got) || (want[name] - got[name]) ^ 2 > 0.01) {
			print name ": " got[name] ", not " want[name]; bad = 1 }
		exit bad || count < 10 }' "$1" "$2"
}

perf_shares() {
	perf report -f -i "$STACKS" --stdio -q --no-children -g none --sort "$1" 2>/dev/null | tr -d %
}

@test "where periods differ, the table's and the picture's shares are perf report's" {
	require_recordings
	perf_shares comm | grep . >commands
	report "$STACKS" -o flame.svg
	# The row of frames above the root has the commands.
	local y
	y=$(sed -n 's/^<svg x=[^ ]* y="\([0-9]*\)".*<title>swapper$/\1/p' flame.svg)
	sed -n "s/^<svg x=[^ ]* y=\"$y\" width=\"\([0-9.]*\)%.*<title>/\1 /p" flame.svg >picture
	assert_same_shares commands picture
	grep -A1 '<title>swapper$' flame.svg | grep -q '^410 samples, 19.25%'

	# perf's "pid" is a thread; its script tells the processes.
	perf_shares pid | awk -F '[ :]+' 'NF { share[$3] += $2 } END { for (tid in share) print share[tid], tid }' >threads
	perf script -f -i "$STACKS" -G -F pid,tid 2>/dev/null | tr / ' ' >owners
	awk 'NR == FNR { pid[$2] = $1; next } { share[pid[$2]] += $1 }
		END { for (id in share) print share[id], id }' owners threads >processes
	report "$STACKS" -f table --by process --totals |
		awk '$2 ~ /%$/ { id = $3; print $2 + 0, sub(/.*-/, "", id) ? id : 0 }' >table.txt
	assert_same_shares processes table.txt
}

@test "folded counts are samples, and with --weight periods" {
	require_recordings
	report "$STACKS" >samples.folded
	report "$STACKS" --weight >weight.folded
	(($(samples samples.folded) == 1768))
	(($(samples weight.folded) == 291177942))
}

@test "pprof and callgrind_annotate show the same shares as perf report" {
	require_recordings
	local share
	share=$(perf_shares comm | awk '$2 == "swapper" { print $1 }')
	report "$STACKS" -o run.pb.gz -o run.callgrind
	assert_contains "$("$ROOT/build/consumers/pprof" -top -symbolize=none -tagfocus=thread=swapper run.pb.gz 2>&1)" " $share% of "
	callgrind_annotate --inclusive=yes --auto=no run.callgrind | grep -q "^ *[0-9,]* ($share%) .*swapper"
}

@test "an agent's windows at two rates merge by time, under a heading that names both" {
	require_root
	"$HOTMAP" agent --dir windows -e cpu-clock -F 99 -- "$ROOT/build/views/book" 0.3
	"$HOTMAP" agent --dir windows -e cpu-clock -F 999 -- "$ROOT/build/views/book-O0" 0.3
	report windows -o both.folded -o both.svg -o both.html -f table --by process -o both.txt
	local share
	share=$(awk -v slow="$(samples both.folded '^book-[0-9]+;')" -v fast="$(samples both.folded '^book-O0-')" \
		'BEGIN { print 100 * (slow / 99) / (slow / 99 + fast / 999) }')
	assert_between "$share" 20 80
	assert_contains "$(head -1 both.txt)" "99 Hz / 999 Hz"
	assert_between "$(awk -v want="$share" '$3 ~ /^book-[0-9]+$/ { print $2 - want }' both.txt)" -1 1
	assert_between "$(sed -n 's/^<svg x=[^ ]* y=[^ ]* width="\([0-9.]*\)%.*<title>book-[0-9]*$/\1/p' both.svg |
		awk -v want="$share" '{ print $1 - want }')" -1 1
	grep -q '"measure":"weight"' both.html
}

@test "a program that lives in std::map leads with its own function and line" {
	require_root
	for build in book book-O0; do
		[[ $(report "$SAVED/$build.pb.gz" -f table | first_row) == *" Book::amend "*"% std::map<…>::operator[]" ]]
		assert_contains "$(report "$SAVED/$build.pb.gz" -f table --by line | first_row)" "$(hottest_line book.cc)"
		assert_contains "$(report "$SAVED/$build.pb.gz" -f table --inlines all | first_row)" "std::"
	done
}

@test "one that lives in HashMap does too" {
	require_root
	assert_contains "$(report "$SAVED/tally.pb.gz" -f table | first_row)" " tally::count "
	assert_contains "$(report "$SAVED/tally.pb.gz" -f table --by line | first_row)" "$(hottest_line tally.rs)"
}

@test "folded text keeps inlined frames, unless --inlines says otherwise" {
	require_root
	report "$SAVED/book.pb.gz" >all.folded
	report "$SAVED/book.pb.gz" --inlines none >none.folded
	report "$SAVED/book.pb.gz" --inlines own >own.folded
	assert_share all.folded 'Book::amend;std::map.*_\[i\]' . 50 100
	assert_share none.folded '_\[i\]' . 0 0
	assert_share own.folded 'Book::[a-z]*;std::' . 0 0
	(($(samples none.folded Book::amend) == $(samples all.folded Book::amend)))
	(($(samples own.folded Book::amend) == $(samples all.folded Book::amend)))
}

@test "a tree goes down from the root, or with --callers up from the leaves" {
	printf '%s\n' 'app;main;parse;copy 500' 'app;main;parse 200' 'app;main;emit;copy 299' \
		'app;main;exit 1' >run.folded
	diff <(report run.folded -f tree | tail -n +4 | sed 's/^ *//') - <<-END
		100.0%           1,000  app
		100.0%           1,000  main
		70.0%  20.0%      700  ├ parse
		50.0%  50.0%      500  │ copy
		29.9%             299  └ emit
		29.9%  29.9%      299    copy
	END
	diff <(report run.folded -f tree --callers | tail -n +4 | head -n 9) - <<-END
		79.9%      799  ├ copy
		50.0%      500  │ ├ parse
		50.0%      500  │ │ main
		50.0%      500  │ │ app
		29.9%      299  │ └ emit
		29.9%      299  │   main
		29.9%      299  │   app
		20.0%      200  └ parse
		20.0%      200    main
	END
}

@test "--sort total leads with the callers" {
	printf '%s\n' 'app;main;parse;copy 5' 'app;main;emit 3' >run.folded
	assert_contains "$(report run.folded -f table | first_row)" copy
	assert_contains "$(report run.folded -f table --sort total | first_row)" "100.0%  main"
}

@test "-f annotate has the source, and the instructions as objdump spells them" {
	require_root
	report "$SAVED/book.pb.gz" -f annotate >listing
	assert_between "$(awk -v line="$(hottest_line book.cc)" '$3 == line && /orders\[id\]/ { print $2 + 0 }' listing)" 80 100
	objdump -d --no-show-raw-insn "$ROOT/build/views/book" |
		awk '/^ *[0-9a-f]+:/ { print "0x" substr($1, 1, length($1) - 1), $2 == "cs" || $2 == "data16" ? "prefixed" : $2 }' >theirs
	awk '/ in .*: .* samples$/ { ours = / in book: / } ours' listing |
		sed -n 's/^[0-9 ,.%]* \(0x[0-9a-f]*\)  *\([a-z0-9]*\).*/\1 \2/p' >ours
	(($(wc -l <ours) > 8))
	awk 'NR == FNR { name[$1] = $2; next } name[$1] != $2 && name[$1] != "prefixed" && $2 != "nop" {
		print; bad = 1 } END { exit bad }' theirs ours
	grep -q 'call 0x[0-9a-f]* <std::_Rb_tree_increment.*@plt>$' listing
	# Merging copies the listings, and -O0 calls what -O2 inlines.
	report "$SAVED/book-O0.pb.gz" "$SAVED/tally.pb.gz" -f annotate >merged
	assert_between "$(awk -v line="$(hottest_line book.cc)" '$3 == line && /orders\[id\]/ { print $2 + 0 }' merged)" 80 100
	assert_between "$(awk -v line="$(hottest_line tally.rs)" '$3 == line && /or_insert/ { print $2 + 0 }' merged)" 60 100
	report "$SAVED/book.pb.gz" -f annotate --inlines all | grep -q 'stl_tree.h:'
}

@test "a stripped program has instructions, and gets its source later from a debug file" {
	require_root
	strip -o stripped "$ROOT/build/views/book"
	objcopy --only-keep-debug "$ROOT/build/views/book" book.debug
	"$HOTMAP" record -F 999 -o run.pb.gz -- ./stripped 0.2
	local start
	start=$(nm -C book.debug | awk '/ Book::amend/ { sub(/^0*/, ""); print $1 }')
	report run.pb.gz -f annotate >listing
	grep -A20 "^\[stripped+0x$start\] in stripped: " listing | grep -Eq '% +0x[0-9a-f]+ +mov '
	report run.pb.gz -f annotate --debug-file book.debug >listing
	grep -A6 '^Book::amend in stripped: ' listing | grep -q "% *$(hottest_line book.cc) *orders"
}

@test "an agent's window holds no code, and is annotated from the program" {
	require_root
	"$HOTMAP" agent --dir windows -F 999 -- "$ROOT/build/views/book" 0.2
	assert_contains "$(report windows -f annotate)" "holds no code"
	report windows -f annotate --debug-file "$ROOT/build/views/book" >listing
	grep -A6 '^Book::amend in book: ' listing | grep -q "% *$(hottest_line book.cc) *orders"
	run ! grep 'named nothing' stderr
}

@test "an option that would change nothing is refused" {
	echo 'app;main 1' >run.folded
	for options in '-f table --weight' '--sort total' '--callers' '-f table --totals' \
		'-o run.pb.gz --inlines own' '-f table --by line --sort total' '--inlines some'; do
		# shellcheck disable=SC2086
		run -2 "$HOTMAP" report run.folded $options
	done
}

@test "a stripped program's profile names the cure, live and saved, and a named one's says nothing" {
	require_root
	strip -o stripped "$ROOT/build/views/book"
	run --separate-stderr -0 "$HOTMAP" record -F 999 -o run.pb.gz -- ./stripped 0.2
	# shellcheck disable=SC2154 # from bats
	[[ $stderr == *"% of the samples have no function name: $PWD/stripped is stripped; build it with -g"* ]]
	report run.pb.gz >/dev/null
	grep -q 'stripped had no symbols; .* --debug-file' stderr
	report "$SAVED/book.pb.gz" >/dev/null
	(($(wc -l <stderr) == 1))
}

@test "a packaged program's cure is its debug package" {
	require_root
	cp "$HOTMAP" input
	run -0 "$HOTMAP" record -F 999 -o run.folded -- gzip input
	assert_contains "$output" "gzip is stripped; install gzip-dbgsym"
}

@test "the cure of cut stacks comes at over a fifth" {
	printf '%s\n' 'app;[truncated];walk 20' 'app;main 80' >few.folded
	printf '%s\n' 'app;[truncated];walk 21' 'app;main 79' >many.folded
	report few.folded >/dev/null
	run ! grep 'lack their root' stderr
	report many.folded >/dev/null
	grep -q '21% of the stacks lack their root: ' stderr
}

@test "samples that were filtered out are not called lost, but for JSON" {
	printf '%s\n' 'app;parse 3' 'app;emit 7' >run.folded
	report run.folded --focus parse --stats stats.json >/dev/null
	assert_contains "$(cat stderr)" "3 shown, 0 lost, 7 filtered out"
	jq -e '.lost == {filtered: 7}' stats.json
}

@test "the demo's picture has its program's steps by name" {
	require_root
	"$HOTMAP" record -F 499 -U -o run.folded -- "$ROOT/build/views/archive" 1
	assert_share run.folded ';main;(format_lines|sort_lines|compress_log|check_archive)' . 90 100
	assert_share run.folded '\[archive\]|\[unknown\]' . 0 2
	assert_share run.folded ';compress_log;compress2;deflate;' . 10 80
}
