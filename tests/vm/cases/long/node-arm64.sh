# shellcheck shell=bash
# guests: 6.1-arm64
# Debian 13's Node 20, in each of its tiers.

mount_trixie
cp "$ROOT/tests/workloads/node/shapes.js" .
ln -s /usr/bin/node first

# node NAME ARGUMENT...: after a start under another name, in which its tables are loaded.
node() {
	profile "$1" record -e cpu-clock -F 299 -o "$1.folded" -- bash -ec \
		"${TRIXIE[*]@Q} ./first --v8-options >/dev/null; sleep 3; exec \"\$@\"" - \
		"${TRIXIE[@]}" /usr/bin/node "${@:2}"
}

node optimised shapes.js split 3
node interpreted --no-opt --no-sparkplug shapes.js split 1
node baseline --no-opt --always-sparkplug shapes.js split 1
node shapes shapes.js allShapes 0.7
