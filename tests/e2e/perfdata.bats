#!/usr/bin/env bats
# hotmap report on perf.data: real recordings with known figures, and perf's own reading of new ones.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
	RECORDINGS=$SHARED/recordings
}

# "OP LEVEL SAMPLES LATENCY" for each level, on one line.
levels() {
	"$HOTMAP" report --by level -f csv "$RECORDINGS/$1.data" |
		awk -F, 'NR > 1 { print $1, $2, $3, $4 + 0 }' | LC_ALL=C sort | paste -sd,
}

assert_equal() {
	[[ $1 == "$2" ]] || fail "got '$1', not '$2'"
}

record() {
	require_root
	perf record -q -N --no-bpf-event "$@"
}

# Both tools' stacks, as "comm;root;...;leaf COUNT" with no inlined frames and no marks.
perf_stacks() {
	perf script --no-inline -F comm,ip,sym "$@" | awk '
		/^[^\t]/ { comm = $1; stack = ""; next }
		NF { stack = ";" $2 stack; next }
		{ print comm stack }' | tally
}

our_stacks() {
	"$HOTMAP" report "$@" | sed -E 's/;[^;]*_\[i\]//g; s/_\[k\]//g; s/;\[[^;]*\]/;[unknown]/g' |
		awk '{ for (i = 0; i < $NF; i++) print $1 }' | tally
}

# The C library has no frame pointers, so what perf finds outside main is junk; only its depth is kept.
tally() {
	awk -F';' -v OFS=';' '{ for (i = 2; i <= NF && $i != "main"; i++) $i = "-"; print }' | LC_ALL=C sort | uniq -c
}

@test "memory recordings give their known counts and latency sums" {
	require_recordings
	assert_equal "$(levels coffeelake-contended)" "load DRAM 1 253,load HITM 299 54350,load L1 1189 198688,load L2 4 154,load L3 493 57611,load L3-miss 1 0,load LFB 1509 153598,store L1 8470 0,store L1-miss 281 0"
	assert_equal "$(levels coffeelake-fixed)" "load DRAM 1 286,load L1 2 68,load L3 11 525,load LFB 9 907,store L1 1252 0,store L1-miss 2 0"
	assert_equal "$(levels skylake-server)" "load L1 4 412,load L2 1 77,load L3 4 507,load LFB 5 729"
	assert_equal "$(levels ivybridge-old-perf)" "load L1 253 7145"
}

@test "the contended recording shows its two lines, and the fixed one none" {
	require_recordings
	"$HOTMAP" report --by cacheline -f csv "$RECORDINGS/coffeelake-contended.data" | awk -F, '
		{ count[$1, $2] += $4 } $3 == "HITM" { hitm[$1] += $4 }
		END { for (line in hitm) print line, hitm[line], count[line, "load"], count[line, "store"] }' |
		sort >lines
	assert_equal "$(paste -sd, lines)" "0x643765f2a280 295 2065 1639,0x643765f2a380 4 207 64"

	"$HOTMAP" report --by cacheline "$RECORDINGS/coffeelake-contended.data" >table
	assert_equal "$(grep -E '(false|true) sharing' table | grep -oE '0x[0-9a-f]{12}' | sort -u | xargs)" \
		"0x643765f2a280 0x643765f2a380"
	run -0 "$HOTMAP" report --by cacheline "$RECORDINGS/coffeelake-fixed.data"
	[[ $output != *"false sharing"* && $output != *"true sharing"* ]]
}

@test "call chains, groups, losses, hybrid CPUs, pipes and zstd give their known counts" {
	require_recordings
	"$HOTMAP" report "$RECORDINGS/sandybridge-stacks.data" >out
	assert_equal "$(samples out) $(samples out '^chrome;') $(samples out '^swapper;') $(samples out '^Compositor;')" \
		"1768 851 410 399"

	local expected
	for expected in cycles:pp=97 instructions:pp=80 branch-instructions:pp=14; do
		"$HOTMAP" report -e "${expected%=*}" "$RECORDINGS/group-with-loss.data" >out
		assert_equal "$(samples out)" "${expected#*=}"
	done
	"$HOTMAP" report --stats stats.json -f table "$RECORDINGS/group-with-loss.data" >/dev/null
	jq -e '.taken == 193 and .shown == 191 and .lost == {"dropped-by-hardware": 2}' stats.json

	for expected in raptorlake-hybrid=7 piped=9 zstd=7; do
		"$HOTMAP" report "$RECORDINGS/${expected%=*}.data" >out
		assert_equal "$(samples out)" "${expected#*=}"
		gzip <"$RECORDINGS/${expected%=*}.data" | "$HOTMAP" report - | cmp - out
	done
}

@test "perf record -g gives the stacks and counts of perf script, in each form" {
	gcc -O1 -static -fno-omit-frame-pointer "$ROOT/tests/workloads/deep.c" -o deep
	local options=(-g -e cpu-clock:u -F 2999) load=(-- ./deep 3000)
	record "${options[@]}" -o file "${load[@]}"
	record "${options[@]}" -z -o compressed "${load[@]}"
	record "${options[@]}" -o - "${load[@]}" >pipe

	local form
	for form in file compressed pipe; do
		perf_stacks -i $form >expected
		assert_between "$(grep -c ';main;first;second;.*;work$' expected)" 15 21
		our_stacks $form | diff - expected
	done
}

@test "kernel frames are named as perf names them" {
	record -g -e cpu-clock:k -F 2999 -o perf.data -- dd if=/dev/urandom of=/dev/null bs=64k count=500 status=none
	local expected
	expected=$(perf script -F ip,sym | grep -cw vfs_read)
	assert_between "$expected" 20 100000
	"$HOTMAP" report perf.data >out
	assert_equal "$(samples out ';vfs_read_\[k\]')" "$expected"
}

@test "copied stacks are unwound" {
	record --call-graph dwarf -e cpu-clock -F 499 -o perf.data -- "$WORKLOADS/deep" 3000
	"$HOTMAP" report perf.data >out
	assert_share out '^deep;_start;.*;main;first;second;third;fourth;.*;work' '' 90 100
}

@test "--symfs finds a binary, and one whose build ID differs is never used" {
	cp "$WORKLOADS/split" program
	record -e cpu-clock -F 999 -o perf.data -- ./program 0.2
	mkdir -p "root$PWD"
	mv program "root$PWD"
	cp "$WORKLOADS/deep" program

	run --separate-stderr "$HOTMAP" report --stats stats.json -o wrong perf.data
	assert_contains "${stderr:-}" "--symfs"
	assert_share wrong '^program;\[program\]$' '' 70 100
	jq -e '.unnamed_locations["build-id-differs"] > 0' stats.json

	"$HOTMAP" report --symfs root perf.data >right
	assert_share right '^program;leaf$' '' 70 100
}

@test "recorded page faults name a large zeroed array" {
	cat >array.c <<-'END'
		volatile char zeroed[512 << 10] __attribute__((aligned(4096)));
		int main(void) { for (int i = 0; i < sizeof(zeroed); i += 4096) zeroed[i] = 1; }
	END
	gcc -O1 -g array.c -o array
	record -e page-faults -c 1 -d -o perf.data -- ./array
	"$HOTMAP" report --by data -f csv perf.data | grep '^zeroed,unknown,unknown,128,,faults,'
}

@test "what perf lost is in the accounting" {
	# shellcheck disable=SC2016 # perf is the shell's parent, and is stopped while its buffer fills
	record -e page-faults -c 1 -m 1 -o perf.data -- sh -c \
		'kill -STOP $PPID; "$0" 5000; kill -CONT $PPID; sleep 0.2; "$0" 10' "$WORKLOADS/touch_pages"
	"$HOTMAP" report --stats stats.json perf.data >/dev/null
	assert_balanced stats.json
	assert_between "$(jq '.lost["perf-buffer-full"]' stats.json)" 4500 5500
}

@test "a cut-off file gives what it holds, with a warning" {
	record -e page-faults -c 1 -m 256 -o perf.data -- "$WORKLOADS/touch_pages" 5000
	head -c 100000 perf.data >half.data
	run -0 --separate-stderr "$HOTMAP" report -o out half.data
	assert_contains "${stderr:-}" "cut off"
	assert_between "$(samples out)" 2000 3200

	head -c 60 perf.data >stump.data
	run -1 "$HOTMAP" report stump.data
	assert_contains "$output" "cut off in its header"
}

@test "reading needs no privilege, and a foreign file is told apart" {
	record -e page-faults -c 1 -o - -- "$WORKLOADS/touch_pages" 100 >perf.data
	setpriv --bounding-set -all --inh-caps -all "$HOTMAP" report - <perf.data >out
	assert_equal "$(samples out ';touch$')" 100

	head -c 5000 /dev/zero >perf.data
	run -1 "$HOTMAP" report perf.data
	assert_contains "$output" "or perf.data"
}

@test "-e finds an event without its modifiers, and a filter that cannot match is refused" {
	require_recordings
	local group=$RECORDINGS/group-with-loss.data
	"$HOTMAP" report -e instructions "$group" >out
	assert_equal "$(samples out)" 80
	"$HOTMAP" report -e mem-loads -f folded "$RECORDINGS/coffeelake-fixed.data" >out
	assert_equal "$(samples out)" 23
	run -2 "$HOTMAP" report -e cycle "$group"
	assert_contains "$output" "cycles:pp"
	run -2 "$HOTMAP" report --op load "$group"
	assert_contains "$output" "for memory profiles"
	run -0 "$HOTMAP" report -p nobody "$group"
	assert_contains "$output" "no sample passed the filters"
}

@test "the view that was asked for leads the table, and a table names the way to all its rows" {
	require_recordings
	"$HOTMAP" report --by cacheline "$RECORDINGS/coffeelake-contended.data" >table
	assert_contains "$(head -n 6 table)" "Line 0x643765f2a280"
	record -e page-faults -d -c 1 -o perf.data -- "$WORKLOADS/touch_pages" 100
	run -0 "$HOTMAP" report perf.data
	assert_contains "$output" "--by function,data -f csv has them all"
}

# forks CHILD_PID: 40,000 mappings, then as many forks, whose child maps one more and is sampled.
forks() {
	# shellcheck disable=SC2016 # it is Perl
	perl -e 'sub record { print pack("LSS", $_[0], 0, 8 + length $_[1]), $_[1] }
		sub mapping { record(1, pack("LLQQQa8", $_[0], $_[0], $_[1] << 13, 4096, 0, $_[2])) }
		print "PERFILE2", pack("Q", 16);
		record(64, pack("LLQQQx32", 1, 64, 0, 1, 3));
		mapping(1, $_, "/old") for 1 .. 40000;
		for (2 .. 40001) {
			my $child = $ARGV[0] || $_;
			record(7, pack("LLLLQ", $child, 1, $child, 1, 0));
			mapping($child, $_ - 1, "/new");
			record(9, pack("QLL", $_ << 13, $child, $child)) for $_ - 1, $_ % 40000 + 1;
		}' "$1"
}

@test "forks that multiply into 1.6 billion mappings are read, with new PIDs or the same one" {
	for child in 0 2; do
		forks "$child" >perf.data
		prlimit --as=$((2 << 30)) --cpu=20 "$HOTMAP" report perf.data -f folded >out
		assert_equal "$(samples out ';\[old\]$') $(samples out ';\[new\]$')" "40000 40000"
	done
}

@test "PIDs that were chosen to collide in a hash table do not make each fork slow" {
	# Unkeyed, GLib puts a number n in slot 11 n mod 65,521. The factor is the inverse of 11.
	# shellcheck disable=SC2016 # it is Perl
	perl -e 'use integer; print "PERFILE2", pack("Q", 16), pack("LSSLLx56", 64, 0, 72, 1, 64);
		for (0 .. 400000) {
			my $pid = ($_ % 50000 + 1) * 65521 * 3123612579 & 0xffffffff;
			print pack("LSSLLLLQ", 7, 0, 32, $pid, 1, $pid, 1, 0);
		}
		print pack("LSS", 9, 0, 8)' >perf.data
	prlimit --cpu=20 "$HOTMAP" report perf.data >out
	assert_equal "$(samples out)" 1
}

@test "thousands of events do not make each record slow" {
	# shellcheck disable=SC2016 # it is Perl
	perl -e 'print "PERFILE2", pack("Q", 16), pack("LSSLLx56", 64, 0, 72, 1, 64) x 4096,
		pack("LSS", 5, 0, 8) x 5000000, pack("LSS", 9, 0, 8)' >perf.data
	prlimit --cpu=20 "$HOTMAP" report perf.data >out
	assert_equal "$(samples out)" 1
}

@test "a folder of --threads, and --since on a file with no clock, are explained" {
	record --threads -e page-faults -c 1 -o parts -- "$WORKLOADS/touch_pages" 100
	run -1 "$HOTMAP" report parts
	assert_contains "$output" "perf inject -i DIR -o - | hotmap report -"
	perf inject -i parts -o - | "$HOTMAP" report - >out
	assert_equal "$(samples out ';touch$')" 100
	record -e page-faults -c 1 -o perf.data -- true
	run -1 "$HOTMAP" report --since 1h perf.data
	assert_contains "$output" "does not record when"
}

@test "a group's second event has no period of its own" {
	record -e '{cpu-clock,page-faults}:S' -F 999 -o perf.data -- "$WORKLOADS/touch_pages" 1000 50
	"$HOTMAP" report -e page-faults -f table perf.data >out
	grep "page-faults.*counted at its group leader's samples" out
}

@test "a record of an unknown type is said, with the cure" {
	record -e page-faults -c 1 -o - -- "$WORKLOADS/touch_pages" 100 >perf.data
	printf '\x28\0\0\0\0\0\x08\0' >>perf.data
	run -0 "$HOTMAP" report perf.data -o out
	assert_contains "$output" "does not know (1, such as type 40)"
	assert_equal "$(samples out ';touch$')" 100
}

@test "a machine's name that is no UTF-8 is just unknown" {
	perl -e 'print "PERFILE2", pack("Q", 16), pack("LSSLLx56", 64, 0, 72, 1, 64),
		pack("LSSQLa12", 80, 0, 32, 6, 12, "abc\xf0"), pack("LSS", 9, 0, 8)' >perf.data
	"$HOTMAP" report perf.data >out
	assert_equal "$(samples out)" 1
}
