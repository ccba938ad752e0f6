# shellcheck shell=bash
# What every script in cases/ can call. It runs in the guest, as root.

# standin KIND [PARAMETER=VALUE...]: gives the guest that PMU, in place of any earlier one.
standin() {
	standin_remove
	# The kernel exports neither function to modules.
	[[ -s /run/standin-addresses ]] ||
		grep -m 2 -E ' (perf_event_overflow|perf_callchain)$' /proc/kallsyms |
		while read -r address _ name; do
			echo "${name}_address=0x$address"
		done >/run/standin-addresses
	# shellcheck disable=SC2046 # One parameter a line.
	busybox insmod "$IMAGES/standin/standin.ko" \
		$(</run/standin-addresses) "kind=$1" "${@:2}"
}

# standin_with_levels [PARAMETER=VALUE...]: PEBS or IBS, to suit the guest's vendor.
standin_with_levels() {
	if [[ $GUEST == *-amd ]]; then
		standin ibs "$@"
	else
		standin intel "$@"
	fi
}

standin_remove() {
	local tries=100

	# The kernel frees an event, and with it the module, a moment after its last user has gone.
	while [[ -d /sys/module/standin ]] && ! busybox rmmod standin 2>/dev/null; do
		((--tries)) || { echo "the stand-in PMU is still in use" >&2 && return 1; }
		sleep 0.05
	done
}

# standin_report NAME: saves what the stand-in has emitted as NAME.emitted.csv and the events that
# it was asked for as NAME.opened.csv, and how often perf throttled it as NAME.throttles. Then all
# three start afresh.
standin_report() {
	cat /proc/standin/emitted >"$1.emitted.csv"
	cat /proc/standin/opened >"$1.opened.csv"
	cat /proc/standin/throttles >"$1.throttles"
	echo >/proc/standin/reset
}

# keep_sample_rate: an emulated PMU's interrupts are so slow that the kernel would lower its limit.
keep_sample_rate() {
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
}

# mount_trixie: afterwards, "${TRIXIE[@]}" COMMAND... runs one of Debian 13's programs, in this folder.
mount_trixie() {
	local folder

	for folder in dev proc sys tmp; do
		mount --bind "/$folder" "$BUILT/trixie/$folder"
	done
	# shellcheck disable=SC2034 # for the case
	TRIXIE=(unshare "--root=$BUILT/trixie" "--wd=$PWD")
}

# wait_until COMMAND...: tries it for up to two minutes.
wait_until() {
	local end=$((SECONDS + 120))

	until "$@"; do
		((SECONDS < end)) || { echo "timed out waiting for: $*" >&2 && return 1; }
		read -rt 0.2 <>/run/silent || true
	done
}

# wait_for FILE: returns once FILE exists. It starts no sleep, as each exec is slow in the guest.
wait_for() {
	until [[ -e $1 ]]; do
		read -rt 0.1 <>/run/silent || true
	done
}

# make_rows intel|amd|power [TIMES]: prints rows for standin_feed, each line of accesses.csv as often as
# it says, shuffled. Latencies spread over half as much again; each line has pages of its own.
make_rows() {
	echo op,ip,address,data_src,weight
	awk -F, -v vendor="$1" -v times="${2:-1}" '$1 == vendor {
		for (i = 0; i < $6 * times; i++)
			printf "%s,0,0x%x%06x,%s,%d\n", $3, NR, $3 == "none" ? 0 : 64 * i, $2, $5 + i % 6 * $5 / 10
	}' "$ROOT/tests/vm/accesses.csv" | shuf --random-source=/bin/bash
}

# profile NAME COMMAND OPTION...: runs that hotmap command. Keeps its messages as NAME.err, its
# accounting as NAME.stats.json and, if there is a stand-in, its report on just this run.
profile() {
	local name=$1 status=0 start=$SECONDS

	[[ ! -d /proc/standin ]] || echo >/proc/standin/reset
	hotmap "$2" --stats "$name.stats.json" "${@:3}" 2>"$name.err" || status=$?
	[[ ! -d /proc/standin ]] || standin_report "$name"
	echo "$name took $((SECONDS - start)) s: hotmap ${*:2}"
	cat "$name.err"
	return $status
}
