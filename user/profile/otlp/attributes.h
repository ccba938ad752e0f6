/* What the writer and the reader of OTLP agree on, beside the schema. docs/otlp.md describes it. */
#pragma once

#include "otlp.pb-c.h"
#include "profile/labels.h"

/* From OpenTelemetry's semantic conventions. */
#define OTLP_HOST_NAME "host.name"
#define OTLP_SERVICE_NAME "service.name"
#define OTLP_BUILD_ID "process.executable.build_id.gnu"
#define OTLP_FRAME_TYPE "profile.frame.type"

/* Ours, on mappings and locations. */
#define OTLP_MODULE_KIND "hotmap.module.kind"
#define OTLP_MODULE_PID "hotmap.module.pid"
#define OTLP_FUNCTION_START "hotmap.function_start"
/* On the samples of waits. */
#define OTLP_LEAST_LENGTH "hotmap.least_length_ns"
#define OTLP_UNFINISHED "hotmap.unfinished"
/* On each profile. */
#define OTLP_KIND "hotmap.kind"
#define OTLP_EVENT "hotmap.event"
#define OTLP_EVENT_DETAIL "hotmap.event.detail"
#define OTLP_EVENT_SOURCE "hotmap.event.source"
#define OTLP_EVENT_WAITS "hotmap.event.waits"
/* On the first profile, for the whole request. The last two are followed by a number. */
#define OTLP_SCOPE "hotmap.scope"
#define OTLP_ACCOUNTING "hotmap.accounting"
#define OTLP_NOTE "hotmap.note."
#define OTLP_ONLY_LEVEL "hotmap.only_level."

/* The agent's labels that the conventions have a name for. */
#define OTLP_HOST_LABEL "host"
#define OTLP_SERVICE_LABEL "service_name"

/* The conventions give a cgroup as /proc/PID/cgroup does. */
#define OTLP_CGROUP_PREFIX "0::"

/* The attribute that carries a label. The text is static. */
const char *otlp_label_key(enum pprof_label name);
/* Whether that is an attribute of the resource, and not of each sample. */
bool otlp_label_is_of_resource(enum pprof_label name);
