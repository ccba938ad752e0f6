# shellcheck shell=bash
# guests: 6.12-ppc64le
# Programs of other compilers, one of a runtime, and what POWER refuses.

programs=$ROOT/build/workloads/power

for build in clang static; do
	profile $build record -e cpu-clock -F 299 -o $build.folded -- "$programs/stack_shapes-$build" 400 \
		callers qsort signal alloca switch thread noreturn
done
profile go record -e cpu-clock -F 299 -U -o go.folded -- "$programs/go_stacks"
profile python record -e cpu-clock -F 299 -U -o python.folded -- python3.11 -S -c '
import time
def count():
    while time.process_time() < 4:
        sum(i * i for i in range(10000))
count()'

hotmap mem --source timer -- true 2>timer.err || echo $? >timer.status
hotmap doctor >doctor.txt
