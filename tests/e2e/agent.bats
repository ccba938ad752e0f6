#!/usr/bin/env bats
# hotmap agent, on a cgroup of our own. With -c 1 on page faults, every count is known beforehand.

load helpers
load agent

PROMETHEUS=$CONSUMERS/prometheus/usr/bin

setup() {
	agent_setup
}

teardown() {
	agent_teardown
}

start_receiver() {
	mkdir -p receiver
	background "$CONSUMERS/pyroscope_mock" receiver "$@" 2>/dev/null
	wait_until test -s receiver/url
	RECEIVER=$(cat receiver/url)
}

status_of() {
	curl -s -o /dev/null -w '%{http_code}' "$@"
}

touched_in() {
	"$HOTMAP" report "$@" 2>/dev/null >report.folded && samples report.folded ';touch$'
}

has_kept() {
	[[ $(touched_in kept) == "$1" ]]
}

@test "windows are kept; report merges a time range, and diff compares two" {
	start_agent --dir kept -i 0.2
	fault 1000
	next_window
	local between
	between=$(date +%FT%T.%3N%:z)
	next_window
	fault 3000
	stop_agent
	[[ $(touched_in kept) == 4000 && $(touched_in kept --since 10m --until now) == 4000 ]]
	[[ $(touched_in kept --until "$between") == 1000 && $(touched_in kept --since "$between") == 3000 ]]
	"$HOTMAP" diff -f csv "kept@..$between" "kept@$between.." | grep -E '(^|,)touch,(.*,)?1000,(.*,)?3000,'
	"$HOTMAP" diff -f json --before "kept@..$between" --after "kept@$between.." |
		jq -e '.base == "share" and any(.rows[]; .function == "touch" and .after_samples == 3000)'
	[[ $(touched_in kept --until "$(date -d "$between" +%s.%3N)") == 1000 ]]
	# In this zone it is now between noon and 13:00.
	[[ $(TZ=UTC$((10#$(date -u +%H) - 12)) touched_in kept --since 9:00 --until 15:00) == 4000 ]]
	run -1 "$HOTMAP" report kept --until 1h
	assert_contains "$output" "widen --since"
	run -2 "$HOTMAP" report kept --since 5m --until 10m
}

@test "--mem keeps memory profiles beside the stacks, for a command too" {
	"$HOTMAP" agent --dir kept -e page-faults -c 1 --mem --source faults -- "$WORKLOADS/touch_pages" 700
	[[ $(touched_in kept) == 700 ]]
	"$HOTMAP" report kept/mem --by function -f csv | grep '^touch,unknown,unknown,700,'
}

# events_added OPTION...: sets $ADDED to the perf events that --mem adds to an agent, for each CPU.
events_added() {
	local counts=() memory
	for memory in '' '--mem --source timer'; do
		: >log
		# shellcheck disable=SC2086
		background "$HOTMAP" agent -G "$CGROUP" --listen 127.0.0.1:0 $memory "$@" 2>log
		wait_until grep -q serving log
		counts+=("$(find "/proc/$PID/fd" -lname '*perf_event*' | wc -l)")
		kill "$PID"
		wait "$PID"
	done
	ADDED=$(((counts[1] - counts[0]) / $(getconf _NPROCESSORS_ONLN)))
}

@test "stacks and memory share one timer if their rates are the same" {
	events_added -e cpu-clock
	((ADDED == 0))
	events_added -e cpu-clock -F 49
	((ADDED == 1))
	events_added -e cpu-clock:k
	((ADDED == 1))
}

@test "a shared timer gives memory each sample, and --op takes none from the stacks" {
	local load=(sh -c "$WORKLOADS/touch_pages 2000 20; $WORKLOADS/memory chase 4096 0.5 >/dev/null")
	local op in_kernel
	for op in load store; do
		"$HOTMAP" agent --dir $op -e cpu-clock --mem --source timer --op $op -- "${load[@]}"
		"$HOTMAP" report $op -o $op.folded --stats stacks.json
		"$HOTMAP" report $op/mem -o $op.mem.folded --stats memory.json
		assert_balanced stacks.json
		assert_balanced memory.json
		in_kernel=$(samples $op.folded '_\[k\]$')
		((in_kernel > 0 && $(jq .taken memory.json) == $(jq .shown stacks.json)))
		assert_between "$(samples $op.folded ';chase$')" 20 100
	done
	grep -v '_\[k\]' load.mem.folded >user.folded
	assert_share user.folded ';chase;' . 80 100
	[[ $(samples store.mem.folded ';chase;') == 0 ]]
}

@test "it prunes by age and by size, and deletes only what it wrote" {
	mkdir kept
	local theirs=(notes.txt old.pb.gz hotmap-20200101T000000.000Z-1000ms.pb.gz.bak hotmap-1.pb.gz)
	(cd kept && touch -d 2020-01-01 "${theirs[@]}" && ln -s notes.txt hotmap-20200101T000000.000Z-1000ms.pb.gz)

	start_agent --dir kept -i 0.1 --keep 0.5
	next_window 12
	run -1 "$HOTMAP" agent -G "$CGROUP" --dir kept
	assert_contains "$output" "another agent"
	stop_agent
	assert_between "$(find kept -type f -name 'hotmap-*ms.pb.gz' | wc -l)" 1 8

	start_agent --dir kept -i 0.1 --keep-size 2K
	next_window 12
	stop_agent
	assert_between "$(find kept -type f -name 'hotmap-*ms.pb.gz' -exec cat {} + | wc -c)" 1000 2048
	(cd kept && ls "${theirs[@]}" hotmap-20200101T000000.000Z-1000ms.pb.gz)
}

@test "Prometheus scrapes it and gives the right count, with the cgroup's labels" {
	local id pod=0f3c1a2b_4d5e_6f70_8192_a3b4c5d6e7f8
	id=$(printf 'ab%.0s' {1..32})
	local container=$CGROUP/kubelet.service/kubepods-burstable-pod$pod.slice/cri-containerd-$id.scope
	mkdir -p "$container" "$CGROUP/"'odd"name\x'
	start_agent -i 0.2 --mem --source faults --label 'zone=a "b"'
	fault 5000 "$container"
	fault 10 "$CGROUP/"'odd"name\x'
	next_window 4
	curl -sS "$URL/metrics" >metrics.txt
	run -0 "$PROMETHEUS/promtool" check metrics <metrics.txt
	[[ -z $output && $(grep -vc -e '^#' -e '^hotmap_' metrics.txt) == 0 ]]
	grep -F 'zone="a \"b\""' metrics.txt

	cat >prometheus.yml <<-END
		global: {scrape_interval: 1s}
		scrape_configs: [{job_name: hotmap, static_configs: [{targets: ["${URL#http://}"]}]}]
	END
	background "$PROMETHEUS/prometheus" --config.file prometheus.yml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:0 2>prometheus.log
	wait_until grep -q 'Listening on' prometheus.log
	ask() {
		curl -s "$(grep 'Listening on' prometheus.log | grep -oE '127.0.0.1:[0-9]+')/api/v1/query" \
			--data-urlencode "query=$1" | jq -er '.data.result[0].value[1]'
	}
	wait_until ask hotmap_samples_total 2>/dev/null
	# Starting the program takes some faults too.
	assert_between "$(ask "hotmap_samples_total{profile=\"stacks\", unit=\"kubelet.service\",
		container_id=\"$id\", pod_uid=\"${pod//_/-}\"}")" 5000 5400
	[[ $(ask 'sum(hotmap_memory_samples_total{source="faults"})') == "$(ask 'hotmap_samples_taken_total{profile="memory"}')" ]]
}

@test "however many cgroups there are, the series are bounded" {
	start_agent -i 0.2
	local i
	for ((i = 0; i < 230; i++)); do
		mkdir "$CGROUP/$i"
		fault 1 "$CGROUP/$i"
	done
	next_window
	[[ $(curl -sS "$URL/metrics" | grep -c '^hotmap_samples_total') == 201 ]]
	[[ $(metric samples_total) == "$(metric samples_taken_total)" ]]
}

@test "pprof fetches the next seconds, and the window still has them" {
	start_agent --dir kept -i 60
	fault 100
	"$CONSUMERS/pprof" -top -symbolize=none "$URL/debug/pprof/profile?seconds=3" >top 2>pprof.log 3>&- &
	local fetch=$!
	# The start of an order is the first thing to bring samples into the metrics.
	wait_until metric_reaches samples_total 100
	fault 2000
	wait "$fetch"
	grep -E '^ +2000 .* touch$' top || fail "$(cat top pprof.log)"
	stop_agent
	[[ $(touched_in kept) == 2100 && $(find kept -name '*.pb.gz' | wc -l) == 1 ]]
}

@test "--off-cpu keeps, serves and pushes waits beside samples, and counts run-queue time" {
	start_receiver
	start_agent --off-cpu --dir kept -i 0.5 --push "$RECEIVER"
	fault 100
	# Two threads on one CPU: one of them is always in the queue.
	in_cgroup "$CGROUP" taskset -c "$(grep -oP '^Cpus_allowed_list:\s*\K\d+' /proc/self/status)" \
		"$WORKLOADS/waits" busy 1000 2 >truth
	next_window
	local queued
	queued=$(awk '$2 == "queued" { sum += $3 / 1e9 } END { print sum }' truth)
	assert_between "$(awk "BEGIN { print $(metric "run_queue_seconds_total.*${CGROUP##*/}") / $queued }")" 0.95 1.5
	curl -sS "$URL/metrics" | "$PROMETHEUS/promtool" check metrics
	curl -sSf "$URL/?profile=waits" | grep '"title":"Where threads wait"' >/dev/null

	background in_cgroup "$CGROUP" sleep 3
	curl -sSf -o live.pb.gz "$URL/debug/pprof/profile?seconds=1&profile=waits"
	"$CONSUMERS/pprof" -top -symbolize=none live.pb.gz | grep -E '^ +[0-9.]+m?s .* \[sleeping\]$'
	wait "$PID"
	wait_until received 'map(.types | join(" ")) | any(test("waits")) and any(test("page_faults")) and
		all(test("waits") != test("page_faults"))'
	stop_agent
	[[ $(touched_in kept) == 100 ]]
	"$HOTMAP" report kept -e off-cpu >waits.folded
	assert_between "$(samples waits.folded '^sleep;.*\[sleeping\]$')" 2990000 6000000
}

@test "--off-cpu alone keeps the default event" {
	"$HOTMAP" agent --off-cpu --dir kept -- "$WORKLOADS/waits" mixed 300
	"$HOTMAP" report kept -f json | jq -e '.events | map(.name) | length == 2 and .[1] == "off-cpu"'
}

@test "the page shows the chosen time, with or without a folder" {
	start_agent -i 0.2
	fault 1234
	next_window
	curl -sS -D headers "$URL/" | grep -c touch_pages
	grep -i "^content-security-policy: default-src 'none'" headers
	run -1 grep -c touch_pages <(curl -sS "$URL/?since=2h&until=1h")
	[[ $(status_of "$URL/?since=yesterdayish") == 400 && $(status_of "$URL/?profile=memory") == 400 ]]
}

@test "a foreign Host, a wrong token, another method and a file's name are refused" {
	printf '\xef\xbb\xbf# for Prometheus\r\n\r\nsesame\r\n' >token
	start_agent --dir kept -i 0.2 --token-file token
	local allowed=(-H 'Authorization: Bearer sesame')
	[[ $(status_of "${allowed[@]}" "$URL/metrics") == 200 && $(status_of "$URL/healthz") == 200 ]]
	[[ $(status_of "$URL/metrics") == 401 && $(status_of -H 'Authorization: Bearer sesam' "$URL/") == 401 ]]
	[[ $(status_of "${allowed[@]}" -H 'Host: localhost:1' "$URL/metrics") == 200 ]]
	local host
	for host in example.test 127.0.0.1.example.test localhost@example.test ''; do
		[[ $(status_of "${allowed[@]}" -H "Host: $host" "$URL/metrics") == 40[03] ]]
	done
	[[ $(status_of "${allowed[@]}" -d x "$URL/metrics") == 405 ]]
	[[ $(status_of "${allowed[@]}" --path-as-is "$URL/../token") == 404 ]]
	[[ $(status_of "${allowed[@]}" "$URL/debug/pprof/profile?seconds=99999") == 400 ]]
}

@test "what cannot work is refused at the start" {
	refused() {
		run "-$1" "$HOTMAP" agent -G "$CGROUP" "${@:3}"
		assert_contains "$output" "$2"
	}
	printf 'one\ntwo\n' >two-lines
	echo user:password >credentials
	refused 2 "give --dir, --listen, --push or --otlp"
	refused 2 "give --token-file" --listen 0.0.0.0:0
	refused 2 "address and port" --listen 127.0.0.1
	refused 1 "only line" --listen 127.0.0.1:0 --token-file two-lines
	refused 1 "cannot keep profiles" --dir two-lines/below
	refused 2 "--push-credentials" --push http://user:password@127.0.0.1:1
	refused 2 "in the clear" --push http://pyroscope.invalid --push-credentials credentials
	refused 2 "--push-tenant" --push http://127.0.0.1:1 --push-tenant $'a\r\nb: c'
	refused 2 "none of" --dir kept --label 'a=b},c=d'
	refused 2 "give --mem too" --dir kept --heap
}

@test "with only a folder it opens no socket" {
	background "$HOTMAP" agent -G "$CGROUP" --dir kept -i 0.1
	wait_until compgen -G 'kept/*.pb.gz'
	[[ -z $(find "/proc/$PID/fd" -lname 'socket:*') ]]
}

@test "slow, oversized and malformed requests, and 100 clients at once, lose no sample" {
	start_agent --dir kept -i 0.2
	local port=${URL##*:} i fd clients=()
	for ((i = 0; i < 20; i++)); do
		exec {fd}<>"/dev/tcp/127.0.0.1/$port"
		if ((i % 2)); then printf 'GET /metr'; else printf '\x00\xff junk\r\n\r\n'; fi >&"$fd"
	done
	for ((i = 0; i < 25; i++)); do
		clients+=("$URL/metrics" "$URL/healthz" "$URL/" "$URL/debug/pprof/profile?seconds=1")
	done
	curl -s --parallel --parallel-immediate --parallel-max 100 -w '%{stderr}%{http_code}\n' \
		--no-progress-meter "${clients[@]}" >/dev/null 2>codes 3>&- &
	local crowd=$!
	for ((i = 0; i < 10; i++)); do
		fault 2000
		[[ $(status_of -H "Padding: $(printf '%060000d' 0)" "$URL/metrics") == @(431|000) ]]
	done
	wait "$crowd"
	[[ $(grep -cxE '200|503' codes) == 100 && $(grep -cx 200 codes) -ge 55 ]]
	stop_agent
	[[ $(touched_in kept) == 20000 ]]
}

@test "every finished window arrives, through an outage, a kill, 429 and 500" {
	start_receiver
	local options=(--dir kept -i 0.1 --push "$RECEIVER") i
	echo down >receiver/status
	start_agent "${options[@]}"
	for ((i = 0; i < 10; i++)); do
		fault 100
		wait_until has_kept $((100 * (i + 1)))
	done
	echo 429 >receiver/status
	stop_agent KILL

	start_agent "${options[@]}"
	fault 100
	wait_until received 'any(.status == 429)'
	echo 500 >receiver/status
	wait_until received 'any(.status == 500)'
	rm receiver/status
	wait_until received 'any(.status == 200)'
	stop_agent

	"$HOTMAP" report kept --stats stats.json >/dev/null
	received "map(select(.status == 200)) | (map(.samples) | add) == $(jq .shown stats.json) and
		(map(.start_ms) | length >= 10 and . == unique)" || fail "$(cat stats.json receiver/requests)"
	[[ -z $(find kept -name '*.unsent') ]]
}

@test "a window that always gets 500 holds up no other, and still waits" {
	start_receiver
	touch receiver/fail-large
	start_agent --dir kept -i 0.5 --push "$RECEIVER"
	fault 2100
	wait_until received 'any(.status == 500)'
	fault 100
	# shellcheck disable=SC2016
	wait_until received 'map(select(.status == 500))[0].start_ms as $failing |
		any(.status == 200 and .start_ms > $failing and .samples >= 100)'
	rm receiver/fail-large
	wait_until received 'any(.status == 200 and .samples > 1000)'
}

@test "a window that always gets 500 is told of once, and the last window goes past it" {
	start_receiver
	touch receiver/fail-large
	start_agent -i 0.5 --push "$RECEIVER"
	fault 2100
	wait_until received 'any(.status == 500)'
	fault 100
	wait_until grep -q 'works again' log
	fault 100
	next_window 3
	fault 700
	stop_agent
	received 'map(select(.status == 200) | .samples) | add >= 900'
	(($(grep -c 'answered 500' log) == 1))
}

@test "a push has its labels, tenant and credentials, over verified TLS" {
	start_receiver tls
	echo user:password >credentials
	local options=(--dir kept -i 0.2 --mem --source faults --push "$RECEIVER/" --label zone=a\&b
		--push-credentials credentials --push-tenant team-1)
	start_agent "${options[@]}"
	fault 100
	wait_until grep -q 'cannot push.*certificate' log
	stop_agent
	[[ ! -s receiver/requests ]]

	start_agent "${options[@]}" --push-ca receiver/ca.pem
	wait_until received 'map(.name | split("{")[0]) | unique == ["hotmap", "hotmap.memory"]'
	received "all(.status == 200 and .tenant == \"team-1\" and
		.authorization == \"Basic $(printf user:password | base64)\" and
		(.name | endswith(\"{host=$HOSTNAME,zone=a&b}\")) and
		(.labels.cgroup[0] | endswith(\"${CGROUP##*/}\")) and .labels.process != null)"
}

@test "a window above Pyroscope's limits goes in parts; one that it rejects is not sent again" {
	start_receiver
	start_agent --dir kept -i 600 --push "$RECEIVER"
	in_cgroup "$CGROUP" "${MANY_STACKS[@]}" 40000
	stop_agent
	start_agent --dir kept -i 0.1 --push "$RECEIVER"
	wait_until received 'map(.samples) | add >= 40000'
	received 'length >= 2 and all(.status == 200)' || fail "$(cat log receiver/requests)"

	echo invalid_argument >receiver/status
	fault 100
	wait_until metric_reaches 'pushes_total.outcome="rejected"' 1
	[[ $(metric 'pushes_total.outcome="retried"') == 0 ]]
}

@test "a window outlasts the errors of Pyroscope's back end, which it answers with 422" {
	start_receiver
	echo resource_exhausted >receiver/status
	start_agent --dir kept -i 0.1 --push "$RECEIVER"
	fault 100
	wait_until received 'any(.problem | startswith("resource_exhausted"))'
	echo internal >receiver/status
	wait_until received 'any(.problem | startswith("internal"))'
	rm receiver/status
	wait_until metric_reaches 'pushes_total.outcome="sent"' "$(metric windows_total)"
	[[ $(metric 'pushes_total.outcome="rejected"') == 0 ]]
	# shellcheck disable=SC2016
	wait_until received '.[0].start_ms as $first | any(.status == 200 and .start_ms == $first)'
}

@test "after SIGKILL at any moment every stored file opens" {
	background in_cgroup "$CGROUP" timeout 60 "$WORKLOADS/touch_pages" 100 100000000
	local round
	RANDOM=1
	for ((round = 0; round < 8; round++)); do
		start_agent --dir kept -i 0.02 -c 50
		sleep "0.$((100 + RANDOM % 300))"
		stop_agent KILL
	done
	echo 1 >"$CGROUP/cgroup.kill"
	assert_between "$(touched_in kept)" 1 100000000
	[[ -z $(find kept -type f ! -name 'hotmap-*ms.pb.gz') ]]
}

# start_on_small_disk SIZE OPTION...: sets $SMALL to the agent's folder, which only it has mounted.
start_on_small_disk() {
	mkdir small
	printf '#!/bin/sh\nmount -t tmpfs -o size=%s none small && exec %q "$@"\n' "$1" "$HOTMAP" >inner
	printf '#!/bin/sh\nexec unshare --mount sh inner "$@"\n' >wrapped
	chmod +x wrapped
	HOTMAP=./wrapped start_agent --dir small "${@:2}"
	SMALL=/proc/$AGENT/root$PWD/small
}

@test "a disk that others have filled costs counted windows, and the agent goes on" {
	start_on_small_disk 256k -i 0.1
	kill -STOP "$AGENT"
	wait_until grep -q '^State:.T' "/proc/$AGENT/status"
	rm -f "$SMALL"/*.pb.gz
	run ! dd if=/dev/zero of="$SMALL/filler" bs=4k
	kill -CONT "$AGENT"
	wait_until metric_reaches 'windows_total.outcome="write-failed"' 3
	grep 'No space left' log
	rm "$SMALL/filler"
	wait_until metric_reaches 'windows_total.outcome="saved"' $(($(metric 'windows_total.outcome="saved"') + 2))
}

@test "a disk that its own windows fill keeps the newest" {
	start_on_small_disk 32k -i 0.1
	next_window 1
	local first=("$SMALL"/*.pb.gz)
	next_window 10
	[[ ! -e ${first[0]} && $(metric 'windows_total.outcome="write-failed"') == 0 ]]
	assert_between "$(find "$SMALL" -name '*.pb.gz' | wc -l)" 6 8
	grep 'oldest windows make room' log
}

@test "the page shows many windows with the same stacks, and names one that is damaged" {
	"$HOTMAP" record -e page-faults -c 1 -o window.pb.gz -- "$WORKLOADS/many_stacks" 2000
	mkdir -m 700 kept
	local i name
	for ((i = 1; i <= 400; i++)); do
		TZ=UTC printf -v name 'hotmap-%(%Y%m%dT%H%M%S)T.000Z-10000ms.pb.gz' $((EPOCHSECONDS - 10 * i))
		cp window.pb.gz "kept/$name"
	done
	truncate -s 100 "kept/$name"
	start_agent --dir kept
	curl -sS --fail-with-body -o page.html "$URL/?since=24h"
	grep -q "Left out $name: its gzip data is cut off" page.html
}

@test "a folder that is deleted or moved away is made again, and still pruned" {
	start_agent --dir kept -i 0.1 --keep-size 2 --mem --source faults
	next_window
	mv kept moved
	next_window 4
	rm -r kept/mem || rm -r kept/mem
	next_window 8
	stop_agent
	[[ $(find kept -maxdepth 1 -type f | wc -l) == 1 && $(find kept/mem -type f | wc -l) == 1 ]]
}

@test "a push to loopback never goes through a proxy" {
	mkdir proxy
	background "$CONSUMERS/pyroscope_mock" proxy 2>/dev/null
	wait_until test -s proxy/url
	start_receiver
	echo user:password >credentials
	http_proxy=$(cat proxy/url) no_proxy='' NO_PROXY='' "$HOTMAP" agent -e page-faults -c 1 \
		--push "$RECEIVER" --push-credentials credentials -- "$WORKLOADS/touch_pages" 100
	[[ ! -s proxy/requests ]]
	received 'length > 0'
}

@test "a hangup saves the open window, and is ignored under nohup" {
	# The tests themselves may run under nohup.
	printf '#!/bin/sh\nexec env --default-signal=HUP %q "$@"\n' "$HOTMAP" >attached
	chmod +x attached
	HOTMAP=./attached start_agent --dir kept -i 600
	[[ $(status_of "$URL/?since=5m&until=10m") == 400 ]]
	fault 100
	stop_agent HUP
	[[ $(touched_in kept) == 100 ]]

	trap '' HUP
	start_agent -i 0.1
	kill -HUP "$AGENT"
	next_window
}
