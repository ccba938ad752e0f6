#!/usr/bin/env bats
# Holds vmlinux/, our hand-written kernel types, against the BTF of real kernels.

load guest

# declared_for SERIES HEADER...: the members that a kernel of that series must have. Of a type's
# flavours, each named TYPE___MAJOR_MINOR after the first kernel that has it, the newest one applies.
declared_for() {
	local object=$BATS_TEST_TMPDIR/types.o

	printf '#include "%s"\n' "${@:2}" |
		gcc-12 -w -gbtf -fno-eliminate-unused-debug-types -xc -c - -o "$object"
	"$VM/bin/btf-members" "$object" | awk -v series="$1" '
		function number(version,    parts) {
			split(version, parts, /[._]/)
			return 1000 * parts[1] + parts[2]
		}
		split($1, name, "___") == 1 { print; next }
		name[2] !~ /^[0-9]+_[0-9]+$/ { print $1, "is not named after a kernel"; next }
		number(name[2]) <= number(series) {
			members[name[1], number(name[2])] = members[name[1], number(name[2])] name[1] " " $2 " " $3 "\n"
			if (number(name[2]) > newest[name[1]])
				newest[name[1]] = number(name[2])
		}
		END { for (type in newest) printf "%s", members[type, newest[type]] }' | LC_ALL=C sort -u
}

# missing_from BTF SERIES HEADER...
missing_from() {
	declared_for "${@:2}" >"$BATS_TEST_TMPDIR/declared"
	[[ -s $BATS_TEST_TMPDIR/declared ]] || echo "no member at all"
	"$VM/bin/btf-members" "$1" | LC_ALL=C comm -23 "$BATS_TEST_TMPDIR/declared" -
}

assert_types_fit() {
	local missing

	missing=$(missing_from "$1" "$2" "$ROOT"/vmlinux/x86_64/vmlinux.h)
	[[ -z $missing ]] || fail "$2 does not have: $missing"
}

setup() {
	require_guest
}

@test "our kernel types fit 6.1" {
	assert_types_fit "$ROOT/build/vm/6.1/kernel/vmlinux" 6.1
}

@test "our kernel types fit 6.12" {
	assert_types_fit "$ROOT/build/vm/6.12/kernel/vmlinux" 6.12
}

@test "our kernel types fit the running kernel" {
	assert_types_fit /sys/kernel/btf/vmlinux "$(uname -r)"
}

@test "a wrong name, size, offset, value or flavour does not fit" {
	cat >"$BATS_TEST_TMPDIR/wrong.h" <<-END
		struct task_struct { int pid; long tgid; int no_such; };
		struct pt_regs { long r14; };
		enum { BPF_ANY = 0, BPF_NOEXIST = 2 };
		struct inode___6_0 { int outdated; };
		struct inode___6_1 { long i_mtime_sec; };
		struct inode___6_2 { int too_new; };
	END
	assert_same "$(missing_from "$ROOT/build/vm/6.1/kernel/vmlinux" 6.1 "$BATS_TEST_TMPDIR/wrong.h")" \
		"task_struct tgid int8
task_struct no_such int4
pt_regs r14 at-bit-0
enum BPF_NOEXIST 2
inode i_mtime_sec int8"
}
