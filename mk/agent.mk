# What the agent's tests talk to.

TEST_PACKAGES += curl
TEST_INPUTS += build/consumers/pyroscope_mock build/consumers/prometheus
BENCH_PACKAGES += curl

build/consumers/pyroscope_mock: tests/consumers/pyroscope_mock.go
	$(call quiet,GO) $(go_build) $<

# Unpacked, since installing it would start a server.
build/consumers/prometheus:
	$(call quiet,UNPACK) scripts/unpack-package prometheus $@

GENERATED += build/gen/otlp.pb-c.h
GENERATED_SOURCES += build/gen/otlp.pb-c.c

build/gen/%.pb-c.c build/gen/%.pb-c.h: user/profile/otlp/%.proto
	$(call quiet,PROTOC) protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# The schemas of OTLP 1.10 and of Kubernetes, as those projects' own Python packages publish them.
SCHEMA_PACKAGES := python=3.12 opentelemetry-proto=1.45.1 python-kubernetes=35.0.0
TEST_PACKAGES += protobuf-compiler

ifneq ($(shell command -v micromamba),)
TEST_INPUTS += build/schemas/installed
endif

build/schemas/installed: mk/agent.mk
	$(call quiet,CONDA) prefix=$$(scripts/conda-prefix $(SCHEMA_PACKAGES)) && \
		ln -sf "$$prefix/bin/python" $(@D)/python && touch $@

build/fuzz/fuzz_otlp: | build/fuzz/fuzz_otlp.seeds

build/fuzz/fuzz_otlp.seeds: $(wildcard tests/data/saved/*.pb.gz) | build/hotmap
	$(call quiet,SEEDS) mkdir -p $@ && for file in $^; do \
		build/hotmap report $$file -o $@/$$(basename $$file .pb.gz).otlp 2>/dev/null || exit; \
		done && touch $@
