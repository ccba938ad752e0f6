#!/usr/bin/env bats
# The runtimes' frames on arm64, and their notice on POWER.

load ../guest
load ../python

J='_\[[ij]\]'
# Native frames between two of a runtime's.
C='(;[^;]*[^]]|;\[[^;]*\])*;'
JAVA_ROOT="^shape;[^;]*(libc|clone|thread_start)[^;]*;.*;call_stub$J;java\.lang\.Thread\.run$J;.*;Shapes\.run$J"
JAVA_ROUTE="$JAVA_ROOT;Shapes\.split$J;Shapes\.route$J"
JAVA_WORK=";Shapes\.work$J;Shapes..Lambda[^;.]*\.applyAsLong$J"
NODE_ROUTE=";node::Start.*;\(anonymous shapes.js:1\)$J;split$J;route$J"

# assert_whole NAME THREAD LEAST: that share of its stacks is whole and named.
assert_whole() {
	local bad all

	bad=$(samples "$1.folded" "^$2;(\[truncated\]|.*\[unknown\])")
	all=$(samples "$1.folded" "^$2;")
	echo "# $1: $((all - bad)) of $all stacks are whole and named" >&3
	assert_share "$1.folded" "^$2;(\[truncated\]|.*\[unknown\])" "^$2;" 0 $((100 - $3))
	assert_balanced "$1.stats.json"
}

python_splits() {
	local version

	for version in 3.10 3.12 3.13 3.14; do
		assert_threads "$version"
	done
	assert_share unswitched.folded ';first_thread_\[j\];route_\[j\]' ';route_\[j\]' 35 65
}

@test "each Python gives a 3:1 split, also if its first thread never leaves its CPU" {
	in_case long/pythons-arm64 python_splits
}

python_is_native() {
	assert_contains "$(<native.err)" "Python's functions are not read on"
	assert_share native.folded ';Py_BytesMain;.*;_PyEval_EvalFrameDefault' . 25 100
}

@test "on POWER, Python keeps its native stacks, with a notice" {
	in_case long/python-power python_is_native
}

java_splits() {
	local name

	for name in split-{17,21,25}; do
		assert_share "$name.folded" "$JAVA_ROUTE;Shapes.Cart\.total$J$JAVA_WORK" "$JAVA_WORK" 63 87
		assert_share "$name.folded" "$JAVA_ROUTE;Shapes.Cart\.(total|größe)$J$JAVA_WORK" "$JAVA_WORK" 97 100
		assert_whole "$name" shape 96
	done
}

@test "each Java gives a 3:1 split under its route" {
	in_case long/java-arm64 java_splits
}

java_calls() {
	assert_share interpreted.folded "$JAVA_ROUTE;Shapes.Cart\.(total|größe)$J;Shapes\.work$J" ";Shapes\.work$J" 99 100
	assert_whole interpreted shape 98
}

@test "so does an interpreter that mostly enters and leaves methods" {
	in_case long/java-arm64 java_calls
}

java_shapes() {
	local down=";Shapes\.throughC$J;Java_Shapes_throughC"
	local up=";jni_CallStaticVoidMethod;([^;]+;)*call_stub$J;Shapes\.calledBack$J"

	assert_share jni.folded "$JAVA_ROOT;Shapes\.jni$J$down$up$down$up$JAVA_WORK" "$JAVA_WORK" 97 100
	assert_share copy.folded "$JAVA_ROOT;Shapes\.copy$J;([^;]+;)*StubRoutines[^;]*$J" '^shape;' 50 100
	assert_share virtual.folded "ForkJoinPool\.runWorker$J;.*;Shapes\.yielder$J$JAVA_WORK" "$JAVA_WORK" 90 100
	assert_share waits.folded "$JAVA_ROOT;Shapes\.waits$J;Shapes\.firstWait$J" ";Shapes\.(first|second)Wait$J" 50 90
}

@test "Java's stacks go through C, stubs, virtual threads and waits" {
	in_case long/java-arm64 java_shapes
}

node_splits() {
	local name

	for name in optimised interpreted baseline; do
		assert_share "$name.folded" "$NODE_ROUTE;total$J;spin$J" ";spin$J" 60 90
		assert_share "$name.folded" "^node;[^[].*$NODE_ROUTE;(total|größe)$J;spin$J" ";spin$J" 97 100
		# That includes the start.
		assert_whole "$name" node 90
	done
}

@test "each of Node's tiers gives a 3:1 split under its route" {
	in_case long/node-arm64 node_splits
}

node_shapes() {
	assert_share shapes.folded ";throughBuiltin$J${C}compare$J;spin$J" ";compare$J;spin" 95 100
	assert_share shapes.folded ";throughCpp$J;.*v8::internal::Json.*;toJSON$J;spin$J" ";toJSON$J;spin" 95 100
	assert_share shapes.folded ";inGenerator$J${C}numbers$J;spin$J" ";numbers$J;spin" 95 100
	assert_share shapes.folded ";matching$J${C}\(regular expression\)$J" ";matching$J" 50 100
	assert_share shapes.folded ";node::Start.*;dive$J.*;dive$J;spin$J" ";dive$J;spin" 95 100
	assert_share shapes.folded "node::worker::Worker::Run.*;线程$J;spin$J" ";线程$J;spin" 95 100
}

@test "Node's stacks go through builtins, C++, generators and workers" {
	in_case long/node-arm64 node_shapes
}
