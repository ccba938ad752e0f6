#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets $stderr
# A stripped program's profile, before and after it is named by build ID. The programs take the same
# page faults on every run, so whole texts are compared.

load helpers

setup() {
	require_root
	PROGRAMS=$ROOT/build/names
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

# record_twins BUILD: full/app and bare/app, each recorded into FOLDER.pb.gz.
record_twins() {
	local twin
	mkdir -p full bare
	cp "$PROGRAMS/twins-$1" full/app
	strip -o bare/app full/app
	for twin in full bare; do
		GODEBUG=asyncpreemptoff=1 "$HOTMAP" record -e page-faults -c 1 -U -o $twin.pb.gz -- $twin/app
	done
}

# measured ARGUMENT...: the folded stacks that every run has.
measured() {
	"$HOTMAP" report "$@" | grep -E 'measured;[^;]*(small|large)' | sort
}

# Of folded text: "LEAF COUNT" for the two functions that fault.
leaves() {
	sed -nE 's/.*measured;[^;]*(small|large) /\1 /p' | sort
}

assert_named_like_twin() {
	measured full.pb.gz >expected
	assert_between "$(samples expected 'touch_\[i\]')" 400 400
	measured "$@" | diff expected -
}

# assert_unnamed NOTICE ARGUMENT...: it changes no frame, and says why in one line.
assert_unnamed() {
	run -0 --separate-stderr "$HOTMAP" report bare.pb.gz --offsets "${@:2}"
	diff <("$HOTMAP" report bare.pb.gz --offsets) - <<<"$output"
	assert_contains "$stderr" "$1"
	assert_between "$(grep -cE 'is not used|named nothing' <<<"$stderr")" 1 1
}

build_id() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# overwrite FILE SECTION: fills the start of the section with ones.
overwrite() {
	local offset
	offset=$(objdump -h "$1" | awk -v name="$2" '$2 == name { print $6 }')
	head -c 64 /dev/zero | tr '\0' '\377' | dd of="$1" bs=1 seek=$((16#$offset)) conv=notrunc status=none
}

@test "stripped functions have their twins' counts, and naming later gives the twin's text" {
	local build
	for build in gcc clang fixed rust go; do
		record_twins "$build"
		nm -C full/app | sed -nE 's/^0*([0-9a-f]+) [tT] (.*(measured|small|large))$/s|\\[app+0x\1\\]|\2|/p' >names.sed
		"$HOTMAP" report bare.pb.gz --offsets --inlines none >bare.folded
		# Go's own table survives stripping.
		[[ $build == go ]] || assert_between "$(samples bare.folded measured)" 0 0
		diff <(sed -f names.sed bare.folded | leaves) <(printf 'large 300\nsmall 100\n')
		diff <(sed -f names.sed bare.folded | leaves) <(measured full.pb.gz --inlines none | leaves)
		assert_named_like_twin bare.pb.gz --debug-file full/app
	done
}

@test "a debug file alone gives names and lines, from each place under --symfs" {
	local build id place
	for build in fixed clang; do
		record_twins "$build"
		objcopy --only-keep-debug full/app app.debug
		id=$(build_id full/app)
		assert_named_like_twin bare.pb.gz --debug-file app.debug
		for place in "$PWD/bare/app.debug" "usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" \
			".build-id/${id:0:2}/${id:2}.debug" any-name; do
			rm -rf symfs
			install -D app.debug "symfs/$place"
			assert_named_like_twin bare.pb.gz --symfs symfs
		done
	done
	"$HOTMAP" report bare.pb.gz --debug-file app.debug --focus measured -f table --by line >rows
	grep -E "twins\.c:$(grep -n 'the faulting line' "$ROOT/tests/workloads/names/twins.c" | cut -d: -f1)" rows
}

@test "later names last in a saved profile, and serve diff" {
	record_twins gcc
	"$HOTMAP" report bare.pb.gz --debug-file full/app -o named.pb.gz
	assert_named_like_twin named.pb.gz
	"$HOTMAP" diff bare.pb.gz full.pb.gz --debug-file full/app -f csv >changes
	grep -q touch changes
	run -1 grep -F '[app' changes
}

@test "the source and instructions of a function come with its name" {
	record_twins gcc
	"$HOTMAP" mem --source faults -c 1 -o memory.pb.gz -- bare/app
	"$HOTMAP" report memory.pb.gz -o before.pb.gz
	"$HOTMAP" report memory.pb.gz --debug-file full/app -o after.pb.gz
	run -1 zgrep -q 'the faulting line' before.pb.gz
	zgrep -q 'the faulting line' after.pb.gz
}

@test "a perf.data whose program is gone is named, without a notice" {
	cp "$PROGRAMS/twins-gcc" app
	perf record -q -N -e page-faults:u -c 1 -o perf.data ./app
	rm app
	run -0 --separate-stderr "$HOTMAP" report perf.data --debug-file "$PROGRAMS/twins-gcc" -o out.folded
	assert_between "$(samples out.folded ';large;touch_')" 303 303
	[[ $stderr != *'no names'* ]]
}

@test "the agent's windows are named" {
	strip -o app "$PROGRAMS/nested-bfd"
	"$HOTMAP" agent --dir windows -i 1 -F 999 -- ./app 1200
	"$HOTMAP" report windows --debug-file "$PROGRAMS/nested-bfd" >out
	assert_share out ';main;hot_outer;inlined_middle_\[i\];inlined_inner_\[i\]' '' 80 100
}

@test "a file of another build is never used, and gets one notice" {
	record_twins gcc
	# The same code and the same symbols, under another ID.
	objcopy --dump-section .note.gnu.build-id=note full/app
	printf 'else' | dd of=note bs=1 seek=16 conv=notrunc status=none
	mkdir other
	objcopy --update-section .note.gnu.build-id=note full/app other/app
	assert_unnamed "its build ID is $(build_id other/app)" --debug-file other/app
	assert_unnamed "the profile's is $(build_id full/app)" --symfs other
	assert_unnamed 'it has no build ID' --debug-file "$PROGRAMS/nested-no-id"
	mkdir empty
	assert_unnamed '--symfs named nothing' --symfs empty
}

@test "a damaged debug file gets one notice" {
	record_twins gcc
	objcopy --only-keep-debug full/app app.debug
	head -c 3000 app.debug >cut.debug
	assert_unnamed 'cut.debug is not used' --debug-file cut.debug
	echo text >text.debug
	assert_unnamed 'text.debug is not used' --debug-file text.debug
	overwrite app.debug .debug_info
	assert_unnamed 'its DWARF is unreadable' --debug-file app.debug

	run -2 "$HOTMAP" report bare.pb.gz --debug-file absent
	assert_contains "$output" 'cannot read absent'
	run -2 "$HOTMAP" report bare.pb.gz --debug-file full
	assert_contains "$output" 'a folder goes with --symfs'
}

@test "debuginfod names a saved profile" {
	record_twins gcc
	# A network of its own, as this server cannot be told to listen on loopback alone.
	background unshare -n bash -ec \
		'ip link set lo up; exec debuginfod -d index.sqlite -t 1 -g 0 -c 1 -F full' >server.log 2>&1
	wait_until grep -q 'started http server' server.log
	local inside=(nsenter -n -t "$PID" env -u http_proxy -u all_proxy -u ALL_PROXY)
	wait_until "${inside[@]}" curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$(build_id full/app)/debuginfo"
	"${inside[@]}" DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH="$PWD/cache" \
		"$HOTMAP" report bare.pb.gz -o named.pb.gz
	assert_named_like_twin named.pb.gz
}
