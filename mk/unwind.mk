# The programs whose stacks the tests take, each built in the ways that change its unwind data.

TEST_PACKAGES += g++ golang-go gzip lld musl-tools nodejs perl python3 rustc libssl3

SHAPE_BUILDS := eager lld static debug_frame bare frame_pointers musl musl_static
shape_build_eager := gcc -g -fcf-protection -Wl,-z,now -Wl,-z,ibtplt
shape_build_lld := $(CLANG) -fuse-ld=lld
shape_build_static := gcc -static
shape_build_debug_frame := gcc -g -gz -fno-asynchronous-unwind-tables
shape_build_bare := gcc -fno-asynchronous-unwind-tables
shape_build_frame_pointers := gcc -fno-omit-frame-pointer
shape_build_musl := musl-gcc
shape_build_musl_static := musl-gcc -static

build/workloads/stack_shapes-%: tests/workloads/stack_shapes.c
	$(call quiet,CC) $(shape_build_$*) -D_GNU_SOURCE $(WARNINGS) -O2 $< -pthread -o $@

TEST_INPUTS += $(SHAPE_BUILDS:%=build/workloads/stack_shapes-%)

# The fuzzer starts from a small program, and from its frame sections and code.
build/fuzz/fuzz_unwind_table.seeds: build/workloads/stack_shapes-debug_frame \
		build/workloads/stack_shapes-eager
	$(call quiet,SEEDS) mkdir -p $@ && objcopy --strip-all $(word 2,$^) $@/program && \
		objcopy --decompress-debug-sections $< $@/scratch && \
		objcopy --dump-section .debug_frame=$@/debug_frame $@/scratch && \
		objcopy --dump-section .eh_frame=$@/eh_frame --dump-section .text=$@/text \
			$(word 2,$^) $@/scratch && $(RM) $@/scratch && truncate -s 2K $@/text

build/fuzz/fuzz_unwind_table: | build/fuzz/fuzz_unwind_table.seeds

# Stripped, it has only the Go runtime's own table.
build/workloads/go_stacks: tests/workloads/go_stacks.go
	$(call quiet,GO) GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 /usr/bin/go build \
		-ldflags='-s -w' -o $@ $<

build/workloads/rust_stacks: tests/workloads/rust_stacks.rs
	$(call quiet,RUSTC) /usr/bin/rustc -O -o $@ $<

TEST_INPUTS += build/workloads/go_stacks build/workloads/rust_stacks

build/workloads/old_kernel.so: tests/e2e/preload/old_kernel.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) -shared -fPIC $< -o $@

TEST_INPUTS += build/workloads/old_kernel.so

build/workloads/awkward: tests/workloads/awkward/awkward.c
	$(call quiet,CC) gcc -D_GNU_SOURCE $(WARNINGS) -O2 $< -o $@

build/workloads/awkward.so: tests/workloads/awkward/library.c
	$(call quiet,CC) gcc $(WARNINGS) -O2 -shared -fPIC $< -o $@

TEST_INPUTS += build/workloads/awkward build/workloads/awkward.so
