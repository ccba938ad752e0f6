# Programs that are not plain 64-bit ELF files: 32-bit ones, and ones without section headers.

NO_SECTIONS := $(addprefix build/workloads/no_sections-,gnu sysv)

build/workloads/no_sections-%: tests/workloads/stack_shapes.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -rdynamic -Wl,--hash-style=$* $< \
		-pthread -o $@.full && llvm-objcopy --strip-sections $@.full $@

TEST_INPUTS += $(NO_SECTIONS)
build/fuzz/fuzz_elf.seeds: $(NO_SECTIONS)
