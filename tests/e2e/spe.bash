# shellcheck shell=bash
# perf's reading of a recording of Arm's SPE, for tests on the host and of the guest.

# perf_levels FILE: "TID,CPU,LEVEL,SAMPLES" of its loads and stores, by perf report, in our words.
perf_levels() {
	perf report -f -i "$1" --itrace=M --mem-mode --sort pid,cpu,mem,snoop -n --stdio -t , 2>/dev/null |
		awk -F , '/^#/ || NF < 6 { next }
		{
			level = "perf said " $5
			if ($5 ~ /Remote/) level = "remote-cache"
			else if ($6 ~ /Peer/) level = "peer"
			else if ($5 ~ /RAM/) level = "DRAM"
			else if ($5 ~ /^N\/A/) level = "unknown"
			else if (match($5, /L[123] (hit|miss)/))
				level = substr($5, RSTART, 2) ($5 ~ /miss/ ? "-miss" : "")
			sums[($3 + 0) "," ($4 + 0) "," level] += $2
		}
		END { for (key in sums) print key "," sums[key] }' | sort
}

# our_levels CSV: the same from a table by thread, CPU and level.
our_levels() {
	awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		$at["op"] != "none" {
			sub(/.*-/, "", $at["thread"])
			sums[$at["thread"] "," $at["cpu"] "," $at["level"]] += $at["samples"]
		}
		END { for (key in sums) print key "," sums[key] }' "$1" | sort
}

# assert_levels_as_perf CSV FILE
assert_levels_as_perf() {
	[[ $(our_levels "$1") ]] || fail "$1 has no samples"
	diff -u --label hotmap --label perf <(our_levels "$1") <(perf_levels "$2")
}
