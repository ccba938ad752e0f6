# The QEMU guest and its stand-in PMU. See docs/guest.md.

GUEST_SERIES := 6.1 6.12

build/vm/%/kernel/complete:
	@tests/vm/bin/fetch-kernel $* $(@D)

build/vm/%/initramfs.cpio: build/vm/%/kernel/complete tests/vm/bin/init tests/vm/bin/make-initramfs
	@tests/vm/bin/make-initramfs $(<D) >$@

.PHONY: $(GUEST_SERIES:%=guest-%)
$(GUEST_SERIES:%=guest-%): guest-%: build/vm/%/kernel/complete build/vm/%/initramfs.cpio
