# shellcheck shell=bash
# guests: 6.1-arm64
# Stacks of Debian's own programs and of known shapes, and perf's recordings for the host to read.

programs=$ROOT/build/workloads/arm64
keep_sample_rate

# Each works until it has had 3 s of CPU time.
perform() {
	xz -T1 </dev/urandom >/dev/null &
	await_cpu $! 3
	kill $!
	# shellcheck disable=SC2016 # perl's
	perl -e 'while ((times)[0] < 3) { %h = map { $_ => s/\d/x/r } sort { $a cmp $b } map { rand } 1..500 }'
}
export -f perform

profile debian record -e cpu-clock,cycles -F 299 -o debian.pb.gz -- bash -ec perform
profile shapes record -F 499 -o shapes.folded -- "$programs/stack_shapes-signed" 200 \
	qsort plt vdso kernel signal alloca large thread 200 noreturn
profile bare record -F 499 -o bare.folded -- "$programs/stack_shapes-bare" 200 qsort large jit
profile planted record -F 499 -o planted.folded -- "$programs/planted_returns" 400 clone signal coroutine

# recording CALL_GRAPH BUILD: perf keeps the binaries, and the vDSO, in its cache.
recording() {
	HOME=$PWD perf record -q --no-bpf-event -e cpu-clock:u -F 299 --call-graph "$1" -o "$1.data" -- \
		"$programs/stack_shapes-$2" 300 callers qsort vdso signal
	HOME=$PWD perf script -i "$1.data" --no-inline -F comm,ip,sym >"$1.txt"
}

recording dwarf signed
recording fp static
