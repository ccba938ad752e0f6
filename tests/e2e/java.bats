#!/usr/bin/env bats
# Java's methods, read from outside in each version.

load helpers
load java
load estimate

SOURCE=$ROOT/tests/workloads/java/Shapes.java
ROOTED="^shape;[^;]*clone3?;.*;JavaCalls::call_helper;call_stub$J;java\.lang\.Thread\.run$J;.*;Shapes\.run$J"
ROUTE="$ROOTED;Shapes\.split$J;Shapes\.route$J"
WORK=";Shapes\.work$J;Shapes..Lambda[^;.]*\.applyAsLong$J"

# one_java VERSION COMMAND...: but all versions in `make soak`.
one_java() {
	if [[ ${SOAK:-} ]]; then on_java '17 21 25' "${@:2}"; else on_java "$@"; fi
}

# start ARGUMENT...: runs Java in the background, until it says that it is ready.
start() {
	rm -f ready
	background "${JAVA[@]}" "$@" >ready
	wait_until test -s ready
}

# With 7,000 samples, 3 points are 5.8 sigma.
assert_split() {
	assert_share stacks.folded "$ROUTE;Shapes.Cart\.total$J$WORK" "$ROUTE" 72 78
	assert_share stacks.folded "$ROUTE;Shapes.Cart\.größe$J$WORK" "$ROUTE" 22 28
	assert_share stacks.folded "$ROUTE" '^shape;' 99 100
	assert_share stacks.folded "$WORK;Shapes\.spin$J" "$WORK" 95 100
}

started() {
	record -F 3999 -o saved.pb.gz -- "${NOT_FIRST[@]}" "${JAVA[@]}" Shapes split 1.8
	assert_split
	"$HOTMAP" report -f folded -o again.folded saved.pb.gz
	diff <(sort stacks.folded) <(sort again.folded)
}

@test "each version gives a 3:1 split under its route, and a saved profile keeps it" {
	on_java '17 21 25' started
}

attached() {
	start Shapes split 600
	record -F 3999 -p "$PID" -- "$WORKLOADS/await_cpu" "$PID" 1.8
	kill "$PID"
	assert_split
}

@test "the same when hotmap attaches" {
	one_java 21 attached
}

# assert_line FUNCTION TEXT: the function's dearest line is the one with that text.
assert_line() {
	go tool pprof -top -lines -cum -symbolize=none lines.pb.gz >lines
	grep -m1 -F " $1 " lines | grep -E " Shapes.java:$(grep -nF "$2" "$SOURCE" | cut -d: -f1)\b"
}

# tier MARK OPTION...: with -Xbatch a thread waits for the compiler, so all is compiled at "ready".
tier() {
	start -Xbatch "${@:2}" Shapes split 600
	record -F 1999 -p "$PID" -o lines.pb.gz -- "$WORKLOADS/await_cpu" "$PID" 0.3
	kill "$PID"
	assert_share stacks.folded "$ROUTE;Shapes.Cart\.total_\[$1\]$WORK" '^shape;' 55 90
	assert_line "Shapes\$Cart.total" 'the dear call'
	assert_line Shapes.spin 'the hot line'
}

@test "the interpreter, C1 and C2 give files and lines, and the compilers inlined methods" {
	one_java 21 tier j -Xint -Dunit=100
	one_java 17 tier i -XX:TieredStopAtLevel=1 -Dunit=1000
	one_java 25 tier i -XX:-TieredCompilation -Dunit=1000
}

jni() {
	local down=";Shapes\.throughC$J;Java_Shapes_throughC"
	local up=";jni_CallStaticVoidMethod;([^;]+;)*call_stub$J;Shapes\.calledBack$J"

	record -F 1999 -- "${NOT_FIRST[@]}" "${JAVA[@]}" --enable-native-access=ALL-UNNAMED \
		-Dlibrary="$JDKS/libthrough_c.so" Shapes jni 1
	assert_share stacks.folded "$ROOTED;Shapes\.jni$J$down$up$down$up$WORK" '^shape;' 15 97
	assert_share stacks.folded "$ROOTED;Shapes\.jni$J$down$up$down;work_in_c" '^shape;' 1 45
}

@test "Java calls C, which calls Java, twice over" {
	one_java 25 jni
}

stub() {
	record -F 999 -- "${NOT_FIRST[@]}" "${JAVA[@]}" Shapes copy 0.6
	assert_share stacks.folded "$ROOTED;Shapes\.copy$J;([^;]+;)*StubRoutines[^;]*$J" '^shape;' 50 100
}

@test "a stub stands under the method that called it" {
	one_java 21 stub
}

deep() {
	record -F 499 -- "${NOT_FIRST[@]}" "${JAVA[@]}" Shapes deep 0.5
	assert_share stacks.folded "^shape;\[truncated\];(Shapes\.dive$J;)+Shapes\.work" '^shape;' 20 100
	assert_contains "$(<stats)" too-deep
}

@test "a stack that is too deep keeps its innermost frames" {
	one_java 17 deep
}

churn() {
	record -F 1999 -- "${NOT_FIRST[@]}" "${JAVA[@]}" -Xmx32m -Xlog:class+unload Shapes churn 0.6
	assert_share stacks.folded ";Shapes\.callEven$J;Shapes.Evn_[0-9]+\.applyAsLong$J" '^shape;' 10 75
	assert_share stacks.folded ";Shapes\.callOdd$J;Shapes.Odd_[0-9]+\.applyAsLong$J" '^shape;' 10 75
	run ! grep -E 'callEven.*Odd_|callOdd.*Evn_' stacks.folded
	# The JVM has unloaded them, and each has had samples under its own name.
	grep -oE '(Evn|Odd)_[0-9]+' out | sort -u >unloaded
	grep -oE '(Evn|Odd)_[0-9]+' stacks.folded | sort -u | comm -12 - unloaded >named
	wc -l unloaded named
	(($(wc -l <unloaded) >= 40 && 10 * $(wc -l <named) >= 9 * $(wc -l <unloaded)))
}

@test "classes that are made, compiled and unloaded in a loop never have another's name" {
	one_java '17 25' churn
}

# With -Xcomp the JDK's methods are inlined into the program's, and a lock is taken through a stub.
own_waits() {
	local share

	record -e off-cpu --wakers -o saved.pb.gz -- "${NOT_FIRST[@]}" "${JAVA[@]}" \
		-Xcomp -XX:TieredStopAtLevel=1 -XX:CompileCommand={quiet,compileonly\,Shapes::*,compileonly\,*.LockSupport::*,inline\,*.LockSupport::*} \
		Shapes waits 0.8
	share=$(tail -n 1 out)
	assert_share stacks.folded "$ROOTED;Shapes\.waits$J;Shapes\.firstWait$J" \
		";Shapes\.(first|second)Wait$J" $((share - 5)) $((share + 5))
	grep -qE "firstWait$J;[^;]*parkNanos_\[i\];.*Unsafe_Park" stacks.folded
	"$HOTMAP" report -f table --focus 'firstWait|takeLock' saved.pb.gz | tee table
	grep -F 'Shapes.firstWait (java.util.concurrent.locks.LockSupport.parkNanos)' table
	grep -E ' Shapes\.takeLock \(.*monitorenter' table
	"$HOTMAP" report --by function -f csv saved.pb.gz | grep -F Shapes.firstWait
}

@test "waits are under their own methods, though the native stacks are alike" {
	one_java 21 own_waits
}

earlier_wait() {
	start Shapes waits 600
	record -e off-cpu -p "$PID" -d 0.3 -o saved.pb.gz
	kill "$PID"
	assert_share stacks.folded "^taker;[^;]*clone3?;.*;Shapes\.takeLock$J;InterpreterRuntime::monitorenter" '^taker;' 90 100
	"$HOTMAP" report -f table --focus 'takeLock|ReferenceHandler' saved.pb.gz | tee table
	grep -F Shapes.takeLock table
	grep -F Reference.waitForReferencePendingList table
}

@test "a thread that was waiting for a lock before the start is under its own method" {
	one_java 25 earlier_wait
}

array_walks() {
	start -Xmx1g Shapes walk 600
	"$HOTMAP" mem --source timer --by function,line,instruction,page,dso -o walk.csv -p "$PID" \
		-- "$WORKLOADS/await_cpu" "$PID" 2.5 >walk.out
	kill "$PID"
	assert_between "$(percent walk 'name == "Shapes.chaseFar"' 'level == "DRAM"')" 80 100
	assert_between "$(percent walk 'level == "DRAM"' 'name == "Shapes.chaseFar" && op == "load"')" 70 100
	assert_between "$(percent walk 'level == "cache"' 'name == "Shapes.chaseNear" && op == "load"')" 70 100
}

@test "walks through a large and a small array get their methods and their levels" {
	one_java 17 array_walks
}

has_window_with() {
	"$HOTMAP" report -f folded -o stacks.folded windows 2>/dev/null && grep -qE "$1" stacks.folded
}

@test "the agent reads a JVM that starts later, in namespaces of its own, and is its first" {
	own_cgroup
	background "$HOTMAP" agent -G "$CGROUP" -i 0.5 --dir windows --listen 127.0.0.1:0 2>log
	wait_until grep -q serving log
	# shellcheck disable=SC2016 # for the inner shell
	background sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" \
		unshare -mpf --kill-child "$JDKS/17/bin/java" -XX:-UsePerfData -cp "$JDKS/classes" Shapes split 600
	wait_until has_window_with "$ROUTE;Shapes.Cart\.total$J$WORK"
}

# With -Xbatch the frame that is thawed is first interpreted, and then compiled.
virtual() {
	record -F 999 -- "${NOT_FIRST[@]}" "${JAVA[@]}" -Xbatch Shapes virtual 0.8
	assert_share stacks.folded "clone3?;.*ForkJoinPool\.runWorker$J;.*;Shapes\.yielder$J$WORK" "$WORK" 95 100
	assert_share stacks.folded "Continuation\.run$J;(\[frames in the heap\]|jdk\.internal\.vm\.Continuation\.enterSpecial)$J.*$WORK" "$WORK" 95 100
	grep -qF '[frames in the heap]' stacks.folded
}

@test "a virtual thread stands on its carrier, and its frozen frames are marked" {
	on_java "${SOAK:+21} 25" virtual
}

# About 1% are cut. With 3,000 samples, as from a fast CPU, 2% is 5.5 sigma away.
compile() {
	record -F 4999 -- "${NOT_FIRST[@]}" "$JDK/bin/javac" -encoding UTF-8 -d . "$SOURCE"
	assert_share stacks.folded "^javac;$CUT_OR_UNNAMED" '^javac;' 0 2
	assert_share stacks.folded ";com\.sun\.tools\.javac\.Main\.main$J;" '^javac;' 60 100
}

@test "98% of javac's stacks are whole and named" {
	one_java 21 compile
}

@test "--native leaves Java's frames to frame pointers" {
	record -F 999 --native -- "$JDKS/17/bin/java" -cp "$JDKS/classes" Shapes split 0.2
	assert_share stacks.folded "^shape;.*\[unknown\]$J" '^shape;' 50 100
	run ! grep -F Shapes. stacks.folded
}

@test "a version that is not known stays native, with a notice" {
	local library=$JDKS/17/lib/server/libjvm.so address start offset

	address=$(nm -C "$library" | awk '/Abstract_VM_Version::_vm_major_version$/ { print $1 }')
	read -r start offset < <(objdump -h "$library" | awk '$2 == ".data" { print $4, $6 }')
	cp "$library" future.so
	printf '\143' | dd of=future.so bs=1 seek=$((16#$address - 16#$start + 16#$offset)) conv=notrunc status=none
	# shellcheck disable=SC2016 # for the inner shell
	record -F 999 -- unshare -m sh -c 'mount --bind future.so "$0" && exec "$@"' "$library" \
		"$JDKS/17/bin/java" -cp "$JDKS/classes" Shapes split 0.2 2>notices
	assert_contains "$(<notices)" "libjvm.so is Java 99, whose methods cannot be read"
	assert_share stacks.folded "^shape;.*\[unknown\]$J" '^shape;' 50 100
	run ! grep -F Shapes. stacks.folded
}
