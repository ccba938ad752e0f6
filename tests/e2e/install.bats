#!/usr/bin/env bats
# What is installed, as its real consumers see it: man, bash, zsh, dpkg, lintian and systemd.

load helpers

# `-o` keeps make from building anything while the tests run.
make_here() {
	MAKEFLAGS='' make -s -C "$ROOT" -o installed-files "$@"
}

setup_file() {
	# Not under bats' own folder, which other users cannot enter.
	PLACE=$(mktemp -d)
	chmod 755 "$PLACE"
	export PLACE PREFIX=$PLACE/prefix
	make_here install PREFIX="$PREFIX" PARANOID_KERNEL=yes
	COMMANDS=$("$HOTMAP" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	export COMMANDS
}

teardown_file() {
	rm -rf "$PLACE"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
	remove_own_cgroup
	[[ ! -S tmux.socket ]] || tmux -S tmux.socket kill-server
}

options_in_help() {
	"$HOTMAP" "$1" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' |
		grep -vxE -e '--(help|usage|version)'
}

@test "every command has help with examples, under both spellings" {
	(($(wc -w <<<"$COMMANDS") >= 9))
	for command in $COMMANDS; do
		help=$("$HOTMAP" help "$command")
		[[ $help == "$("$HOTMAP" "$command" --help)" ]]
		assert_contains "$help" $'Examples:\n  hotmap '"$command"
	done
	run -2 "$HOTMAP" help recrod
	assert_contains "$output" "'recrod' is not a command"
	[[ $("$HOTMAP" --version) =~ ^hotmap\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "man finds the page, has no warning, and shows each option under its command" {
	MANWIDTH=80 LC_ALL=C.UTF-8 man --warnings=w -M "$PREFIX/share/man" hotmap >page 2>warnings
	[[ ! -s warnings ]] || fail "$(cat warnings)"
	run ! grep '@[A-Z]*@' page
	for command in $COMMANDS; do
		sed -n "/^   hotmap $command\$/,/^ \{0,3\}[a-zA-Z]/p" page >section
		diff <(sed -nE 's/^ {7}(-., )?(--[a-z-]+).*/\2/p' section | sort) \
			<(options_in_help "$command" | sort)
		grep -q Examples: section
		diff <(sed -nE 's/^ {7}([A-Z][a-z -]+:)$/\1/p' section) \
			<("$HOTMAP" "$command" --help | sed -nE 's/^ ?([A-Z][a-z -]+:)$/\1/p')
	done
}

# Starts an interactive shell in a terminal, beside a file and a command to complete.
start_shell() {
	mkdir bin
	touch saved.pb.gz
	ln -s /bin/true bin/workload-of-ours
	tmux -S tmux.socket -f /dev/null new-session -d -x 200 -y 50 \
		env HOME="$PWD" PATH="$PWD/bin:$PREFIX/bin:$PATH" "$@" 3>&-
	wait_until screen_has 'ready>'
}

screen_has() {
	tmux -S tmux.socket capture-pane -p | grep -qxF -e "$1"
}

# completes TYPED LINE: a tab after `hotmap TYPED` gives `hotmap LINE`.
completes() {
	tmux -S tmux.socket send-keys C-u "hotmap $1" Tab
	wait_until screen_has "ready> hotmap $2" || { tmux -S tmux.socket capture-pane -p && false; }
}

check_completion() {
	completes 'rec' 'record'
	completes 'help doc' 'help doctor'
	completes 'agent --token' "agent --token-file$1"
	completes 'record -f fol' 'record -f folded'
	completes 'record --format=sv' 'record --format=svg'
	completes 'stat -f j' 'stat -f json'
	completes 'record --by p' "record --by process$2"
	completes 'mem --by function,cac' "mem --by function,cacheline$2"
	completes 'mem --level DR' "mem --level DRAM$2"
	completes 'mem --source t' 'mem --source timer'
	completes 'stat -e task-cl' "stat -e task-clock$2"
	completes 'report -f svg sav' 'report -f svg saved.pb.gz'
	completes 'mem -o sav' 'mem -o saved.pb.gz'
	completes 'record -F 99 -- workload-of' 'record -F 99 -- workload-of-ours'
	completes 'record --freq=99 -e a:u workload-of' 'record --freq=99 -e a:u workload-of-ours'
	completes 'stat -- hotmap mem --sour' "stat -- hotmap mem --source$1"
}

@test "bash completes commands, options, values, files and the profiled command" {
	echo "PS1='ready> '; . /usr/share/bash-completion/bash_completion" >bashrc
	start_shell XDG_DATA_DIRS="$PREFIX/share:/usr/share" bash --rcfile bashrc
	check_completion '' ''
}

@test "zsh completes the same" {
	echo "PS1='ready> '; bindkey -e; fpath+=($PREFIX/share/zsh/site-functions)
		autoload compinit; compinit -u -D" >.zshrc
	start_shell zsh -d
	check_completion '=' ','
}

@test "completion offers just the formats, keys, levels and sources that the program takes" {
	local -A values
	# shellcheck source=/dev/null
	source "$PREFIX/share/bash-completion/completions/hotmap"
	for use in 'mem -f' 'mem --by' 'mem --level' 'mem --source' 'mem --op'; do
		read -r command option <<<"$use"
		_hotmap_describe "$command"
		run -2 "$HOTMAP" "$command" "$option" wrong -- true
		taken=${output#*is not one of }
		diff <(tr ' ' '\n' <<<"${values[$option]#* }" | sort) \
			<(head -n 1 <<<"$taken" | tr -d , | tr ' ' '\n' | sort)
	done
}

@test "uninstall removes what install wrote under DESTDIR, and nothing else" {
	mkdir -p 'a root/usr/bin'
	touch 'a root/usr/bin/other'
	make_here install DESTDIR="$PWD/a root" PREFIX=/usr PARANOID_KERNEL=
	[[ -x 'a root/usr/bin/hotmap' && ! -e 'a root/usr/lib/systemd/system/hotmap.service.d' ]]
	grep -q '^ExecStart=/usr/bin/hotmap ' 'a root/usr/lib/systemd/system/hotmap.service'
	make_here install DESTDIR="$PWD/a root" PREFIX=/usr PARANOID_KERNEL=yes
	make_here uninstall DESTDIR="$PWD/a root" PREFIX=/usr
	[[ $(find 'a root' ! -type d -o -name '*hotmap*') == 'a root/usr/bin/other' ]]
}

@test "systemd-analyze verifies the unit, and rates it well" {
	unit=$PREFIX/lib/systemd/system/hotmap.service
	MANPATH=$PREFIX/share/man run -0 systemd-analyze verify "$unit"
	[[ -z $output ]]
	systemd-analyze security --offline=true --threshold=50 "$unit"
}

unit_capabilities() {
	sed -n "s/^$1=//p" "$PREFIX/lib/systemd/system/hotmap.service" | sed 's/CAP_//g'
}

# run_agent CAPABILITY...: as a user with just these, for a second, on $CGROUP. Writes `stacks`.
run_agent() {
	local list=-all name kept
	for name; do list+=,+${name,,}; done
	kept=$(mktemp -d "$PLACE/kept-XXXXXX")
	chown 4243 "$kept"
	setpriv --reuid 4243 --regid 4243 --clear-groups --no-new-privs --inh-caps="$list" \
		--ambient-caps="$list" --bounding-set="$list" \
		"$PREFIX/bin/hotmap" agent --mem --dir "$kept" -G "$CGROUP" -F 999 -d 1 &&
		"$HOTMAP" report "$kept" --by cgroup -o stacks -f folded &&
		"$HOTMAP" report "$kept/mem" --by function -o memory.csv
}

sees_everything() {
	assert_share stacks "/${CGROUP##*/};split;_start;.*;main;.*leaf" ';split;' 80 100 &&
		assert_share stacks ';dd;.*;vfs_read_\[k\]' ';dd;' 50 100 &&
		grep -q '^leaf,' memory.csv
}

start_as_other_user() {
	echo "$BASHPID" >"$CGROUP/cgroup.procs"
	exec setpriv --reuid 4242 --regid 4242 --clear-groups env LD_LIBRARY_PATH="$PLACE/private" "$@"
}

@test "the unit's capabilities are enough for another user's process, and each is needed" {
	require_root
	own_cgroup
	read -ra all < <(unit_capabilities AmbientCapabilities)
	[[ ${all[*]} == "$(unit_capabilities CapabilityBoundingSet)" ]]
	list=${all[*]}
	grep -qF "add: [${list// /, }]" "$ROOT/packaging/kubernetes/daemonset.yaml"

	# A private program, with a library that an upgrade has deleted.
	install -d -o 4242 -m 700 "$PLACE/private"
	install -o 4242 -m 700 -t "$PLACE/private" "$WORKLOADS/split" /lib/x86_64-linux-gnu/libc.so.6
	background start_as_other_user "$PLACE/private/split" 100
	wait_until grep -q private/libc "/proc/$PID/maps"
	rm "$PLACE/private/libc.so.6"
	background start_as_other_user dd if=/dev/zero of=/dev/null bs=1M

	# There the drop-in adds SYS_ADMIN, which stands in for several of the others.
	if (($(</proc/sys/kernel/perf_event_paranoid) > 2)); then
		run_agent "${all[@]}" SYS_ADMIN
		sees_everything
		return
	fi
	run_agent "${all[@]}"
	sees_everything
	for i in "${!all[@]}"; do
		# Under this setting anyone may read the kernel's symbols.
		[[ ${all[i]} != SYSLOG || $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || continue
		if run_agent "${all[@]:0:i}" "${all[@]:i+1}" && sees_everything; then
			fail "CAP_${all[i]} is not needed"
		fi
	done
}

@test "the package passes lintian, enables nothing, and works where the sources are gone" {
	require_root
	make_here deb-file DEB_DIR="$PWD"
	lintian --allow-root --fail-on error,warning hotmap_*.deb
	[[ $(dpkg-deb -f hotmap_*.deb Depends) == *libbpf1*libc6* ]]
	dpkg-deb -R hotmap_*.deb "$PLACE/root"
	run ! grep -E ' (enable|start|restart|preset) ' "$PLACE/root/DEBIAN/postinst"
	[[ -z $(find "$PLACE/root" -name '*.wants') ]]
	mkdir "$PLACE/root/etc"
	DPKG_ROOT=$PLACE/root "$PLACE/root/DEBIAN/postinst" configure
	grep -q '^hotmap:' "$PLACE/root/etc/passwd"

	cp "$WORKLOADS"/split "$PLACE"
	cd "$PLACE"
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --mount sh -ec 'mount -t tmpfs tmpfs "$0"
		root/usr/bin/hotmap record -F 999 -o stacks.folded -o flame.svg -- ./split 0.3
		root/usr/bin/hotmap mem -o table.txt -- ./split 0.5' "$ROOT"
	assert_share stacks.folded ';main;three_parts;leaf' '^split;' 55 90
	grep -q '^Level ' table.txt
	grep -q '^leaf ' table.txt
}

@test "the package for arm64 passes lintian, and its program reads a saved profile as ours does" {
	local saved=$ROOT/tests/data/saved/version1-stacks.pb.gz
	make_here deb-file ARCH=arm64 DEB_DIR="$PWD"
	lintian --allow-root --fail-on error,warning hotmap_*_arm64.deb
	[[ $(dpkg-deb -f hotmap_*_arm64.deb Depends) == *libbpf1*libc6*libcapstone4* ]]
	dpkg-deb -x hotmap_*_arm64.deb root
	qemu-aarch64 -L "$ROOT/build/aarch64/root" root/usr/bin/hotmap report "$saved" >arm64.folded
	"$HOTMAP" report "$saved" | cmp - arm64.folded
	[[ -s arm64.folded ]]
}
