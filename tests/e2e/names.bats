#!/usr/bin/env bats
# shellcheck disable=SC2016 # the recorded shells expand their own variables
# Frames get the right names, or none and a reason. The programs are in tests/workloads/names.

load helpers

HOT=';main;hot_outer;inlined_middle_\[i\];inlined_inner_\[i\]'

setup() {
	require_root
	export PROGRAMS=$ROOT/build/names
	SOURCES=$ROOT/tests/workloads/names
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
	[[ ! -f jit.pid ]] || rm -f "/tmp/perf-$(<jit.pid).map"
}

record() {
	timeout -s KILL 60 "$HOTMAP" record -F 999 -o out.folded --stats stats.json "$@"
}

record_script() {
	record -- bash -ec "$1"
}

# Runs a program that writes its perf map into the machine's /tmp.
record_jit() {
	record ${NATIVE:+--native} -- bash -c 'echo $$ >jit.pid; exec "$@"' bash "$@"
}

# assert_mostly REGEX [COMM]: the rest is start-up, and time in the kernel.
assert_mostly() {
	assert_share out.folded "$1" "^${2:-}" 60 100
}

assert_absent() {
	assert_between "$(samples out.folded "$1")" 0 0
}

assert_reason() {
	jq -e --arg reason "$1" '.unnamed_locations[$reason] > 0' stats.json >/dev/null ||
		fail "no locations are unnamed for $1: $(cat stats.json)"
}

# split PROGRAM PATH: a stripped copy that links to ./app.debug.
split() {
	objcopy --only-keep-debug "$PROGRAMS/$1" app.debug
	mkdir -p "$(dirname "$2")"
	objcopy -S --add-gnu-debuglink=app.debug "$PROGRAMS/$1" "$2"
}

# plant KIND PATH GENUINE: puts something hostile where the genuine file is looked for.
plant() {
	rm -f "$2"
	case $1 in
	fifo) mkfifo "$2" ;;
	device) mknod "$2" c 1 5 ;;
	symlink) ln -s "$(realpath "$3")" "$2" ;;
	climbing-symlink) ln -s "../../../../../../../../../..$(realpath "$3")" "$2" ;;
	garbage) { head -c 64 "$3" && head -c 30000 /dev/zero | tr '\0' '\377'; } >"$2" ;;
	esac
}
HOSTILE=(fifo device symlink climbing-symlink garbage)

@test "each linker, compiler and placement gives the same names, inlined frames included" {
	for build in bfd bfd-fixed lld lld-fixed static clang; do
		record -- "$PROGRAMS/nested-$build" 150
		assert_mostly ";_start;__libc_start_main;__libc_start_call_main$HOT"
	done
}

@test "source lines reach the output" {
	record -f callgrind -- "$PROGRAMS/nested-bfd" 150
	grep -q 'tests/workloads/names/nested.c$' out.folded
	grep -qE "(^| )$(grep -n 'the hot line' "$SOURCES/nested.c" | cut -d: -f1) [0-9]" out.folded
}

@test "the public alias wins, and neither assembly nor a PLT stub is left without a name" {
	record -F 4999 -- "$PROGRAMS/aliases-lazy" 300
	assert_share out.folded ';main;fill' '' 3 95
	assert_share out.folded ';main;unsized_label' '' 3 95
	assert_absent '__GI_fill|__libc_fill'
	assert_share out.folded ';main;\[aliases-lazy\]' '' 0 0
}

@test "C++ and Rust names have no parameters and no hashes" {
	record -- "$PROGRAMS/shapes-c++" 150
	assert_mostly ';main;shapes::Grid<int>::sweep;shapes::Cell::step_\[i\]'
	record -- "$PROGRAMS/shapes-rust" 150
	assert_mostly ';shapes::main;shapes::Grid::sweep(;|$)'
	assert_share out.folded ';shapes::step_\[i\]' '' 20 100
	assert_absent ';_ZN|::h[0-9a-f]{16}'
}

@test "stripped Go is named, inlined calls included" {
	for build in go go-external; do
		record -- "$PROGRAMS/shapes-$build" 200
		assert_mostly ';main\.main;main\.\(\*grid\)\.sweep'
		assert_share out.folded '\.sweep;main\.step_\[i\]' '' 20 100
	done
}

@test "a stripped program's frames show its file, and are counted" {
	strip -o app "$PROGRAMS/nested-bfd"
	record -- ./app 150
	assert_mostly ';__libc_start_call_main;\[app\];\[app\]'
	assert_reason no-symbol
}

@test "a debuglink and MiniDebugInfo name a stripped program" {
	split nested-no-id app
	record -- ./app 150
	assert_mostly "$HOT"
	record -- "$PROGRAMS/nested-mini" 150
	assert_mostly ';main;hot_outer'
}

@test "names are there long after the target has exited" {
	record_script '$PROGRAMS/nested-bfd 150; sleep 1'
	assert_mostly "$HOT" nested
}

@test "a container's program is not confused with the file at its path outside" {
	mkdir bin
	cp "$PROGRAMS/nested-decoy" bin/app
	record -- unshare -m bash -ec \
		'mount -t tmpfs none bin; cp $PROGRAMS/nested-bfd bin/app; exec bin/app 300'
	assert_mostly "$HOT" app
	assert_absent decoy_
}

@test "a container's own debug file is found by build ID" {
	split nested-static root/app
	id=$(readelf -n root/app | awk '/Build ID/ { print $3 }')
	install -D app.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	record -- chroot root /app 300
	assert_mostly "$HOT" app
}

@test "a program keeps its names when it is replaced, and its successor has its own" {
	cp "$PROGRAMS/nested-bfd" app
	cp "$PROGRAMS/nested-decoy" upgrade
	record_script './app 400 & until [[ /proc/$!/exe -ef app ]]; do sleep 0.01; done
		mv upgrade app; wait; ./app 200'
	assert_share out.folded "$HOT" '^app' 55 75
	assert_share out.folded ';main;decoy_outer;' '^app' 22 42
}

@test "a program that was deleted before hotmap started is named" {
	cp "$PROGRAMS/nested-bfd" app
	background ./app 60000
	wait_until test "/proc/$PID/exe" -ef app
	rm app
	record -p "$PID" -- "$WORKLOADS/await_cpu" "$PID" 0.3
	assert_mostly "$HOT"
}

@test "a program in a memfd is named" {
	record_script 'exec $PROGRAMS/from-memfd 300 <$PROGRAMS/nested-bfd'
	assert_mostly "$HOT"
}

@test "whatever takes a program's place before it is opened is not read" {
	export -f plant
	for kind in fifo device symlink garbage; do
		rm -f app
		cp "$PROGRAMS/nested-bfd" app
		record_script "kill -STOP \$PPID; trap 'kill -CONT \$PPID' EXIT
			while grep -qv ') T ' /proc/\$PPID/task/*/stat; do sleep 0.01; done
			./app 100; plant $kind app \$PROGRAMS/nested-decoy"
		assert_mostly ';\[app\]' app
		assert_absent decoy_
		assert_reason file-gone
		assert_balanced stats.json
	done
}

@test "a program that shrinks or is overwritten has no names, and a reason" {
	for change in 'truncate -s 3000 app' 'cp $PROGRAMS/nested-decoy app'; do
		cp "$PROGRAMS/nested-bfd" app
		record_script "./app 300; $change"
		assert_mostly ';\[app\]' app
		assert_absent decoy_
		assert_reason file-changed
	done
}

@test "a malformed program that still runs has no names, and a reason" {
	# The offset of the section headers, and then their number.
	for damage in '40 no-symbol' '60 bad-elf'; do
		rm -f app
		cp "$PROGRAMS/nested-bfd" app
		printf '\376\376' | dd of=app bs=1 seek="${damage% *}" conv=notrunc status=none
		record -- ./app 150
		assert_mostly ';\[app\]'
		assert_reason "${damage#* }"
	done
}

@test "a hostile debuglink gives unnamed frames" {
	split nested-static root/app
	for kind in "${HOSTILE[@]}"; do
		plant "$kind" root/app.debug app.debug
		record -- chroot root /app 150
		assert_mostly ';\[app\]' app
		assert_absent hot_outer
		assert_reason no-symbol
	done
}

@test "a hostile dwz file costs only the names in it" {
	mkdir root
	cp "$PROGRAMS/dwz/nested-static" root/app
	cp "$PROGRAMS/dwz/common.debug" root
	record -- chroot root /app 150
	assert_mostly "$HOT" app
	for kind in "${HOSTILE[@]}"; do
		plant "$kind" root/common.debug "$PROGRAMS/dwz/common.debug"
		record -- chroot root /app 150
		assert_mostly ';main;hot_outer' app
		assert_absent inlined_
	done
}

@test "debuginfod supplies a debug file and its dwz file; without an answer, there is a notice" {
	mkdir served
	cp "$PROGRAMS"/dwz/{nested-bfd,common.debug} served
	strip -o app served/nested-bfd
	# A network of its own, as this server cannot be told to listen on loopback alone.
	# Its first scan can miss a file, so it scans every second, with one thread and no grooming.
	background unshare -n bash -ec \
		'ip link set lo up; exec debuginfod -d index.sqlite -t 1 -g 0 -c 1 -F served' \
		>server.log 2>&1
	wait_until grep -q 'started http server' server.log
	inside=(nsenter -n -t "$PID" env -u http_proxy -u all_proxy -u ALL_PROXY)
	for file in served/*; do
		id=$(readelf -n "$file" 2>/dev/null | awk '/Build ID/ { print $3 }')
		wait_until "${inside[@]}" curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$id/debuginfo"
	done

	"${inside[@]}" DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH="$PWD/cache" \
		"$HOTMAP" record -F 999 -o out.folded -- ./app 150
	assert_mostly "$HOT"

	run -0 "${inside[@]}" DEBUGINFOD_URLS=http://127.0.0.1:8003 DEBUGINFOD_CACHE_PATH="$PWD/empty" \
		"$HOTMAP" record -F 999 -o out.folded -- ./app 150
	assert_between "$(grep -c 'no answer from DEBUGINFOD_URLS' <<<"$output")" 1 1
	assert_mostly ';__libc_start_call_main;\[app\]'
}

@test "a container's perf map is read under the inner PID as it grows, and after its end" {
	mkdir -p root/tmp
	cp "$PROGRAMS/jit" root
	record -i 0.2 -- unshare -mpf bash -ec \
		'mount -t tmpfs none root/tmp; exec chroot root /jit 500 with-map'
	assert_share out.folded ';compiled_first_\[j\]' '^jit' 35 60
	assert_share out.folded ';compiled_later_\[j\]' '^jit' 35 60
}

@test "a hostile or foreign perf map gives unnamed frames, and a reason" {
	mkdir -p root/tmp
	cp "$PROGRAMS/jit" root
	printf '%0100d\n10000000 1000 planted\n' 0 >outside.map
	for kind in "${HOSTILE[@]}" foreign; do
		plant "$kind" root/tmp/perf-1.map outside.map
		[[ $kind != foreign ]] || install -o nobody outside.map root/tmp/perf-1.map
		record -- unshare -pf chroot root /jit 100
		assert_absent planted
		case $kind in
		*symlink) assert_reason no-perf-map ;;
		garbage) assert_reason not-in-perf-map ;;
		*) assert_reason perf-map-refused ;;
		esac
	done
}

@test "a perf map that an earlier process left is ignored" {
	mkdir -p root/tmp
	cp "$PROGRAMS/jit" root
	echo '10000000 1000 stale' >root/tmp/perf-1.map
	touch -d '1 hour ago' root/tmp/perf-1.map
	record -- unshare -pf chroot root /jit 100
	assert_absent stale
	assert_reason no-perf-map
}

@test "Node's functions are named" {
	NATIVE=1 record_jit node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null \
		"$SOURCES/hot.js" 600
	assert_share out.folded '(hot|outer)Script [^;]*hot\.js[^;]*_\[j\]' '' 40 100
}

@test "Java's methods are named, from a map written as it exits" {
	NATIVE=1 record_jit java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-UsePerfData \
		-XX:+PreserveFramePointer -XX:-Inline -cp "$PROGRAMS" Hot 800
	assert_share out.folded ';long Hot\.hotMethod\(long\)_\[j\]' '' 30 100
}

@test "Python's functions are named" {
	[[ -x $PROGRAMS/conda/bin/python3.12 ]] || skip "needs micromamba, to install Python 3.12"
	NATIVE=1 record_jit "$PROGRAMS/conda/bin/python3.12" -X perf -c 'import time
def hot():
    while time.process_time() < 0.5:
        sum(range(100000))
hot()'
	assert_mostly ';py::hot:<string>_\[j\];_PyEval_EvalFrameDefault'
}

@test "kernel frames are named" {
	record -- dd if=/dev/urandom of=/dev/null bs=1M count=100 status=none
	assert_mostly ';read;.*vfs_read_\[k\];.*random'
}

@test "a BPF program is named though it was loaded and unloaded during the run" {
	record -- "$WORKLOADS/bpf_spin" late_program
	assert_share out.folded ';bpf_prog_[0-9a-f]+_late_program_\[k\]' '' 10 100
}

@test "clang and libLLVM are named under a memory cap" {
	seq -f 'int f%g(int x) { while (x & 3) x = x * 7 / 5; return x; }' 400 >many.c
	record --memory 128M -- clang -O2 -c many.c
	assert_share out.folded ';main;.*;clang::ParseAST;.*;llvm::' '' 50 100
	assert_absent ';_ZN'
}
