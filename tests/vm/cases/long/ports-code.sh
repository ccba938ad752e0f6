# shellcheck shell=bash
# guests: 6.1-arm64 6.12-arm64 6.12-ppc64le
# Code that is replaced at one address, the kernel's code, a 32-bit program, and threads that were
# asleep before. Each run also says how near its programs are to the verifier's limits.

# measured NAME COMMAND OPTION... runs the shell's COMMAND, and adds to the file "limits".
measured() {
	profile "$1" "${@:3}" -- sh -c "bpf_limits \$PPID >>limits; $2"
}

keep_sample_rate
# POWER has no 32-bit programs here and no timer source, and QEMU's PMU gives it no samples.
if [[ $GUEST == *-arm64 ]]; then
	old_program=endless-arm32 memory_source=timer event=cycles
else
	old_program=true memory_source=faults event=cpu-clock
fi
libraries="$BUILT/workloads/swapped_one.so $BUILT/workloads/swapped_two.so"
measured code "swap_libraries $libraries 3; timeout 2 dd if=/dev/zero of=/dev/null bs=1M
	timeout 1 $old_program; true" record -e $event -F 299 -o code.folded

measured hits 'waits mixed 1000; dd if=/dev/zero of=/dev/null bs=1 count=300 status=none' \
	record -e sched:sched_switch,syscalls:sys_enter_write -o hits.pb.gz

waits idle 600000 2 >ready &
wait_until test -s ready
if [[ $old_program != true ]]; then
	$old_program &
	wait_until grep -q endless /proc/$!/comm
	kill -STOP $!
fi
WAITS_SCALE=4 measured asleep 'waits mixed 2000' record -e off-cpu --wakers -a -o asleep.folded

measured timer true mem --source $memory_source --heap --by field -o timer.pb.gz
