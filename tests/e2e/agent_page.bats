#!/usr/bin/env bats
# The agent's page, on windows that are made beforehand. The agent itself watches an empty cgroup.

load helpers
load agent

setup() {
	agent_setup
	export NODE_PATH=$ROOT/build/web/node_modules
	mkdir -m 700 kept
}

teardown() {
	agent_teardown
}

# No window of its own ends during a test.
serve_kept() {
	start_agent -i 1h --dir kept "$@"
}

# An hour of windows, each of 100 samples. Sets $START.
keep_an_hour() {
	echo 'app;main;work 100' >one.folded
	"$ROOT/build/tests/web/spread_stacks" one.folded 60 60 1 kept
	START=$(("$("$HOTMAP" report kept --intervals -f csv 2>/dev/null | sed -n '2s/\..*//p')" - 60))
}

# data_of QUERY: the page's profile of stacks, as JSON.
data_of() {
	curl -sS --fail-with-body "$URL/$1" | tr -d '\n' | grep -oP 'class="profile">\K[^<]*' | sed -n 1p
}

samples_of() {
	data_of "$1" | jq '.rows.samples | add'
}

@test "the page in Chromium, with a token, and memory from before a restart" {
	keep_an_hour
	mkdir kept/mem
	"$ROOT/build/tests/web/make_profile" shop "kept/mem/$(basename "$(find kept -name '*.pb.gz' | sort | head -1)")"
	echo sesame >token
	serve_kept --token-file token
	URL=$URL START=$START node "$ROOT/tests/web/agent.test.js"
	curl -sSf -o /dev/null -u :sesame "$URL/?profile=memory"
	run -22 curl -sSf -u sesame:wrong "$URL/"
	assert_contains "$output" 401
}

@test "times are read as they are typed, and two pages at once both load" {
	keep_an_hour
	serve_kept
	local minute=$(((START + 1200) / 60 * 60))
	[[ $(samples_of "?since=$(date -ud "@$minute" +%FT%RZ)&until=$((minute + 300))") == 500 ]]
	[[ $(samples_of "?since=$(TZ=UTC-1 date -d "@$minute" +%FT%R+01:00)&until=$((minute + 120))") == 200 ]]
	[[ $(samples_of '?since=+600&until=+780') == 300 && $(samples_of '?until=30m') == 1000 ]]
	curl -sSf "$URL/?from=1h" | grep "'from' in the address changes nothing" >/dev/null

	curl -sSf --parallel --parallel-immediate -o 'page-#1' "$URL/?since=[2-7]h"
	[[ $(grep -l ' 6,000 samples' page-* | wc -l) == 6 ]]
}

@test "more windows and stacks than --memory holds keep a timeline, and every sample" {
	"$ROOT/tests/web/random-stacks" 5000 >many.folded
	"$ROOT/build/tests/web/spread_stacks" many.folded 600 10 20 kept
	"$HOTMAP" report kept -o all.folded -o all.html
	serve_kept --memory 8M
	data_of '?since=24h' >page.json
	[[ $(jq '.rows.samples | add' page.json) == "$(samples all.folded .)" ]]
	assert_between "$(jq '.intervals | length' page.json)" 16 300
	jq -e '.intervals[-1].end - .intervals[0].start == 6000000' page.json
	jq -e '.notes | any(test("Windows are joined"))' page.json
	jq -e '.accounting | test("no-memory")' page.json

	# Those that `report` shows are not joined yet, and a time within them has the same samples.
	[[ $(grep -o '"start":' all.html | wc -l) == 600 ]]
	"$HOTMAP" report kept --since +1000 --until +1100 -o part.folded
	[[ $(samples_of '?since=+1000&until=+1100') == "$(samples part.folded .)" ]]
}
