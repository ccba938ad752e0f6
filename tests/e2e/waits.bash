# shellcheck shell=bash
# Holds folded stacks of waits, in microseconds, against what the workload `waits` says of itself.

# time_in FOLDED THREAD [REGEX]: that thread's microseconds in the stacks that match.
time_in() {
	THREAD=$2 PATTERN=${3:-} awk '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ "^([^;]*;)?" ENVIRON["THREAD"] "[^;]*;" && $0 ~ ENVIRON["PATTERN"] { sum += count }
		END { print sum + 0 }' "$1"
}

# assert_time NAME THREAD WHAT REGEX POINTS: in NAME.folded the thread's stacks that match have the
# time that NAME.truth gives WHAT, to within so many hundredths of the thread's life. Time that a
# hypervisor took ("machine stolen") counts as running, but has no samples and is on no CPU clock.
assert_time() {
	awk -v thread="$2" -v what="$3" -v ours="$(time_in "$1.folded" "$2" "$4")" -v points="$5" '
		$1 == thread || $1 == "machine" { us[$2] = $3 / 1000 }
		END {
			printf "%s %s: %d us, and by its own count %d, of %d\n", thread, what, ours, us[what], us["elapsed"]
			allowed = points * us["elapsed"] / 100 + (what == "queued" ? 0 : us["stolen"])
			exit !(what in us) || (ours - us[what]) ^ 2 > allowed ^ 2
		}' "$1.truth"
}

# assert_adds_up NAME THREAD [POINTS]
assert_adds_up() {
	assert_time "$1" "$2" elapsed . 1
	assert_time "$1" "$2" running '\[running\]$' "${3:-2}"
	assert_time "$1" "$2" queued '\[(runnable|throttled)\]$' "${3:-2}"
}

# For guests. Running time is divided by samples, which an emulated timer takes too unevenly, so this
# judges the rest, which is exact. The kernel's CPU clock takes in some of a wake-up's delay,
# hence the range.
assert_waited_in() {
	local ours range

	ours=$(time_in mixed.folded mixed ";play;$1;.*;\[(runnable|sleeping|uninterruptible)\]")
	read -ra range < <(awk -v step="$1" '$1 == "mixed" { us[$2] = $3 / 1000 }
		END { printf "%d %d\n", us[step "-off-cpu"] - 0.02 * us["elapsed"], us[step] }' mixed.truth)
	assert_between "$ours" "${range[@]}"
	assert_between "${range[0]}" 100000 1e9
}

# assert_mixed_waits POINTS
assert_mixed_waits() {
	local step

	for step in nap take_lock slow_request; do
		assert_waited_in "$step"
	done
	assert_time mixed mixed elapsed . "$1"
}
