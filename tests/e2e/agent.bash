# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests use these variables
# What the tests of the agent share. It runs on a cgroup of our own.

CONSUMERS=$ROOT/build/consumers
SCHEMA_PYTHON=$ROOT/build/schemas/python

agent_setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	export no_proxy=127.0.0.1,localhost HOME=$BATS_TEST_TMPDIR
	own_cgroup
}

agent_teardown() {
	stop_background
	remove_own_cgroup
}

# Sets $AGENT and $URL.
start_agent() {
	: >log
	background "$HOTMAP" agent -G "$CGROUP" -e page-faults -c 1 --listen 127.0.0.1:0 "$@" 2>log
	AGENT=$PID
	wait_until grep -q serving log || fail "$(cat log)"
	URL=$(grep -om1 'http://[0-9.:]*' <(grep serving log))
}

stop_agent() {
	kill "-${1:-TERM}" "$AGENT"
	wait "$AGENT" || [[ ${1:-} == KILL ]]
}

require_schemas() {
	[[ -x $SCHEMA_PYTHON ]] || skip "needs micromamba, to install the schemas of OTLP and Kubernetes"
}

start_otlp_receiver() {
	mkdir -p receiver
	background "$SCHEMA_PYTHON" -B "$ROOT/tests/consumers/otlp_mock.py" receiver 2>receiver/log
	wait_until test -s receiver/url
	RECEIVER=$(cat receiver/url)
}

fault() {
	in_cgroup "${2:-$CGROUP}" "$WORKLOADS/touch_pages" "$1"
}

# metric REGEX: the sum of the series that match.
metric() {
	curl -sS "$URL/metrics" | PATTERN=^hotmap_$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }'
}

metric_reaches() {
	(($(metric "$1") >= $2))
}

next_window() {
	wait_until metric_reaches windows_total $(($(metric windows_total) + ${1:-2}))
}

received() {
	jq -es "$1" receiver/requests >/dev/null
}
