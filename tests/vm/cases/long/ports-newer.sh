# shellcheck shell=bash
# guests: 6.12-arm64
# The short case, on the kernel for which CI has no room.

# shellcheck source=../ports.sh
source "$ROOT/tests/vm/cases/ports.sh"
