# Linters for the languages that only tests are written in. visuals.mk has JavaScript's.

LINT_PACKAGES += flake8 rust-clippy

.PHONY: lint-go lint-java lint-python lint-rust
LINT_TARGETS += lint-go lint-java lint-python lint-rust

lint-go:
	@! gofmt -l tests | grep .
	@for file in $$(find tests -name '*.go'); do \
		GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$(CURDIR)/build/go-cache go vet $$file || exit; done

lint-java:
	@javac -Xlint:all -Werror -encoding UTF-8 -d build/lint/java $$(find tests -name '*.java')

lint-python:
	@/usr/bin/flake8 --max-line-length 120 tests

lint-rust:
	@for file in $$(find tests -name '*.rs'); do /usr/bin/clippy-driver --sysroot /usr -D warnings \
		--emit metadata --out-dir build/lint/rust $$file || exit; done
