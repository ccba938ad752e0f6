# The schema of saved profiles.

GENERATED += build/gen/pprof.pb-c.h
GENERATED_SOURCES += build/gen/pprof.pb-c.c

build/gen/%.pb-c.c build/gen/%.pb-c.h: user/profile/%.proto
	$(call quiet,PROTOC) protoc-c --proto_path=$(<D) --c_out=$(@D) $<
