# The QEMU guest and its stand-in PMU. See docs/guest.md.

GUEST_SERIES := 6.1 6.12
STANDIN_SOURCES := $(wildcard tests/vm/standin/*)

# Kernel code has its own flags, and kbuild compiles it with warnings as errors.
TIDY_EXCLUDED += $(filter %.c,$(STANDIN_SOURCES))

# Only Debian 12's apt has these kernels. Elsewhere the guest tests skip.
ifneq ($(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),)
TEST_PACKAGES += qemu-system-x86 busybox-static gcc-12 xz-utils zstd sqlite3
TEST_INPUTS += $(GUEST_SERIES:%=guest-%)
endif

.PHONY: $(GUEST_SERIES:%=guest-%)
$(GUEST_SERIES:%=guest-%): guest-%: build/vm/%/kernel/complete build/vm/%/initramfs.cpio \
	build/vm/%/standin/standin.ko build/workloads/standin_feed

build/vm/%/kernel/complete:
	@tests/vm/bin/fetch-kernel $* $(@D)

build/vm/%/initramfs.cpio: build/vm/%/kernel/complete tests/vm/bin/init tests/vm/bin/make-initramfs
	$(call quiet,INITRAMFS) tests/vm/bin/make-initramfs $(<D) > $@

# kbuild writes beside the sources, and must not inherit this make's compiler or flags.
build/vm/%/standin/standin.ko: build/vm/%/kernel/complete $(STANDIN_SOURCES)
	$(call quiet,MODULE) cp -p $(STANDIN_SOURCES) $(@D) && \
		env -i PATH="$$PATH" make -s -C $(<D)/headers M=$(abspath $(@D)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules && touch $@

# Each function keeps its own name and its place in the stack.
build/workloads/standin_skid: WORKLOAD_FLAGS += -fomit-frame-pointer -fno-inline \
	-fno-optimize-sibling-calls -fno-ipa-cp -fno-ipa-sra -fno-ipa-icf
