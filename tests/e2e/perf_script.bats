#!/usr/bin/env bats
# hotmap report on the text of `perf script`, held against the recording that it was printed from.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	((EUID == 0)) || return 0
	export HOME=$BATS_FILE_TMPDIR
	gcc -O1 -g -static -fno-omit-frame-pointer -fno-inline "$ROOT/tests/workloads/deep.c" -o 'deep 2'
	perf record -q -N --no-bpf-event -g -s --sample-cpu -e cpu-clock:u -F 2999 -o chains.data -- './deep 2' 1000
	perf record -q -N --no-bpf-event -d -e page-faults -c 1 -o flat.data -- "$WORKLOADS/touch_pages" 100
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
	CHAINS=$BATS_FILE_TMPDIR/chains.data
	FLAT=$BATS_FILE_TMPDIR/flat.data
}

# from_text RECORDING PERF_OPTIONS: folded stacks. The text stays in the file "text".
from_text() {
	local options
	read -ra options <<<"$2"
	perf script -f -i "$1" --max-stack 1000 "${options[@]}" 2>perf.log >text
	"$HOTMAP" report text -f folded
}

# The C library has no frame pointers, so only the frames from main on are the program's.
from_main() {
	sed -nE 's/^([^;]*);(.*;)?main([; ])/\1;main\3/p' |
		awk '{ count = $NF; sub(/ [0-9]+$/, ""); sum[$0] += count } END { for (stack in sum) print stack, sum[stack] }' |
		LC_ALL=C sort
}

@test "the text of each recording with call chains folds to the recording's stacks" {
	require_recordings
	local recording compared=0
	for recording in "$SHARED"/recordings/*.data; do
		perf evlist -f -v -i "$recording" 2>/dev/null | grep -q CALLCHAIN || continue
		"$HOTMAP" report "$recording" -f folded >expected
		from_text "$recording" '' | diff - expected
		compared=$((compared + 1))
	done
	assert_between "$compared" 1 100
}

@test "every common set of fields gives the recording's stacks" {
	require_root
	"$HOTMAP" report "$CHAINS" | from_main >expected
	assert_between "$(grep -c '^deep 2;main;first;second;.*;work ' expected)" 10 21
	local options
	for options in '' --header --ns '-F +pid' '-F -cpu,-period' '-F +misc' '-F +srcline' '-F +srccode' \
		'-F comm,pid,tid,cpu,time,event,ip,sym,dso' '-F comm,tid,ip,sym' '-F comm,ip,sym' \
		'-F comm,period,ip,sym,symoff,dso' '--show-task-events --show-mmap-events'; do
		from_text "$CHAINS" "$options" | from_main | diff - expected || fail "with '$options'"
	done
	from_text "$CHAINS" '-F ip,sym' | from_main | diff - <(sed 's/^deep 2/[unknown]/' expected)
}

@test "ids, CPUs and periods are those of the recording" {
	require_root
	local view=(--by 'process,thread,cpu' -f csv)
	from_text "$CHAINS" '-F +pid' >/dev/null
	"$HOTMAP" report "$CHAINS" "${view[@]}" | grep ,work, >expected
	"$HOTMAP" report text "${view[@]}" | grep ,work, | diff - expected
	"$HOTMAP" report "$CHAINS" --weight | from_main >expected
	"$HOTMAP" report text --weight | from_main | diff - expected
}

@test "without call chains, a sample is its own place and no other field" {
	require_root
	local options
	for options in '' '-F -addr' '-F comm,ip,sym,dso' '-F comm,tid,time,event,addr,ip,sym'; do
		from_text "$FLAT" "$options" >out
		[[ $(samples out '^touch_pages;touch$') == 100 ]] || fail "with '$options': $(head -n 3 text)"
	done
}

@test "inlined frames and lines come with the text" {
	require_root
	cat >inlined.c <<-'END'
		volatile long sum;
		static inline __attribute__((always_inline)) void add(void) { for (long i = 0; i < 200000000; i++) sum += i; }
		int main(void) { add(); }
	END
	gcc -O1 -g -no-pie inlined.c -o inlined
	perf record -q -N --no-bpf-event --call-graph dwarf,1024 -e cpu-clock:u -F 499 -o perf.data -- ./inlined
	from_text perf.data '--inline' >out
	assert_share out ';main;add_\[i\]$' '' 80 100
	from_text perf.data '--inline -F +srcline' >out
	assert_share out ';main;add_\[i\]$' '' 80 100
	"$HOTMAP" report text --by line -f csv | sed -n 2p | grep 'inlined.c:2,'
}
