# Arm's SPE: its stand-in, the program that feeds that, and recordings for the host. See docs/spe.md.

SPE_STANDIN_SOURCES := $(wildcard tests/vm/standin-spe/*)
TIDY_EXCLUDED += $(filter %.c,$(SPE_STANDIN_SOURCES))
TEST_INPUTS += build/workloads/spe/spe_recording
GUEST_INPUTS_aarch64 += build/aarch64/workloads/spe/spe_feed
LONG_PACKAGES_aarch64 += bsdutils ncurses-base

guest-6.1-arm64 guest-6.12-arm64: guest-%: build/vm/%/standin-spe/standin_spe.ko

build/vm/%/standin-spe/standin_spe.ko: build/vm/%/kernel/complete $(SPE_STANDIN_SOURCES)
	$(call quiet,MODULE) cp -p $(SPE_STANDIN_SOURCES) $(@D) && \
		$(call kbuild,$(<D)) M=$(abspath $(@D)) modules && touch $@

build/fuzz/fuzz_spe.seeds: build/workloads/spe/spe_recording tests/vm/spe_accesses.csv
	$(call quiet,SEED) mkdir -p $@ && for form in -2 -c -n -l; do \
		$< $$form -o $@/form$$form other:0 ampere:c00fac40 <$(word 2,$^) >/dev/null || exit; \
		done && tail -c 600 $@/form-c >$@/packets && touch $@

build/fuzz/fuzz_spe: | build/fuzz/fuzz_spe.seeds
