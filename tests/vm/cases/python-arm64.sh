# shellcheck shell=bash
# guests: 6.1-arm64
# Debian's Python, with a first thread and another.

profile split record -e cpu-clock -F 299 -o split.folded -- \
	python3.11 -S -I "$ROOT/tests/workloads/python/threads.py" 1.5
