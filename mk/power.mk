# POWER: its build, and the programs whose stacks its tests take.

# Without this, the kernel's headers make __u64 a long there, and a long long everywhere else.
ifeq ($(ARCH),ppc64le)
USER_FLAGS += -D__SANE_USERSPACE_TYPES__
endif

POWER_STACKS := build/workloads/power
power_gcc = $(triplet_ppc64le)-gcc-12
POWER_SHAPE_BUILDS := plain small clang bare static power10
power_build_plain = $(power_gcc) -O2
# It saves and restores registers through the linker's helpers. Its stubs lie where fuzz_elf looks.
power_build_small = $(power_gcc) -Os -fstack-clash-protection -Wl,--section-start=.text=0x1000
power_build_clang = $(CLANG) --target=$(triplet_ppc64le) -fuse-ld=lld -O2
power_build_bare = $(power_gcc) -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables
power_build_static = $(power_gcc) -O2 -static
power_build_power10 = $(power_gcc) -O2 -mcpu=power10

POWER_SHAPES := $(POWER_SHAPE_BUILDS:%=$(POWER_STACKS)/stack_shapes-%)

$(POWER_SHAPES): $(POWER_STACKS)/stack_shapes-%: tests/workloads/stack_shapes.c
	$(call quiet,CC) $(power_build_$*) -D_GNU_SOURCE $(WARNINGS) $< -pthread -o $@

$(POWER_STACKS)/go_stacks: tests/workloads/go_stacks.go
	$(call quiet,GO) GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 GOARCH=ppc64le /usr/bin/go build \
		-ldflags='-s -w' -o $@ $<

# A program with stubs and helpers, and some of its code. That one's size picks the architecture.
build/fuzz/fuzz_unwind_table.seeds/power build/fuzz/fuzz_elf.seeds/power: %/power: \
		$(POWER_STACKS)/stack_shapes-small | %
	$(call quiet,SEEDS) $(triplet_ppc64le)-strip -o $@ $< && \
		$(triplet_ppc64le)-objcopy -O binary -j .text $< $@-text && truncate -s 4095 $@-text && \
		$(triplet_ppc64le)-objcopy -O binary -j .eh_frame $< $@-frames && truncate -s 1023 $@-frames

TEST_INPUTS += $(filter-out %-static,$(POWER_SHAPES))
build/fuzz/fuzz_unwind_table build/fuzz/fuzz_elf: %: | %.seeds/power

GUEST_INPUTS_ppc64le += build/ppc64le/workloads/await_cpu $(POWER_STACKS)/stack_shapes-plain
LONG_PACKAGES_ppc64le += python3.11-minimal
LONG_INPUTS_ppc64le += $(addprefix $(POWER_STACKS)/,go_stacks stack_shapes-clang stack_shapes-static)
