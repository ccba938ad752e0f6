# shellcheck shell=bash
# guests: 6.1-arm64 6.12-arm64
# The timer source in the kernel, whose page tables differ between these two.

profile kernel mem --source timer -F 99 --by dso,data,field -o kernel.csv \
	-- timeout 12 dd if=/dev/zero of=/dev/null bs=512 || (($? == 124))
# shellcheck source=../timer-arm64.sh
source "$ROOT/tests/vm/cases/timer-arm64.sh"
