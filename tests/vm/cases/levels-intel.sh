# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Each kind of PEBS, with rows on both CPUs. perf runs inside hotmap, so both get the same samples.

make_rows intel >rows.csv

for kind in intel intel-aux hybrid loads-only; do
	only=()
	[[ $kind != loads-only ]] || only=(-t load)
	standin $kind
	profile $kind mem --by level -o $kind.csv -o $kind.txt -- \
		perf mem "${only[@]}" record --ldlat 3 -c 10000 -B -N --no-bpf-event -o $kind.perf.data -- \
		sh -c 'taskset -c 0 standin_feed rows.csv & taskset -c 1 standin_feed rows.csv; wait'
done

# mem_load_retired.l3_miss, whose samples carry no level.
standin intel
profile retired mem -e r20d1:pp --by page -o retired.csv -- standin_feed rows.csv
