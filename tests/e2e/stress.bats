#!/usr/bin/env bats
# Loads and mishaps that must cost detail at most. With SOAK set, the loads have their full size.
# shellcheck disable=SC2016 # inner shells expand what is in single quotes

load helpers

# The heap of a run that keeps nothing: libraries, stacks and the loaded BPF object.
BARE_MIB=3
FAULTS=(-e page-faults -c 1)

setup() {
	require_root
	mkdir "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
}

teardown() {
	stop_background
	[[ -z ${CGROUP:-} ]] || echo 1 >"$CGROUP/cgroup.kill"
	remove_own_cgroup
}

# size BRIEF FULL
size() {
	if [[ ${SOAK:-} ]]; then echo "$2"; else echo "$1"; fi
}

is_sampling() {
	find "/proc/$1/fd" -lname '*perf_event*' 2>/dev/null | grep -q .
}

# Notes the BPF programs, maps and links that a process holds, for assert_nothing_left.
note_bpf_objects() {
	cat "/proc/$1/fdinfo"/* 2>/dev/null | sed -nE 's/^(prog|map|link)_id:\s*/\1 /p' >>../held
}

# start [WRAPPER...] HOTMAP ARGUMENT...: returns when it samples, with $PROFILER set.
start() {
	background "$@"
	PROFILER=$PID
	wait_until is_sampling "$PROFILER"
	note_bpf_objects "$PROFILER"
}

# A prefix for a command that hotmap starts, which notes hotmap's BPF objects and then runs.
export -f note_bpf_objects
NOTING=(bash -c 'note_bpf_objects $PPID; exec "$@" >../printed' -)

bpf_objects_are_gone() {
	local kind id
	while read -r kind id; do
		! bpftool "$kind" show id "$id" &>/dev/null || return
	done < <(sort -u ../held)
}

# assert_nothing_left FILE...: these are all the files, and the kernel has freed what was noted.
assert_nothing_left() {
	grep -q '^prog' ../held
	grep -q '^map' ../held
	bpftool prog show >/dev/null
	wait_until bpf_objects_are_gone
	diff <(find . -mindepth 1 -printf '%P\n' | sort) <(printf '%s\n' "$@" | grep . | sort)
}

# assert_all_shown FOLDED STATS_JSON
assert_all_shown() {
	assert_balanced "$2"
	jq -e --argjson written "$(samples "$1")" '.shown == $written and .lost == {}' "$2"
}

# within_memory MIB COMMAND OPTION...: runs that hotmap command with --memory, and checks the peak of
# its heap and BPF maps together.
within_memory() {
	"$WORKLOADS/peak_memory" ../peak "$HOTMAP" "$2" --memory "$1M" --stats stats.json "${@:3}" \
		2>../messages
	echo "# --memory $1M: $(<../peak) MiB at the peak" >&3
	assert_between "$(<../peak)" $(($1 / 4)) $(($1 + BARE_MIB))
}

csv_samples() {
	awk -F, -v wanted="${2:-}" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "samples") at = i; next }
		$0 ~ wanted { sum += $at } END { print sum + 0 }' "$1"
}

@test "more distinct stacks than --memory holds" {
	local count
	count=$(size 50000 1000000)
	within_memory "$(size 24 128)" record "${FAULTS[@]}" -o out -- \
		"${NOTING[@]}" "${MANY_STACKS[@]}" "$count"
	assert_contains "$(<../messages)" "raise --memory"
	assert_all_shown out stats.json
	assert_between "$(samples out)" "$count" $((count + 5000))
	assert_between "$(grep -c ';touch 1$' out)" $((count / 20)) $((count - 1))
	assert_nothing_left out stats.json
}

@test "deeply inlined code stays within --memory while it is written" {
	within_memory "$(size 24 128)" record "${FAULTS[@]}" -o out -o out.svg -o out.pb.gz -- \
		"${NOTING[@]}" "$WORKLOADS/many_stacks-inlined" --pause "$(size 20000 1000000)"
	assert_contains "$(<../messages)" "inlined frames"
	assert_all_shown out stats.json
	[[ $(samples out ';low_1_\[i]') == 0 && $(samples out ';zero;top_\[i];') -gt 0 ]]
	"$HOTMAP" report out.pb.gz --focus '^low_1$' -f csv --by process >kept
	[[ $(csv_samples kept) -gt 1000 ]]
	assert_nothing_left out out.svg out.pb.gz kept stats.json
}

@test "one deep stack under many thread names stays within --memory while it is written" {
	local count cut
	count=$(size 2000 20000)
	within_memory "$(size 16 128)" record "${FAULTS[@]}" -o out -- \
		"${NOTING[@]}" "$WORKLOADS/flood" names "$count"
	cut=$(grep -oP '[0-9,]+(?= samples are cut to their leaf)' ../messages | tr -d ,)
	assert_between "$cut" $(($(samples out ';\[truncated\];') - $(jq '[.stacks.incomplete[]] | add // 0' stats.json))) \
		"$(samples out ';\[truncated\];')"
	assert_all_shown out stats.json
	[[ $(samples out ';touch$') == "$count" ]]
	assert_between "$(samples out ';main;rename_often;.*;touch$')" 50 $((count - 1))
	assert_nothing_left out stats.json
}

@test "intervals that are kept for the end stay within --memory" {
	within_memory "$(size 16 128)" record "${FAULTS[@]}" -i 0.02 -o out.pb.gz -o out -- \
		"${NOTING[@]}" "${MANY_STACKS[@]}" "$(size 150000 1000000)"
	assert_contains "$(<../messages)" "put %n in the output's name"
	"$HOTMAP" report out.pb.gz -o kept
	assert_all_shown out stats.json
	assert_all_shown kept stats.json
	assert_nothing_left out out.pb.gz kept stats.json
}

@test "a random walk over 8 GiB, by cache line" {
	within_memory "$(size 16 128)" mem --source faults -c 1 --by cacheline -o out.csv -- \
		"${NOTING[@]}" "$WORKLOADS/flood" walk 8192 "$(size 100000 4000000)"
	assert_contains "$(<../messages)" "raise --memory"
	assert_balanced stats.json
	[[ $(csv_samples out.csv) == "$(jq .taken stats.json)" ]]
	assert_between "$(csv_samples out.csv)" "$(<../printed)" $(($(<../printed) + 5000))
	assert_nothing_left out.csv stats.json
}

@test "a flood of mmap calls, whose sites are tracked" {
	local calls
	calls=$(size 60000 3000000)
	within_memory "$(size 16 128)" mem --source faults -c 1 --by function,data -o out.csv -- \
		"${NOTING[@]}" "$WORKLOADS/flood" mmap "$calls"
	assert_balanced stats.json
	[[ $(csv_samples out.csv '^touch,') == "$calls" ]]
	assert_nothing_left out.csv stats.json
}

@test "thousands of threads" {
	local count
	count=$(size 2000 10000)
	"$HOTMAP" record "${FAULTS[@]}" --by thread -o out --stats stats.json -- \
		"${NOTING[@]}" "$WORKLOADS/threads" . "$count" 0.0001
	assert_all_shown out stats.json
	# Each faults on its new stack, before or after it takes its name.
	assert_between "$(sed -E 's/^[^;]*-([0-9]+)[; ].*/\1/' out | sort -u | wc -l)" \
		$((count * 9 / 10)) $((count + 10))
	assert_nothing_left out stats.json
}

@test "ever-new binaries do not use up the descriptors that outputs need" {
	run prlimit --nofile=100 "$HOTMAP" record -F 999 -i 1 -o '../part-%n' --stats stats.json -- \
		"${NOTING[@]}" "$WORKLOADS/churn" "$(size 2.5 60)" 300 1
	((status == 0))
	assert_contains "$output" "raise 'ulimit -Hn'"
	cat ../part-* >out
	assert_all_shown out stats.json
	assert_nothing_left out stats.json
}

# With --memory 1M it has 64 places, and idle files leave it when over a quarter are taken.
file_table_has_room() {
	local id
	while read -r _ id; do
		if bpftool map show id "$id" 2>/dev/null | grep -q 'name files '; then
			bpftool -j map dump id "$id" | jq -e 'length <= 16'
			return
		fi
	done < <(grep '^map' ../held)
	return 1
}

newcomer_is_named() {
	in_cgroup "$CGROUP" "$WORKLOADS/touch_pages" 100
	grep -q ';main;touch ' out
}

@test "binaries that ran while hotmap was stopped do not fill the table of files for good" {
	local started=0
	own_cgroup
	start "$HOTMAP" record -G "$CGROUP" "${FAULTS[@]}" --memory 1M -i 0.1 -o out --stats stats.json
	wait_until test -e out
	kill -STOP "$PROFILER"
	while ((started < 100)); do
		started=$((started + $(in_cgroup "$CGROUP" "$WORKLOADS/churn" 0.3 1000 1)))
	done
	kill -CONT "$PROFILER"
	wait_until file_table_has_room
	wait_until newcomer_is_named
	kill "$PROFILER"
	wait "$PROFILER"
	assert_all_shown out stats.json
	assert_nothing_left out stats.json
}

is_blocked_in_write() {
	[[ $(cut -d ' ' -f 1 "/proc/$1/syscall") == 1 ]]
}

resident_kib() {
	awk '$1 == "RssAnon:" { print $2 }' "/proc/$1/status"
}

@test "a reader that stalls holds up neither the target nor the counting, and costs no memory" {
	local before count reader
	count=$(size 100000 2000000)
	own_cgroup
	mkfifo ../pipe
	exec {reader}<>../pipe
	start "$HOTMAP" record -G "$CGROUP" "${FAULTS[@]}" --memory 8M -i 0.1 -o ../pipe \
		--stats stats.json
	until is_blocked_in_write "$PROFILER"; do
		in_cgroup "$CGROUP" "$WORKLOADS/many_stacks" 2000
	done
	before=$(resident_kib "$PROFILER")
	# No table is loaded for a new binary meanwhile, so BPF tries to send each of its stacks.
	in_cgroup "$CGROUP" "$WORKLOADS/touch_pages" 1000 $((count / 1000))
	assert_between "$(resident_kib "$PROFILER")" 0 $((before + 2048))
	kill "$PROFILER"
	exec {final}<../pipe {reader}<&-
	cat <&"$final" >out
	wait "$PROFILER"
	assert_all_shown out stats.json
	assert_between "$(samples out '^touch_pages;')" "$count" $((count + 1000))
	assert_nothing_left out stats.json
}

# A command that prints "whole" if nothing has hurt it by the time that ../finish appears.
SURVIVOR=(bash -c 'note_bpf_objects $PPID; echo started >../printed
	until [[ -e ../finish || ! -e ../printed ]]; do "$0" 500; done; echo whole >../printed'
	"$WORKLOADS/many_stacks")

assert_survived() {
	touch ../finish
	wait_until grep -q whole ../printed
}

@test "a reader that closes the pipe ends hotmap with an error, and not the command" {
	"$HOTMAP" record "${FAULTS[@]}" -i 0.1 --stats stats.json -- "${SURVIVOR[@]}" \
		2>../messages 3>&- | head -n 1
	((PIPESTATUS[0] == 1))
	assert_contains "$(<../messages)" "Broken pipe"
	assert_survived
	assert_nothing_left
}

# on_small_disk ARGUMENT...: runs hotmap with 1 MiB at disk/, and copies what it left there to here.
on_small_disk() {
	mkdir ../disk
	unshare --mount bash -c 'mount -t tmpfs -o size=1M none ../disk && "$@"
		status=$?; cp -a ../disk/. .; exit $status' - "$HOTMAP" "$@" 2>../messages 3>&-
}

@test "a full disk leaves no part of a file" {
	run -1 on_small_disk record "${FAULTS[@]}" -o ../disk/out -- \
		"${NOTING[@]}" "${MANY_STACKS[@]}" 20000
	assert_contains "$(<../messages)" "free some space"
	assert_nothing_left
}

@test "a disk that fills leaves whole intervals, and the command" {
	local status=0
	on_small_disk record "${FAULTS[@]}" -i 0.05 -f json -o ../disk/out -- "${SURVIVOR[@]}" ||
		status=$?
	((status == 1))
	assert_contains "$(<../messages)" "free some space"
	assert_survived
	jq -es 'length > 0' out
	assert_nothing_left out
}

@test "SIGKILL at any moment leaves the command, the earlier output, and nothing else" {
	local left round rounds began lifetime_ms
	rounds=$(size 6 50)
	local run=("$HOTMAP" record "${FAULTS[@]}" -o out --stats stats.json -- bash -c
		'note_bpf_objects $PPID; echo >>../started; "$0" 5000 && echo >>../ended'
		"$WORKLOADS/many_stacks")
	began=$(date +%s%3N)
	"${run[@]}"
	lifetime_ms=$(($(date +%s%3N) - began))
	for ((round = 1; round <= rounds; round++)); do
		background "${run[@]}"
		sleep "$((lifetime_ms * round / rounds))e-3"
		note_bpf_objects "$PID"
		kill -KILL "$PID" || true
		wait "$PID" || true
		wait_until cmp -s ../started ../ended
		[[ $(samples out ';touch$') -le 5000 && $(samples out '^many_stacks;') -ge 5000 ]]
		assert_balanced stats.json
	done
	# A kill between link and rename leaves a whole file under its second name.
	for left in .hotmap-*; do
		[[ -e $left ]] || continue
		(($(samples "$left" '^many_stacks;') >= 5000)) || assert_balanced "$left"
		rm "$left"
	done
	assert_nothing_left out stats.json
}

@test "two at once each see every fault, and one's end does not disturb the other" {
	local first rounds
	rounds=$(size 20 1000)
	own_cgroup
	start "$HOTMAP" record -G "$CGROUP" "${FAULTS[@]}" -i 0.1 -o first --stats first.json
	first=$PROFILER
	wait_until test -e first
	"$HOTMAP" record "${FAULTS[@]}" -o second --stats second.json -- "${NOTING[@]}" \
		sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" \
		"$WORKLOADS/touch_pages" 1000 "$rounds"
	in_cgroup "$CGROUP" "$WORKLOADS/touch_pages" 1000 "$rounds"
	kill "$first"
	wait "$first"
	assert_all_shown first first.json
	assert_all_shown second second.json
	[[ $(samples second ';touch$') == $((1000 * rounds)) ]]
	[[ $(samples first ';touch$') == $((2000 * rounds)) ]]
	assert_nothing_left first first.json second second.json
}
