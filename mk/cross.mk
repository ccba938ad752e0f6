# Building for another architecture, against Debian's libraries for it. See docs/ports.md.

FOREIGN_ARCHS := aarch64 ppc64le
debian_aarch64 := arm64
debian_ppc64le := ppc64el
triplet_aarch64 := aarch64-linux-gnu
triplet_ppc64le := powerpc64le-linux-gnu

# The packages without a version cannot stand beside gcc-multilib.
CROSS_PACKAGES_aarch64 := gcc-12-aarch64-linux-gnu libc6-dev-arm64-cross
CROSS_PACKAGES_ppc64le := gcc-12-powerpc64le-linux-gnu libc6-dev-ppc64el-cross

ifneq ($(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),)
TEST_PACKAGES += $(CROSS_PACKAGES_aarch64) $(CROSS_PACKAGES_ppc64le) g++-12-aarch64-linux-gnu \
	libstdc++6-ppc64el-cross
endif

ifneq ($(IS_CROSS),)
CROSS_COMPILE ?= $(triplet_$(ARCH))-
CC := $(CROSS_COMPILE)gcc-12 --sysroot=$(SYSROOT)
CXX := $(CROSS_COMPILE)g++-12 --sysroot=$(SYSROOT)
unexport CC CXX # a make for this machine may follow
LDLIBS += $(foreach folder,lib usr/lib,-Wl,-rpath-link,$(SYSROOT)/$(folder)/$(triplet_$(ARCH)))

$(OUT)/root.mk: Makefile $(wildcard mk/*.mk) $(if $(wildcard $(SYSROOT)/usr),,$(OUT)/no-root)
	@scripts/foreign-root $(debian_$(ARCH)) $(SYSROOT) $(LIBRARY_PACKAGES) && touch $@

.PHONY: $(OUT)/no-root
endif

# BPF code differs by architecture, so each has its own run of clang-tidy.
.PHONY: $(FOREIGN_ARCHS:%=lint-bpf-%) lint-bpf
LINT_TARGETS += $(FOREIGN_ARCHS:%=lint-bpf-%)
$(FOREIGN_ARCHS:%=lint-bpf-%): lint-bpf-%:
	+@$(MAKE) --no-print-directory ARCH=$* lint-bpf
