#!/usr/bin/env bats
# Stacks of other languages than C on arm64.

load ../guest
load ../arm64_stacks

go_is_whole() {
	assert_share go.folded "$CUT" . 0 5
	assert_share go.folded ';__kernel_rt_sigreturn;__kernel_' . 0 0
	assert_path go.folded main.leaf \
		'^[^;]*;runtime.goexit;(runtime.main;main.main|main.main.func1;main.worker);main.compute;main.leaf'
	assert_share go.folded ';runtime.goexit;runtime.main;main.main;main.readClock;time.Now;time.now' \
		';time.now' 80 100
	assert_share go.folded ';runtime.goexit;runtime.gcBgMarkWorker;runtime.systemstack;.*gcDrain(;|$)' \
		';runtime.gcDrain(;|$)' 70 100
}

@test "arm64: a stripped Go program reaches main.main, across switches of stack" {
	in_case long/arm64-languages go_is_whole
}

rust_is_whole() {
	assert_share rust.folded "$CUT" . 0 1
	assert_path rust.folded rust_stacks::compare \
		';(_start;.*;main;.*;rust_stacks::main|[^;]*::thread_start[^;]*);(.*;)?rust_stacks::sort_numbers;.*compare'
	assert_share rust.folded ';rust_stacks::main;.*compare' ';rust_stacks::compare' 25 75
}

@test "arm64: Rust's stacks are whole, on its first thread and on another" {
	in_case long/arm64-languages rust_is_whole
}

cxx_is_whole() {
	assert_share c++.folded "$CUT" . 0 1
	assert_path c++.folded 'shapes::Grid<int>::sweep' "${TO_MAIN}shapes::Grid<int>::sweep"
}

@test "arm64: C++ has whole stacks and its names" {
	in_case long/arm64-languages cxx_is_whole
}
