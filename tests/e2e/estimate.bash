# shellcheck shell=bash
# Holds the timer's estimates against known truth and against cachegrind. The tests and the
# benchmark share it. It needs HOTMAP and WORKLOADS, and leaves files in the current folder.

# cachegrind gets a small last-level cache, and workloads that are as much smaller.
SIMULATED_CACHE=262144,8,64
SMALL_KIB=2048

workload_by() {
	case $1 in
	gcc) echo "$WORKLOADS/memory" ;;
	clang) echo "$WORKLOADS/memory-clang" ;;
	esac
}

# estimate NAME COMMAND...: leaves NAME.csv, NAME.stats and the command's output in NAME.out.
estimate() {
	"$HOTMAP" mem --source timer --by function,line,instruction,page,dso -o "$1.csv" \
		--stats "$1.stats" -- "${@:2}" >"$1.out" 2>"$1.log" || { cat "$1.log" >&2 && false; }
}

# rows NAME AWK: runs the program on each row of NAME.csv. It can use samples, op, level, name (the
# function's), line, instruction, dso, source, locked, and array: the one that the page is in.
rows() {
	awk -F, -v ranges="$1.out" '
		function wide(hex) { return sprintf("%20s", hex) }
		NR == 1 {
			for (i = 1; i <= NF; i++) at[$i] = i
			while ((getline text <ranges) > 0)
				if (split(text, word, " ") == 3 && word[2] ~ /^0x/) {
					from[word[1]] = wide(word[2])
					to[word[1]] = wide(word[3])
				}
			next
		}
		{
			samples = $at["samples"]; op = $at["op"]; level = $at["level"]; dso = $at["dso"]
			name = $at["function"]; instruction = $at["instruction"]
			source = $at["source"]; locked = $at["locked"]
			line = $at["line"]; sub(/.*\//, "", line)
			array = ""
			for (each in from)
				if (from[each] <= wide($at["page"]) && wide($at["page"]) < to[each]) array = each
		}
		'"$2" "$1.csv"
}

# percent NAME PART WHOLE: of the samples that meet the awk condition WHOLE, those that meet PART.
percent() {
	rows "$1" "$3 { whole += samples; if ($2) part += samples }"'
		END { if (whole) printf "%.1f\n", 100 * part / whole }'
}

# translation_row TABLE REGEX: the last three cells of that object's row, between tabs.
translation_row() {
	sed -n '/^Address translation/,$p' "$1" | grep -m 1 "$2" |
		awk -F '  +' -v OFS='\t' '{ print $(NF - 2), $(NF - 1), $NF }'
}

# Reads "COUNT PLACE" lines, and prints the places with the highest sums.
top() {
	awk '$2 != "" { sum[$2] += $1 } END { for (place in sum) print sum[place], place }' |
		sort -rn | awk -v count="$1" 'NR <= count { print $2 }' | xargs
}

# top_for_dram NAME KEY: the line or the instruction with the most DRAM samples.
top_for_dram() {
	rows "$1" 'level == "DRAM" { print samples, '"$2"' }' | top 1
}

# cachegrind_top_lines COMMAND...: the two lines with the most last-level data misses.
cachegrind_top_lines() {
	valgrind --tool=cachegrind --cache-sim=yes --LL="$SIMULATED_CACHE" --cachegrind-out-file=cachegrind.out \
		--log-file=cachegrind.log "$@" >/dev/null
	awk '/^events:/ { for (i = 2; i <= NF; i++) at[$i] = i }
		/^fl=/ { file = $0; sub(/^fl=(.*\/)?/, "", file) }
		/^[1-9]/ { print $at["DLmr"] + $at["DLmw"], file ":" $1 }' cachegrind.out | top 2
}

# workload_top_lines COMPILER KIND
workload_top_lines() {
	cachegrind_top_lines "$(workload_by "$1")" "$2" "$SMALL_KIB" 0.2
}

# The same for instructions, as "FILE:ADDRESS", for programs that have no line table. callgrind
# has cachegrind's simulator, and can count by instruction.
cachegrind_top_instructions() {
	valgrind --tool=callgrind --cache-sim=yes --LL="$SIMULATED_CACHE" --dump-instr=yes --dump-line=no \
		--compress-pos=no --compress-strings=no --callgrind-out-file=callgrind.out \
		--log-file=callgrind.log "$@" >/dev/null
	awk '/^events:/ { for (i = 2; i <= NF; i++) at[$i] = i }
		/^ob=/ { file = $0; sub(/^ob=(.*\/)?/, "", file) }
		/^calls=/ { getline; next }
		/^0x/ { print $at["DLmr"] + $at["DLmw"], file ":" $1 }' callgrind.out | top 2
}

# make_text BYTES: words in a random order, the same each time.
make_text() {
	awk -v bytes="$1" 'BEGIN {
		srand(1)
		for (i = 0; i < 50000; i++)
			for (n = 2 + int(rand() * 7); n > 0; n--) word[i] = word[i] sprintf("%c", 97 + rand() * 26)
		for (; bytes > 0; bytes -= length(word[i]) + 1) print word[i = int(rand() ^ 2 * 50000)]
	}'
}

# Programs with a flat profile. Each prepare_NAME sets COMMAND, which then runs for about 2 s, and
# AS_USER, which must come before it or its simulator. It reads ./input.

prepare_clang() {
	cat >source.cc <<'END'
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <algorithm>
#include <vector>
template <class Key> std::string ranked(const std::vector<Key> &keys)
{
	std::unordered_map<Key, int> counts;
	std::multimap<int, Key> ranks;
	std::ostringstream text;
	std::vector<Key> sorted(keys);
	std::stable_sort(sorted.begin(), sorted.end());
	for (auto &key : sorted)
		counts[key]++;
	for (auto &count : counts)
		ranks.emplace(count.second, count.first);
	for (auto &rank : ranks)
		text << rank.second;
	return text.str();
}
template std::string ranked(const std::vector<std::string> &);
template std::string ranked(const std::vector<long> &);
END
	: >input
	AS_USER=()
	COMMAND=(/usr/bin/clang++ -O2 -S -o source.s source.cc)
}

prepare_sqlite3() {
	sqlite3 shop.db "create table customers(id integer primary key, name text);
		create table orders(customer integer, price integer);
		insert into customers select value, hex(value * 7919) from generate_series(1, 400000);
		insert into orders select value * 48271 % 400000, value % 100 from generate_series(1, 400000)"
	echo 'select count(*) from (select name, sum(price) from orders join customers on id = customer
		group by name);' >input
	AS_USER=()
	COMMAND=(sqlite3 shop.db)
}

# In single-user mode, which needs no socket.
prepare_postgres() {
	local programs=(/usr/lib/postgresql/*/bin)

	chmod a+rwx .
	AS_USER=(setpriv --reuid postgres --regid postgres --clear-groups)
	COMMAND=("${programs[-1]}/postgres" --single -D database -c jit=off -c work_mem=256MB postgres)
	"${AS_USER[@]}" "${programs[-1]}/initdb" --no-sync --locale=C database >/dev/null
	"${AS_USER[@]}" "${COMMAND[@]}" >/dev/null <<'END'
create unlogged table customers as select id, md5(id::text) as name from generate_series(1, 400000) id
create unlogged table orders as select id * 4801::bigint % 400000 as customer, id % 100 as price from generate_series(1, 1200000) id
vacuum analyze
END
	echo 'select count(*) from (select name, sum(price) from orders join customers on id = customer group by name) sums' >input
}
