# shellcheck shell=bash
# Judges what the case `ports` leaves, in whichever guest it ran.

# for_each_event COMMAND...: runs it with each run's samples of each event, as a last argument.
for_each_event() {
	local event run events=(cpu-clock)

	[[ $GUEST != *-arm64 ]] || events+=(cycles)
	for event in "${events[@]}"; do
		for run in pid cgroup; do
			"$HOTMAP" report "$run.pb.gz" -e "$event" -o "$run-$event.folded"
			"$@" "$run-$event.folded"
		done
	done
}

# The margin is five standard deviations, and two points for the emulator's uneven timers.
assert_split() {
	local three one start=';_start'

	three=$(samples "$1" ';main;three_parts;leaf(;|$)')
	one=$(samples "$1" ';main;one_part;leaf(;|$)')
	echo "$1: $three to $one"
	awk -v three="$three" -v all=$((three + one)) 'BEGIN {
		exit !(all >= 100 && (three / all - 0.75) ^ 2 <= (5 * sqrt(0.75 * 0.25 / all) + 0.02) ^ 2) }'
	# POWER's _start leaves no frame.
	[[ $GUEST != *-ppc64le ]] || start=
	assert_share "$1" "^[^;]*$start;__libc_start_main;.*;main;(three_parts|one_part);leaf(;|\$)" ';leaf(;|$)' 95 100
}

assert_only_target() {
	local target=inside

	[[ $1 != pid-* ]] || target=outside
	assert_share "$1" "^${target}[^;]*;" '' 100 100
	assert_balanced "${1%%-*}.stats.json"
}
