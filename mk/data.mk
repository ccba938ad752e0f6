# One source as several compilers make it, for the tests of fields.

TEST_PACKAGES += g++ lld

FIELD_BUILDS := gcc-O2 gcc-O0 gcc-fixed clang-O2 clang-O0
field_compiler_gcc-O2 := gcc -O2 -g
field_compiler_gcc-O0 := gcc -O0 -g
field_compiler_gcc-fixed := gcc -O2 -gdwarf-4 -fno-pie -no-pie
field_compiler_clang-O2 := $(CLANG) -O2 -g -fuse-ld=lld
field_compiler_clang-O0 := $(CLANG) -O0 -g
FIELD_FIXTURES := $(FIELD_BUILDS:%=build/fields/%) build/fields/classes
TEST_INPUTS += $(FIELD_FIXTURES)

$(FIELD_BUILDS:%=build/fields/%): build/fields/%: tests/data/fields/shapes.c
	$(call quiet,CC) $(field_compiler_$*) $< -o $@

build/fields/classes: tests/data/fields/classes.cc
	$(call quiet,CXX) g++ -O2 -g $< -o $@

build/fuzz/fuzz_fields.seeds: $(FIELD_FIXTURES)
	$(call quiet,SEEDS) mkdir -p $@ && cp $(filter-out %/classes,$^) $@ && touch $@

build/fuzz/fuzz_fields: | build/fuzz/fuzz_fields.seeds
build/tests/unit/mem/test_fields: | $(FIELD_FIXTURES)

# Functions that look alike stay apart, as each is an allocation site of its own.
$(addprefix build/workloads/,data_heap data_pages standin_data): WORKLOAD_FLAGS += -fno-ipa-icf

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
build/workloads/data_thread_local_%: tests/workloads/data_thread_local.c
	$(call quiet,CC) $(CC) -O2 -g -shared -fPIC -ftls-model=$* $< -o $@.so && \
		$(CC) $(abspath $@.so) -o $@

TEST_INPUTS += build/workloads/walkthrough

build/workloads/walkthrough: docs/examples/orders.c
	$(call quiet,CC) $(CC) -O2 -g $(WARNINGS) $< -o $@
