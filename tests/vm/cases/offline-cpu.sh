# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# CPU 1 is offline at the start, comes back, and then goes and comes once more.

opened_on_cpu1() {
	grep -c '^cpu,mem-stores,1,.*,0$' /proc/standin/opened
}

# Gives hotmap up to 20 s to notice; rows that it then misses fail the test.
bring_back_and_feed() {
	local before tries

	before=$(opened_on_cpu1)
	echo 1 >/sys/devices/system/cpu/cpu1/online
	for ((tries = 0; tries < 100 && $(opened_on_cpu1) == before; tries++)); do
		sleep 0.2
	done
	sleep 1
	taskset -c 1 standin_feed rows.csv
}

perform() {
	standin_feed rows.csv
	bring_back_and_feed
	echo 0 >/sys/devices/system/cpu/cpu1/online
	bring_back_and_feed
}
export -f opened_on_cpu1 bring_back_and_feed perform

make_rows intel >rows.csv
standin intel
echo 0 >/sys/devices/system/cpu/cpu1/online
profile offline mem -a --by cpu -o offline.csv -- bash -c perform
