#!/usr/bin/env bats
# What the timer says beyond hot loops: of flat profiles, of the kernel, and of page walks.

load helpers
load estimate

setup() {
	require_root
	# PostgreSQL's user must be able to reach it.
	FOLDER=$(mktemp -d /tmp/hotmap-test-XXXXXX)
	cd "$FOLDER" || return
}

teardown() {
	stop_background
	rm -rf "$FOLDER"
}

# row_percent PART WHOLE: of the samples in the rows of run.json that meet jq's WHOLE.
row_percent() {
	jq "[.rows[] | select($2)] | ([.[] | select($1).samples] | add // 0) * 100 / (map(.samples) | add)" \
		run.json
}

@test "under a tenth of the samples of clang, sqlite3 and PostgreSQL have no level" {
	for program in clang sqlite3 postgres; do
		"prepare_$program"
		"$HOTMAP" mem --source timer --by function,data -o run.json -- \
			"${AS_USER[@]}" "${COMMAND[@]}" <input >/dev/null
		assert_between "$(row_percent '.level == "unknown" and .op != "none"' true)" 0 9.9
		assert_between "$(row_percent '.level != "unknown"' true)" 10 100
	done
}

@test "the kernel's copies from a large file wait for DRAM" {
	local passes=(large{,,,,,,,}{,,})

	head -c 512M /dev/zero >large
	"$HOTMAP" mem --source timer --by dso -o run.json -- cat "${passes[@]}" >/dev/null
	assert_between "$(row_percent '.level == "DRAM"' '.dso == "[kernel]" and .op != "none"')" 30 100
}

@test "the kernel's data has its type and field, and a small loop of calls finds it cached" {
	"$HOTMAP" mem --source timer -F 4999 --by function,field -o run.json -o run.pb.gz -- \
		python3 -c 'import os, time
zero = os.open("/dev/zero", os.O_RDONLY)
while time.process_time() < 3: [os.read(zero, 1) for _ in range(1000)]'
	"$HOTMAP" report --by function,field -f csv run.pb.gz |
		grep -E '^(vfs_read|rw_verify_area),struct (file\.f_|inode\.i_|super_block\.s_)'
	assert_between "$(row_percent '.level == "cache"' \
		'.level != "unknown" and (.field // "" | test("^struct (file|inode|super_block)"))')" 50 100
}

@test "the head says how much of the CPU time a table leaves out" {
	# By its own clock, it spends a second in a loop, and then as much in reads.
	local load=(python3 -c 'import os, time
zero, place = os.open("/dev/zero", os.O_RDONLY), bytearray(1 << 20)
while time.process_time() < 1: sum(range(100000))
while time.process_time() < 2: os.readv(zero, [place] * 16)')

	left_out() {
		"$HOTMAP" mem --source timer "$@" -o run.txt -o run.pb.gz -- "${load[@]}"
		sed -n '1s/.*leaves out \([0-9]*\)% of the CPU time.*/\1/p' run.txt
	}
	[[ -z $(left_out) && -s run.txt ]]
	assert_between "$(left_out -U)" 40 62
	assert_contains "$(head -n 1 run.txt)" "which is in the kernel"
	assert_contains "$("$HOTMAP" report run.pb.gz)" "$(head -n 1 run.txt)"
}

# Whether huge pages are to be had, and what they gain, depends on the machine.
@test "a random walk is told the size of its pages, and its share of time in page walks" {
	local share pages huge_kib

	for ask in SMALL_PAGES HUGE_PAGES; do
		background env $ask=1 stdbuf -oL "$WORKLOADS/memory" chase 262144 60 >$ask
		wait_until grep -q nodes $ask
		"$HOTMAP" mem --source timer -p "$PID" -d 2 -o run.txt
		huge_kib=$(awk '$1 == "AnonHugePages:" { print $2 }' "/proc/$PID/smaps_rollup")
		stop_background
		cat run.txt
		IFS=$'\t' read -r share pages _ < <(translation_row run.txt '%')
		assert_between "${share%\%}" "$([[ $ask == SMALL_PAGES ]] && echo 1 || echo 0)" 90
		pages=${pages/#small/0} pages=${pages/#huge/100}
		assert_between "${pages%\%*}" $((huge_kib * 100 / 262144 - 15)) $((huge_kib * 100 / 262144 + 15))
	done
}
