# shellcheck shell=bash
# Judges what cases/timer-arm64.sh leaves.

# The program spends as long on each array. One is read through a tagged pointer, and one is the
# vDSO's data, which has no name.
assert_known_arrays() {
	local named="from shown where data in ('orders', 'tagged', '[anonymous]') and op = 'load'"

	cat arrays.csv
	assert_balanced arrays.stats.json
	assert_same "$(query arrays "select data, field $named group by 1, 2 having sum(samples) >= 30")" \
		$'orders,orders[].price\ntagged,tagged[]\n[anonymous],[anonymous]'
	assert_between "$(query arrays "select 100.0 * (select sum(samples) $named) / sum(samples)
		from shown where data != ''")" 90 100
}

assert_device_is_spared() {
	local reads

	reads=$(query arrays "select sum(samples) from shown where data = '[anonymous]'")
	assert_between "$(jq '.degraded["estimate-device-memory"]' arrays.stats.json)" 30 "$reads"
}

assert_levels_unknown() {
	assert_contains "$(cat arrays.err)" "every estimated level will be unknown, as this machine's clock"
	assert_same "$(query arrays "select distinct level from shown")" unknown
}
