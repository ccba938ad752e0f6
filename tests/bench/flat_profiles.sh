#!/bin/bash
# The timer source on large programs: how many samples get no level, and which functions it blames
# for DRAM beside cachegrind. PROGRAMS picks some; SIMULATE=0 leaves out cachegrind, which is slow.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"
# shellcheck source=../e2e/estimate.bash
. "$ROOT/tests/e2e/estimate.bash"

# About what one process keeps of a shared last-level cache; see the walks of estimates.sh.
LAST_LEVEL=${LAST_LEVEL:-4194304,16,64}

# Reads "COUNT<tab>NAME" lines, and prints the five heaviest names, without parameters or templates.
# Under valgrind, libc picks other variants of memcpy and the like.
top_five() {
	awk -F '\t' '{ name = $2; while (gsub(/<[^<>]*>/, "", name)); sub(/\(.*/, "", name); sub(/.* /, "", name)
		if (name ~ /^__(mem|str)[a-z]+_/) { name = substr(name, 3); sub(/_.*/, "", name) }
		sum[name] += $1 } END { for (name in sum) print sum[name], name }' |
		sort -rn | awk 'NF == 2 && ++n <= 5 { print $2 }'
}

# cachegrind sees no kernel, and names only what has a symbol.
our_top_five() {
	jq -r '.rows[] | select(.level == "DRAM" and .dso != "[kernel]" and (.function // "[" | startswith("[") | not)) |
		"\(.samples)\t\(.function)"' run.json | top_five
}

simulated_top_five() {
	"${AS_USER[@]}" valgrind --tool=cachegrind --cache-sim=yes --LL="$LAST_LEVEL" --read-inline-info=no \
		--cachegrind-out-file=cachegrind.out --log-file=cachegrind.log "${COMMAND[@]}" <input >/dev/null 2>log
	awk '/^events:/ { for (i = 2; i <= NF; i++) at[$i] = i }
		/^fn=/ { name = substr($0, 4) }
		/^[0-9]/ && name != "???" { print $at["DLmr"] + $at["DLmw"] "\t" name }' cachegrind.out | top_five
}

for program in ${PROGRAMS:-clang sqlite3 postgres}; do
	chmod a+x "$SCRATCH"
	mkdir "$SCRATCH/$program"
	cd "$SCRATCH/$program"
	"prepare_$program" 2>log
	before=$(cgroup_seconds .)
	"$MEASURE" cost "$HOTMAP" mem --source timer --by function,dso,data --inlines none -o run.json -- \
		"${ENTER[@]}" "${AS_USER[@]}" "${COMMAND[@]}" <input >/dev/null 2>log
	echo
	jq -r --arg name "$program" '.accounting.shown as $all |
		def of(f): "\([.rows[] | select(f).samples] | add // 0 | . * 1000 / $all | round / 10)%";
		"\($name): \($all) samples; DRAM \(of(.level == "DRAM")), cache \(of(.level == "cache")), " +
		"no access \(of(.op == "none")); in the kernel \(of(.dso == "[kernel]"))",
		"  \(.accounting.degraded)"' run.json
	echo "  hotmap itself took $(calc "$(cut -d ' ' -f 1 cost) - $(cgroup_seconds .) + $before" %.2f) s of CPU time"
	target "$program's percentage of unknown samples" "$(jq '([.rows[] |
		select(.level == "unknown" and .op != "none").samples] | add // 0) * 100 / .accounting.shown' run.json)" 10
	((${SIMULATE:-1})) || continue
	our_top_five >ours
	simulated_top_five >simulated
	paste ours simulated | awk 'BEGIN { print "  Ours, and cachegrind'\''s:" } { printf "  %-60s %s\n", $1, $2 }'
	echo "  $(grep -cxFf ours simulated || true) of 5 are shared"
done
