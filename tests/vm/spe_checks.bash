# shellcheck shell=bash
# For judging the cases of Arm's SPE, on the host.

# shellcheck source=../e2e/spe.bash
source "$ROOT/tests/e2e/spe.bash"

# spe_query NAME SQL: as query. `truth` is what the stand-in wrote, with each kind's op and level.
spe_query() {
	sqlite3 -bail -list -separator , :memory: ".import --csv $1.csv shown" \
		".import --csv $1.emitted.csv emitted" ".import --csv '$VM/spe_accesses.csv' kinds" \
		"create view truth as select emitted.*, op, level from emitted join kinds using (kind)" "$2"
}

# assert_spe_exact NAME [CONDITION]: by thread, CPU, op and level, the samples and their latency
# are the stand-in's, or those of them that meet the condition.
assert_spe_exact() {
	echo "Checking $1"
	assert_same "$(spe_query "$1" "select thread, cpu, op, level, sum(samples), sum(latency_cycles + 0)
			from shown group by 1, 2, 3, 4")" \
		"$(spe_query "$1" "select comm || '-' || tid, cpu, op, level, sum(samples),
			sum(latency * (op != 'none')) from truth where ${2:-1} group by 1, 2, 3, 4")"
	assert_balanced "$1.stats.json"
}

# read_recording NAME: has the host's hotmap read NAME.data.
read_recording() {
	"$HOTMAP" report "$1.data" --by thread,cpu,level -o "$1.csv" --stats "$1.stats.json"
}

# assert_feed_is_named FILE: spe_feed's functions, its data and its false sharing.
assert_feed_is_named() {
	"$HOTMAP" report "$1" --op load --by function,data -f csv | cut -d , -f 1,2 | sort -u >names
	assert_same "$(<names)" $'function,data\nread_table,table\nbump,counters'
	"$HOTMAP" report "$1" --by cacheline -f table >lines.txt
	assert_contains "$(<lines.txt)" "false sharing (threads use different offsets"
	grep -E '0x08 +counters.right +300 +300 +100 +[a-z_]+-[0-9]+ +bump' lines.txt
	assert_contains "$(<lines.txt)" "In counters: 600 contended, 600 reads, 200 writes, 2 threads"
}
