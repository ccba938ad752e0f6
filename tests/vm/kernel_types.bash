# shellcheck shell=bash
# Compares the types in a header with those in a kernel's BTF.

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

# assert_types_fit BTF SERIES ARCH
assert_types_fit() {
	local missing

	missing=$(missing_from "$1" "$2" "$ROOT/vmlinux/$3/vmlinux.h")
	[[ -z $missing ]] || fail "$2 does not have: $missing"
}

# assert_types_fit_image KERNEL ARCH: for a kernel that is no ELF file. Its BTF starts with a magic
# number, a version and the size of its header.
assert_types_fit_image() {
	local image=$ROOT/build/vm/$1/kernel/vmlinux offset

	offset=$(LC_ALL=C grep -m 1 -obUaP '\x9f\xeb\x01\x00\x18\x00{7}' "$image" | LC_ALL=C sed -n '1s/:.*//p')
	tail -c +$((offset + 1)) "$image" >"$BATS_TEST_TMPDIR/btf"
	assert_types_fit "$BATS_TEST_TMPDIR/btf" "${1%-*}" "$2"
}
