# The demo, and programs that live in their standard library, for tables, trees and annotation.

TEST_PACKAGES += g++ rustc linux-perf binutils
TEST_INPUTS += $(addprefix build/views/,archive book book-O0 tally)

build/views/book build/views/book-O0: tests/workloads/views/book.cc
	$(call quiet,CXX) $(CXX) $(WARNINGS) $(if $(findstring -O0,$@),-O0,-O2) -g $< -o $@

build/views/tally: tests/workloads/views/tally.rs
	$(call quiet,RUSTC) /usr/bin/rustc -O -g $< -o $@

# Static libraries keep the names of their inner functions, which Debian's shared ones lose.
build/views/archive: tests/workloads/views/archive.c
	$(call quiet,CC) $(CC) $(WARNINGS) -O2 -g -fno-optimize-sibling-calls -static $< -lz -o $@
