# One source as several compilers make it, for the tests of fields.

TEST_PACKAGES += g++ golang-go lld rustc

FIELD_BUILDS := gcc-O2 gcc-O0 gcc-fixed clang-O2 clang-O0 \
	arm64-gcc-O2 arm64-gcc-O0 arm64-clang-O2 arm64-clang-O0
field_compiler_gcc-O2 := gcc -O2 -g
field_compiler_gcc-O0 := gcc -O0 -g
field_compiler_gcc-fixed := gcc -O2 -gdwarf-4 -fno-pie -no-pie
field_compiler_clang-O2 := $(CLANG) -O2 -g -fuse-ld=lld
field_compiler_clang-O0 := $(CLANG) -O0 -g
field_compiler_arm64-gcc-O2 := aarch64-linux-gnu-gcc-12 -O2 -g
field_compiler_arm64-gcc-O0 := aarch64-linux-gnu-gcc-12 -O0 -g
field_compiler_arm64-clang-O2 := $(field_compiler_clang-O2) --target=aarch64-linux-gnu
field_compiler_arm64-clang-O0 := $(field_compiler_clang-O0) --target=aarch64-linux-gnu
FAULTS_FIXTURES := $(addprefix build/fields/faults-,gcc clang arm64-gcc arm64-clang)
FIELD_FIXTURES := $(FIELD_BUILDS:%=build/fields/%) build/fields/classes
HEAP_FIXTURES := $(addprefix build/fields/,containers containers-clang heap-rust heap-go) \
	$(FAULTS_FIXTURES)
TEST_INPUTS += $(FIELD_FIXTURES) $(HEAP_FIXTURES)

$(FIELD_BUILDS:%=build/fields/%): build/fields/%: tests/data/fields/shapes.c
	$(call quiet,CC) $(field_compiler_$*) $< -o $@

build/fields/classes: tests/data/fields/classes.cc
	$(call quiet,CXX) g++ -O2 -g $< -o $@

build/fields/containers: tests/data/fields/containers.cc
	$(call quiet,CXX) g++ -O2 -g $< -o $@

build/fields/containers-clang: tests/data/fields/containers.cc
	$(call quiet,CXX) $(CLANG) -std=c++17 -O2 -g $< -lstdc++ -lm -o $@

$(FAULTS_FIXTURES): build/fields/faults-%: tests/workloads/faults.c
	$(call quiet,CC) $(field_compiler_$*-O2) -D_GNU_SOURCE -fno-tree-vectorize $< -pthread -o $@

build/fields/heap-rust: tests/data/fields/heap.rs
	$(call quiet,RUSTC) /usr/bin/rustc -O -g $< -o $@

build/fields/heap-go: tests/data/fields/heap.go
	$(call quiet,GO) env -u GOROOT GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 /usr/bin/go build \
		-o $@ $<

build/fuzz/fuzz_fields.seeds: $(FIELD_FIXTURES)
	$(call quiet,SEEDS) mkdir -p $@ && cp $(filter-out %/classes,$^) $@ && touch $@

build/fuzz/fuzz_fields: | build/fuzz/fuzz_fields.seeds
build/tests/unit/mem/test_fields: | $(FIELD_FIXTURES) $(HEAP_FIXTURES)

# Functions that look alike stay apart, as each is an allocation site of its own.
$(addprefix $(OUT)/workloads/,data_heap data_pages standin_data): WORKLOAD_FLAGS += -fno-ipa-icf

DATA_WORKLOADS := $(addprefix build/workloads/,data_new data_heap_static data_pages_bare \
	data_thread_local_global-dynamic data_thread_local_initial-exec)
TEST_INPUTS += $(DATA_WORKLOADS)

build/workloads/data_new: tests/workloads/data_new.cc
	$(call quiet,CXX) g++ -O2 -g $(WARNINGS) $< -o $@

build/workloads/data_heap_static: tests/workloads/data_heap.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE -O2 -g -fno-ipa-icf -static $< -o $@

# Symbols but no DWARF, at fixed addresses.
build/workloads/data_pages_bare: tests/workloads/data_pages.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE -O2 -fno-pie -no-pie -fuse-ld=lld $< -pthread -o $@

# All of it, main too, in a library.
$(OUT)/workloads/data_thread_local_%: tests/workloads/data_thread_local.c
	$(call quiet,CC) $(CC) $(WORKLOAD_FLAGS) -shared -fPIC -ftls-model=$* $< -o $@.so && \
		$(CC) $(abspath $@.so) -o $@

TEST_INPUTS += build/workloads/walkthrough

build/workloads/walkthrough: docs/examples/orders.c
	$(call quiet,CC) $(CC) -O2 -g $(WARNINGS) $< -o $@

BENCH_INPUTS += build/workloads/faults
