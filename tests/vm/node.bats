#!/usr/bin/env bats
# V8's walk on the oldest kernel.

load guest

assert_walkers() {
	grep ^walk_at limits | sed "s/^/# $GUEST /" >&3
	assert_same "$(awk '/^walk_at/ && $2 <= 250000 && $3 <= 7 && $4 <= 448 { print $1 }' limits | sort | xargs)" \
		'walk_at_sample walk_at_switch walk_at_waking'
}

@test "V8's walk passes the verifier" {
	in_case node assert_walkers
}
