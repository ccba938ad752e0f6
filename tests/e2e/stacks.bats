#!/usr/bin/env bats
# Whole and right stacks, of programs that have no frame pointers.

load helpers

# From the entry point to main. The C library's inner frames have names only with its debug file.
TO_MAIN='^[^;]*;_start;([^;]*;)?__libc_start_main[^;]*;([^;]*;)+main;'
CUT='^[^;]*;\[truncated\]'

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

# record COMMAND...: into the files "stacks" and "stats".
record() {
	"$HOTMAP" record ${NATIVE:+--native} -F "${RATE:-1999}" -o stacks --stats stats -- "$@" >/dev/null
	assert_balanced stats
}

# shapes BUILD MILLISECONDS SHAPE...
shapes() {
	record "$WORKLOADS/stack_shapes$1" "${@:2}"
}

# assert_path FUNCTION PATH: all samples in or below the function came by the path.
assert_path() {
	grep -E ";$1[; ]" stacks >below || true
	assert_share below "$2" . 99 100
}

# assert_whole PERCENT
assert_whole() {
	# shellcheck disable=SC2016 # jq's variables
	jq -e --argjson percent "$1" '.stacks | .complete >= 200 and
		100 * .complete >= $percent * (.complete + ([.incomplete[]] | add // 0))' stats ||
		fail "$(jq -c .stacks stats; grep -E "$CUT" stacks | cut -c1-300 | head)"
}

assert_common_shapes() {
	local to_main=${1:-$TO_MAIN}
	assert_whole 98
	assert_path compare "${to_main}sort_numbers;.+;compare"
	assert_path on_signal "${to_main}take_signal;.+;on_signal"
	assert_path realigned "${to_main}allocate_on_stack;variable_frame;realigned"
	assert_path never_returns "${to_main}ends_in_call;never_returns"
	assert_share stacks "$CUT.*;thread_main;" ';thread_main;' 0 1
}

@test "a qsort callback, a signal handler, odd frames, a thread and a noreturn callee are whole" {
	shapes "" 100 qsort signal alloca thread noreturn
	assert_common_shapes
}

@test "so are they in a static program, with .debug_frame alone, and with no unwind data at all" {
	for build in -static -debug_frame; do
		shapes "$build" 60 qsort signal alloca thread noreturn
		assert_common_shapes
	done
	shapes -bare 60 qsort signal switch thread
	assert_whole 98
	assert_path compare "${TO_MAIN}sort_numbers;.+;compare"
	assert_path choose "${TO_MAIN}switch_cases;choose"
}

@test "so are they with musl, linked either way" {
	for build in -musl -musl_static; do
		shapes "$build" 60 qsort signal alloca thread noreturn
		assert_common_shapes '^[^;]*;_start;([^;]*;)+main;'
	done
}

@test "a frameless leaf keeps its two callers at 3:1" {
	shapes "" 700 callers
	assert_share stacks "${TO_MAIN}two_callers;three_parts;leaf" ';leaf' 68 82
	assert_share stacks "${TO_MAIN}two_callers;(three_parts|one_part);leaf" ';leaf' 99 100
}

@test "recursion 100 and 500 deep is whole, and 2,000 deep is marked and counted" {
	local depth
	for depth in 100 500; do
		shapes "" 120 "$depth"
		awk -v depth="$depth" '/;leaf/ && gsub(/;recurse/, "") != depth { exit 1 }' stacks
		assert_path leaf "$TO_MAIN(recurse;)+spin;leaf"
	done
	shapes "" 120 2000
	assert_share stacks "$CUT;(recurse;)+spin;leaf" ';leaf' 100 100
	awk '/;leaf/ && gsub(/;recurse/, "") < 512 { exit 1 }' stacks
	assert_between "$(jq '.stacks.incomplete["too-deep"]' stats)" "$(samples stacks ';leaf')" \
		"$(samples stacks "$CUT")"
}

@test "PLT stubs keep their caller: lazy, eager, and lld's, which have no unwind data" {
	for build in "" -eager -lld; do
		RATE=4999 shapes "$build" 150 plt
		assert_path 'pthread_getconcurrency@plt' "${TO_MAIN}call_library;pthread_getconcurrency@plt"
		assert_whole 99
	done
}

@test "the vDSO and the kernel lead back to main" {
	shapes "" 200 vdso kernel
	assert_whole 99
	assert_share stacks "${TO_MAIN}read_clock;clock_gettime;[^;]*(vdso|clock_gettime)" . 10 55
	assert_share stacks "${TO_MAIN}read_zeros;read;.*_\[k\]\$" . 35 65
}

@test "a vfork parent, whose return address is in a register, is whole" {
	shapes "" 100 vfork
	assert_path vfork "${TO_MAIN}borrow_stack;vfork"
}

@test "assembly without unwind data recovers or is marked, and takes no decoy for a frame" {
	shapes "" 300 assembly
	assert_path plain_assembly "${TO_MAIN}call_assembly;plain_assembly"
	assert_path opaque_assembly "$CUT;opaque_assembly"
	[[ $(samples stacks decoy) == 0 ]]
	assert_between "$(jq '.stacks.incomplete["no-unwind-data"]' stats)" 50 "$(samples stacks "$CUT")"
}

@test "JIT code is crossed by its frame pointer, or as a trampoline" {
	# The first samples are unwound from a copy of the stack, which has no code in it.
	shapes "" 300 spin jit
	assert_share stacks "${TO_MAIN}call_through_jit;[^;]*;[^;]*;spin" ';call_through_jit;|truncated' 95 100
}

@test "on a kernel that user reads can lock up, stacks come from frame pointers, and say so" {
	run --separate-stderr env LD_PRELOAD="$WORKLOADS/old_kernel.so" "$HOTMAP" record -F 999 \
		-o stacks --stats stats -- "$WORKLOADS/stack_shapes-frame_pointers" 200 5
	((status == 0))
	# shellcheck disable=SC2154 # run sets it
	assert_contains "$stderr" "frame pointers alone"
	assert_path leaf "$CUT;.*main;(recurse;)+"
	assert_between "$(jq '.stacks.incomplete["frame-pointers-only"]' stats)" 150 300
}

@test "Debian's xz and gzip reach their roots" {
	head -c 1M /usr/bin/perl >input
	record xz -T2 -k input
	assert_whole 99
	assert_share stacks ';\[liblzma|;lzma_' . 80 100
	cat input input input >longer
	record gzip -9 -k longer
	assert_whole 99
	assert_share stacks '^gzip;[^;]*;__libc_start_main' . 95 100
}

@test "Debian's perl reaches its root" {
	# shellcheck disable=SC2016 # Perl's variables
	record perl -e '@a = sort { $a cmp $b } map { rand } 1..999 while (times)[0] < 0.4'
	assert_whole 99
	assert_path Perl_pp_sort ';main;perl_run;Perl_runops_standard;Perl_pp_sort'
}

@test "Debian's python3 reaches its root" {
	NATIVE=1 record /usr/bin/python3 -c 'import time
while time.process_time() < 0.4: sorted(range(999), key=lambda x: str(x))'
	assert_whole 99
	assert_share stacks ';Py_BytesMain;Py_RunMain;.*;PyEval_EvalCode;_PyEval_EvalFrameDefault' . 80 100
}

@test "Debian's cc1plus reaches its root" {
	echo '#include <map>
		#include <string>
		int f(std::map<std::string, int> counts) { return counts["a"]; }' >count.cc
	record g++ -O2 -S count.cc
	assert_whole 99
	# What runs before and after main is left out by name.
	grep -vE ';(_dl_start|_dl_start_user|_dl_init|call_init|exit|do_exit_\[k\]|bprm_execve_\[k\])[; ]' stacks >running
	assert_share running '^cc1plus;_start;.*;main;toplev::main' '^cc1plus;' 98 100
}

@test "a Rust program reaches the roots of both its threads" {
	RATE=999 record "$WORKLOADS/rust_stacks"
	assert_whole 99
	assert_path rust_stacks::compare \
		';(_start;.*;main;.*;rust_stacks::main|[^;]*::thread_start[^;]*);(.*;)?rust_stacks::sort_numbers;'
	assert_share stacks ';rust_stacks::main;.*compare' ';rust_stacks::compare' 25 75
}

@test "a stripped Go program reaches main.main, across switches of stack" {
	record "$WORKLOADS/go_stacks"
	assert_whole 99
	assert_path main.leaf \
		'^[^;]*;runtime.goexit;(runtime.main;main.main|main.main.func1;main.worker);main.compute;main.leaf'
	assert_share stacks ';runtime.goexit;runtime.main;main.main;main.readClock;time.Now;time.now' \
		';time.now' 80 100
	assert_share stacks ';runtime.goexit;runtime.gcBgMarkWorker;runtime.systemstack;.*gcDrain(;|$)' \
		';runtime.gcDrain(;|$)' 70 100
}

@test "Node shows JavaScript above and below native frames" {
	NATIVE=1 RATE=999 record node --perf-basic-prof --no-turbo-inlining --interpreted-frames-native-stack \
		"$ROOT/tests/workloads/node_stacks.js"
	rm -f "/tmp/perf-$(find . -name 'isolate-*-v8.log' | cut -d- -f3).map"
	assert_share stacks \
		';node::Start.*outerScript[^;]*_\[j\];.*(v8::internal::JsonStringify|\[libnode).*innerScript[^;]*_\[j\]' \
		innerScript 95 100
	assert_share stacks "$CUT.*innerScript" innerScript 0 2
}

@test "in 500 runs of a 20 ms program, 98% of the samples in main are whole and named" {
	# shellcheck disable=SC2016 # for the inner shell
	RATE=499 record bash -c 'seq 500 | xargs -P2 -I{} "$0" 20 spin' "$WORKLOADS/stack_shapes"
	# The 10 s in main are about 4,990 samples. Any that is cut or unnamed counts against it.
	assert_between "$(samples stacks "${TO_MAIN}spin")" 4000 6000
	assert_share stacks "${TO_MAIN}spin" \
		'^stack_shapes;(.*;)?(main|spin|leaf|\[truncated\]|\[unknown\]|\[stack_shapes\])(;|$)' 98 100
}

@test "a parallel build of part of this project is whole and named" {
	local source targets=()
	mkdir copy
	cp -r "$ROOT"/{Makefile,bpf,include,user} copy
	for source in "$ROOT"/user/unwind/{cfi,gaps,go,rows,sources,table}.c; do
		source=${source#"$ROOT/"}
		targets+=("build/obj/${source%.c}.o")
	done
	RATE=499 record env -u MAKEFLAGS make -s -j4 -C copy CC=gcc GENERATED= "${targets[@]}"
	assert_whole 98
	assert_share stacks '^cc1;_start;.*;main;toplev::main' '^cc1;' 90 100
	assert_share stacks '\[unknown\]' . 0 1
}

@test "clang, which maps libLLVM, is whole within the default memory limit" {
	RATE=499 record clang -O2 -D_GNU_SOURCE -c "$ROOT/tests/workloads/stack_shapes.c"
	assert_share stacks "$CUT" . 0 2
	assert_share stacks ';main;.*clang::ParseAST.*;llvm::' . 10 100
}
