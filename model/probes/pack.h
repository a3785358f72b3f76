// Measurements and their samples as the bytes of probes.proto.
#pragma once

#include "model/probes/sample_log.h"

// Nothing in `measurements` may be marked as removed.
GBytes *pack_measurements(const Measurements *measurements, const SampleLog *samples);
// Adds the samples to `samples`. The caller owns the result.
Measurements *unpack_measurements(const void *data, size_t size, SampleLog *samples,
                                  GError **error);
