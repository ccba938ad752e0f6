#!/usr/bin/env bats
# Python's functions, read from outside in each version.

load helpers

# The other Pythons are in build/python.
SHAPES=$ROOT/tests/workloads/python/shapes.py
J='_\[j\]'
# Native frames, which some versions have between two Python frames.
C='(;[^;]*([^]]|[^j]\]))*;'
ROUTE=";<module>$J${C}split$J${C}route$J"

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ ! -S socket ]] || tmux -S socket kill-server || true
	stop_background
	remove_own_cgroup
}

# each_python COMMAND...: with $PYTHON and $VERSION set.
each_python() {
	for VERSION in ${VERSIONS:-3.11 3.10 3.12 3.13 3.14}; do
		PYTHON=$ROOT/build/python/$VERSION
		[[ $VERSION != 3.11 ]] || PYTHON=/usr/bin/python3.11
		[[ -x $PYTHON ]] || skip "needs micromamba, to install Python $VERSION"
		echo "Python $VERSION"
		"$@"
	done
}

# The same, but with all versions only in `make soak`.
some_pythons() {
	if [[ ${SOAK:-} ]]; then each_python "$@"; else VERSIONS='3.11 3.13' each_python "$@"; fi
}

record() {
	"$HOTMAP" record -o stacks.folded --stats stats "$@" >out
	assert_balanced stats
}

# assert_split PERCENT: at least so many of all the samples have the route.
assert_split() {
	local class='Cart\.'

	[[ $VERSION != 3.10 ]] || class=
	assert_share stacks.folded "$ROUTE$C${class}total$J${C}spin$J" ";spin$J" 72 78
	assert_share stacks.folded "$ROUTE$C${class}größe$J${C}spin$J" ";spin$J" 22 28
	assert_share stacks.folded "^[^;]*;_start;.*$ROUTE" ";route$J" 99 100
	assert_share stacks.folded "$ROUTE" . "$1" 100
}

started() {
	record -F 1999 -o saved.pb.gz -- "$PYTHON" "$SHAPES" split 1.5
	# The rest is Python's own start, which has no route yet.
	assert_split 80
	assert_share stacks.folded ";_PyEval_EvalFrameDefault" . 0 10
	"$HOTMAP" report -f folded -o again.folded saved.pb.gz
	diff <(sort stacks.folded) <(sort again.folded)
}

@test "each version gives a 3:1 split under its route, and a saved profile keeps it" {
	each_python started
}

# attached SECONDS PERCENT. The samples are native until hotmap has opened the file, which a stalled
# machine can put off for 60 ms.
attached() {
	rm -f ready
	background "$PYTHON" "$SHAPES" split 600 >ready
	wait_until test -s ready
	record -F 1999 -p "$PID" -- "$WORKLOADS/await_cpu" "$PID" "$1"
	kill "$PID"
	assert_split "$2"
}

@test "the same when hotmap attaches" {
	if [[ ${SOAK:-} ]]; then
		each_python attached 10 99
	else
		VERSIONS=3.11 each_python attached 10 99
		VERSIONS=3.13 each_python attached 4 90
	fi
}

shapes() {
	record -F 999 -- "$PYTHON" "$SHAPES" all_shapes 0.2
	assert_share stacks.folded ";through_c$J;([^;]+;)+sort_key$J${C}spin$J" ";sort_key$J;.*spin" 99 100
	[[ $VERSION == 3.11 ]] ||
		assert_share stacks.folded ";through_c$J;.*(builtin_sorted|list_sort).*;sort_key$J;.*spin" ";sort_key$J;.*spin" 99 100
	assert_share stacks.folded ";in_generator$J${C}numbers$J${C}spin$J" ";numbers$J;.*spin" 99 100
	assert_share stacks.folded ";in_coroutine$J;.*;outer_task$J${C}inner_step$J${C}spin$J" ";inner_step$J;.*spin" 99 100
	assert_share stacks.folded "_bootstrap$J;.*run$J${C}线程$J" ";线程$J" 99 100
	assert_share stacks.folded ";forked$J${C}in_worker$J" . 5 30
	assert_share stacks.folded "^[^;]*;\[truncated\].*;dive$J${C}dive$J${C}in_worker$J" ";dive$J.*;in_worker" 100 100
	assert_share stacks.folded "\[unknown\]$J" . 0 1
}

@test "C between Python frames, generators, coroutines, threads, forked workers and deep recursion" {
	each_python shapes
}

hot_line() {
	local line

	line=$(grep -n 'the hot line' "$SHAPES" | cut -d: -f1)
	"$HOTMAP" record -F 999 -o lines.pb.gz -- "$PYTHON" "$SHAPES" split 0.3 >out
	go tool pprof -top -lines -cum -symbolize=none lines.pb.gz >lines
	grep -m1 ' spin ' lines | grep -F " $SHAPES:$line"
	grep -m1 ' split ' lines | grep -F " $SHAPES:$(grep -n '^    route()' "$SHAPES" | cut -d: -f1)"
}

@test "frames have their file and line" {
	each_python hot_line
}

churn() {
	record -F 1999 -- "$PYTHON" "$SHAPES" churn 0.7
	assert_share stacks.folded ";call_even$J${C}evn_[0-9]+$J" . 5 60
	assert_share stacks.folded ";call_odd$J${C}odd_[0-9]+$J" . 5 60
	run ! grep -E 'call_even.*;odd_|call_odd.*;evn_' stacks.folded
}

@test "code that is made and freed in a loop never has another's name" {
	some_pythons churn
}

@test "more code than the memory holds is still named" {
	record -F 4999 --memory 16M -- /usr/bin/python3.11 "$SHAPES" churn 2.5
	# Twice the descriptions of code that it holds.
	(($(grep -oE '(evn|odd)_[0-9]+' stacks.folded | sort -u | wc -l) > 2000))
	assert_share stacks.folded "\[unknown\]$J" . 0 5
	run ! grep -E 'call_even.*;odd_|call_odd.*;evn_' stacks.folded
}

@test "tables that do not fit --memory are not made, and a notice says so" {
	record --memory 1M -- /usr/bin/python3.11 "$SHAPES" split 0.3 2>notices
	grep 'stay native: its tables take .* raise --memory' notices
	run ! grep -F '_[j]' stacks.folded
}

own_waits() {
	local share

	record -e off-cpu --wakers -- "$PYTHON" "$SHAPES" waits 0.7
	share=$(tail -n 1 out)
	assert_share stacks.folded ";first_wait$J" ";(first|second)_wait$J" $((share - 5)) $((share + 5))
	assert_share stacks.folded "_bootstrap$J;.*;take_lock$J;.*\[sleeping\]" . 30 60
}

@test "waits are under their own functions, even where the native stacks are alike" {
	some_pythons own_waits
}

earlier_wait() {
	rm -f ready
	background "$PYTHON" "$SHAPES" waits 600 >ready
	wait_until test -s ready
	wait_until awk '/^State:.*sleeping/ { n++ } END { exit n < 2 }' /proc/"$PID"/task/*/status
	record -e off-cpu -p "$PID" -d 0.3 -o table.txt
	kill "$PID"
	assert_share stacks.folded "_bootstrap$J;.*;take_lock$J;.*\[sleeping\]" . 40 70
	grep -q take_lock table.txt
}

@test "a thread that was waiting for a lock before the start is under its own function" {
	some_pythons earlier_wait
}

@test "a wait that is a run's first sight of Python has its function" {
	record -e off-cpu -- /usr/bin/python3.11 -S -c 'import time
def nap(): time.sleep(1)
nap()'
	assert_share stacks.folded ";<module>$J;nap$J;" . 60 100
}

@test "a program that embeds libpython, in namespaces of its own" {
	echo 'int Py_BytesMain(int, char **); int main(int c, char **v) { return Py_BytesMain(c, v); }' |
		gcc -xc - -o embedder -l:libpython3.11.so.1.0
	record -F 1999 -- unshare -mpf ./embedder "$SHAPES" split 1.5
	VERSION=3.11 assert_split 80
}

@test "mem shows Python's functions as the callers of an access in C" {
	"$HOTMAP" mem --source faults -c 1 -o stacks.folded -- /usr/bin/python3.11 -c 'import time
def fill(): return b"x" * (40 << 20)
while time.process_time() < 0.7: fill()'
	assert_share stacks.folded ";<module>$J;fill$J;" . 50 100
}

FILL='import time
def fill():
    for i in range(3000000): pass
while time.process_time() < 0.5: fill()'

@test "an access of the interpreter's loop is the Python function's, also with no output of stacks" {
	"$HOTMAP" mem --source timer -F 1999 -o stacks.folded -- /usr/bin/python3.11 -c "$FILL"
	assert_share stacks.folded ";<module>$J;fill$J;\[[^;]*\]$" . 5 100
	assert_share stacks.folded "$J;_PyEval_EvalFrameDefault" . 0 0
	"$HOTMAP" mem --source timer -F 1999 --by function -o run.csv -- /usr/bin/python3.11 -c "$FILL"
	(($(awk -F, '$1 == "fill" { sum += $4 } END { print sum + 0 }' run.csv) > 50)) || fail "$(<run.csv)"
}

@test "a table of memory that cannot foresee Python says that -g names its functions" {
	echo "/usr/bin/python3.11 -c '$FILL'" >script
	run -0 "$HOTMAP" mem --source timer --by function -- sh script
	assert_contains "$output" "give -g"
	run -0 "$HOTMAP" mem -g --source timer -F 1999 --by function -- sh script
	grep '^fill ' <<<"$output"
}

# Of lines "NAME COUNT": "SHARE NAME ALL", the dearest first.
shares() {
	awk '{ own[$1] += $2; all += $2 } END { for (name in own) print own[name] / all, name, all }' | sort -gr
}

# top_ten_agree ONE OTHER: each of ONE's has the same share in OTHER, to a point plus five sigma.
top_ten_agree() {
	awk 'NR == FNR { share[$2] = $1; all = $3; next }
		{ mean = ($1 + share[$2]) / 2; allowed = 0.01 + 5 * sqrt(mean * (1 - mean) * (1 / all + 1 / $3)) }
		($1 - share[$2]) ^ 2 < allowed ^ 2 { count++ } END { exit count != 10 }' "$2" <(head -n 10 "$1")
}

@test "pycodestyle's top ten functions are those that py-spy finds" {
	[[ -x $ROOT/build/python/py-spy ]] || skip "needs micromamba, to install py-spy"
	background /usr/bin/python3.11 -c 'import pycodestyle
print("ready", flush=True)
while True: pycodestyle.StyleGuide(quiet=2).check_files(["/usr/lib/python3.11/logging"])' >ready
	wait_until test -s ready
	record -F 1999 -p "$PID" -- "$ROOT/build/python/py-spy" record -p "$PID" -d 5 -r 999 -f speedscope -o spied
	sed -nE 's/.*[;.]([^;.]+)_\[j\].* ([0-9]+)$/\1 \2/p' stacks.folded | shares >ours
	# py-spy samples by the clock, so it sees one stack again and again while Python waits for a CPU.
	jq -r '.shared.frames as $frames | .profiles[0].samples[] | select(length > 0) |
		"\($frames[last].name) 1 \(.)"' spied | uniq | shares >theirs
	paste ours theirs | head -n 15
	top_ten_agree ours theirs
	top_ten_agree theirs ours
	assert_share stacks.folded "^[^;]*;_start;.*;<module>$J;StyleGuide.check_files$J;.*;Checker.check_all$J" ";Checker.check_all$J" 98 100
	assert_share stacks.folded "\[unknown\]$J|\[truncated\]" . 0 2
}

has_top_row() {
	tmux -S socket capture-pane -p | grep -E "$1"
}

@test "top lists Python's functions" {
	background /usr/bin/python3.11 "$SHAPES" split 600 >ready
	tmux -u -f /dev/null -S socket new-session -d -x 120 -y 20 "$HOTMAP" top -p "$PID" 3>&-
	wait_until has_top_row ' [1-9][0-9]\.[0-9]% .*\[python\] +spin\b'
}

@test "the agent keeps Python's functions, for a process that starts while it runs" {
	own_cgroup
	background "$HOTMAP" agent -G "$CGROUP" -F 1999 -i 0.3 --dir kept
	wait_until compgen -G 'kept/*.pb.gz'
	in_cgroup "$CGROUP" /usr/bin/python3.11 "$SHAPES" split 1.5
	kill "$PID"
	wait "$PID"
	"$HOTMAP" report kept -o stacks.folded
	VERSION=3.11 assert_split 30
}

@test "--native shows the native stack alone" {
	record --native -- /usr/bin/python3.11 "$SHAPES" split 0.3
	assert_share stacks.folded ';PyEval_EvalCode;_PyEval_EvalFrameDefault' . 60 100
	run ! grep -F '_[j]' stacks.folded
}

@test "a version that is not known stays native, with a notice" {
	/usr/bin/python3.11 - <<-'END'
		import struct, subprocess, sys
		program = bytearray(open(sys.executable, "rb").read())
		symbols = subprocess.check_output(["nm", "-D", sys.executable], text=True).split()
		address = int(symbols[symbols.index("Py_Version") - 2], 16)
		offset = address - 0x400000
		assert struct.unpack_from("I", program, offset)[0] == sys.hexversion
		program[offset + 2] = 99
		open("future", "wb").write(program)
	END
	chmod +x future
	PYTHONHOME=/usr record -- ./future "$SHAPES" split 0.3 2>notices
	assert_contains "$(<notices)" "future is Python 3.99, whose functions cannot be read"
	assert_share stacks.folded ';_PyEval_EvalFrameDefault' . 60 100
	run ! grep -F '_[j]' stacks.folded
}
