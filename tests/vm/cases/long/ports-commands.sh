# shellcheck shell=bash
# guests: 6.1-arm64 6.12-arm64 6.12-ppc64le
# stat, the agent, diff and top.

hotmap stat -e task-clock,cycles,page-faults,syscalls:sys_enter_write -o stat.csv -- \
	dd if=/dev/zero of=/dev/null bs=1 count=300 status=none

# QEMU's PMU counts on POWER, but gives no samples.
event=cycles
[[ $GUEST == *-arm64 ]] || event=cpu-clock
keep_sample_rate
profile agent agent -e $event -U --dir windows -F 299 -i 1 -- split 3
hotmap report windows -o agent.folded

profile other record -e $event -U -F 299 -o other.pb.gz -- waits busy 2000 >/dev/null
hotmap diff windows other.pb.gz >diff.txt

# top draws on a terminal that `script` gives it, and reads its keys from a pipe.
mkdir -p /dev/pts
mount -t devpts devpts /dev/pts
mkfifo /run/keys
split 10000 &
TERM=vt100 LINES=24 COLUMNS=100 script -fqc "hotmap top -e $event -p $!; echo \$? >top.status" top.screen \
	<>/run/keys >/dev/null &
wait_until grep -qs leaf top.screen
echo q >/run/keys
wait_until test -s top.status
rm /run/keys
