# shellcheck shell=bash
# guests: 6.1-arm64
# The other Pythons. At last Debian's runs at a priority at which nothing takes its CPU.

threads=(-S -I "$ROOT/tests/workloads/python/threads.py")
for version in 3.10 3.12 3.13 3.14; do
	profile $version record -e cpu-clock -F 299 -o $version.folded -- "$BUILT/python/$version" "${threads[@]}" 1.5
done

# With its files in memory it waits for nothing. hotmap has read them once another Python has run.
python3.11 "${threads[@]}" 0
# shellcheck disable=SC2016 # for the inner shell
profile unswitched record -e cpu-clock -F 299 -o unswitched.folded -- \
	sh -c 'python3.11 "$@" 0; exec chrt -f 1 python3.11 "$@" 0.8' - "${threads[@]}"
