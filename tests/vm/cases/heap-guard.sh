# shellcheck shell=bash
# guests: 6.1-intel
# --heap beside PEBS, on the last release that can panic and on the first that cannot.

make_rows intel | sed -n 1,21p >rows.csv
standin intel

# try NAME RELEASE: a process that has hit a uprobe has a mapping of that name.
try() {
	KERNEL_RELEASE=$2 LD_PRELOAD=$ROOT/build/workloads/old_kernel.so \
		profile "$1" mem --heap --by data -o "$1.csv" -- \
		sh -c "standin_feed rows.csv; grep -c uprobes /proc/\$\$/maps >$1.probed; true"
}

try faulty 6.1.130
try sound 6.1.131
