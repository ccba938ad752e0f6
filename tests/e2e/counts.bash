# shellcheck shell=bash
# Reads what `stat` and `doctor` write, on the host and from the guest.

# count JSON EVENT [FILTER]: the sum of that event's counts, in the records that the jq filter keeps.
count() {
	jq -s --arg event "$2" \
		"[.[].counts[] | select(.event == \$event) | select(${3:-true}) | .count] | add" "$1"
}

# field JSON EVENT NAME: that member of the event's first record.
field() {
	jq -r --arg event "$2" "first(.counts[] | select(.event == \$event)).$3" "$1"
}

# assert_near VALUE TRUTH PERCENT
assert_near() {
	awk -v value="$1" -v truth="$2" -v percent="$3" 'BEGIN {
		exit !(truth + 0 > 0 && (value - truth) ^ 2 <= (truth * percent / 100) ^ 2) }' || {
		echo "'$1' is not within $3% of '$2'" >&2
		return 1
	}
}

# assert_finding JSON CHECK STATE PART: doctor gave that state, and PART is in its detail or cure.
assert_finding() {
	jq -e --arg check "$2" --arg state "$3" --arg part "$4" \
		'.[] | select(.check == $check) | .state == $state and
			(.detail + " " + .cure | contains($part))' "$1" >/dev/null || {
		echo "$2 is not $3 with '$4': $(grep -F "\"$2\"" "$1")" >&2
		return 1
	}
}
