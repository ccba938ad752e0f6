# shellcheck shell=bash
# guests: 6.1-intel
# stat and doctor on Intel's stand-ins, and over the whole machine.

spin() {
	hotmap stat "$@" -- sh -c 'i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done'
}

# Both workloads run on CPU 1, and only the second is the thread that is counted.
taskset -c 0 hotmap stat -C 1 -e page-faults -o cpu.json -- \
	hotmap stat -a --by process -e page-faults -o machine.json -- \
	sh -c 'taskset -c 1 known_counts 1
		hotmap stat -e page-faults,page-faults:u -o thread.json -- taskset -c 1 known_counts 1'

standin intel
hotmap doctor -o intel.json
spin -o usual.json -o usual.txt
spin -o confusions.json -e cpu/mem-loads/u,L1-dcache-store-misses,PAPI_L3_TCM,cache-misses \
	-e PAPI_L1_TCM,mem_inst_retired.all_loads,cycles:u,cycles:kpp
standin_report confusions
hotmap stat --model bdw -o offcore.json -d 0.1 -C 0 -e \
	'{OFFCORE_RESPONSE:request=ALL_DATA_RD:response=L3_MISS.LOCAL_DRAM,OFFCORE_RESPONSE_1:DMND_RFO:L3_MISS}'

standin intel counters=2
hotmap stat -C 0 -d 0.5 -o multiplexed.json -o multiplexed.txt \
	-e cpu-clock,cycles,instructions,branches,branch-misses,'{r1,r2,r3}'
spin --by process -e task-clock,cycles,instructions,branches,branch-misses -o shared.json

standin loads-only
hotmap doctor -o loads-only.json
hotmap stat -C 0 -d 0.01 -e mem-stores,cycles -o nehalem.json
for kind in intel-aux counters; do
	standin "$kind"
	hotmap doctor -o "$kind.json"
done
