# shellcheck shell=bash
# guests: 6.1-arm64
# shellcheck source=../spe.bash
source "$ROOT/tests/vm/spe.bash"
standin_spe

spe_profile live --by thread,cpu,level -o live.pb.gz -- "$FEED" neoverse
perf_record recorded -- "$FEED" neoverse
