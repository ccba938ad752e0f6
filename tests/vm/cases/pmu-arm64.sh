# shellcheck shell=bash
# guests: 6.1-arm64
# doctor on QEMU's PMU, and the refill counters on the stand-in.

hotmap doctor -o doctor.json

standin neoverse tick_us=3000
# shellcheck disable=SC2016 # The inner shell expands it.
spin=(sh -c 'i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done')
profile refills mem --source counters -U -c 60000 --by level -o refills.csv -o refills.txt -- "${spin[@]}"
