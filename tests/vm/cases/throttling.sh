# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
# The kernel allows two samples a tick, and the rows come eight at a time.

make_rows "${GUEST#*-}" >rows.csv
standin_with_levels
profile free mem --op load --by level -o free.txt -- standin_feed rows.csv
echo 500 >/proc/sys/kernel/perf_event_max_sample_rate
profile throttled mem --op load --by level -o throttled.txt -o throttled.pb.gz -- standin_feed rows.csv
hotmap report throttled.pb.gz -o saved.txt
