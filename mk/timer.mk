# Memory answers from the timer: the workloads whose truth is known, by both compilers.

TEST_PACKAGES += valgrind sqlite3 postgresql

# cachegrind 3.19 cannot read clang's DWARF 5.
build/workloads/memory-clang: tests/workloads/memory.c
	$(call quiet,CC) $(CLANG) $(WARNINGS) $(WORKLOAD_FLAGS) -gdwarf-4 $< -o $@

# For the guest, where reading libc's debug information takes many seconds.
build/workloads/memory-static: tests/workloads/memory.c
	$(call quiet,CC) $(CC) $(WARNINGS) $(WORKLOAD_FLAGS) -static $< -o $@

# Exported functions are not inlined, and -Bsymbolic makes the calls between them direct.
build/fields/btf.so: tests/data/fields/btf.c
	$(call quiet,CC) gcc -O2 -gbtf -fno-ipa-icf -shared -fPIC -Wl,-Bsymbolic $< -o $@

build/tests/unit/mem/test_btf_pointers: | build/fields/btf.so

# Compiled code, for the fuzzer to start from.
build/fuzz/fuzz_x86.seeds/workloads: build/workloads/memory-clang
	$(call quiet,SEED) objcopy -O binary -j .text $< $@ && split -b 256 $@ $@- && : >$@

build/fuzz/fuzz_x86: | build/fuzz/fuzz_x86.seeds/workloads

# A64 code by both compilers, which the host decodes and steps through under QEMU.
TEST_PACKAGES += qemu-user
A64_GCC := aarch64-linux-gnu-gcc-12
a64_compile_gcc := $(A64_GCC)
a64_compile_clang := $(CLANG) --target=aarch64-linux-gnu -march=armv8.3-a -mbranch-protection=standard

build/a64/mixed_code-%: tests/workloads/arm64/mixed_code.c
	$(call quiet,CC) $(a64_compile_$*) $(WARNINGS) -O2 -static $< -o $@

build/a64/extensions.o: tests/data/a64_extensions.s
	$(call quiet,CC) $(A64_GCC) -c $< -o $@

build/fuzz/fuzz_a64.seeds/workloads: build/a64/mixed_code-clang build/a64/extensions.o
	$(call quiet,SEED) for file in $^; do aarch64-linux-gnu-objcopy -O binary -j .text $$file $@ && \
		head -c 16384 $@ | split -b 256 - $@-$${file##*/}- || exit; done && : >$@

build/fuzz/fuzz_a64: | build/fuzz/fuzz_a64.seeds/workloads

TEST_INPUTS += build/a64/mixed_code-gcc build/a64/mixed_code-clang build/a64/extensions.o
TEST_INPUTS += build/workloads/memory-clang build/workloads/memory-static build/fields/btf.so
GUEST_PACKAGES_aarch64 += libcapstone4
GUEST_INPUTS_aarch64 += build/aarch64/workloads/arm64/known_arrays
BENCH_INPUTS += build/workloads/memory-clang
