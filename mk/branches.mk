# Branch records, traces and the profiles of optimizers: their consumers, and programs to trace.

# Debian builds libipt for x86 alone.
ifeq ($(ARCH),x86_64)
LIBRARY_PACKAGES += libipt-dev
LDLIBS += -lipt
SOURCES := $(filter-out user/input/trace/no_intel_pt.c,$(SOURCES))
else
SOURCES := $(filter-out user/input/trace/intel_pt.c,$(SOURCES))
endif
TEST_PACKAGES += llvm bolt-16
BENCH_PACKAGES += duktape-dev
TIDY_EXCLUDED += tests/bench/optimizing/main.c # its header comes with the benchmarks' packages
TEST_INPUTS += $(addprefix build/workloads/branches/,single_step known_flow known_flow_static)
BENCH_INPUTS += $(addprefix build/workloads/branches/,single_step known_flow_static)

build/workloads/branches/single_step: $(addprefix tests/workloads/branches/,single_step.c \
	recording.c recording.h)
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -g $(filter %.c,$^) -lZydis -lipt -o $@

# As docs/optimizing.md has it, and at fixed addresses. The static one starts in far fewer steps.
build/workloads/branches/known_flow_static: LINKING := -static
$(addprefix build/workloads/branches/,known_flow known_flow_static): tests/workloads/branches/known_flow.c
	$(call quiet,CC) $(CLANG) -D_GNU_SOURCE $(WARNINGS) -O2 -gline-tables-only \
		-fdebug-info-for-profiling -fno-pie $(or $(LINKING),-no-pie) -Wl,--emit-relocs $< -o $@

build/workloads/standin_branches: WORKLOAD_FLAGS += -fno-pie -no-pie

build/fuzz/fuzz_trace.seeds: $(addprefix build/workloads/branches/,single_step known_flow_static)
	$(call quiet,SEED) install -D $(word 2,$^) $(basename $@).root$(abspath $(word 2,$^)) && \
		mkdir -p $@ && for form in thread cpus lbr calls; do \
		$< -m $$form -s 6000 -o $@/$$form $(word 2,$^) 1 >/dev/null || exit; done && touch $@

build/fuzz/fuzz_trace: | build/fuzz/fuzz_trace.seeds
