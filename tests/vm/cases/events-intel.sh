# shellcheck shell=bash
# guests: 6.1-intel
# stat and doctor on Intel's stand-ins, and over the whole machine.

# Both workloads run on CPU 1, and only the second is the command that is counted.
standin intel counters=2
taskset -c 0 hotmap stat -a --by process -o machine.json \
	-e page-faults,task-clock,cycles,instructions,branches,branch-misses -- \
	hotmap stat -C 1 -e page-faults -o cpu.json -- \
	sh -c 'taskset -c 1 known_counts 1
		hotmap stat -e page-faults,page-faults:u -o thread.json -- taskset -c 1 known_counts 1'
hotmap stat -C 0 -d 2 -o multiplexed.json -o multiplexed.txt \
	-e cpu-clock,cycles,instructions,branches,branch-misses,'{r1,r2,r3}'

standin intel
hotmap doctor -o intel.json
hotmap stat -C 0 -d 0.5 -o usual.json -o usual.txt
hotmap stat -C 0 -d 0.5 -o confusions.json \
	-e cpu/mem-loads/u,L1-dcache-store-misses,PAPI_L3_TCM,cache-misses \
	-e PAPI_L1_TCM,mem_inst_retired.all_loads,cycles:u,cycles:kpp
hotmap stat --model bdw -o offcore.json -d 0.1 -C 0 -e \
	'{OFFCORE_RESPONSE:request=ALL_DATA_RD:response=L3_MISS.LOCAL_DRAM,OFFCORE_RESPONSE_1:DMND_RFO:L3_MISS}'

standin loads-only
hotmap doctor -o loads-only.json
hotmap stat -C 0 -d 0.01 -e mem-stores,cycles -o nehalem.json
for kind in intel-aux counters; do
	standin "$kind"
	hotmap doctor -o "$kind.json"
done
