# shellcheck shell=bash
# guests: 6.12-ppc64le

profile native record -e cpu-clock -F 199 -o native.folded -- \
	python3.11 -S -I "$ROOT/tests/workloads/python/threads.py" 1
