#!/usr/bin/env bats
# Which processes and CPUs are sampled, on a machine where all of them are known.

load guest

# The ids of the processes in a run's output.
shown_pids() {
	if [[ -e $1.csv ]]; then
		query "$1" "select process from shown"
	else
		cut -d ';' -f 1 "$1.folded"
	fi | sed 's/.*-//' | sort -u
}

# players RUN NAME...: prints NAME,PID for each.
players() {
	local IFS='|'

	grep -E "^(${*:2})," "$1.players"
}

# Under mem, each player has all of its rows and nobody else has any.
assert_rows_are_of() {
	local rows

	[[ -e $1.csv ]] || return 0
	rows=$(query "$1" "select count(*) from rows")
	assert_same "$(query "$1" "select process, sum(samples) from shown group by 1")" \
		"$(players "$@" | sed "s/,/-/; s/\$/,$rows/")"
	assert_levels_exact "$1" "pid in ($(players "$@" | cut -d , -f 2 | paste -sd ,))"
}

shows_only() {
	assert_same "$(shown_pids "$1")" "$(players "$@" | cut -d , -f 2)"
	assert_rows_are_of "$@"
	assert_balanced "$1.stats.json"
}

shows_everything_but_idle() {
	local own

	# The kernel drops samples that interrupt a map system call, so hotmap's own may be missing.
	own=$(query all "select distinct pid from truth where comm = 'hotmap' union select -1")
	assert_same "$(shown_pids all | grep -vxFe "$own")" \
		"$(query all "select distinct pid from truth where pid != 0" | grep -vxFe "$own")"
	assert_same "$(shown_pids all | grep -cxFf <(cut -d , -f 2 all.players))" 4
	assert_rows_are_of all inside sibling outside late
	assert_balanced all.stats.json
}

@test "-a shows each process that was sampled, and not the idle task" {
	in_case targets shows_everything_but_idle
}

@test "-p shows exactly the named processes" {
	in_case targets shows_only pids inside outside
}

@test "-G shows a cgroup and a grandchild made later, and not its sibling" {
	in_case targets shows_only cgroup inside late
}

@test "-G with -C shows only that cgroup's processes on that CPU" {
	in_case targets shows_only cpu late
}

returning_cpu_is_sampled() {
	assert_same_answers offline "select cpu, sum(samples) from shown group by 1" \
		"select 0, count(*) from rows union select 1, 2 * count(*) from rows"
	assert_levels_exact offline
}

@test "a CPU that is offline at the start is sampled each time that it comes back" {
	in_case offline-cpu returning_cpu_is_sampled
}
