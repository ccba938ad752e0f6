# shellcheck shell=bash
# guests: 6.12-intel
# With few descriptors, CPU 1 comes and goes while ever-new binaries run. Then too few to start.

events_of() {
	local links=("/proc/$1/fd"/*)

	stat -c %N "${links[@]}" 2>/dev/null | grep -c perf_event
}

cpu1_is_sampled() {
	taskset -c 1 /run/marker 1
	grep -qs '^marker;' part-*.folded
}

nothing_is_left() {
	{ bpftool prog show && bpftool map show; } >left
	! grep -qE 'name (on_sample|on_any_sample|filter_|counts|paths|files|messages|unwind_tables)' left
}

perform() {
	events_of $PPID >events-before
	churn 4 100 1 &
	for _ in {1..8}; do
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
		sleep 0.3
	done
	wait $! || return
	wait_until cpu1_is_sampled
	events_of $PPID >events-after
	taskset -c 1 touch_pages 3000
}
export -f events_of wait_until cpu1_is_sampled perform
cp "$(command -v touch_pages)" /run/marker

(
	ulimit -n 100
	profile hotplug record -e page-faults -c 1 -i 1 -o 'part-%n.folded' -- bash -c perform
)
cat part-*.folded >hotplug.folded

status=0
(ulimit -n 24 && exec hotmap record -o refused.folded -- touch started 2>refused.err) || status=$?
echo $status >refused.status

# The kernel frees them a moment after their last user. The test names any that stay.
wait_until nothing_is_left || true
