#!/usr/bin/env bats
# JavaScript's functions, read from outside in each version of Node.

load helpers
load estimate

SHAPES=$ROOT/tests/workloads/node/shapes.js
TYPESCRIPT=/usr/share/nodejs/typescript/lib
# A function's frame, inlined or not; and native frames between two such.
J='_\[[ij]\]'
C='(;[^;]*[^]])*;'
ROUTE=";\(anonymous shapes.js:1\)$J;split$J;route$J"

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
	remove_own_cgroup
}

# each_node COMMAND...: with $NODE set.
each_node() {
	local version

	for version in ${VERSIONS:-24 22 20}; do
		NODE=$ROOT/build/node/$version
		[[ -x $NODE ]] || skip "needs micromamba, to install Node $version"
		echo "Node $version"
		"$@"
	done
}

# The same, but with all versions only in `make soak`.
some_nodes() {
	if [[ ${SOAK:-} ]]; then each_node "$@"; else VERSIONS=24 each_node "$@"; fi
}

record() {
	"$HOTMAP" record -o stacks.folded --stats stats "$@" >out
	assert_balanced stats
}

line_of() {
	grep -n "// $1" "$SHAPES" | cut -d: -f1
}

# assert_line FUNCTION PLACE: most of its samples in saved.pb.gz are at FILE:LINE.
assert_line() {
	go tool pprof -top -lines -cum -symbolize=none saved.pb.gz >lines
	grep -m1 -F " $1 " lines | grep -E " $2( |\$)" || fail "$1 is not at $2: $(grep -F " $1 " lines)"
}

assert_split() {
	assert_share stacks.folded "$ROUTE;total$J;spin$J" ";spin$J" 72 78
	assert_share stacks.folded "$ROUTE;größe$J;spin$J" ";spin$J" 22 28
	assert_share stacks.folded "^[^;]*;_start;.*;node::Start.*$ROUTE;(total|größe)$J;spin$J" ";spin$J" 99 100
	assert_share stacks.folded ";(route|total|größe)$J\$" ";route$J" 0 1
	assert_line spin "$SHAPES:$(line_of 'the hot line')"
	assert_line total "$SHAPES:$(line_of 'the call of spin')"
}

# Maglev gives a call in an innermost loop the line of that loop.
assert_line_in_loop() {
	assert_line route "$SHAPES:$(line_of 'the call of total')"
}

# started FLAG...
started() {
	record -F 3999 -o saved.pb.gz -- "$NODE" "$@" "$SHAPES" split 1.5
	assert_split
}

@test "each version gives a 3:1 split under its route, with lines" {
	each_node started
}

# The first samples come before BPF knows the file. Only in a long run can no stall make them 1%.
attached() {
	local seconds=1.5 least=85

	[[ ! ${SOAK:-} ]] || seconds=10 least=99
	rm -f ready
	background "$NODE" "$SHAPES" split 600 >ready
	wait_until test -s ready
	"$WORKLOADS/await_cpu" "$PID" 0.3
	record -F 3999 -o saved.pb.gz -p "$PID" -- "$WORKLOADS/await_cpu" "$PID" "$seconds"
	kill "$PID"
	assert_split
	assert_share stacks.folded "$ROUTE" . "$least" 100
}

@test "the same when hotmap attaches" {
	some_nodes attached
}

tiers() {
	started --jitless
	assert_share stacks.folded "Builtins_InterpreterEntryTrampoline.*;spin$J" ";spin$J" 0 2
	assert_line_in_loop
	started --no-opt --no-maglev --always-sparkplug
	assert_share stacks.folded ';spin_\[j\]' ";spin$J" 100 100
	assert_line_in_loop
	started --no-maglev --no-concurrent-recompilation
	assert_share stacks.folded ';spin_\[i\]' ";spin$J" 10 100
	assert_line_in_loop
	[[ $NODE == */24 ]] || return 0
	started --no-turbofan --no-concurrent-recompilation
	assert_share stacks.folded ';spin_\[i\]' ";spin$J" 10 100
}

@test "the same in interpreted code, in baseline code, and where either optimiser has inlined" {
	some_nodes tiers
}

shapes() {
	record -F 999 -- "$NODE" "$SHAPES" allShapes 0.3
	assert_share stacks.folded ";throughBuiltin$J;Builtins_ArrayPrototypeSort${C}compare$J;spin$J" ";compare$J;spin" 98 100
	assert_share stacks.folded ";throughCpp$J;.*v8::internal::Json.*;toJSON$J;spin$J" ";toJSON$J;spin" 98 100
	assert_share stacks.folded ";inGenerator$J${C}numbers$J;spin$J" ";numbers$J;spin" 98 100
	assert_share stacks.folded ";Builtins_RunMicrotasks${C}afterAwait$J;spin$J" ";afterAwait$J;spin" 98 100
	assert_share stacks.folded ";matching$J${C}\(regular expression\)$J" ";matching$J" 80 100
	assert_share stacks.folded ";allShapes$J;named.byPlace$J;spin$J" . 3 30
	assert_share stacks.folded "node::worker::Worker::Run.*;线程$J;spin$J" ";线程$J;spin" 98 100
	assert_share stacks.folded "^[^;]*;_start;.*;\(anonymous shapes.js:$(line_of 'the function with no name')\)$J;dive$J.*;dive$J;spin$J" \
		";dive$J;spin" 98 100
}

@test "builtins and C++ between functions, generators, await, workers and deep recursion" {
	some_nodes shapes
}

assert_no_wrong_name() {
	assert_share stacks.folded ";callEven$J;evn_[0-9]+$J" ';churn' 5 90
	assert_share stacks.folded ";callOdd$J;odd_[0-9]+$J" ';churn' 1 90
	assert_share stacks.folded ";churn.*\[unknown\]$J" ';churn' 0 5
	assert_between "$(samples stacks.folded 'callEven.*;odd_|callOdd.*;evn_')" 0 0
}

# Flags make the collector move all that it can, and free code as soon as it may.
churn() {
	record -F 2999 -- "$NODE" --expose-gc --compact-on-every-full-gc --stress-flush-code \
		--no-concurrent-recompilation --no-compilation-cache "$SHAPES" churn 2
	assert_no_wrong_name
	assert_share stacks.folded ";callEven$J;evn_[0-9]+$J;.*CollectGarbage" ';callEven.*CollectGarbage' 90 100
}

@test "code that is made, moved and freed in a loop never has another's name" {
	some_nodes churn
}

# Each function needs three descriptions or more, and this memory holds 2,048 at most.
much_code() {
	record -F 2999 --memory 32M -- "$NODE" "$SHAPES" churnMany 0
	assert_no_wrong_name
	(($(grep -oE '(evn|odd)_[0-9]+' stacks.folded | sort -u | wc -l) > 1000))
}

@test "nor when there is more of it than the memory holds" {
	some_nodes much_code
}

large_table() {
	timeout -s KILL 60 "$HOTMAP" record -F 999 --memory 24M -o stacks.folded -- "$NODE" "$SHAPES" split 0.2
	assert_share stacks.folded '\[libnode' . 0 5
}

@test "a table of symbols that takes over half of the memory for names is read whole" {
	VERSIONS=22 each_node large_table
}

long_script() {
	{
		printf '// 线 \r\n%.0s' {1..60000}
		echo 'function far() { for (let i = 0, n = 0; i < 1e6; i++) n = (n * 31 + i) % 1021; }'
		echo 'while (process.cpuUsage().user < 1e6) far();'
	} >long.mjs
	record -F 499 -o saved.pb.gz -- "$NODE" long.mjs
	assert_line far "$PWD/long.mjs:60001"
}

@test "a long module with wide characters and CRLF has its path and lines" {
	some_nodes long_script
}

own_waits() {
	local share

	record -e off-cpu -o table.txt -- "$NODE" "$SHAPES" waits 2
	share=$(tail -n 1 out)
	assert_share stacks.folded ";firstWait$J;" ";(first|second)Wait$J" $((share - 8)) $((share + 8))
	grep -q firstWait table.txt
}

@test "waits are under their own functions, though the native stacks are alike" {
	some_nodes own_waits
}

earlier_wait() {
	rm -f ready
	background "$NODE" "$SHAPES" longWait 600 >ready
	wait_until test -s ready
	wait_until grep -q futex "/proc/$PID/wchan"
	record -e off-cpu -t "$PID" -d 0.3
	kill "$PID"
	assert_share stacks.folded ";\(anonymous shapes.js:1\)$J;longWait$J;.*\[sleeping\]" . 90 100
}

@test "so is a wait that began before the start" {
	some_nodes earlier_wait
}

accesses() {
	"$HOTMAP" mem --source faults -c 1 -o stacks.folded -- "$NODE" -e '
		function touch(bytes) { for (let i = 0; i < bytes.length; i += 4096) bytes[i] = 1; }
		while (process.cpuUsage().user + process.cpuUsage().system < 1e6) touch(new Uint8Array(1 << 26));'
	assert_share stacks.folded ";touch$J;\[[^;]*\]\$" . 50 100
}

@test "mem shows the function that made an access" {
	some_nodes accesses
}

array_walk() {
	estimate walk "$NODE" "$SHAPES" chase 1.5
	assert_between "$(percent walk 'level == "DRAM"' 'name == "chase" && op == "load"')" 70 100
	assert_contains "$(top_for_dram walk name) $(top_for_dram walk line)" "chase shapes.js:$(line_of 'the load')"
}

@test "a walk through a large array gets its function, its line and its level" {
	some_nodes array_walk
}

window_has_route() {
	"$HOTMAP" report -f folded -o stacks.folded windows 2>/dev/null &&
		grep -qE "$ROUTE;total$J;spin$J" stacks.folded
}

later_in_agent() {
	own_cgroup
	background "$HOTMAP" agent -G "$CGROUP" -i 0.5 --dir windows --listen 127.0.0.1:0 2>log
	wait_until grep -q serving log
	# shellcheck disable=SC2016 # for the inner shell
	background sh -c 'echo $$ >"$0/cgroup.procs" && exec unshare -mpf --kill-child "$@"' "$CGROUP" \
		"$NODE" "$SHAPES" split 600
	wait_until window_has_route
}

@test "the agent reads a Node that starts later, in namespaces of its own" {
	VERSIONS=22 each_node later_in_agent
}

# Prints "SAMPLES NAME" for each named JavaScript function, by the time in it and in what it calls
# that is not JavaScript. V8's profiler has the collector apart.
own_time() {
	awk '!/CollectGarbage/ {
		count = $NF; sub(/ [0-9]+$/, ""); name = ""; depth = split($0, frame, ";")
		for (i = 1; i <= depth; i++) {
			is_script = frame[i] ~ /_\[j\]$/ || (is_script && frame[i] ~ /_\[i\]$/)
			if (is_script) name = frame[i]
		}
		if (name ~ /^[^([]/) own[substr(name, 1, length(name) - 4)] += count
	} END { for (name in own) print own[name], name }' stacks.folded
}

# Both profilers watch one run, as what the compiler inlines differs from run to run. The profile is
# flat: of 1,500 functions, the tenth and the fiftieth differ by some 30 samples.
typescript() {
	record -F 1999 -- "$NODE" --cpu-prof --cpu-prof-interval 500 --cpu-prof-name=theirs.cpuprofile \
		"$TYPESCRIPT/tsc.js" --noEmit --lib esnext,dom "$TYPESCRIPT/tsserverlibrary.d.ts"
	"$NODE" "$ROOT/tests/workloads/node/own_time.js" theirs.cpuprofile | sort -rn >theirs
	own_time | sort -rn >ours
	paste <(head -n 20 ours) <(head -n 20 theirs)
	(($(head theirs | cut -d' ' -f2 | grep -cxFf <(head -n 50 ours | cut -d' ' -f2)) >= 6))
	# A stack that is cut has lost its functions too, so all of the thread's cut stacks count.
	grep -Ev '^(V8Worker|v8:ProfEvntProc);' stacks.folded | grep -E ";executeCommandLine$J|\[truncated\]" >compiling
	grep -Fv '[unknown]' compiling | grep -E '^[^;]*;_start;' >whole
	assert_between "$((1000 * $(samples whole) / $(samples compiling)))" 980 1000
}

@test "the TypeScript compiler's dearest functions are those that --cpu-prof finds" {
	some_nodes typescript
}

native() {
	record -F 999 --native -- "$NODE" "$SHAPES" split 0.5
}

@test "--native shows the native stack alone" {
	VERSIONS=24 each_node native
	assert_share stacks.folded ';Builtins_InterpreterEntryTrampoline;' . 40 100
	assert_between "$(samples stacks.folded ';route')" 0 0
}

unknown_version() {
	record -F 999 -- "$NODE" "$SHAPES" split 0.5 2>notices
	assert_contains "$(<notices)" "is V8 10.2, whose functions cannot be read"
	assert_share stacks.folded "^[^;]*;_start;.*;\[unknown\]$J" . 30 100
	assert_between "$(samples stacks.folded ';route')" 0 0
}

@test "a version that is not known keeps its native stacks, with a notice" {
	VERSIONS=18 each_node unknown_version
}
