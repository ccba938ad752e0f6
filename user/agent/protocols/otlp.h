/* OTLP over HTTP, with protobuf bodies. */
#pragma once

#include "agent/protocols/protocol.h"

extern const struct push_protocol otlp_protocol;
