# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Tries the stand-in without hotmap, rightly and with each mistake that a real driver punishes.

# try NAME CPU PMU CONFIG [MISTAKE]
try() {
	taskset -c "$2" standin_rules "$(<"/sys/bus/event_source/devices/$3/type")" "${@:4}" >"$1"
}

standin hybrid
try right 1 cpu_atom 0x05d0
try batched 1 cpu_atom 0x05d0 batched
try wrong-core 0 cpu_atom 0x05d0
try no-aux 0 cpu_core 0x01cd

standin ibs
try ibs-right 0 ibs_op 0
for mistake in per-task user-only short-period; do
	try "ibs-$mistake" 0 ibs_op 0 $mistake
done
