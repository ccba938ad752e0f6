# The QEMU guest and its stand-in PMU. See docs/guest.md.

GUEST_SERIES := 6.1 6.12
STANDIN_SOURCES := $(wildcard tests/vm/standin/*)

# Kernel code has its own flags, and kbuild compiles it with warnings as errors.
TIDY_EXCLUDED += $(filter %.c,$(STANDIN_SOURCES))

# Only Debian 12's apt has these kernels. Elsewhere the guest tests skip.
ifneq ($(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),)
TEST_PACKAGES += qemu-system-x86 busybox-static gcc-12 xz-utils zstd sqlite3
TEST_PACKAGES += qemu-system-arm qemu-system-ppc
TEST_INPUTS += $(GUEST_SERIES:%=guest-%) guest-6.1-arm64 guest-6.12-ppc64le \
	$(FOREIGN_ARCHS:%=programs-%)
endif

.PHONY: $(GUEST_SERIES:%=guest-%)
$(GUEST_SERIES:%=guest-%): guest-%: build/vm/%/kernel/complete build/vm/%/initramfs.cpio \
	build/vm/%/standin/standin.ko build/workloads/standin_feed

# What a guest of another architecture runs. Each area adds its own: Debian's packages to
# GUEST_PACKAGES_ARCH, and the files that `make ARCH=...` builds to GUEST_INPUTS_ARCH. Those that only
# the long cases need go in LONG_PACKAGES_ARCH and LONG_INPUTS_ARCH.
FOREIGN_BASE := base-files base-passwd bash dash coreutils util-linux mount grep sed mawk findutils \
	procps busybox-static linux-perf xz-utils
FOREIGN_KERNELS := 6.1-arm64 6.12-arm64 6.12-ppc64le
arch_of_kernel = $(if $(filter %-arm64,$(1)),aarch64,$(if $(filter %-ppc64le,$(1)),ppc64le))
with_long = $($(1)_$(2)) $(if $(filter long long/%,$(SUITES)),$($(1:GUEST_%=LONG_%)_$(2)))

.PHONY: $(FOREIGN_KERNELS:%=guest-%) $(FOREIGN_ARCHS:%=root-%) $(FOREIGN_ARCHS:%=programs-%) guest-programs
$(FOREIGN_KERNELS:%=guest-%): guest-%: build/vm/%/kernel/complete build/vm/%/initramfs.cpio
guest-6.1-arm64 guest-6.12-arm64: root-aarch64
guest-6.12-ppc64le: root-ppc64le
build/vm/6.1-arm64/initramfs.cpio build/vm/6.12-arm64/initramfs.cpio: | root-aarch64
build/vm/6.12-ppc64le/initramfs.cpio: | root-ppc64le

$(FOREIGN_ARCHS:%=root-%): root-%:
	@scripts/foreign-root $(debian_$*) build/$*/root $(FOREIGN_BASE) $(call with_long,GUEST_PACKAGES,$*)

# All builds share the generated files that are not BPF's, so this make writes those first.
$(FOREIGN_ARCHS:%=programs-%): programs-%: root-%
	+@$(MAKE) --no-print-directory ARCH=$* guest-programs

# kbuild for the kernel whose folder is $(1). It must not inherit this make's compiler or flags.
kbuild = env -i PATH="$$PATH" make -s -C $(1)/headers CONFIG_DEBUG_INFO_BTF_MODULES= \
	$(foreach arch,$(call arch_of_kernel,$(patsubst %/kernel,%,$(1))),CROSS_COMPILE=$(triplet_$(arch))-)

build/vm/%/kernel/complete:
	@tests/vm/bin/fetch-kernel $* $(@D)

build/vm/%/initramfs.cpio: build/vm/%/kernel/complete tests/vm/bin/init tests/vm/bin/make-initramfs
	$(call quiet,INITRAMFS) tests/vm/bin/make-initramfs $(<D) \
		$(patsubst %,build/%/root,$(call arch_of_kernel,$*))/bin/busybox > $@

# kbuild writes beside the sources.
build/vm/%/standin/standin.ko: build/vm/%/kernel/complete $(STANDIN_SOURCES)
	$(call quiet,MODULE) cp -p $(STANDIN_SOURCES) $(@D) && \
		$(call kbuild,$(<D)) M=$(abspath $(@D)) modules && touch $@

# Each function keeps its own name and its place in the stack.
build/workloads/standin_skid: WORKLOAD_FLAGS += -fomit-frame-pointer -fno-inline \
	-fno-optimize-sibling-calls -fno-ipa-cp -fno-ipa-sra -fno-ipa-icf
