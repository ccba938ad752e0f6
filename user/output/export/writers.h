/* The formats that other programs read. */
#pragma once

#include "output/common/writer.h"

profile_writer folded_write;
profile_writer csv_write;
profile_writer json_write;
profile_writer pprof_write;
profile_writer otlp_write;
profile_writer callgrind_write;
