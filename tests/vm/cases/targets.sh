# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel 6.1-amd
# Four processes run under each kind of target. One guest takes record and two take mem: on PEBS,
# and on IBS where the kernel can filter nothing.

case $GUEST in
6.1-amd | 6.12-intel)
	make_rows "${GUEST#*-}" >rows.csv
	standin_with_levels
	command=(mem) suffix=csv
	;;
*)
	# At one row a tick, each player is busy for 30 of record's periods.
	make_rows intel | sed -n 1,301p >rows.csv
	standin counters burst=1
	command=(record -c 10000000) suffix=folded
	;;
esac
cgroups=/sys/fs/cgroup
mkdir $cgroups/{parent,parent-sibling}

# play NAME CGROUP CPU: becomes a process of that name which runs through the rows.
play() {
	local pid=$BASHPID

	taskset -pc "$3" $pid >/dev/null
	echo $pid >"/sys/fs/cgroup/$2/cgroup.procs"
	echo "$1,$pid" >>"$RUN.players"
	wait_for "$RUN.go"
	exec "./$1" rows.csv
}

# Runs as hotmap's command, which only sets the duration.
perform() {
	mkdir -p /sys/fs/cgroup/parent/"$RUN"/grandchild
	touch "$RUN.go"
	(play late "parent/$RUN/grandchild" 1)
	flock "$RUN.busy" true
}
export -f play perform wait_for

# start_players RUN: each holds a lock until it exits.
start_players() {
	export RUN=$1
	exec 9>"$RUN.busy"
	flock 9
	play inside parent 0 &
	inside=$!
	play sibling parent-sibling 1 &
	play outside case 0 &
	outside=$!
	exec 9>&-
}

run() {
	profile "$RUN" "${command[@]}" --by process -o "$RUN.$suffix" "$@" -- bash -c perform
	wait
}

for player in inside sibling outside late; do
	cp "$(command -v standin_feed)" $player
done

start_players all
run -a
start_players pids
run -p $inside,$outside
start_players cgroup
run -G parent
start_players cpu
run -G $cgroups/parent -C 1
rm inside sibling outside late
