# shellcheck shell=bash
# guests: 6.12-ppc64le
# The kernel's own Power9 driver, which QEMU gives no samples; then Power10 and POWER8 on the stand-in.

hotmap doctor -o doctor.json
hotmap stat -e '{PM_DATA_FROM_L3,PM_DATA_FROM_DMEM}' -o group.json -- true

# Every tenth access has no address. Loads from L1 are marked in a function that never runs.
read -r address _ < <(grep -m 1 ' sys_getppid$' /proc/kallsyms)
make_rows power 3 | awk -F, -v OFS=, -v ip="0x$address" 'NR % 10 == 0 { $3 = "0x0" }
	$4 == "0x200200142" { $2 = ip } 1' >rows.csv

standin power10
profile marked mem --source marked --by function,page -o marked.csv -o marked.txt -- standin_feed rows.csv
perf mem record -c 10000 -B -N --no-bpf-event --synth=no -o marked.perf.data -- standin_feed rows.csv
standin_report recorded

standin power8
hotmap list 'PM_DATA_*FROM_L2' -o list.csv
profile reloads mem --source counters --by level -o reloads.csv -o reloads.txt -- standin_feed rows.csv
