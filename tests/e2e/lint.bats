#!/usr/bin/env bats
# The project's own checks find what they are there for.

load helpers

@test "what only one CPU has is refused outside an architecture's folders" {
	local line
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p bpf include user/arch/some user/other
	for line in 'general[UNWIND_RSP]' '/* in rbp */' 'regs->ip' 'ZydisDecoder decoder;' \
		'mm->context.tlb_gen' 'address % 4096' 'address / 64' '#include "arch/some/row.h"'; do
		echo "$line" >user/arch/some/file.c
		"$ROOT/scripts/check-arch" .
		mv user/arch/some/file.c user/other
		run "$ROOT/scripts/check-arch" .
		((status == 1))
		assert_contains "$output" "user/other/file.c:1:$line"
		rm user/other/file.c
	done
}
