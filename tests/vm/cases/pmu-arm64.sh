# shellcheck shell=bash
# guests: 6.1-arm64
# doctor on QEMU's PMU, and the refill counters on the stand-in.

hotmap doctor -o doctor.json

standin neoverse tick_us=3000
# It is there before the run, so that every sample under its name is the target's. It spins only
# during the run, which would otherwise start slowly.
mkfifo ready go finished
# shellcheck disable=SC2016 # The inner shell expands it.
sh -c ': >ready; : <go; i=0; while [ $i -lt 15000 ]; do i=$((i + 1)); done; : >finished; : <go' &
: <ready
profile refills mem --source counters -U -c 200000 -p $! --by level -o refills.csv -o refills.txt -- \
	bash -c ': >go; : <finished'
kill $!
rm ready go finished
