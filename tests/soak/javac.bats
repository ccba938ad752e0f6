#!/usr/bin/env bats
# javac on a part of its JDK's sources, seen by JFR and by us in one run.

load ../e2e/helpers
load ../e2e/java

# Reads "METHOD COUNT" lines, and prints "PERCENT METHOD", the dearest first.
rank() {
	awk '{ own[$1] += $2; all += $2 }
		END { for (name in own) printf "%.2f %s\n", 100 * own[name] / all, name }' | sort -rn
}

compare_with_jfr() {
	rm -rf java.xml classes
	"$JDK/bin/jar" xf "$JDK/lib/src.zip" java.xml/com/sun/org/apache/{bcel,xpath}
	find java.xml -name '*.java' >sources
	record -F 999 -- "$JDK/bin/javac" -nowarn -proc:none -XDsuppressNotes \
		-J-XX:StartFlightRecording:filename=javac.jfr,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms \
		--patch-module java.xml=java.xml -d classes @sources
	"$JDK/bin/jfr" print --events jdk.ExecutionSample --stack-depth 1 javac.jfr |
		sed -nE '/stackTrace = /{ n; s/^ *([^(]+)\(.*/\1 1/p }' | rank >theirs
	# JFR takes no sample in the JVM's own code, nor before it has started.
	sed -nE 's/^javac;.*javac\.Main\.main.*;([^; ]+\.[^; ]+)_\[[ij]\] ([0-9]+)$/\1 \2/p' stacks.folded |
		rank >ours
	paste ours theirs | head | sed 's/^/# /' >&3
	echo "# $(samples stacks.folded "^javac;$CUT_OR_UNNAMED") of $(samples stacks.folded '^javac;') cut or unnamed" >&3
	# The profile is flat, so ranks are uncertain.
	(($(head -n 10 theirs | cut -d' ' -f2 | grep -cxFf <(head -n 20 ours | cut -d' ' -f2)) >= 8))
	assert_share stacks.folded "^javac;$CUT_OR_UNNAMED" '^javac;' 0 2
}

@test "javac's dearest methods are those that JFR finds" {
	on_java "${VERSIONS:-17 21 25}" compare_with_jfr
}
