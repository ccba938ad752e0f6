# shellcheck shell=bash
# guests: 6.1-intel
# Loads HotSpot's walk for each kind of program that calls it. A JVM is too slow here, and a process
# that has its library is enough.

LD_PRELOAD=/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so sleep 600 &
wait_until grep -q 'r-xp.*libjvm' /proc/$!/maps
# shellcheck disable=SC2016 # for the inner shell
hotmap record -e wall --wakers -p $! -o waits.pb.gz -- sh -c 'bpf_limits $PPID' >limits
