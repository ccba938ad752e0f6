#!/usr/bin/env bats
# The SVG and the page. The scripts in tests/web drive them in headless Chromium.

load helpers

setup_file() {
	export PICTURES=$BATS_FILE_TMPDIR NODE_PATH=$ROOT/build/web/node_modules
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
	"$ROOT/tests/web/random-stacks" 10000 >many.folded

	local name
	for name in stacks waits deep many template; do
		"$HOTMAP" report $name.folded -o $name.svg -o $name.html
	done
	for name in shop names empty; do
		"$ROOT/build/tests/web/make_profile" $name $name.svg $name.html
	done
	"$HOTMAP" diff before.folded after.folded -o diff.svg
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

@test "the SVG in Chromium" {
	node "$ROOT/tests/web/svg.test.js"
}

@test "the page in Chromium" {
	require_root
	"$HOTMAP" record -F 499 -o "$PICTURES/split.html" -- "$WORKLOADS/split" 0.3
	"$HOTMAP" record -F 499 -o "$PICTURES/book.html" -- "$ROOT/build/views/book" 0.3
	node "$ROOT/tests/web/page.test.js"
}
