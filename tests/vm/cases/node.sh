# shellcheck shell=bash
# guests: 6.1-intel
# Loads V8's walk for each kind of program that calls it. Node is slow here, and its name is enough.

cp "$(command -v sleep)" node
./node 600 &
wait_until grep -q 'r-xp.*/node$' /proc/$!/maps
# shellcheck disable=SC2016 # for the inner shell
hotmap record -e wall --wakers -p $! -o waits.pb.gz -- sh -c 'bpf_limits $PPID' >limits
kill $!
