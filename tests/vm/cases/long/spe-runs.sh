# shellcheck shell=bash
# guests: 6.1-arm64 6.12-arm64
# shellcheck source=../../spe.bash
source "$ROOT/tests/vm/spe.bash"
standin_spe

BY=(--by "thread,cpu,level")
PARAMETERS=/sys/module/standin_spe/parameters
cp "$FEED" inside
cp "$FEED" outside

# start_pair [OPTION...]: starts `inside`, in a cgroup, and `outside`.
# RELEASE lets both go, and waits until they have exited.
start_pair() {
	rm -f go ./*.ready
	mkfifo {inside,outside}.ready
	./inside "$@" -w go neoverse <"$ACCESSES" >inside.ready &
	inside=$!
	echo $inside >/sys/fs/cgroup/case/one/cgroup.procs
	./outside -u -w go neoverse <"$ACCESSES" >outside.ready &
	exec 3<inside.ready 4<outside.ready
	read -r <&3
	read -r <&4
}
RELEASE=(-- sh -c ': >go; cat <&3; cat <&4')
mkdir /sys/fs/cgroup/case/{one,empty}

# The threads of -a and -C are known only from switches.
echo 0 >$PARAMETERS/contexts
start_pair
spe_profile all "${BY[@]}" -a "${RELEASE[@]}"
start_pair
spe_profile pid "${BY[@]}" -o pid.pb.gz -p "$inside" "${RELEASE[@]}"
spe_profile cpu "${BY[@]}" -a -C 1 -- taskset 2 sh -c "taskset 1 ./outside -u neoverse <$ACCESSES; ./inside -u neoverse"
perf_record switches -a -- ./inside neoverse
echo 1 >$PARAMETERS/contexts
start_pair
spe_profile cgroup "${BY[@]}" -G /case/one "${RELEASE[@]}"
start_pair
spe_profile cgroups "${BY[@]}" -G /case/one -G /case/empty "${RELEASE[@]}"

# A child of -p, which runs a program that only its own mount namespace has.
mkdir private
mkfifo start.ready
unshare --mount sh -c "mount -t tmpfs tmpfs private; cp inside private/hidden; read -r _ <start.ready
	private/hidden neoverse <$ACCESSES; sleep 2" &
# shellcheck disable=SC2016 # The inner shell expands it.
spe_profile children "${BY[@]}" -o children.pb.gz -p $! --children -- \
	sh -c 'echo >start.ready; tail -f --pid="$0" /dev/null' $!
# Neither buffer is read while forty programs start and one is sampled.
spe_profile stopped "${BY[@]}" --memory 1M -- taskset 1 sh -c "kill -STOP \$PPID
	for i in \$(seq 40); do /bin/true; done; ./inside -u neoverse; kill -CONT \$PPID"

spe_profile loads "${BY[@]}" --op load --ldlat 100 -- ./inside neoverse
spe_profile slow "${BY[@]}" --ldlat 100 --level DRAM,L1,unknown -- ./inside neoverse
play_core 0x480fd060
spe_profile hisilicon "${BY[@]}" -- ./inside hisilicon
play_core 0x413fd0c1

start_pair -m 3000
spe_profile crowded "${BY[@]}" --memory 1M -p "$inside" "${RELEASE[@]}"
spe_profile small --by page,level --memory 1M -- ./inside -s -t 30 neoverse
echo 1 >$PARAMETERS/faults
spe_profile faults "${BY[@]}" --memory 4M -- ./inside -t 3 neoverse
perf_record recorded_faults -m ,64K -- ./inside -u -t 3 neoverse
echo 0 >$PARAMETERS/faults

TWICE="./inside neoverse <$ACCESSES; sleep 2; ./inside neoverse <$ACCESSES"
spe_profile windows "${BY[@]}" -i 0.5 -- sh -c "$TWICE"
profile agent agent --dir agent -i 1 -e cpu-clock --mem -- sh -c "$TWICE"
spe_report agent
mkdir -p /dev/pts
mount -t devpts devpts /dev/pts
TERM=xterm script -qec "stty cols 120 rows 40; hotmap top --mem -d 5 -- sh -c '$TWICE; sleep 9'" top.txt \
	<>/run/silent >/dev/null
spe_report top
unshare --pid --fork --mount-proc hotmap mem "${BY[@]}" -o namespace.csv --stats namespace.stats.json \
	-- ./inside neoverse <"$ACCESSES"
spe_report namespace
rm -r private inside outside go ./*.ready
