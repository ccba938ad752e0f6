# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# The scheduler's tracepoints, which run under its locks; tracefs is not mounted here.

profile switches record -e sched:sched_switch -o switches.folded -- waits mixed 1000 >/dev/null
profile writes record -e syscalls:sys_enter_write -o writes.folded -- \
	dd if=/dev/zero of=/dev/null bs=1 count=300 status=none
profile all record -a -e sched:sched_waking,sched:sched_switch,irq:softirq_entry,cpu-clock \
	-o all.pb.gz -- waits mixed 500 >/dev/null
hotmap report -e sched:sched_waking -o wakers.folded all.pb.gz
