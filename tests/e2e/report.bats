#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr
# Saving, reading, merging and filtering profiles, and what other tools make of ours.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	((EUID == 0)) || return 0
	"$HOTMAP" record -F 999 -o live.pb.gz -o live.folded -o live.csv -o live.callgrind \
		-- "$WORKLOADS/three_jobs" 500 100
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	LIVE=$BATS_FILE_TMPDIR/live
	SAVED=$ROOT/tests/data/saved
	MEMORY=$SAVED/version1-memory.pb.gz
	PPROF=$ROOT/build/consumers/pprof
}

report() {
	"$HOTMAP" report "$@" 2>/dev/null
}

speedscope() {
	node "$ROOT/tests/consumers/speedscope.js" \
		"$ROOT/build/consumers/node_modules/speedscope/dist/release" "$1"
}

# shown OPTION...: how many samples of the kept memory profile pass.
shown() {
	report "$MEMORY" --stats stats.json -o /dev/null "$@"
	assert_balanced stats.json
	jq .shown stats.json
}

# refused STATUS CAUSE ARGUMENT...
refused() {
	run "-$1" --separate-stderr "$HOTMAP" report "${@:3}"
	assert_contains "$stderr" "$2"
	[[ -z $output && $stderr != *$'\n'* ]]
}

@test "a saved run gives the folded text, CSV and callgrind of the live one" {
	require_root
	assert_between "$(samples "$LIVE.folded" ';main;parse$')" 100 350
	report "$LIVE.pb.gz" -o again.folded -o again.csv -o again.callgrind
	cmp "$LIVE.folded" again.folded
	cmp "$LIVE.csv" again.csv
	cmp "$LIVE.callgrind" again.callgrind
	report "$LIVE.folded" | cmp - "$LIVE.folded"
}

@test "intervals are appended, numbered, and kept in a saved profile" {
	require_root
	"$HOTMAP" mem --source faults -i 0.1 --by function,data,page -o live.csv -o live.json \
		-o part%n.folded -o live.pb.gz --stats stats.json \
		-- timeout 60 sh -c 'until [ -f part3.folded ]; do sleep 0.05; done'
	[[ $(grep -c '^time,function,data,page,op,level,samples,' live.csv) == 1 ]]
	parts=(part*.folded)
	assert_between "${#parts[@]}" 3 1000
	[[ -f part1.folded && $(wc -l <live.json) == "${#parts[@]}" ]]
	cat "${parts[@]}" >all.folded
	[[ $(samples all.folded) == "$(jq .shown stats.json)" ]]
	[[ $(samples all.folded) == "$(jq -s '[.[].rows[].samples] | add' live.json)" ]]
	report live.pb.gz --intervals --by function,data,page -f csv | cmp - live.csv
}

@test "the kept version 1 profiles open" {
	report "$SAVED/version1-stacks.pb.gz" | cmp - "$SAVED/version1-stacks.folded"
	report "$MEMORY" --intervals -f csv >rows.csv
	grep -q '^1700000002.500,load,DRAM,100,21600,pebs,10000,' rows.csv
}

@test "an option may be cut as short as in the first release, though later ones start alike" {
	report "$MEMORY" --by thread --intervals -f csv >whole.csv
	report "$MEMORY" --b thread --in --stat stats.json -f csv | cmp - whole.csv
	assert_balanced stats.json
	"$HOTMAP" diff --fail 5 "$MEMORY" "$MEMORY" | diff - <("$HOTMAP" diff --fail-over 5 "$MEMORY" "$MEMORY")
	run ! grep -E -- '--(b|sta?t?)=' <("$HOTMAP" report --help && "$HOTMAP" report --usage)
}

@test "a profile of version 2 keeps its waits, and pprof shows their time and state" {
	local waits=$SAVED/version2-waits.pb.gz
	report "$waits" -f csv | grep ',nanosleep,250139402,1,250139402,250139402,1,false,interrupt in '
	"$PPROF" -top -symbolize=none -tagfocus state=sleeping "$waits" | grep 'for 250.14ms, 100%'
}

@test "pprof, speedscope and callgrind_annotate show our totals" {
	require_root
	total=$(samples "$LIVE.folded")
	parse=$(samples "$LIVE.folded" ';parse$')
	"$PPROF" -top "$LIVE.pb.gz" >pprof.txt
	grep -q "Total samples = $total *\$" pprof.txt
	grep -Eq "^ *$parse .* parse\$" pprof.txt
	for file in "$LIVE".{pb.gz,folded,callgrind}; do
		speedscope "$file" >speedscope.txt
		grep -qx "total $total" speedscope.txt
		grep -qx "$parse parse" speedscope.txt
	done
	callgrind_annotate --auto=no "$LIVE.callgrind" 2>warnings.txt | tr -d , >self.txt
	callgrind_annotate --auto=no --inclusive=yes "$LIVE.callgrind" | tr -d , >inclusive.txt
	[[ ! -s warnings.txt ]]
	grep -Eq "^ *$total .*PROGRAM TOTALS" self.txt
	grep -Eq "^ *$parse .*:parse " self.txt
	grep -Eq "^ *$(samples "$LIVE.folded" ';main(;|$)') .*:main " inclusive.txt
}

@test "other tools see the levels and latency of a memory profile" {
	report "$MEMORY" -o memory.pb.gz -o memory.callgrind
	"$PPROF" -top -tagfocus=level=^DRAM memory.pb.gz | grep -Eq '^ *100 .* walk$'
	"$PPROF" -top -sample_index=latency memory.pb.gz | grep -q 'Total samples = 50000'
	callgrind_annotate --auto=no --show=DRAM memory.callgrind | grep -Eq '^ *100 .*app.c:walk '
	# pprof keeps the labels when it writes a file, and drops the rest.
	"$PPROF" -proto -output=rewritten.pb.gz memory.pb.gz
	report rewritten.pb.gz -f folded --by process | cmp - <(report "$MEMORY" -f folded --by process)
}

@test "samples with no stack or no names count in every tool" {
	printf 'app 5\napp;[unknown] 7\napp;f;f;f 1\n' | report - -o odd.pb.gz -o odd.callgrind
	"$PPROF" -top odd.pb.gz | grep -q 'accounting for 13, 100% of 13 total'
	speedscope odd.pb.gz | grep -qx 'total 13'
	callgrind_annotate --inclusive=yes odd.callgrind | grep -Eq '^ *1 .*:f '
}

@test "profiles from Go's runtime read as pprof shows them" {
	"$ROOT/build/consumers/go_profile" cpu.pprof heap.pprof
	report cpu.pprof >cpu.folded
	"$PPROF" -top -sample_index=samples cpu.pprof >pprof.txt
	grep -q "Total samples = $(samples cpu.folded) *\$" pprof.txt
	first=$(samples cpu.folded '^go_profile;runtime.main;main.main;main.first_\[i\];main.spinUntil')
	assert_between "$first" 5 60
	[[ $(awk '$6 == "main.first" { print $4 }' pprof.txt) == "$first" ]]
	report heap.pprof >bytes.folded
	report heap.pprof -e inuse_objects >objects.folded
	[[ $(samples bytes.folded ';main.allocate$') == $((64 << 20)) ]]
	[[ $(samples objects.folded ';main.allocate$') == 1 ]]
}

@test "files merge, also through pipes and gzip" {
	printf 'app;a 1\napp;b 2\n' >one.folded
	printf 'app;b 30\n' | gzip >two.gz
	report one.folded -o three.pb.gz
	run -0 report one.folded two.gz <(gunzip <three.pb.gz) - < <(cat two.gz two.gz)
	[[ $output == $'app;a 2\napp;b 94' ]]
	run -0 report /dev/null "$MEMORY" "$MEMORY" --by level
	assert_contains "$output" '2.5 s · 2,140 samples, 6 lost'
	[[ $output =~ DRAM\ +200\ +10.0%\ +200\ /\ +992 ]]
}

@test "filters choose by process, thread, cgroup, level, op, event and frame" {
	[[ $(shown -p 52) == 200 && $(shown -p app) == 870 && $(shown -p db,41) == 1070 ]]
	[[ $(shown -t worker) == 200 && $(shown -p 53) == 0 ]]
	[[ $(shown -G /shop/a) == 870 && $(shown -G shop/) == 1070 ]]
	[[ $(shown -G /sys/fs/cgroup/shop/ab) == 200 ]]
	[[ $(shown --level dram,HITM) == 150 && $(shown --op store) == 70 ]]
	[[ $(shown -e mem-loads) == 1000 && $(shown -p app --level L1 --op load) == 600 ]]
	[[ $(shown --focus '^wa') == 200 && $(shown --focus main --ignore walk) == 870 ]]
	report "$MEMORY" --level DRAM -o dram.pb.gz
	[[ $(report dram.pb.gz) != *Missed* && $(report "$MEMORY") == *Missed* ]]
}

@test "hostile names stay text in CSV, JSON and the terminal" {
	printf '%s\n' 'a;=cmd|calc 1' 'a;@sum 2' 'a;</script>&"x",y 3' $'a;\e[2J\a 4' \
		$'a;bad\xff\xc3 5' $'a;\xc2\x9b\xe2\x80\xae 6' >names.folded
	report names.folded -o names.csv -o names.json -o names.txt -o names.pb.gz -f table
	report names.pb.gz -f csv | cmp - names.csv
	mlr --icsv --ojson cat names.csv | jq -e '[.[].function] ==
		["\ufffd\ufffd", "bad\ufffd\ufffd", "\ufffd[2J\ufffd", "</script>&\"x\",y",
		 "\u0027@sum", "\u0027=cmd|calc"]'
	jq -e '[.rows[].function][3:] == ["</script>&\"x\",y", "@sum", "=cmd|calc"]' names.json
	iconv -f UTF-8 -t UTF-8 names.{csv,json,txt} >all.txt
	run -1 grep -a $'[\e\a]\\|\xc2\x9b' all.txt
}

@test "a bomb is refused before it fills memory" {
	head -c 16M /dev/zero | tr '\0' '\n' | gzip >lines.gz
	{ printf '\x32\x00' && head -c 16M /dev/zero | tr '\0' '\110'; } | gzip >fields.gz
	for bomb in lines.gz fields.gz; do
		yes "$bomb" | head -n 256 | xargs cat >4GiB.gz
		(ulimit -d 300000 && refused 1 'decompression bomb' 4GiB.gz)
	done
}

@test "each mistake gets one message, and leaves no file" {
	printf 'app;a 1\n' >ok.folded
	printf 'app;a 1\n\napp;b\n' >bad.folded
	echo earlier >out.csv
	refused 1 'bad.folded: line 3:' ok.folded bad.folded -o out.csv -o new.svg
	[[ $(<out.csv) == earlier && ! -e new.svg ]]
	refused 1 'missing: cannot open it: No such file' missing
	refused 1 'the input is empty' /dev/null
	refused 1 'it is a program or library' "$HOTMAP"
	refused 1 "give that of 'perf script'" <(echo '# To display the perf.data header info, please use')
	refused 1 'cannot be merged' ok.folded "$MEMORY"
	refused 1 'cannot write no/such.csv' ok.folded -o no/such.csv
	refused 2 'name a file'
	refused 2 "'yaml' is not one of folded, table" ok.folded -f yaml
	refused 2 '2 -f for 1 output' ok.folded -f csv -f json
	refused 2 'named twice' ok.folded -o x.csv -o ./x.csv
	refused 2 '--level is for memory profiles' ok.folded --level L1
	refused 2 '--by data is for memory profiles' ok.folded --by data
	refused 2 'the agent keeps its own in DIR/mem' ok.folded --op load
	refused 2 '--focus: ' ok.folded --focus '('
}

@test "no output replaces an input, or another output" {
	cp "$MEMORY" run.pb.gz
	ln -s run.pb.gz link
	run -2 "$HOTMAP" report run.pb.gz -o link
	assert_contains "$output" "is being read"
	run -2 "$HOTMAP" report run.pb.gz --stats run.pb.gz
	run -2 "$HOTMAP" diff "$MEMORY" run.pb.gz -f csv -o ./run.pb.gz
	cmp run.pb.gz "$MEMORY"
	run -2 "$HOTMAP" report run.pb.gz -o out.json --stats ./out.json
	assert_contains "$output" "both name"
	report run.pb.gz -o /dev/null --stats /dev/null
}

@test "a name that promises a format that we do not write gets a notice" {
	run -0 "$HOTMAP" report "$MEMORY" -o flame.png
	assert_contains "$output" "flame.png gets plain text"
	run -0 "$HOTMAP" report "$MEMORY" -o run.pb.gz -o table.txt
	[[ $output != *"plain text"* ]]
}

@test "a lack of descriptors is named as such" {
	local limit outputs=(-o 1 -o 2 -o 3 -o 4 -o 5 -o 6 -o 7 -o 8 -o 9)
	for limit in 16 17; do
		run -1 prlimit --nofile=$limit "$HOTMAP" report "$MEMORY" "${outputs[@]}"
		assert_contains "$output" "Too many open files; raise ulimit -n"
	done
}

@test "an empty range names the times that the folder holds" {
	mkdir kept
	echo 'main 1' >one.folded
	"$HOTMAP" report one.folded -o kept/hotmap-20200102T030405.000Z-10000ms.pb.gz
	cp kept/* kept/hotmap-20200102T040000.000Z-10000ms.pb.gz
	TZ=UTC run -1 "$HOTMAP" report kept@2h..1h
	assert_contains "$output" "kept@2h..1h holds 2020-01-02T03:04:05 to 2020-01-02T04:00:10"
}

@test "a filter also filters the counts of whole and cut stacks" {
	printf 'one;[truncated];f 5\none;g 1\ntwo;[truncated];f 30\ntwo;g 200\n' >cut.folded
	report cut.folded -p one --stats stats.json -o /dev/null
	jq -e '.shown == 6 and .stacks == { complete: 1, incomplete: { truncated: 5 } }' stats.json
}

# window N: the name that the agent gives its Nth window of a day.
window() {
	printf 'kept/hotmap-20200102T%02d%02d00.000Z-10000ms.pb.gz' $(($1 / 60)) $(($1 % 60))
}

@test "damaged windows are named, and hide no other" {
	mkdir kept
	echo 'app;main 1' | report - -o "$(window 0)"
	head -c 20 "$(window 0)" >"$(window 1)"
	: >"$(window 2)"
	head -c 100 /dev/zero >"$(window 3)"
	cp "$(window 0)" "$(window 4)"
	run -0 --separate-stderr "$HOTMAP" report kept
	[[ $output == 'app;main 2' && $(grep -c 'left out hotmap-20200102T000[123]00' <<<"$stderr") == 3 ]]
	rm "$(window 0)" "$(window 4)"
	refused 1 'T000100.000Z-10000ms.pb.gz: its gzip data is cut off' kept
}

@test "many windows are joined with every sample and their whole span" {
	mkdir kept
	local names
	mapfile -t names < <(for i in {1..600}; do window "$i" && echo; done)
	tee "${names[@]}" <"$MEMORY" >/dev/null
	report kept --stats stats.json -o joined.pb.gz
	jq -e '.shown == 600 * 1070 and .taken == 600 * 1073' stats.json
	[[ $(report joined.pb.gz --intervals -f json | wc -l) == 1 ]]
	assert_contains "$(report joined.pb.gz --by level)" '2.5 s · 642,000 samples'
}
