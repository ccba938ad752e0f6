# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# The scheduler's tracepoints, which run under its locks; tracefs is not mounted here.

# shellcheck disable=SC2016 # for the inner shell
profile own record -e sched:sched_switch,syscalls:sys_enter_write -o own.pb.gz -- sh -c \
	'bpf_limits $PPID >limits; waits mixed 1000; dd if=/dev/zero of=/dev/null bs=1 count=300 status=none'
profile all record -a -K -e sched:sched_waking,irq:softirq_entry,cpu-clock -o all.pb.gz -- waits mixed 300
