# The programs that the tests of names read and run. See docs/names.md.

TEST_PACKAGES += binutils debuginfod default-jdk-headless dwz g++ golang-go libc6-dbg lld llvm \
	nodejs postgresql rustc xz-utils curl iproute2

NAMES_SOURCE := tests/workloads/names
NAMES := build/names
NAMES_NESTED := $(addprefix $(NAMES)/nested-,bfd bfd-fixed lld lld-fixed static clang dwarf4 lto \
	zlib zlib-gnu no-id decoy split-gcc split-gcc4)
NAMES_ALIASES := $(addprefix $(NAMES)/aliases-,lazy now ibt lld static)
NAMES_TWINS := $(addprefix $(NAMES)/twins-,gcc clang fixed rust go)
NAMES_INPUTS := $(NAMES_NESTED) $(NAMES_ALIASES) $(NAMES_TWINS) \
	$(addprefix $(NAMES)/,nested-zstd nested-mini \
	dwz/common.debug jit jit-dump from-memfd shapes-c++ shapes-rust shapes-go shapes-go-pie shapes-go-external Hot.class)

# Debian 12 has neither a Python that writes perf maps nor a Go with the current tables.
ifneq ($(shell command -v micromamba),)
NAMES_INPUTS += $(NAMES)/conda/bin/python3.12 $(NAMES)/shapes-go-current
endif

TEST_INPUTS += $(NAMES_INPUTS)
BENCH_INPUTS += $(NAMES)/aliases-lazy
.PHONY: names-inputs
names-inputs: $(NAMES_INPUTS)

NAMES_CC := $(CC)
$(NAMES)/nested-bfd-fixed $(NAMES)/twins-fixed: NAMES_FLAGS := -no-pie
$(NAMES)/nested-lld $(NAMES)/aliases-lld: NAMES_FLAGS := -fuse-ld=lld
$(NAMES)/nested-lld-fixed: NAMES_FLAGS := -fuse-ld=lld -no-pie
$(NAMES)/nested-static $(NAMES)/aliases-static $(NAMES)/jit $(NAMES)/jit-dump: NAMES_FLAGS := -static
$(NAMES)/twins-clang: NAMES_FLAGS := -fuse-ld=lld
$(NAMES)/nested-clang $(NAMES)/twins-clang: NAMES_CC := $(CLANG)
$(NAMES)/nested-dwarf4: NAMES_FLAGS := -gdwarf-4
$(NAMES)/nested-split-gcc: NAMES_FLAGS := -gsplit-dwarf
$(NAMES)/nested-split-gcc4: NAMES_FLAGS := -gsplit-dwarf -gdwarf-4
$(NAMES)/nested-lto: NAMES_FLAGS := -flto
$(NAMES)/nested-zlib: NAMES_FLAGS := -gz=zlib
$(NAMES)/nested-zlib-gnu: NAMES_FLAGS := -gz=zlib-gnu
$(NAMES)/nested-no-id: NAMES_FLAGS := -Wl,--build-id=none
$(NAMES)/nested-decoy: NAMES_FLAGS := -Dhot_outer=decoy_outer -Dinlined_inner=decoy_inner
$(NAMES)/aliases-now: NAMES_FLAGS := -Wl,-z,now
$(NAMES)/aliases-ibt: NAMES_FLAGS := -fcf-protection -Wl,-z,ibtplt

names_cc = $(call quiet,CC) $(NAMES_CC) -D_GNU_SOURCE $(WARNINGS) -O2 -g -Wl,--build-id \
	$(NAMES_FLAGS) $< -o $@
$(NAMES_NESTED): $(NAMES_SOURCE)/nested.c $(NAMES_SOURCE)/spin.h
	$(names_cc)
$(NAMES_ALIASES): $(NAMES_SOURCE)/aliases.c $(NAMES_SOURCE)/spin.h
	$(names_cc)
$(NAMES)/jit: $(NAMES_SOURCE)/jit.c $(NAMES_SOURCE)/spin.h
	$(names_cc)
$(addprefix $(NAMES)/twins-,gcc clang fixed): $(NAMES_SOURCE)/twins.c
	$(names_cc)
$(NAMES)/jit-dump: $(NAMES_SOURCE)/jit_dump.c $(NAMES_SOURCE)/spin.h
	$(names_cc)
$(NAMES)/from-memfd: $(NAMES_SOURCE)/from_memfd.c
	$(names_cc)

$(NAMES)/nested-zstd: $(NAMES)/nested-bfd
	$(call quiet,OBJCOPY) objcopy --compress-debug-sections=zstd $< $@

$(NAMES)/nested-mini: $(NAMES)/nested-bfd
	$(call quiet,OBJCOPY) objcopy --only-keep-debug $< $@.symbols && strip -g $@.symbols && \
		xz -f $@.symbols && objcopy -S --add-section .gnu_debugdata=$@.symbols.xz $< $@

$(NAMES)/dwz/common.debug: $(NAMES)/nested-bfd $(NAMES)/nested-static
	$(call quiet,DWZ) cp $^ $(@D) && cd $(@D) && dwz -m $(@F) $(^F)

$(NAMES)/shapes-c++: $(NAMES_SOURCE)/shapes.cc $(NAMES_SOURCE)/spin.h
	$(call quiet,CXX) $(CXX) $(WARNINGS) -O2 -g $< -o $@

$(NAMES)/%-rust: $(NAMES_SOURCE)/%.rs
	$(call quiet,RUSTC) /usr/bin/rustc -O -g $< -o $@

$(NAMES)/Hot.class: $(NAMES_SOURCE)/Hot.java
	$(call quiet,JAVAC) javac -d $(@D) $<

# Each Go program is stripped, and has a twin with symbols for the tests to find main.main in.
NAMES_GO := /usr/bin/go build
names_go = $(call quiet,GO) env -u GOROOT GOCACHE=$(abspath build/go-cache) GOTOOLCHAIN=local \
	$(NAMES_GO)
$(NAMES)/shapes-go-pie: NAMES_GO += -buildmode=pie
$(NAMES)/shapes-go-external: NAMES_GO += -buildmode=pie -ldflags=-linkmode=external
$(NAMES)/shapes-go-current: NAMES_GO := CGO_ENABLED=0 $(NAMES)/conda/bin/go build
$(NAMES)/shapes-go-current: $(NAMES)/conda/bin/python3.12
$(addprefix $(NAMES)/shapes-,go go-pie go-external go-current): $(NAMES_SOURCE)/shapes.go
	$(names_go) -o $@.full $(NAMES_SOURCE)/shapes.go && strip -o $@ $@.full
$(NAMES)/twins-go: $(NAMES_SOURCE)/twins.go
	$(names_go) -o $@ $<

$(NAMES)/conda/bin/python3.12:
	$(call quiet,CONDA) $(RM) -r $(NAMES)/conda && micromamba create -q -y \
		-p $(abspath $(NAMES)/conda) -c conda-forge python=3.12 go-nocgo

build/fuzz/fuzz_elf.seeds: $(addprefix $(NAMES)/,nested-clang nested-lto nested-zlib nested-zstd \
	nested-mini aliases-ibt)
	$(call quiet,SEEDS) mkdir -p $@ && cp $^ $@ && touch $@

build/fuzz/fuzz_split_dwarf.seeds: $(NAMES)/nested-split-gcc $(NAMES)/nested-split-gcc4
	$(call quiet,SEEDS) mkdir -p $@ && cp $<-nested.dwo $@ && \
		dwp -o $@/packed.dwp $<4-nested.dwo && touch $@

build/fuzz/fuzz_jit_dump.seeds: $(NAMES)/jit-dump
	$(call quiet,SEEDS) mkdir -p $@ && $< 0 $@/plain && cp $@/plain $@/marked-as-v8 && \
		printf '\357\276\255\336' | dd of=$@/marked-as-v8 bs=1 seek=16 conv=notrunc status=none

$(addprefix build/fuzz/fuzz_,elf jit_dump split_dwarf): %: | %.seeds
