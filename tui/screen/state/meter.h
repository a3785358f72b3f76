// How fast one clock has run against another lately, such as CPU time against wall-clock time.
#pragma once

#include <stdint.h>

// Starts as all zeros.
typedef struct {
    struct {
        uint64_t used_ns, at_ns;
    } older, newer;
    double percent;
} Meter;

// Either clock may have been set back.
void meter_read(Meter *meter, uint64_t used_ns, uint64_t at_ns);
