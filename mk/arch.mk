# Programs that are not plain 64-bit ELF files: 32-bit ones, and ones without section headers.

NO_SECTIONS := $(addprefix build/workloads/no_sections-,gnu sysv)

build/workloads/no_sections-%: tests/workloads/stack_shapes.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -rdynamic -Wl,--hash-style=$* $< \
		-pthread -o $@.full && llvm-objcopy --strip-sections $@.full $@

TEST_INPUTS += $(NO_SECTIONS)
build/fuzz/fuzz_elf.seeds: $(NO_SECTIONS)

# Debian's gcc-multilib adds only a link to these headers, and cannot stand beside cross compilers.
TEST_PACKAGES += libc6-dev-i386 lib32gcc-12-dev
HEADERS_32 := -idirafter /usr/include/x86_64-linux-gnu
GCC_32 := gcc -m32 $(HEADERS_32)
shape_build_32 := $(GCC_32) -g
shape_build_32_static := $(GCC_32) -static
shape_build_32_bare := $(CLANG) -m32 $(HEADERS_32) -no-pie -fno-pie -fno-asynchronous-unwind-tables
TEST_INPUTS += $(addprefix build/workloads/stack_shapes-,32 32_static 32_bare)

build/workloads/planted_returns-%: tests/workloads/planted_returns.c
	$(call quiet,CC) $(shape_build_$*) -D_GNU_SOURCE $(WARNINGS) -O2 $< -o $@

TEST_INPUTS += $(addprefix build/workloads/planted_returns-,static musl frame_pointers 32)

.PHONY: lint-arch
lint-arch:
	@scripts/check-arch

LINT_TARGETS += lint-arch
lint-changed: lint-arch
