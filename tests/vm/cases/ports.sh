# shellcheck shell=bash
# guests: 6.1-arm64 6.12-ppc64le
# A known split under two filters, on the timer and on QEMU's PMU where there is one; known waits.

events=cpu-clock
[[ $GUEST != *-arm64 ]] || events+=,cycles
keep_sample_rate
mkdir -p /sys/fs/cgroup/{parent/child,parent-sibling}

is_stopped() {
	[[ $(<"/proc/$1/stat") == *') T '* ]]
}

# start NAME CGROUP: a copy of split under that name, stopped until a run lets it go on. All share
# one CPU, so whatever watches one of them could see the others.
start() {
	cp "$BUILT/workloads/split" "$1"
	taskset -c 1 "./$1" 10000 &
	echo $! >"/sys/fs/cgroup/$2/cgroup.procs"
	wait_until grep -q "^$1" /proc/$!/comm
	kill -STOP $!
	wait_until is_stopped $!
	rm "$1"
}

start inside parent/child
inside=$!
start outside parent-sibling
outside=$!

# sample NAME PID OPTION...: a run that lasts until the one has had 3 s of CPU time, and the other 1.
sample() {
	# shellcheck disable=SC2016 # for the inner shell
	profile "$1" record -e $events -F 299 -o "$1.pb.gz" "${@:3}" -- sh -ec \
		'kill -CONT $1 $2; await_cpu $2 1; kill -STOP $2; await_cpu $1 2; kill -STOP $1' - \
		"$2" $((inside + outside - $2))
}

sample pid $outside -p $outside
sample cgroup $inside -G parent

WAITS_SCALE=4 profile mixed record -e wall -F 99 -o mixed.folded -- waits mixed 4000 >mixed.truth
