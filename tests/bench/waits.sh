#!/bin/bash
# How much the scheduler's hooks slow a pipe ping-pong, inside and outside the target, and pgbench.
# Each tool's run stands between two runs alone. docs/waits.md has the method.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=common.bash
. "$here/common.bash"

ROUNDS=$((3 * ROUNDS))
PATH=$PATH:/usr/sbin:$(echo /usr/lib/postgresql/*/bin)

# Each load prints how much work it did in a fixed time.
ping_pong() {
	"${ENTER[@]}" taskset -c "$TARGET_CPU" "$WORKLOADS/waits" ping-pong 700 | awk '$2 == "rounds" { print $3 }'
}

outside() {
	taskset -c "$TARGET_CPU" "$WORKLOADS/waits" ping-pong 700 | awk '$2 == "rounds" { print $3 }'
}

database() {
	pgbench -h "$SCRATCH/pg" -U postgres -n -S -M prepared -c 8 -j 2 -T 2 postgres | awk '$1 == "tps" { print $3 }'
}

start_database() {
	chmod a+x "$SCRATCH"
	install -d -o nobody pg
	runuser -u nobody -- initdb -A trust -U postgres -N -D pg/data >/dev/null
	"${ENTER[@]}" runuser -u nobody -- pg_ctl -s -w -D pg/data -l pg/log -o "-k $SCRATCH/pg -h '' -F" start
	pgbench -h "$SCRATCH/pg" -U postgres -q -i -s 2 postgres 2>/dev/null
}

# Each tool runs the command that follows it, and watches our cgroup.
tool_hotmap() {
	"$HOTMAP" record -e off-cpu -G "$CGROUP" -o /dev/null -- "$@" 2>log
}

tool_wakers() {
	"$HOTMAP" record -e off-cpu --wakers -G "$CGROUP" -o /dev/null -- "$@" 2>log
}

tool_perf() {
	perf record -q -B -N --off-cpu -e dummy -g -a -G "${CGROUP#"$(findmnt -nf -t cgroup2 -o TARGET)"}" \
		-o perf.data -- "$@" 2>log
}

# offcputime watches one process. So this starts the ping-pong stopped, and lets it go once that is ready.
offcputime_ping_pong() {
	local target tool
	# shellcheck disable=SC2016 # for the inner shell
	taskset -c "$TARGET_CPU" sh -c 'kill -STOP $$ && exec "$0" ping-pong 700' "$WORKLOADS/waits" >said &
	target=$!
	offcputime -p $target >stacks 2>log &
	tool=$!
	until grep -q nanosleep "/proc/$tool/wchan"; do sleep 0.05; done
	kill -CONT $target
	wait $target
	kill -INT $tool
	wait $tool
	awk '$2 == "rounds" { print $3 }' said
}

work_under() {
	if [[ $1 == offcputime ]]; then
		offcputime_ping_pong
	else
		"tool_$1" bash -c "$(declare -p ENTER TARGET_CPU WORKLOADS SCRATCH; declare -f "$2"); $2 >work"
		cat work
	fi
}

# compare LOAD TOOL...: leaves each round's slowdown, in percent, in LOAD-TOOL.
compare() {
	local load=$1 round tool before during after
	after=$("$load")
	for ((round = 0; round < ROUNDS; round++)); do
		for tool in "${@:2}"; do
			before=$after
			during=$(work_under "$tool" "$load")
			after=$("$load")
			calc "100 * (($before + $after) / 2 / $during - 1)" '%.2f\n' >>"$load-$tool"
		done
	done
	for tool in "${@:2}"; do
		spread <"$load-$tool" | xargs printf "| $load | $tool | %.1f%% | %.1f to %.1f |\n"
	done
}

peers=()
! command -v offcputime >/dev/null || peers+=(offcputime)
if tool_perf true && ! grep -q 'BUILD_BPF_SKEL' log; then
	peers+=(perf)
else
	echo "This perf has no --off-cpu." >&2
fi

printf '\nTime for the same work, against the load alone; %d rounds\n\n' $ROUNDS
printf '| Load | Tool | Slowed by | Range |\n|---|---|--:|--:|\n'
compare ping_pong hotmap wakers "${peers[@]}"
compare outside hotmap
start_database
compare database hotmap
echo
[[ ! -f ping_pong-offcputime ]] ||
	target "the ping-pong's slowdown, %" "$(median <ping_pong-hotmap)" "$(median <ping_pong-offcputime)"
target "pgbench's slowdown, %" "$(median <database-hotmap)" 3
target "the slowdown of a ping-pong outside the target, %" "$(median <outside-hotmap)" 3
