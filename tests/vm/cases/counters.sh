# shellcheck shell=bash
# guests: 6.12-intel
standin counters tick_us=3000
memory-static compute 16 1000 >workload.out &
wait_until test -s workload.out
profile counters mem --source counters -U -c 400000 -p $! -d 2 --by function -o counters.csv \
	-o counters.txt -o counters.folded
kill $!
