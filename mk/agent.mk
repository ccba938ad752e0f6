# What the agent's tests talk to.

TEST_PACKAGES += curl
TEST_INPUTS += build/consumers/pyroscope_mock build/consumers/prometheus
BENCH_PACKAGES += curl

build/consumers/pyroscope_mock: tests/consumers/pyroscope_mock.go
	$(call quiet,GO) $(go_build) $<

# Unpacked, since installing it would start a server.
build/consumers/prometheus:
	$(call quiet,UNPACK) scripts/unpack-package prometheus $@
