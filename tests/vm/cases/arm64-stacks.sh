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
profile shapes record -F 499 -o shapes.folded -- "$programs/stack_shapes-signed" 600 \
	qsort plt vdso kernel signal alloca large thread 40 noreturn
profile bare record -F 499 -o bare.folded -- "$programs/stack_shapes-bare" 400 qsort large jit
profile planted record -F 499 -o planted.folded -- "$programs/planted_returns" 400 clone signal coroutine

# recording NAME CALL_GRAPH BUILD: perf keeps the binaries, and the vDSO, in its cache.
recording() {
	HOME=$PWD perf record -q --no-bpf-event -e cpu-clock:u -F 299 --call-graph "$2" -o "$1.data" -- \
		"$programs/stack_shapes-$3" 400 callers qsort vdso signal
}

# perf cannot follow signed return addresses itself.
recording signed dwarf signed
for graph in dwarf fp; do
	recording $graph $graph plain
	HOME=$PWD perf script -i $graph.data --no-inline -F comm,ip,sym >$graph.txt
done
