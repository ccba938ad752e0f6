# shellcheck shell=bash
# guests: 6.12-amd
# doctor on AMD's stand-ins, and precise events that go to IBS.

for kind in amd-counters ibs-zen3 ibs; do
	standin "$kind"
	hotmap doctor -o "$kind.json"
done
hotmap record -e cycles:p,r076:p,r0C1:p -a -d 0.3 --idle -o stacks.folded 2>record.txt
standin_report record
