# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests use these variables
# What the tests of the built program share.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
HOTMAP=$ROOT/build/hotmap
WORKLOADS=$ROOT/build/workloads
SHARED=${SHARED:-$ROOT/../shared}
FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

# Names come from this machine alone, unless a test starts a server.
unset DEBUGINFOD_URLS

require_root() {
	((EUID == 0)) || skip "needs root"
}

require_recordings() {
	[[ -d $SHARED/recordings ]] || skip "needs the recordings in $SHARED"
}

fail() {
	echo "$*" >&2
	return 1
}

# jq 1.6 passes -e on empty input, which would let a test pass on an empty file.
jq() {
	local answer status=0
	[[ $1 =~ ^-[a-z]*e ]] || { command jq "$@" || return; return 0; }
	answer=$(command jq "$@") || status=$?
	echo "$answer"
	[[ $answer ]] || fail "no output from jq $*" || return
	return $status
}

# The workload many_stacks, with a pause at its start in which its tables are loaded. Without them
# it fills the ring with copies in milliseconds, so that any stall of hotmap's would cut some.
MANY_STACKS=("$WORKLOADS/many_stacks" --pause)

# samples FOLDED [REGEX]: the sum of the counts whose stack matches.
samples() {
	PATTERN=${2:-} awk '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["PATTERN"] { sum += count } END { printf "%.0f\n", sum }' "$1"
}

# assert_between VALUE LOW HIGH
assert_between() {
	awk -v value="$1" -v low="$2" -v high="$3" \
		'BEGIN { exit !(value != "" && value + 0 >= low && value + 0 <= high) }' ||
		fail "'$1' is not between $2 and $3"
}

# assert_share FOLDED PART WHOLE LOW HIGH: the stacks that match the regex PART are between LOW and
# HIGH percent of those that match WHOLE.
assert_share() {
	local part whole
	part=$(samples "$1" "$2")
	whole=$(samples "$1" "$3")
	if ((whole == 0 || 100 * part < $4 * whole || 100 * part > $5 * whole)); then
		awk '{ print $NF, $0 }' "$1" | sort -rn | head -n 15 | cut -c1-400 >&2
		fail "$part samples match '$2' and $whole match '$3': not $4% to $5%"
	fi
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "'$2' is not in: $1"
}

# assert_balanced STATS_JSON: some samples were taken, and each is shown or lost.
assert_balanced() {
	jq -e '.taken > 0 and .taken == .shown + ([.lost[]] | add // 0)' "$1" >/dev/null ||
		fail "taken is not shown + lost: $(cat "$1")"
}

# wait_until COMMAND...: polls for up to 30 s.
wait_until() {
	local try
	for ((try = 0; try < 600; try++)); do
		"$@" && return
		sleep 0.05
	done
	fail "timed out waiting for: $*"
}

# background COMMAND...: starts a process, sets $PID, and leaves it to stop_background.
background() {
	"$@" 3>&- &
	PID=$!
	echo "$PID" >>"$BATS_TEST_TMPDIR/background.pids"
}

# For teardown.
stop_background() {
	local pid
	[[ -f $BATS_TEST_TMPDIR/background.pids ]] || return 0
	while read -r pid; do
		# A process that the test has already reaped may have passed its id on.
		if jobs -p | grep -qx "$pid"; then
			kill -KILL "$pid" 2>/dev/null || true
			wait "$pid" 2>/dev/null || true
		fi
	done <"$BATS_TEST_TMPDIR/background.pids"
}

# own_cgroup: makes a v2 cgroup below ours, and sets $CGROUP. remove_own_cgroup is for teardown.
own_cgroup() {
	CGROUP=$(findmnt -nf -t cgroup2 -o TARGET)$(sed -n 's|^0::/*|/|p' /proc/self/cgroup)
	CGROUP=$(mktemp -d "${CGROUP%/}/hotmap-test-XXXXXX")
}

remove_own_cgroup() {
	[[ -z ${CGROUP:-} ]] || wait_until find "$CGROUP" -depth -type d -delete
}

# in_cgroup FOLDER COMMAND...
in_cgroup() {
	(echo "$BASHPID" >"$1/cgroup.procs" && exec "${@:2}")
}
