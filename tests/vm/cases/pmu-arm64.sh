# shellcheck shell=bash
# guests: 6.1-arm64
# doctor on QEMU's PMU, and the refill counters on the stand-in.

hotmap doctor -o doctor.json

standin neoverse tick_us=3000
# It is already running, so that every sample under its name is the target's.
sh -c ': >started; while :; do :; done' &
wait_for started
profile refills mem --source counters -U -c 400000 -p $! -d 1.5 --by level -o refills.csv -o refills.txt
kill $!
