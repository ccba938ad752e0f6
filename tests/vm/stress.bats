#!/usr/bin/env bats
# CPU hotplug and a low descriptor limit, together.

load guest

hotplug_is_followed() {
	assert_balanced hotplug.stats.json
	[[ $(samples hotplug.folded) == "$(jq .taken hotplug.stats.json)" ]]
	assert_between "$(samples hotplug.folded '^touch_pages;')" 3000 3500
	[[ $(<events-before) -ge 2 && $(<events-after) == "$(<events-before)" ]]
}

@test "with few descriptors, a CPU that comes and goes is sampled again, and leaks no event" {
	in_case stress hotplug_is_followed
}

refusal_is_clean() {
	[[ $(<refused.status) == 1 && ! -e refused.folded && ! -e started ]]
	assert_contains "$(<refused.err)" "ulimit -n"
	run -1 grep -E 'name (on_sample|on_any_sample|filter_|counts|paths|files|messages|unwind_tables)' left
}

@test "too few descriptors to start is one clear error, and nothing stays in the kernel" {
	in_case stress refusal_is_clean
}
