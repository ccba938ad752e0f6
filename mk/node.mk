# The Nodes that the tests profile. They are kept in the user's cache.

# 18 stands for the versions that are not read.
CONDA_NODES := 18 20 22 24
TEST_PACKAGES += node-typescript
TRIXIE_PACKAGES += nodejs

ifneq ($(shell command -v micromamba),)
TEST_INPUTS += build/node/installed
endif

build/node/installed: mk/node.mk
	$(call quiet,CONDA) for version in $(CONDA_NODES); do \
		prefix=$$(scripts/conda-prefix nodejs=$$version) || exit; \
		ln -sf $$prefix/bin/node $(@D)/$$version; \
	done && touch $@

.PHONY: soak-node
soak: soak-node
soak-node:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(submake) build/hotmap build/workloads/await_cpu $(filter build/node/%,$(TEST_INPUTS))
	SOAK=1 bats --timing --print-output-on-failure tests/e2e/node.bats
