# shellcheck shell=bash
# guests: 6.12-arm64
# Stacks of Go, Rust and C++.

programs=$ROOT/build/workloads/arm64
keep_sample_rate

for run in {1..3}; do
	profile "go$run" record -e cpu-clock -F 499 -o "go$run.folded" -- "$programs/go_stacks"
done
cat go?.folded >go.folded
profile rust record -e cpu-clock -F 499 -o rust.folded -- "$programs/rust_stacks"
profile c++ record -e cpu-clock -F 499 -o c++.folded -- "$programs/shapes-c++" 1000
