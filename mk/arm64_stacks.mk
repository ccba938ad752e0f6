# The arm64 programs whose stacks the tests take: on the host under emulation, and in the guest.

ARM64_STACKS := build/workloads/arm64
arm64_gcc = $(triplet_aarch64)-gcc-12
ARM64_SHAPE_BUILDS := signed clang_signed bare plain long_stubs
arm64_build_signed = $(arm64_gcc) -fomit-frame-pointer -mbranch-protection=standard \
	-fstack-clash-protection
arm64_build_clang_signed = $(CLANG) --target=$(triplet_aarch64) -fuse-ld=lld -march=armv8.3-a \
	-mbranch-protection=pac-ret+leaf+b-key
arm64_build_bare = $(arm64_gcc) -fno-asynchronous-unwind-tables -fno-unwind-tables
arm64_build_plain = $(arm64_gcc)
# Only to be read: Debian 12's start files have no landing pads, as ld warns, and glibc signs no slot.
arm64_build_long_stubs = $(arm64_gcc) -no-pie -Wl,-z,force-bti,-z,pac-plt 2>/dev/null

ARM64_SHAPES := $(ARM64_SHAPE_BUILDS:%=$(ARM64_STACKS)/stack_shapes-%)

$(ARM64_SHAPES): $(ARM64_STACKS)/stack_shapes-%: tests/workloads/stack_shapes.c
	$(call quiet,CC) $(arm64_build_$*) -D_GNU_SOURCE $(WARNINGS) -O2 $< -pthread -o $@

$(ARM64_STACKS)/planted_returns: tests/workloads/planted_returns.c
	$(call quiet,CC) $(arm64_gcc) -static -D_GNU_SOURCE $(WARNINGS) -O2 $< -o $@

$(ARM64_STACKS)/go_stacks: tests/workloads/go_stacks.go
	$(call quiet,GO) GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 GOARCH=arm64 /usr/bin/go build \
		-ldflags='-s -w' -o $@ $<

$(ARM64_STACKS)/rust_stacks: tests/workloads/rust_stacks.rs
	$(call quiet,RUSTC) /usr/bin/rustc -O --target aarch64-unknown-linux-gnu \
		--sysroot build/aarch64/root/usr -C linker=$(arm64_gcc) -o $@ $<

$(ARM64_STACKS)/shapes-c++: tests/workloads/names/shapes.cc
	$(call quiet,CXX) $(triplet_aarch64)-g++-12 $(WARNINGS) -O2 -fomit-frame-pointer \
		-mbranch-protection=standard $< -o $@

# One program with each kind of stub and frame section, and some of its code.
build/fuzz/fuzz_unwind_table.seeds/arm64 build/fuzz/fuzz_elf.seeds/arm64: %/arm64: \
		$(ARM64_STACKS)/stack_shapes-clang_signed | %
	$(call quiet,SEEDS) $(triplet_aarch64)-strip -o $@ $< && \
		$(triplet_aarch64)-objcopy -O binary -j .text $< $@-text && truncate -s 2046 $@-text

ifneq ($(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),)
TEST_INPUTS += $(ARM64_SHAPES) $(ARM64_STACKS)/planted_returns
build/fuzz/fuzz_unwind_table build/fuzz/fuzz_elf: %: | %.seeds/arm64
endif

GUEST_PACKAGES_aarch64 += perl-base
LONG_PACKAGES_aarch64 += libstd-rust-dev libstdc++6
LONG_INPUTS_aarch64 += $(addprefix $(ARM64_STACKS)/,go_stacks rust_stacks shapes-c++)
