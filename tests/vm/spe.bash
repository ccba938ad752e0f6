# shellcheck shell=bash
# For the cases of Arm's SPE, in the guest. See docs/spe.md.

ACCESSES=$ROOT/tests/vm/spe_accesses.csv
export FEED=$BUILT/workloads/spe/spe_feed

# play_core MIDR: what this case's programs read as each CPU's.
play_core() {
	printf '0x%016x\n' "$1" >/run/midr
}

standin_spe() {
	local file

	busybox insmod "$IMAGES/standin-spe/standin_spe.ko"
	trap 'wait_until busybox rmmod standin_spe' EXIT
	play_core 0x413fd0c1
	for file in /sys/devices/system/cpu/cpu[01]/regs/identification/midr_el1; do
		mount --bind /run/midr "$file"
	done
}

# spe_report NAME: saves what the stand-in wrote as NAME.emitted.csv and NAME.flags.json.
spe_report() {
	cat /proc/standin-spe/emitted >"$1.emitted.csv"
	cat /proc/standin-spe/flags >"$1.flags.json"
	echo >/proc/standin-spe/flags
}

# spe_profile NAME OPTION...: runs hotmap mem, with the table on standard input.
spe_profile() {
	profile "$1" mem -o "$1.csv" "${@:2}" <"$ACCESSES"
	spe_report "$1"
}

# perf_record NAME OPTION...
perf_record() {
	perf record -q --no-bpf-event -N -d -e arm_spe_0/period=4096/ -o "$1.data" "${@:2}" <"$ACCESSES"
	chmod a+r "$1.data"
	spe_report "$1"
}
