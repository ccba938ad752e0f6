# shellcheck shell=bash
# guests: 6.12-ppc64le
# Stacks of Debian's xz and of known shapes, live and as perf records them for the host to read.

# It is stopped while hotmap starts, as the guest's CPUs take turns.
xz -c </dev/urandom >/dev/null &
await_cpu $! 0.3
kill -STOP $!
profile xz record -e cpu-clock -F 299 -p $! -o xz.folded -- \
	sh -ec "kill -CONT $!; await_cpu $! 3; kill -STOP $!"
kill -KILL $!

# Each shape comes twice, so that one stall of the host cannot take all of its time.
shapes=(plt vdso kernel signal alloca thread 5)
shapes=("$ROOT/build/workloads/power/stack_shapes-plain" 250 "${shapes[@]}" "${shapes[@]}")
profile shapes record -e cpu-clock -F 299 -o shapes.folded -- "${shapes[@]}"

# shellcheck disable=SC2016 # for the inner shell
profile random record -e cpu-clock -F 499 -K -o random.folded -- \
	sh -ec 'cat /dev/urandom >/dev/null & await_cpu $! 1.5; kill $!'

# perf keeps the vDSO, libc and the kernel's symbols in its cache, where the host finds them.
for graph in dwarf fp; do
	HOME=$PWD perf record -q --no-bpf-event -e cpu-clock -F 199 --call-graph $graph -o $graph.data -- "${shapes[@]}"
	perf script -G -F period -i $graph.data | wc -l >$graph.count
done
