# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Loads each BPF program in the configurations that use the most of it.

# limits_of NAME ARGUMENT...: appends "NAME PROGRAM INSTRUCTIONS DEPTH STACK" lines to the file "limits".
limits_of() {
	# shellcheck disable=SC2016 # for the inner shell
	hotmap "${@:2}" -o "$1.pb.gz" -- sh -c 'bpf_limits $PPID' | sed "s/^/$1 /" >>limits
}

limits_of record record
limits_of timer mem --source timer --heap --by field
limits_of waits record -e wall --wakers -G /sys/fs/cgroup
standin intel
limits_of pebs mem --source pebs --by field
