# shellcheck shell=bash
# guests: 6.1-intel 6.12-intel
# Debian's Python, from each kind of program that calls a runtime's walk.

shapes=(/usr/bin/python3.11 "$ROOT/tests/workloads/python/shapes.py")
profile split record -F 199 -o split.folded -- "${shapes[@]}" split 2 >/dev/null
profile waits record -e off-cpu --wakers -o waits.folded -- "${shapes[@]}" waits 2 >/dev/null
