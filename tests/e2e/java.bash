# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests use these variables
# What the tests of Java share.

JDKS=$ROOT/build/java
# What the compilers inline varies.
J='_\[[ij]\]'
CUT_OR_UNNAMED='(\[truncated\]|.*\[unknown\])'

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
	remove_own_cgroup
}

# on_java VERSIONS COMMAND...: with $JDK set, and $JAVA as the start of a command.
on_java() {
	local version

	for version in $1; do
		JDK=$JDKS/$version
		JAVA=("$JDK/bin/java" -cp "$JDKS/classes")
		[[ -x ${JAVA[0]} ]] || skip "needs micromamba, to install Java $version"
		echo "Java $version"
		"${@:2}"
	done
}

record() {
	"$HOTMAP" record -o stacks.folded --stats stats "$@" >out
	assert_balanced stats
}

# A run's first JVM may start before BPF has the walk. As hotmap's command, this lets others be the
# first until then, and runs its arguments.
not_first() {
	until "$WORKLOADS/bpf_limits" "$PPID" | grep -q '^walk_at'; do
		((SECONDS < 60)) && "$JDK/bin/java" -version 2>/dev/null || return
	done
	"$JDK/bin/java" -version 2>/dev/null && exec "$@"
}
export -f not_first
export JDK WORKLOADS
NOT_FIRST=(bash -c 'not_first "$@"' -)
