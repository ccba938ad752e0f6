# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Replays the samples of real CPUs, each recording in a process that is named after it.

[[ -d $SHARED/recordings ]] || exit 0

replay() {
	local file name

	for file in "$SHARED"/recordings/*.samples.csv; do
		name=$(basename "$file" .samples.csv)
		cp "$(command -v standin_feed)" "/run/$name"
		"/run/$name" "$file" &
	done
	wait
}
export -f replay

standin intel burst=32
profile replay mem --by process -o replay.csv -- bash -c replay
