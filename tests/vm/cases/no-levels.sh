# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
# Machines on which mem has no hardware that reports levels.

# explain NAME SOURCE: with the source that the machine lacks, then with whatever it has.
explain() {
	local status=0

	profile "$1-asked" mem --source "$2" -- touch "$1.started" || status=$?
	echo $status >"$1-asked.status"
	profile "$1" mem -o "$1.csv" -- sh -c 'head -c 100K /bin/bash | xz >/dev/null'
}

if [[ $GUEST == *-amd ]]; then
	standin amd-counters
	explain ibs-off ibs
else
	explain no-pmu pebs
	standin counters
	explain no-pebs pebs
fi
