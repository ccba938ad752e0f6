# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Waits of known shape; a thread under a CPU quota; and the whole machine, with threads that were
# asleep before.

# Long steps keep the emulated hooks a small part of each.
WAITS_SCALE=4 profile mixed record -e wall --wakers -F 199 -o mixed.folded -- waits mixed 4000 >mixed.truth

echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/quota
echo "25000 100000" >/sys/fs/cgroup/quota/cpu.max
# shellcheck disable=SC2016 # for the inner shell
profile quota record -e wall -i 0.25 -o quota.pb.gz -- \
	bash -c 'echo $$ >/sys/fs/cgroup/quota/cgroup.procs && exec waits busy 4000' >quota.truth
hotmap report -f folded -o quota.folded quota.pb.gz
rmdir /sys/fs/cgroup/quota

waits idle 600000 2 >ready &
wait_until test -s ready
profile all record -e off-cpu -a -d 0.5 -o all.folded
