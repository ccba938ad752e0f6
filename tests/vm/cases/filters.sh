# shellcheck shell=bash
# guests: 6.1-intel 6.12-amd
# --ldlat, --op and --level. PEBS applies the first two itself; on IBS all three are BPF's work.

make_rows "${GUEST#*-}" >rows.csv
standin_with_levels

profile slow-loads mem --by level --op load --ldlat 101 -o slow-loads.csv -- standin_feed rows.csv
profile stores mem --by level --op store -o stores.csv -- standin_feed rows.csv
profile levels mem --by level --level DRAM,L2 -o levels.csv -o levels.folded -- standin_feed rows.csv
