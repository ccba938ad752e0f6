# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Timer samples of Debian's xz, which has no frame pointers, and of a module and a BPF program that
# are loaded after the start. The program is gone before the end.

perform() {
	head -c 500K /bin/bash | xz -9 >/dev/null
	busybox insmod "$ROOT/build/vm/${GUEST%-*}/standin/spinner.ko"
	echo >/sys/module/spinner/parameters/spin
	bpf_spin late_program
}
export -f perform

profile stacks record -F 499 -o stacks.folded -- bash -ec perform
busybox rmmod spinner
