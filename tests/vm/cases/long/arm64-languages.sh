# shellcheck shell=bash
# guests: 6.12-arm64
# Stacks of Go, Rust and C++.

programs=$ROOT/build/workloads/arm64

for run in {1..3}; do
	profile "go$run" record -F 999 -o "go$run.folded" -- "$programs/go_stacks"
done
cat go?.folded >go.folded
profile rust record -F 499 -o rust.folded -- "$programs/rust_stacks"
profile c++ record -F 499 -o c++.folded -- "$programs/shapes-c++" 1000
