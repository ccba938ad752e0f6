# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
# Both CPUs emit rows, each for another cache line, while tables are tiny or drained often.

make_rows "${GUEST#*-}" 10 >rows.csv
standin_with_levels burst=16
feed='taskset -c 0 standin_feed rows.csv & taskset -c 1 standin_feed rows.csv; wait'

profile tiny mem --memory 1M --by cacheline -o tiny.csv -- sh -c "$feed"
echo 4 >/sys/module/standin/parameters/burst
profile intervals mem -i 0.1 --by process -o intervals.csv -- sh -c "$feed"
