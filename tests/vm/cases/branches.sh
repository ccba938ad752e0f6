# shellcheck shell=bash
# guests: 6.1-intel
# Branch records, as Intel's LBR gives them.

standin intel
# shellcheck disable=SC2016 # for the inner shell
profile lbr record -b -U -e cycles:u -F 999 -o lbr.json -o lbr.fdata --binary "$(command -v standin_branches)" \
	-- sh -c 'standin_branches && bpf_limits $PPID >limits'
cat /proc/standin/branches >lbr.csv
