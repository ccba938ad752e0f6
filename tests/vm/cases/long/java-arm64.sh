# shellcheck shell=bash
# guests: 6.1-arm64
# Each Java, the later two with signed return addresses.

mount_trixie
cp -r "$ROOT/build/java/classes" "$BUILT/java/libthrough_c.so" .

# java NAME VERSION EVENT ARGUMENT...
java() {
	local java=("/usr/lib/jvm/java-$2-openjdk-arm64/bin/java")

	(($2 == 17)) || java=("${TRIXIE[@]}" "${java[@]}" -XX:UseBranchProtection=pac-ret)
	# shellcheck disable=SC2086 # it may have options
	profile "$1" record -e $3 -o "$1.folded" -- "${java[@]}" -Xmx64m -XX:-UsePerfData -cp classes "${@:4}"
}

timer='cpu-clock -F 299'
for version in 17 21 25; do
	java "split-$version" $version "$timer" -Dunit=1000 Shapes split 3
done
java interpreted 25 "$timer" -Xint -Dunit=0 Shapes split 2
java jni 17 "$timer" "-Dlibrary=$PWD/libthrough_c.so" Shapes jni 2
java copy 17 "$timer" Shapes copy 2
java virtual 21 "$timer" -Xbatch Shapes virtual 4
java waits 17 off-cpu Shapes waits 2
