# shellcheck shell=bash
# guests: 6.1-intel
# What mem chooses on a machine with counters and nothing precise.
standin counters tick_us=3000
profile best mem -U -c 400000 --by function,line,instruction,page,dso -o best.csv -o best.txt \
	-- memory-static dijkstra 1024 5 | tee best.out
