# shellcheck shell=bash
# The tables, the plot and the targets of overhead.sh, from all the trials that it has kept.

ROWS=(floor hotmap profile bpftrace perf-{g,dwarf}-{lean,plain,flamegraph})

declare -A TITLE=([floor]='The floor' [hotmap]=hotmap [profile]='libbpf-tools profile' [bpftrace]=bpftrace)
for graph in g dwarf; do
	name=${graph/#g/-g}
	TITLE[perf-$graph-lean]="perf $name, lean script, awk"
	TITLE[perf-$graph-plain]="perf $name, script, awk"
	TITLE[perf-$graph-flamegraph]="perf $name, script, stackcollapse"
done

# Adds columns to the trials. Each is held against the runs alone just before and after it.
derive() {
	awk 'function settle(load, after,    i, alone) {
			alone = after ? (before[load] + after) / 2 : before[load]
			for (i = 0; i < waiting[load]; i++) {
				$0 = line[load, i]
				printf "%s %f %f\n", $0, $4 + $5 - alone, $2 ? 100 * $9 / ($2 * ($4 + 1e-9)) : 0
			}
			waiting[load] = 0
		}
		NR == 1 { print $0, "added sampled"; next }
		$3 != "alone" { line[$1, waiting[$1]++ + 0] = $0; next }
		{ load = $1; cpu = $4 + $5; print $0, 0, 0; settle(load, cpu); before[load] = cpu }
		END { for (load in waiting) settle(load, 0) }' "$TRIALS/trials" >derived
}

# values LOAD RATE TOOL COLUMN
values() {
	awk -v key="$1 $2 $3" -v name="$4" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i }
		$1 " " $2 " " $3 == key && $at != "-" { print $at }' derived
}

ran() {
	grep -q "^$1 $2 $3 " derived
}

middle() {
	values "$@" | median
}

# cell LOAD RATE TOOL COLUMN FORMAT [DIVISOR]
cell() {
	[[ -z $(values "${@:1:4}") ]] || calc "$(middle "${@:1:4}") / ${6:-1}" "$5"
}

title() {
	if [[ $(values "$@" stopped) == *1* ]]; then
		echo "${TITLE[$3]} (stopped unfinished: it costs more)"
	else
		echo "${TITLE[$3]}"
	fi
}

report_fixed_cost() {
	local tool
	printf '\nThe fixed cost: a program that exits at once\n\n| Tool | CPU, s | Wall clock, s |\n|---|--:|--:|\n'
	for tool in "${ROWS[@]}"; do
		! ran none 999 "$tool" ||
			echo "| ${TITLE[$tool]} | $(cell none 999 "$tool" own %.2f) | $(cell none 999 "$tool" wall %.2f) |"
	done
}

report_rate() {
	local load=$1 rate=$2 tool at alone noise floor added least most against row=0
	alone=$(middle "$load" 0 alone target)
	noise=$(values "$load" 0 alone target | awk 'NR > 1 { print sqrt(($1 - last) ^ 2) } { last = $1 }' | median)
	floor=$(middle "$load" "$rate" floor added)
	printf '\n%s, %s Hz: %.1f s of CPU alone, which differs by %.2f s from one run to the next\n\n' \
		"$load" "$rate" "$alone" "$noise"
	echo '| Tool | Rounds | Added CPU, s | Range | Its own CPU, s | Against the floor | Over the floor, µs a sample | Peak MiB | MB to user space | Samples, of those due | Whole, named stacks |'
	echo '|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|'
	for tool in "${ROWS[@]}"; do
		at=("$load" "$rate" "$tool")
		! ran "$load" '[0-9]*' "$tool" || row=$((row + 1))
		ran "${at[@]}" || continue
		read -r added least most < <(values "${at[@]}" added | spread)
		# A floor that is lost in the noise is nothing to measure against.
		against='- | -'
		[[ $(calc "($floor > 2 * $noise)" %d) == 0 ]] ||
			against="$(calc "$added / $floor" %.2f) | $(calc "1e6 * ($added - $floor) / $rate / $(middle "${at[@]}" target)" %.1f)"
		printf '| %s | %d | %.2f | %.2f to %.2f | %s | %s |' "$(title "${at[@]}")" \
			"$(values "${at[@]}" added | wc -l)" "$added" "$least" "$most" "$(cell "${at[@]}" own %.2f)" "$against"
		if [[ $tool == floor ]]; then
			echo ' | | | |'
		else
			printf ' %s |' "$(cell "${at[@]}" mib %.0f)" "$(cell "${at[@]}" bytes %.2f 1e6)" \
				"$(cell "${at[@]}" sampled %.0f%%)" "$(cell "${at[@]}" whole %.1f%%)"
			echo
		fi
		echo "$load;$rate;${TITLE[$tool]};$added;$least;$most;$(middle "${at[@]}" whole);$row" >>"$TRIALS/medians"
	done
}

# check_ratio LOAD RATE COLUMN TEXT LIMIT TOOL...
check_ratio() {
	local tool text ratio
	for tool in "${@:6}"; do
		{ ran "$1" "$2" hotmap && ran "$1" "$2" "$tool"; } || continue
		text="$4 over that of \"$(title "$1" "$2" "$tool")\""
		ratio=$(calc "$(middle "$1" "$2" hotmap "$3") / $(middle "$1" "$2" "$tool" "$3")")
		if [[ $text == *unfinished* && $(calc "($ratio > $5)" %d) == 1 ]]; then
			echo "undecided: $text is below $ratio, and may be $5; raise FOLD_SECONDS"
		else
			target "$text" "$ratio" "$5"
		fi
	done
}

# The limit is 1.25 times the floor, or 2.5 µs a sample over it, whichever is more.
check_floor() {
	local floor samples
	{ ran deep 4999 hotmap && ran deep 4999 floor; } || return 0
	floor=$(middle deep 4999 floor added)
	samples=$(calc "4999 * $(middle deep 4999 hotmap target)")
	target 'deep at 4,999 Hz: our added CPU over the floor, in µs a sample,' \
		"$(calc "1e6 * ($(middle deep 4999 hotmap added) - $floor) / $samples")" \
		"$(calc "(0.25e6 * $floor / $samples > 2.5 ? 0.25e6 * $floor / $samples : 2.5)" %.3g)"
}

check_targets() {
	check_ratio none 999 wall 'at once: our wall-clock time' 1 perf-g-lean
	check_ratio deep 4999 added 'deep at 4,999 Hz: our added CPU' 1 profile
	check_floor
	check_ratio compiler 4999 added 'compiler at 4,999 Hz: our added CPU' 1 perf-g-lean
	check_ratio storm 4999 added 'storm at 4,999 Hz: our added CPU' 1 perf-g-lean
	if ran deep 4999 hotmap; then
		target 'deep at 4,999 Hz: our peak MiB' "$(middle deep 4999 hotmap mib)" 64
		target 'deep at 4,999 Hz: the percentage of cut stacks' "$(calc "100 - $(middle deep 4999 hotmap whole)")" 1
	fi
}

report() {
	local load rate
	derive
	: >"$TRIALS/medians"
	report_fixed_cost
	while read -r load rate; do
		report_rate "$load" "$rate"
	done < <(awk 'NR > 1 && $1 != "none" && $2 { print $1, $2 }' derived | sort -u -k 1,1 -k 2,2n)
	echo
	! grep -q '^deep;' "$TRIALS/medians" || gnuplot -c "$ROOT/tests/bench/tools/plot.gp" \
		"$TRIALS/medians" "$RESULTS/overhead.svg" "$(cell deep 0 alone target %.2g)"
	check_targets
}
