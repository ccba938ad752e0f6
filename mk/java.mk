# The Javas that the tests profile, beside Debian's. They are kept in the user's cache.

CONDA_JAVAS := 21 25
DEBIAN_JAVA := /usr/lib/jvm/java-17-openjdk-amd64
JNI_FLAGS := -isystem $(DEBIAN_JAVA)/include -isystem $(DEBIAN_JAVA)/include/linux
JAVA_INPUTS := build/java/classes/Shapes.class build/java/libthrough_c.so \
	$(if $(shell command -v micromamba),build/java/installed)

# The soak compiles the sources. They also bring an older JDK up to their own release.
TEST_PACKAGES += openjdk-17-jdk-headless openjdk-17-source
TEST_INPUTS += $(JAVA_INPUTS)
BENCH_INPUTS += $(JAVA_INPUTS)

# build/java/VERSION is a JDK's folder.
build/java/installed: mk/java.mk
	$(call quiet,CONDA) for version in $(CONDA_JAVAS); do \
		prefix=$$(scripts/conda-prefix openjdk=$$version) || exit; \
		ln -sfn $$prefix/lib/jvm $(@D)/$$version; \
	done && touch $@

build/java/classes/Shapes.class: tests/workloads/java/Shapes.java
	$(call quiet,JAVAC) ln -sfn $(DEBIAN_JAVA) build/java/17 && \
		$(DEBIAN_JAVA)/bin/javac -Xlint:all -Werror -encoding UTF-8 -d $(@D) $<

$(OUT)/java/libthrough_c.so: tests/workloads/java/through_c.c
	$(call quiet,CC) $(CC) $(WARNINGS) $(JNI_FLAGS) -O2 -fno-optimize-sibling-calls -shared -fPIC $< -o $@

build/fuzz/fuzz_hotspot: | build/fuzz/fuzz_hotspot.seeds/library
build/fuzz/fuzz_hotspot.seeds/library: tests/workloads/java/small_jvm.c
	$(call quiet,CC) $(CC) $(WARNINGS) -shared -fPIC -nostdlib -s -Wl,-z,noseparate-code,-z,norelro $< -o $@

LONG_PACKAGES_aarch64 += openjdk-17-jre-headless
LONG_INPUTS_aarch64 += build/java/classes/Shapes.class build/aarch64/java/libthrough_c.so
TRIXIE_PACKAGES += openjdk-21-jre-headless openjdk-25-jre-headless

# These compile arm64's walk for this machine.
ARM64_WALKS := tests/unit/runtimes/test_hotspot_arm64 tests/fuzz/fuzz_hotspot_arm64
$(foreach file,$(ARM64_WALKS),build/obj/$(file).o build/sanitized/obj/$(file).o build/lint/$(file).c.tidy): \
	private USER_FLAGS := -Iinclude/arch/aarch64 $(USER_FLAGS)

build/lint/tests/workloads/java/%.tidy: USER_FLAGS += $(JNI_FLAGS)

.PHONY: soak-java
soak: soak-java
soak-java:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(submake) build/hotmap build/workloads/await_cpu build/workloads/bpf_limits $(JAVA_INPUTS)
	SOAK=1 bats --timing --print-output-on-failure tests/e2e/java.bats tests/soak/javac.bats
