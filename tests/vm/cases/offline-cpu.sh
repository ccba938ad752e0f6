# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# CPU 1 is offline at the start, comes back, and then goes and comes once more.

bring_back_and_feed() {
	echo 1 >/sys/devices/system/cpu/cpu1/online
	taskset -c 1 bash -c 'wait_until both_are_running'
	taskset -c 1 standin_feed rows.csv
}

both_are_running() {
	[[ $(</proc/standin/running) == *mem-loads* && $(</proc/standin/running) == *mem-stores* ]]
}

perform() {
	standin_feed rows.csv
	bring_back_and_feed
	echo 0 >/sys/devices/system/cpu/cpu1/online
	bring_back_and_feed
}
export -f wait_until both_are_running bring_back_and_feed perform

make_rows intel >rows.csv
standin intel
echo 0 >/sys/devices/system/cpu/cpu1/online
profile offline mem -a --by cpu -o offline.csv -- bash -c perform
