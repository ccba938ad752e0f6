# What the guests of other architectures sample in tests/vm/ports.bats and tests/vm/long/ports.bats.

PORT_WORKLOADS := split await_cpu waits
PORT_LONG_WORKLOADS := bpf_limits data_pages data_heap data_thread_local swap_libraries \
	data_thread_local_global-dynamic data_thread_local_initial-exec swapped_one.so swapped_two.so

GUEST_INPUTS_aarch64 += $(PORT_WORKLOADS:%=build/aarch64/workloads/%)
GUEST_INPUTS_ppc64le += $(PORT_WORKLOADS:%=build/ppc64le/workloads/%)
LONG_INPUTS_aarch64 += $(addprefix build/aarch64/workloads/,$(PORT_LONG_WORKLOADS) endless-arm32)
LONG_INPUTS_ppc64le += $(PORT_LONG_WORKLOADS:%=build/ppc64le/workloads/%)
LONG_PACKAGES_aarch64 += bsdutils ncurses-base
LONG_PACKAGES_ppc64le += bsdutils ncurses-base

# The largest page of each architecture's guests.
guest_page_aarch64 := 16384
guest_page_ppc64le := 65536

ifneq ($(IS_CROSS),)
$(OUT)/workloads/data_%: WORKLOAD_FLAGS += -DPAGE=$(guest_page_$(ARCH))L
endif

$(OUT)/workloads/swapped_%.so: tests/workloads/ports/swapped.c
	$(call quiet,CC) $(CC) $(WARNINGS) -O2 -shared -fPIC -DNAME=spin_$* $< -o $@

build/aarch64/workloads/endless-arm32: tests/workloads/ports/endless.c
	$(call quiet,CC) $(CLANG) --target=armv7a-linux-gnueabi $(WARNINGS) -O2 -fuse-ld=lld -static \
		-nostdlib -Wl,-e,spin $< -o $@
