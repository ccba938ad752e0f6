# shellcheck shell=bash
# For the bats files here, which run on the host and judge what the cases left behind.

# shellcheck source=../e2e/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/helpers.bash"

VM=$ROOT/tests/vm

require_guest() {
	grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release ||
		skip "the guest boots Debian 12's kernels, which only Debian 12's apt can fetch"
}

# The first test that needs a case runs them all, or those in $CASES, as each boot takes seconds.
run_cases_once() {
	local log=$BATS_RUN_TMPDIR/cases.log cases

	read -ra cases <<<"${CASES:-*}"
	[[ -e $log || ${KEEP_RESULTS:-} ]] || "$VM/run-cases" "${cases[@]}" &>"$log" 3>&- || true
}

is_wanted() {
	local patterns pattern

	read -ra patterns <<<"${CASES:-*}"
	for pattern in "${patterns[@]}"; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $1 != $pattern ]] || return 0
	done
	return 1
}

# in_case CASE COMMAND...: for each guest of that case, checks that its script succeeded, and runs
# COMMAND among the files that it left, with $GUEST set. $only_guest narrows it to one.
in_case() {
	local case_name=$1 guests checked=0

	require_guest
	run_cases_once
	read -ra guests < <(sed -n 's/^# guests://p' "$VM/cases/$case_name.sh")
	[[ -z ${only_guest:-} ]] || guests=("$only_guest")
	for GUEST in "${guests[@]}"; do
		[[ " ${GUESTS:-$GUEST} " == *" $GUEST "* ]] || continue
		if ! cd "$ROOT/build/vm/results/$GUEST/${case_name#long/}"; then
			is_wanted "$case_name" || skip "$case_name is not in \$CASES"
			cat "$BATS_RUN_TMPDIR/cases.log"
			return 1
		fi
		echo "In $PWD:"
		[[ $(<status) == 0 ]] || { cat log && return 1; }
		"${@:2}"
		checked=1
	done
	((checked)) || skip "no guest of $case_name is in \$GUESTS"
}

# query NAME SQL: prints the answer as CSV. All columns are text, so write +0 before a < or >.
#   shown, emitted, opened   NAME.csv, NAME.emitted.csv and NAME.opened.csv
#   rows                     rows.csv
#   accesses                 accesses.csv, with the right op and level of each data_src
#   truth                    what the stand-in gave to BPF, with that op and level
query() {
	local -A files=([shown]=$1.csv [emitted]=$1.emitted.csv [opened]=$1.opened.csv
		[rows]=rows.csv [accesses]=$VM/accesses.csv)
	local table imports=()

	for table in "${!files[@]}"; do
		[[ ! -s ${files[$table]} ]] || imports+=(".import --csv '${files[$table]}' $table")
	done
	sqlite3 -bail -list -separator , :memory: "${imports[@]}" \
		"create view truth as select emitted.*, op, level from emitted
			left join accesses using (data_src) where reader = 'bpf'" "$2"
}

# assert_same GOT WANTED: the same lines in any order, and some.
assert_same() {
	[[ -n $2 ]] || fail "nothing was expected, so the test is broken"
	diff -u --label got --label wanted <(sort <<<"$1") <(sort <<<"$2")
}

# assert_same_answers NAME GOT_SQL WANTED_SQL
assert_same_answers() {
	echo "Checking $1: $2"
	assert_same "$(query "$1" "$2")" "$(query "$1" "$3")"
}

# assert_levels_exact NAME [CONDITION]: samples, latency and weight of each op and level are those
# that the stand-in emitted, or those of them that meet the condition.
assert_levels_exact() {
	assert_same_answers "$1" \
		"select op, level, sum(samples), sum(latency_cycles + 0), sum(weight) from shown group by 1, 2" \
		"select op, level, sum(samples), sum(latency), sum(period) from truth where ${2:-1} group by 1, 2"
	assert_balanced "$1.stats.json"
}
