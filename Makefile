# One non-recursive build. Everything that it makes goes under build/. V=1 shows the commands.
# Each file in mk/ adds the rules, packages and linters of one area.

VERSION := 0.1.0
HOST_ARCH := $(shell uname -m)
# ARCH=arm64 or ARCH=ppc64le builds for another machine, into a folder of its own: see mk/cross.mk.
override ARCH := $(if $(filter command line,$(origin ARCH)),$(ARCH),$(HOST_ARCH))
override ARCH := $(subst arm64,aarch64,$(subst ppc64el,ppc64le,$(subst amd64,x86_64,$(ARCH))))
IS_CROSS := $(filter-out $(HOST_ARCH),$(ARCH))
OUT := build$(IS_CROSS:%=/%)
PKG_CONFIG ?= pkg-config
ifeq ($(wildcard bpf/arch/$(ARCH)),)
$(error hotmap has no port to $(ARCH); ARCH can be x86_64, arm64 or ppc64le)
endif
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin" command -v bpftool) bpftool)
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

LIBRARY_PACKAGES := libc6-dev libbpf-dev libelf-dev libdw-dev libglib2.0-dev libjson-c-dev \
	libprotobuf-c-dev zlib1g-dev libzstd-dev liblzma-dev libcurl4-gnutls-dev libmicrohttpd-dev \
	libiberty-dev libdebuginfod-dev libzydis-dev libpfm4-dev libncurses-dev libcapstone-dev
BUILD_PACKAGES = gcc make pkg-config clang bpftool protobuf-c-compiler $(LIBRARY_PACKAGES)
TEST_PACKAGES := bats lld libcmocka-dev libclang-rt-dev jq linux-perf util-linux procps
LINT_PACKAGES := clang-format clang-tidy shellcheck git
BENCH_PACKAGES := linux-perf bpftrace g++ gnuplot-nox

LIBRARIES := libbpf libelf libdw libdebuginfod glib-2.0 json-c libprotobuf-c zlib libzstd liblzma \
	libcurl libmicrohttpd ncursesw
ifneq ($(IS_CROSS),)
SYSROOT := $(OUT)/root
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(wildcard $(SYSROOT)/usr/lib/*-linux-gnu/pkgconfig):$(SYSROOT)/usr/share/pkgconfig pkg-config
endif
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
LDLIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) \
	-lZydis -lpfm -liberty -lm -pthread

WARNINGS := -Wall -Wextra -Wformat=2 -Wno-format-nonliteral -Wno-unused-parameter \
	-Wno-missing-field-initializers -Werror
# A char is signed in BPF and on x86, where the tests run, but not on arm64 or POWER.
USER_FLAGS := -std=gnu11 -fsigned-char -D_GNU_SOURCE -DHOTMAP_VERSION='"$(VERSION)"' -Iuser -Iinclude \
	-Iinclude/arch/$(ARCH) $(addprefix -isystem ,$(if $(IS_CROSS),$(OUT)/gen) build/gen) \
	$(filter-out -D_DEFAULT_SOURCE -D_XOPEN_SOURCE=%,$(LIBRARY_CFLAGS)) $(WARNINGS)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Ibpf -Iinclude -Iinclude/arch/$(ARCH) \
	-Ibpf/arch/$(ARCH) -Ivmlinux/$(ARCH) -fdebug-prefix-map=$(CURDIR)=. $(WARNINGS)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_LDLIBS := -lcmocka -fuse-ld=lld # several times as fast, which counts for 80 programs

quiet = $(if $(V),,@printf '  %-9s %s\n' $(1) $@;) mkdir -p $(@D);

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all deps demo test test-inputs bench fuzz lint lint-changed lint-all format clean
all: $(OUT)/hotmap

SOURCES := $(wildcard user/*/*.c user/*/*/*.c)
SKELETONS := $(patsubst bpf/%.bpf.c,$(OUT)/gen/%.skel.h,$(wildcard bpf/*.bpf.c))
GENERATED := $(SKELETONS) # made before any user object
GENERATED_SOURCES :=      # of those, the C files that are compiled in
UNIT_TESTS := $(basename $(wildcard tests/unit/*/test_*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
WORKLOADS := $(patsubst tests/workloads/%.c,build/workloads/%,$(wildcard tests/workloads/*.c))
WORKLOAD_FLAGS := -O2 -g
TEST_INPUTS := build/hotmap $(UNIT_TESTS:%=build/%) $(UNIT_TESTS:%=build/sanitized/%) $(FUZZERS) \
	$(WORKLOADS)
BENCH_INPUTS := build/hotmap $(WORKLOADS)
LINT_TARGETS :=
TIDY_EXCLUDED := # files that need other flags, and a lint target of their own

include $(wildcard mk/*.mk)
.DEFAULT_GOAL := all

LIBRARY_OBJECTS := $(patsubst %.c,%.o,$(filter-out user/cli/main.c,$(SOURCES)) $(GENERATED_SOURCES))
# Code that several unit tests share.
SUPPORT_OBJECTS := $(patsubst %.c,%.o,$(wildcard tests/support/*.c))

# --- The program

# Make starts again once the other architecture's libraries are there, as the flags depend on them.
ifneq ($(IS_CROSS),)
ifeq ($(filter clean deps deb lint-bpf,$(MAKECMDGOALS)),)
include $(OUT)/root.mk
endif
endif

$(OUT)/bpf/%.debug.o: bpf/%.bpf.c
	$(call quiet,BPF) $(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

# Linking keeps BTF and drops DWARF.
$(OUT)/bpf/%.bpf.o: $(OUT)/bpf/%.debug.o
	$(call quiet,BPF-LINK) $(BPFTOOL) gen object $@ $<

$(OUT)/gen/%.skel.h: $(OUT)/bpf/%.bpf.o
	$(call quiet,SKELETON) $(BPFTOOL) gen skeleton $< name $*_bpf > $@

$(OUT)/obj/%.o: %.c | $(GENERATED)
	$(call quiet,CC) $(CC) $(USER_FLAGS) -Itests $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

build/libhotmap.a: $(LIBRARY_OBJECTS:%=build/obj/%) $(SUPPORT_OBJECTS:%=build/obj/%)
	$(call quiet,AR) $(RM) $@ && $(AR) rcsT $@ $^

$(OUT)/hotmap: $(OUT)/obj/user/cli/main.o $(LIBRARY_OBJECTS:%=$(OUT)/obj/%)
	$(call quiet,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

# --- What the tests run

build/sanitized/obj/%.o: %.c | $(GENERATED)
	$(call quiet,SANITIZE) $(CLANG) $(USER_FLAGS) -Itests $(SANITIZE) -fsanitize=fuzzer-no-link \
		-MD -MP -c $< -o $@

build/sanitized/libhotmap.a: $(addprefix build/sanitized/obj/,$(LIBRARY_OBJECTS) $(SUPPORT_OBJECTS))
	$(call quiet,AR) $(RM) $@ && $(AR) rcsT $@ $^

build/tests/%: build/obj/tests/%.o build/libhotmap.a
	$(call quiet,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) $(TEST_LDLIBS) -o $@

build/sanitized/tests/%: build/sanitized/obj/tests/%.o build/sanitized/libhotmap.a
	$(call quiet,LINK) $(CLANG) $(SANITIZE) $^ $(LDLIBS) $(TEST_LDLIBS) -o $@

build/fuzz/%: build/sanitized/obj/tests/fuzz/%.o build/sanitized/libhotmap.a
	$(call quiet,LINK) $(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(LDLIBS) $(TEST_LDLIBS) -o $@

$(OUT)/workloads/%: tests/workloads/%.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) $(WORKLOAD_FLAGS) -MMD -MP $< -pthread -lm -o $@

$(FOREIGN_ARCHS:%=programs-%): $(GENERATED)
guest-programs: all $(call with_long,GUEST_INPUTS,$(ARCH))

test-inputs: $(filter-out $(if $(SUITES),$(shell tests/select --unneeded $(SUITES) 2>/dev/null)),$(TEST_INPUTS))

# --- Commands. Each installs first, then builds in a make that can see what was installed.

submake = +@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

deps:
	@scripts/install-packages $(BUILD_PACKAGES) $(if $(IS_CROSS),$(CROSS_PACKAGES_$(ARCH)))

demo:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(submake) all
	@scripts/demo

test:
	@tests/select $(SUITES) >/dev/null
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(submake) test-inputs
	@tests/run $(SUITES)

bench:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES)
	$(submake) bench-inputs
	@status=0; for script in $(or $(CASES:%=tests/bench/%.sh),tests/bench/*.sh); do \
		$$script || status=1; done; exit $$status

.PHONY: bench-inputs
bench-inputs: $(BENCH_INPUTS)

# JOBS fuzzers run at a time, and one that fails stops no other.
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(submake) $(FUZZERS)
	@printf '%s\n' $(FUZZERS) | xargs -P $(JOBS) -I FUZZER tests/fuzz/run FUZZER $(FUZZ_SECONDS)

clean:
	$(RM) -r build

# --- Linters. A stamp under build/lint records that a file passed.

C_FILES = $(shell find bpf include packaging tests user vmlinux -name node_modules -prune -o \
	-name '*.[ch]' -print)
SHELL_FILES = $(shell grep -rlE '^.!.*\b(bash|sh|bats)$$|^. shellcheck shell=' --exclude-dir=node_modules \
	.ci scripts tests packaging)
TIDY_FILES = $(filter-out $(TIDY_EXCLUDED),$(filter %.c,$(C_FILES)))
# Since the upstream branch, or else since the last commit.
CHANGED_SINCE ?= $(shell git rev-parse -q --verify '@{upstream}' 2>/dev/null || echo HEAD)
CHANGED_FILES = $(shell git diff --name-only --diff-filter=d $(CHANGED_SINCE); \
	git ls-files -o --exclude-standard)

$(OUT)/lint/bpf/%.tidy: bpf/% .clang-tidy
	$(call quiet,TIDY) scripts/tidy $< $(BPF_FLAGS) && touch $@

build/lint/%.tidy: % .clang-tidy | $(GENERATED)
	$(call quiet,TIDY) scripts/tidy $< $(USER_FLAGS) -Itests && touch $@

lint-bpf: $(patsubst $(OUT)/gen/%.skel.h,$(OUT)/lint/bpf/%.bpf.c.tidy,$(filter %.skel.h,$(GENERATED)))

lint:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	$(submake) lint-all

lint-all: $(TIDY_FILES:%=build/lint/%.tidy) $(LINT_TARGETS)
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck -x -P SCRIPTDIR $(SHELL_FILES)
	@scripts/check-layers

ifneq ($(filter lint-changed format,$(MAKECMDGOALS)),)
changed := $(CHANGED_FILES)
lint-changed: $(patsubst %,build/lint/%.tidy,$(filter $(changed),$(TIDY_FILES)))
	@echo $(filter $(changed),$(C_FILES)) | xargs -r clang-format --dry-run --Werror
	@echo $(filter $(changed),$(SHELL_FILES)) | xargs -r shellcheck -x -P SCRIPTDIR
	@scripts/check-layers

format:
	@echo $(filter $(changed),$(C_FILES)) | xargs -r clang-format -i
endif

-include $(shell find $(addprefix $(OUT)/,bpf obj sanitized workloads) -name '*.d' 2>/dev/null)
