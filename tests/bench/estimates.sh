#!/bin/bash
# The timer source's whole validation. Prints the tables of docs/estimates.md, and fails if a top
# place for DRAM is not among the simulator's top two. PARTS="walks workloads programs" picks some.
# shellcheck disable=SC2317 # the parts are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
HOTMAP=$root/build/hotmap
WORKLOADS=$root/build/workloads
# shellcheck source=../e2e/estimate.bash
source "$root/tests/e2e/estimate.bash"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
status=0

row() {
	printf '| %s ' "$@"
	echo '|'
}

heading() {
	echo
	row "$@"
	printf '|---%.0s' "$@"
	echo '|'
}

# The shares of the samples that meet the condition: DRAM, cache, unknown, and at no access.
shares() {
	local part

	for part in 'level == "DRAM"' 'level == "cache"' 'level == "unknown" && op != "none"' 'op == "none"'; do
		printf '%.0f%% ' "$(percent run "$part" "$1")"
	done
}

# compare OURS THEIRS: sets $verdict.
compare() {
	case " $2 " in
	" $1 "*) verdict=first ;;
	*" $1 "*) verdict=second ;;
	*) verdict="neither: $2" status=1 ;;
	esac
}

walks() {
	local kib compiler cells

	heading "Random walk over" "DRAM, gcc" "DRAM, clang"
	for kib in 16 256 1024 4096 16384 65536 524288; do
		cells=()
		for compiler in gcc clang; do
			estimate run "$(workload_by "$compiler")" chase "$kib" 2
			cells+=("$(percent run 'level == "DRAM"' 'name == "chase"')%")
		done
		row "$(numfmt --to=iec-i --suffix=B $((kib * 1024)))" "${cells[@]}"
	done
	for compiler in gcc clang; do
		estimate "$compiler" "$(workload_by "$compiler")" both 524288 2
	done
	for array in small large; do
		row "16KiB and 512MiB by one instruction: the $array" \
			"$(percent gcc 'level == "DRAM"' "name == \"chase\" && array == \"$array\"")%" \
			"$(percent clang 'level == "DRAM"' "name == \"chase\" && array == \"$array\"")%"
	done
}

workloads() {
	local kind compiler kernel line cells

	heading Workload Compiler DRAM cache unknown "No access" "Address in its arrays" \
		"Top array for DRAM" "Our top line in cachegrind"
	for kind in chase gups stream hash dijkstra naive blocked compute; do
		for compiler in gcc clang; do
			estimate run "$(workload_by "$compiler")" "$kind" 262144 3
			kernel="name ~ /^($kind|shuffle|bucket_of)\$/"
			read -ra cells <<<"$(shares "$kernel")"
			line=$(top_for_dram run line) verdict=
			[[ $kind == compute ]] || compare "$line" "$(workload_top_lines "$compiler" "$kind")"
			row "$kind" "$compiler" "${cells[@]}" "$(percent run 'array != ""' "$kernel")%" \
				"${verdict:+$(top_for_dram run array)}" "$verdict"
		done
	done
}

# report NAME KEY THEIRS: a row for the last run.
report() {
	local cells

	read -ra cells <<<"$(shares 1)"
	compare "$(top_for_dram run "$2")" "$3"
	row "$1" "${cells[@]}" "$(top_for_dram run "$2")" "$verdict"
}

programs() {
	local enough=/usr/share/doc/zlib1g-dev/examples/enough.c

	heading Program DRAM cache unknown "No access" "Our top place for DRAM" "In the simulator"
	if [[ -f $enough ]]; then
		gcc -O2 -gdwarf-4 "$enough" -o enough
		estimate run ./enough
		report "zlib's enough" line "$(cachegrind_top_lines ./enough 100 9 15)"
	fi
	make_text 5000000 >text
	estimate run xz -9 -T1 -k text
	# The docs explain why the tools differ here, so that is no failure.
	(report "xz -9, 5 MB of text" 'dso ":" instruction' \
		"$(SIMULATED_CACHE=$((32 << 20)),16,64 cachegrind_top_instructions xz -9 -T1 -c text)")
}

for part in ${PARTS:-walks workloads programs}; do
	"$part"
done
exit $status
