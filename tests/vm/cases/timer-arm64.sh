# shellcheck shell=bash
# guests: 6.1-arm64
# The timer source on A64 code. Flushing a line does nothing under emulation, so no level is known.

# Samples get no name until hotmap has decoded their code, which takes long here.
has_enough_names() {
	[[ -s arrays.csv ]] && awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		$at["data"] != "" { named += $at["samples"] } END { exit named < 300 }' arrays.csv
}

"$BUILT/workloads/arm64/known_arrays" >started &
target=$!
wait_until test -s started
profile arrays mem --source timer -U -p $target -i 1 --by data,field -o arrays.csv &
wait_until has_enough_names
kill $target
wait $!
