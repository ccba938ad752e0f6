# shellcheck shell=bash
# guests: 6.12-intel
# A kernel that hides its addresses, and one without BTF.

echo 2 >/proc/sys/kernel/kptr_restrict
profile hidden record -F 499 -o hidden.folded -- bpf_spin

mount -t tmpfs none /sys/kernel/btf
status=0
profile no-btf record -o no-btf.folded -- touch started || status=$?
echo $status >no-btf.status
