#!/usr/bin/env bats
# The SVG and the page. The scripts in tests/web drive them in headless Chromium.

load helpers

setup_file() {
	export HOTMAP PICTURES=$BATS_FILE_TMPDIR NODE_PATH=$ROOT/build/web/node_modules
	cd "$PICTURES" || return
	cat >stacks.folded <<-EOF
		app;main;operator[] 100
		app;main;parse;ksys_read_[k] 200
		app;main;parse;lex 400
		app;main;render 50
		app;main;render;walk 50
		app;main;render;walk;walk 200
	EOF
	printf 'app;%s\n' 'slower 2000' 'steady 5000' 'removed 3000' >before.folded
	printf 'app;%s\n' 'slower 12000' 'steady 15100' 'added 2900' >after.folded
	cat >waits.folded <<-EOF
		db;main;lock;schedule_[k];[sleeping];[woken by db];unlock 1500000
		db;main;lock;schedule_[k];[runnable] 500000
		db;main;sort;[running] 2000000
	EOF
	echo "app;std::map<long, std::pair<$(seq -s ', ' -f 'Type%g' 40)> >::operator<< 9" >template.folded
	echo "app;$(seq -s ';' -f 'f%g' 2000) 7" >deep.folded
	local long
	long=$(seq -s ', ' -f 'Type%g' 60)
	printf 'app;%s\n' '[libc.so.6] 100' 'operator() 200' "std::map<$long>::at 300" "visit($long) 400" >odd.folded
	echo "app;$(seq -s ';' -f 'f%g' 90);visit($long) 7" >tall.folded
	"$ROOT/tests/web/random-stacks" 10000 >many.folded

	local name
	for name in stacks waits deep many template odd tall; do
		"$HOTMAP" report $name.folded -o $name.svg -o $name.html
	done
	for name in shop names empty spike inlined; do
		"$ROOT/build/tests/web/make_profile" $name $name.svg $name.html $name.pb.gz
	done
	"$HOTMAP" report spike.pb.gz shop.pb.gz -o incident.html
	"$HOTMAP" report shop.pb.gz --level L1 -o L1.html
	"$HOTMAP" diff before.folded after.folded -o diff.svg
	"$HOTMAP" diff <(printf 'app;%s\n' 'parse 5000' 'hash 4000' 'emit 1000') \
		<(printf 'app;%s\n' 'parse 1000' 'hash 4000' 'emit 1400') -o moved.svg
	"$HOTMAP" diff <(seq -f 'app;caller%g;malloc 40' 50 && echo 'app;rest 20000') \
		<(seq -f 'app;caller%g;malloc 60' 50 && echo 'app;rest 20000') -o malloc.svg
}

@test "each SVG is well-formed XML" {
	xmllint --noout "$PICTURES"/*.svg
}

@test "a label that does not fit loses its template arguments first" {
	grep -qF '>std::map&lt;…&gt;::operator&lt;&lt;</text>' "$PICTURES/template.svg"
}

@test "the same profile gives the same files" {
	cd "$PICTURES"
	sort -r stacks.folded | "$HOTMAP" report - -f svg | cmp - stacks.svg
	"$HOTMAP" report many.folded -f html | cmp - many.html
}

@test "the page allows no script but its own, and no request" {
	policy=$(grep -o 'http-equiv="Content-Security-Policy" content="[^"]*"' "$PICTURES/names.html")
	assert_contains "$policy" "default-src 'none'; script-src 'sha256-"
	[[ $policy != *unsafe* ]]
	[[ $(grep -oi '</script' "$PICTURES/names.html" | wc -l) == 2 ]]
}

@test "pictures say why names are missing, and what to do" {
	require_root
	cd "$BATS_TEST_TMPDIR"
	strip -o stripped "$ROOT/build/views/book"
	"$HOTMAP" record -F 999 -o run.svg -o run.html -- ./stripped 0.2
	grep -q 'no function name: [^"]*/stripped had no symbols; install its debug package' run.html
	grep -q '% of the samples have no function name' run.svg
	run -1 grep -q 'no function name' "$PICTURES"/shop.{svg,html}
}

@test "--since and --until cut inside files, and offsets count from the earliest" {
	cd "$PICTURES"
	count() {
		"$HOTMAP" report "$@" -e cpu-clock 2>/dev/null | awk '{ sum += $NF } END { print sum }'
	}
	# Each of the spike's four intervals has 59 samples.
	[[ $(count spike.pb.gz --since +5 --until +5.2) == 236 && $(count spike.pb.gz@+5..+5.1) == 118 ]]
	[[ $(count spike.pb.gz --since 2023-11-14T23:13:25+01:00 --until 1700000005.2) == 236 ]]
	[[ $(count spike.pb.gz --since 2023-11-14T22:14Z) == $((400 * 9)) ]]
	[[ $(count spike.pb.gz --since +0 --until +0.05) == 13 ]]

	"$HOTMAP" report spike.pb.gz --since +4.9 --until +5.3 --intervals -o "$BATS_TEST_TMPDIR/part-%n.pb.gz"
	[[ $(count "$BATS_TEST_TMPDIR"/part-*.pb.gz --since +0.1 --until +0.3) == 236 ]]
	[[ $(count "$BATS_TEST_TMPDIR" --since +0.1 --until +0.3) == 236 ]]
	"$HOTMAP" report spike.pb.gz --until +1 --stats "$BATS_TEST_TMPDIR/stats.json" >/dev/null
	assert_balanced "$BATS_TEST_TMPDIR/stats.json"
	"$HOTMAP" diff -e cpu-clock -f csv spike.pb.gz@..+4 spike.pb.gz@+5..+5.2 | grep -E '(^|,)sort,(.*,)?140,'

	run -1 "$HOTMAP" report spike.pb.gz --since +61
	assert_contains "$output" "which is 60.0 s"
	run -2 "$HOTMAP" report spike.pb.gz --since +2 --until +1
	run "$HOTMAP" report stacks.folded --since +1
	assert_contains "$output" "has no intervals"
}

@test "the SVG and the page in Chromium" {
	require_root
	"$HOTMAP" record -F 499 -o "$PICTURES/split.html" -- "$WORKLOADS/split" 0.3
	"$HOTMAP" record -F 499 -o "$PICTURES/book.html" -- "$ROOT/build/views/book" 0.3
	node "$ROOT/tests/web/pictures.test.js"
}
