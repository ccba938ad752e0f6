# What the tests of sampling itself need.

TEST_PACKAGES += libdevel-nytprof-perl

build/bench/%: tests/bench/tools/%.c tests/workloads/borrowed_events.h
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $< -o $@

BENCH_INPUTS += build/bench/floor build/bench/measure build/bench/sample_cost
TEST_INPUTS += build/bench/measure

.PHONY: lint-go
LINT_TARGETS += lint-go
lint-go:
	@! gofmt -l tests | grep .
	@for file in $$(find tests -name '*.go'); do \
		GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$(CURDIR)/build/go-cache go vet $$file || exit; done
