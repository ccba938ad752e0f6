# shellcheck shell=bash
# guests: 6.1-amd 6.12-amd
# IBS, with rows on both CPUs. It runs one event at a time, so perf gets the same rows afterwards.

# Every tenth access has no valid address.
make_rows amd | awk -F, -v OFS=, 'NR % 10 == 0 || $1 == "none" { $3 = "0x0" } 1' >rows.csv
feed='taskset -c 0 standin_feed rows.csv & taskset -c 1 standin_feed rows.csv; wait'

standin ibs
profile ibs mem --by level -o ibs.csv -o ibs.txt -- sh -c "$feed"
profile pages mem --by page -o pages.csv -- standin_feed rows.csv
profile kvm mem --by level -o kvm.csv -- sh -c 'standin_feed -g rows.csv; standin_feed rows.csv'
perf mem record -a -c 10000 -B -N --no-bpf-event --synth=no -o ibs.perf.data -- sh -c "$feed"
