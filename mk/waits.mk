# The peer and the load of the benchmark of waits.

BENCH_PACKAGES += libbpf-tools postgresql
