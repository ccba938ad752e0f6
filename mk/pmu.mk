# The stand-in PMU in the guests of arm64 and POWER. See docs/guest.md.

guest-6.1-arm64: build/vm/6.1-arm64/standin/standin.ko
guest-6.12-ppc64le: build/vm/6.12-ppc64le/standin/standin.ko

GUEST_INPUTS_ppc64le += build/ppc64le/workloads/standin_feed
# So that __u64 is long long, as it is elsewhere.
build/ppc64le/workloads/standin_feed: WORKLOAD_FLAGS += -D__SANE_USERSPACE_TYPES__
