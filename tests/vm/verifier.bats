#!/usr/bin/env bats
# How near each BPF program is to the verifier's limits: a million instructions, calls eight deep,
# and 512 bytes of stack. Some of each is kept free for the next change.

load guest

assert_headroom() {
	awk -v guest="$GUEST" '{ printf "# %s %-7s %-15s %7d instructions, depth %d, %3d bytes of stack\n",
		guest, $1, $2, $3, $4, $5 }' limits >&3
	assert_same "$(awk '$3 <= 250000 && $4 <= 7 && $5 <= 448' limits)" "$(<limits)"
	assert_same "$(awk '$2 ~ /^on_(any_)?sample$/ && $3 > 1000 && $4 > 3 && $5 > 128 { print $1 }' limits)" \
		$'record\ntimer\nwaits\npebs'
}

@test "each BPF program leaves room under the verifier's limits" {
	in_case verifier assert_headroom
}
