# shellcheck shell=bash
# guests: 6.12-arm64
# Stacks of Go, Rust and C++.

programs=$ROOT/build/workloads/arm64
keep_sample_rate

# Go's table is built while the program runs under another name.
ln -s "$programs/go_stacks" warm_up
# shellcheck disable=SC2016 # for the inner shell
profile go record -e cpu-clock -F 499 -o all.folded -- sh -ec './warm_up; sleep 5; $1; $1; $1; $1' - "$programs/go_stacks"
grep '^go_stacks;' all.folded >go.folded
profile rust record -e cpu-clock -F 199 -o rust.folded -- "$programs/rust_stacks"
profile c++ record -e cpu-clock -F 499 -o c++.folded -- "$programs/shapes-c++" 4000
