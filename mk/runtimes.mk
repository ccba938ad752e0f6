# The Pythons that the tests profile, beside Debian's. They are kept in the user's cache.

CONDA_PYTHONS := 3.10 3.12 3.13 3.14
TEST_PACKAGES += python3-pycodestyle
BENCH_INPUTS += build/bench/turns $(filter build/node/%,$(TEST_INPUTS))

ifneq ($(shell command -v micromamba),)
TEST_INPUTS += build/python/installed
endif

build/aarch64/python/installed: CONDA_OPTIONS := --platform linux-aarch64 --no-pyc
build/python/installed build/aarch64/python/installed: mk/runtimes.mk
	$(call quiet,CONDA) for version in $(CONDA_PYTHONS); do \
		prefix=$$(scripts/conda-prefix python=$$version $(CONDA_OPTIONS)) || exit; \
		ln -sf $$prefix/bin/python$$version $(@D)/$$version; \
	done && prefix=$$(scripts/conda-prefix py-spy=0.4.2) && \
		ln -sf $$prefix/bin/py-spy $(@D)/py-spy && touch $@

.PHONY: soak-python
soak: soak-python
soak-python:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(submake) build/hotmap build/workloads/await_cpu $(filter build/python/%,$(TEST_INPUTS))
	SOAK=1 bats --timing --print-output-on-failure tests/e2e/python.bats

GUEST_PACKAGES_aarch64 += python3.11-minimal
LONG_PACKAGES_ppc64le += python3.11-minimal
LONG_INPUTS_aarch64 += build/aarch64/python/installed

# For arm64, Debian 12 has no Node that is read, and one Java. The long cases take Debian 13's.
LONG_INPUTS_aarch64 += root-trixie
.PHONY: root-trixie
root-trixie:
	@scripts/foreign-root arm64-trixie build/aarch64/trixie base-files $(TRIXIE_PACKAGES)

ifneq ($(shell grep -sx '.define ARCH_READS_RUNTIMES 0' include/arch/$(ARCH)/runtime_abi.h),)
SOURCES := $(filter-out user/runtimes/%/walk.c,$(SOURCES))
GENERATED := $(filter-out $(patsubst %,$(OUT)/gen/%.skel.h,hotspot python v8),$(GENERATED))
endif
