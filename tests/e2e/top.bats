#!/usr/bin/env bats
# hotmap top, in a tmux of its own. tests/web/make_profile.c has the figures of shop.pb.gz.

load helpers

setup_file() {
	"$ROOT/build/tests/web/make_profile" shop "$BATS_FILE_TMPDIR/shop.pb.gz"
	"$ROOT/build/tests/web/make_profile" names "$BATS_FILE_TMPDIR/names.pb.gz"
}

setup() {
	export LC_ALL=C.UTF-8
	SHOP=$BATS_FILE_TMPDIR/shop.pb.gz
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	if [[ -S socket ]]; then
		screen || true
		term kill-server || true
	fi
	stop_background
}

term() {
	tmux -u -f /dev/null -S socket "$@" 3>&-
}

# start_top ARG...: leaves its id in pid and, once it has ended, its exit status in status, and the
# terminal's modes from before and after it in modes.
start_top() {
	# shellcheck disable=SC2016 # for the inner shells
	term new-session -d -x 120 -y 20 bash -c '
		trap : INT QUIT
		ulimit -c 0
		echo "before top"
		stty -g >modes
		bash -c "echo \$\$ >pid; exec \"\$@\"" - "$@"
		result=$?
		stty -g >>modes
		echo $result >status
		read -r' - "${LAUNCHER[@]}" "$HOTMAP" top "$@"
	wait_until has_started
}

has_started() {
	shows 'q quit' || [[ -s status ]]
}

screen() {
	term capture-pane -p
}

shows() {
	screen | grep -Eq -- "$1"
}

lacks() {
	! shows "$1"
}

first_row_is() {
	screen | sed -n 5p | grep -Eq -- "$1"
}

# type_keys KEY...: tmux types a word that is no key's name letter by letter.
type_keys() {
	term send-keys "$@"
}

# assert_restored STATUS
assert_restored() {
	wait_until test -s status
	[[ $(<status) == "$1" ]] || fail "the status is $(<status), not $1"
	[[ $(uniq modes | wc -l) == 1 ]] || fail "the modes changed: $(<modes)"
	wait_until shows 'before top'
	[[ $(term display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}') == '0 1 0' ]]
}

@test "top follows a command, and opens a function's callers" {
	require_root
	start_top -i 0.2 --window 100 -F 999 -- sh -c "echo noise; $WORKLOADS/split 0.6; exit 3"
	wait_until shows 'target ended'
	first_row_is ' split +leaf$'
	lacks '^noise'
	type_keys Enter
	wait_until shows 'in leaf, by caller'
	assert_between "$(screen | awk '/three_parts/ { print $1 + 0 }')" 65 85
	assert_between "$(screen | awk '/one_part/ { print $1 + 0 }')" 15 35
	type_keys Enter
	wait_until first_row_is '100.0%.* main$'
	type_keys q
	assert_restored 3
	shows 'samples taken'
}

@test "top lists waits by their calls, and by state" {
	require_root
	start_top -i 0.2 --window 100 -e off-cpu --focus ^mixed$ --ignore 'take_lock|slow_request|save_file' \
		--state sleeping -- "$WORKLOADS/waits" mixed 600
	wait_until shows 'target ended'
	first_row_is ' ms +nap \[sleeping\]$'
	type_keys BTab
	wait_until first_row_is '100.0%.* ms +\[sleeping\]$'
}

@test "top shows a running function's source and instructions" {
	require_root
	background "$ROOT/build/views/book" 60
	start_top -i 0.2 --window 100 -F 999 -p "$PID"
	term resize-window -y 100
	wait_until first_row_is ' Book::amend'
	type_keys a
	wait_until shows 'book\.cc:[0-9]+ +orders\[id\] \+= id;'
	shows '0x[0-9a-f]+ +(jne|je) 0x'
	type_keys Escape
	wait_until first_row_is ' Book::amend'
	type_keys i
	wait_until first_row_is ' std::'
}

@test "top goes by periods where they differ" {
	require_recordings
	start_top --input "$SHARED/recordings/sandybridge-stacks.data"
	type_keys Tab
	# By perf report. Its share of the samples is 70.5%.
	wait_until first_row_is '^ +75.1% .*chrome'
}

@test "top pauses, goes on, and forgets what has left its window" {
	require_root
	background "$WORKLOADS/split" 60
	start_top -i 0.1 --window 1 -F 999 -p "$PID"
	wait_until first_row_is 'leaf$'
	type_keys p
	wait_until shows PAUSED
	paused=$(screen)
	kill -STOP "$PID"
	sleep 0.5
	[[ $(screen) == "$paused" ]]
	type_keys p
	wait_until shows 'No samples'
	kill -CONT "$PID"
	wait_until first_row_is 'leaf$'
}

@test "top --mem names data live, and -d ends it" {
	require_root
	start_top --mem --source timer -i 0.2 --window 100 -- "$WORKLOADS/memory" gups 16384 0.5
	wait_until shows 'target ended'
	type_keys BTab
	wait_until shows '\[Data\]'
	shows 'Levels are estimates'
	first_row_is 'array memory\.c:[0-9]+ \(mmap\)$'
	type_keys q
	assert_restored 0

	term kill-server
	rm -f socket status
	background "$WORKLOADS/split" 60
	start_top -d 1 -p "$PID"
	assert_restored 0
}

@test "top sorts, filters, and shows levels and data" {
	start_top --input "$SHOP"
	first_row_is '^ +54.5% .* 54.5% +6,000 +33% +8% +17% +8% +33% +91.8% +123 .*find_item$'
	type_keys s
	wait_until first_row_is '95.5% .*main$'
	type_keys s s
	wait_until first_row_is 'compress$'
	type_keys / COUNT_mx BSpace Enter
	wait_until shows 'only rows with "COUNT_m"'
	first_row_is 'count_miss$'
	lacks find_item

	type_keys s Tab Tab
	wait_until shows '\[Levels\]'
	shows '1,500 +66.7% +3.0% +16 +load +L2$'
	type_keys Down Enter Tab Tab Tab
	wait_until shows '\[Data\]'
	shows 'in DRAM load'
	first_row_is '^ +100.0% .* 2,000 .* items \(heap\)$'
	type_keys Escape
	wait_until shows '18.2% .* load +DRAM$'
}

@test "top saves what is on the screen, and overwrites nothing" {
	start_top --input "$SHOP"
	type_keys / count Enter w rows.txt Enter w part.pb.gz Enter w rows.txt Enter
	wait_until shows 'Not saved: rows.txt is taken'
	[[ $(awk '/%/ { print $NF }' rows.txt | xargs) == 'count_hit count_miss' ]]
	"$HOTMAP" report part.pb.gz -o part.folded
	[[ $(samples part.folded) == 1000 && $(samples part.folded count_) == 1000 ]]

	type_keys w missing/x.svg Enter
	wait_until shows 'Not saved: .*missing/x.svg'
	type_keys w Enter
	wait_until shows 'Saved hotmap-[0-9-]+\.txt'
	cmp hotmap-*.txt rows.txt
}

@test "top survives any size" {
	start_top --input "$SHOP"
	type_keys End
	for size in '1 1' '10 3' '300 80' '50 7'; do
		term resize-window -x "${size% *}" -y "${size#* }"
		type_keys Up Down
	done
	wait_until first_row_is ' report$'
	[[ $(screen | tail -n 1) == 'q quit'* ]]
	term resize-window -x 120 -y 20
	wait_until first_row_is '91.8% .*find_item$'
	[[ $(screen | grep -c 'q quit') == 1 ]]
}

@test "top restores the terminal on every kind of exit" {
	local way
	for way in 'C-c 0' 'TERM 0' 'HUP 0' 'C-\ 131' 'SEGV 139' 'ABRT 134'; do
		start_top --input "$SHOP"
		if [[ $way == C-* ]]; then type_keys "${way% *}"; else kill "-${way% *}" "$(<pid)"; fi
		assert_restored "${way#* }"
		term kill-server
		rm -f socket status
	done
}

@test "top ends when its terminal is gone, even if SIGHUP is ignored" {
	LAUNCHER=(env --ignore-signal=HUP)
	start_top --input "$SHOP"
	term kill-server
	wait_until bash -c "! ps -o stat= -p $(<pid) | grep -qv Z"
}

@test "top keeps names as text, in any locale" {
	start_top --input "$BATS_FILE_TMPDIR/names.pb.gz"
	term resize-window -x 250
	wait_until shows 'find_item</script><img src=x onerror=alert\(1\)>]]><!--&amp:".�\[31m�$'
	[[ $(term capture-pane -pe) != *$'\e[31m'* ]]
	term kill-server
	rm -f socket

	LAUNCHER=(env LC_ALL=C)
	start_top --input "$SHOP"
	wait_until shows 'vSelf'
	shows 'made up \| all processes'
}

@test "top refuses what cannot work, and says what to do" {
	run -1 "$HOTMAP" top --input "$SHOP" </dev/null
	assert_contains "$output" "top needs a terminal"
	run -2 "$HOTMAP" top --input "$SHOP" -p 1
	assert_contains "$output" "takes no other option"
	run -2 "$HOTMAP" top --op load -- true
	assert_contains "$output" "need --mem"
	run -2 "$HOTMAP" top -i 10ms -- true
	assert_contains "$output" "0.1 or more"
	run -1 script -qec "TERM=dumb $HOTMAP top -- touch started" /dev/null
	assert_contains "$output" "try TERM=xterm"
	[[ ! -e started ]]
}
