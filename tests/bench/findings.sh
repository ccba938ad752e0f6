#!/bin/bash
# Whether findings name planted faults and spare innocent programs, and what their remedies gain.
# Prints the tables of docs/findings.md. PARTS="sharing remedies innocent" picks some.
# shellcheck disable=SC2317 # the parts are called by name
set -euo pipefail

# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"
RUNS=${RUNS:-20}

# findings_of CASE SECONDS: profiles it into run.json, and prints the kinds in order, or "none".
findings_of() {
	"$HOTMAP" mem -o run.json -- "$WORKLOADS/faults" "$1" "$2" &>log || { cat log >&2 && false; }
	jq -r '[.findings[].kind] | if length > 0 then join(" ") else "none" end' run.json
}

# tally CASE EXPECTED RUNS SECONDS: a row with the number of runs whose first finding is that.
tally() {
	local right=0 found

	for _ in $(seq "$3"); do
		found=$(findings_of "$1" "$4")
		if [[ ${found%% *} == "$2" ]]; then
			right=$((right + 1))
		else
			jq -c '.findings, .no_findings' run.json >&2
		fi
	done
	echo "| $1 | $2 | $right of $3 |"
	((right == $3)) || missed=1
}

sharing() {
	printf '%s\n' '| Program | First finding | In runs |' '|---|---|---|'
	tally neighbours false-sharing "$RUNS" 0.3
	tally reader_and_writer false-sharing "$RUNS" 0.3
	tally one_counter true-sharing "$RUNS" 0.3
	for twin in padded read_only migrating in_turns; do
		tally $twin none "$RUNS" 0.3
	done
}

innocent() {
	printf '%s\n' '| Program | First finding | In runs |' '|---|---|---|'
	for program in compute blocked blocked_down; do
		tally $program none "$ROUNDS" 1.5
	done
}

# remedy CASE EXPECTED FIXED_CASE
remedy() {
	local found share after gain

	found=$(findings_of "$1" 1.5)
	share=$(jq '100 * (.findings[0].share // 0) | round' run.json)
	after=$(findings_of "$3" 1.5)
	gain=$(for _ in $(seq "$ROUNDS"); do
		calc "$("$WORKLOADS/faults" "$1" 0.2) / $("$WORKLOADS/faults" "$3" 0.2)" '%f\n'
	done | median)
	printf '| %s | %s, %s%% | %s | %.1f | %s |\n' "$1" "${found%% *}" "$share" "$3" "$gain" "$after"
	[[ ${found%% *} == "$2" && $after == none && $(calc "($gain > 1.1)" %d) == 1 ]] || missed=1
}

# Small pages add to another fault, so their finding need not be the first, and that other stays.
huge_pages() {
	local tunable=glibc.malloc.hugetlb=1 found share after gain

	found=$(findings_of "$1" 1.5)
	share=$(jq '100 * ([.findings[] | select(.kind == "small-pages").share] | add // 0) | round' run.json)
	after=$(GLIBC_TUNABLES=$tunable findings_of "$1" 1.5)
	gain=$(for _ in $(seq "$ROUNDS"); do
		calc "$("$WORKLOADS/faults" "$1" 0.2) / $(GLIBC_TUNABLES=$tunable "$WORKLOADS/faults" "$1" 0.2)" '%f\n'
	done | median)
	printf '| %s | later: small-pages, %s%% | huge pages | %.1f | %s |\n' "$1" "$share" "$gain" "$after"
	[[ $found == *small-pages* && $after != *small-pages* && $(calc "($gain > 1.1)" %d) == 1 ]] || missed=1
}

remedies() {
	printf '%s\n' '| Program | First finding | After the remedy | Times as fast | Findings then |' \
		'|---|---|---|---|---|'
	remedy neighbours false-sharing padded
	remedy one_counter true-sharing padded
	remedy scattered_list pointer-chain plain_array
	remedy scattered_pointers scattered-pointers plain_array
	remedy fat_struct partly-used-lines plain_array
	remedy by_columns large-stride by_rows
	remedy unblocked large-stride blocked
	remedy random_keys random-access sorted_keys
	huge_pages scattered_list
}

for part in ${PARTS:-sharing remedies innocent}; do
	$part
	echo
done
((missed == 0)) || echo "MISSED: a finding was wrong or lacking, or its remedy gained nothing"
