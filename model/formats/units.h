// The units of other producers' weights.
#pragma once

#include "model/profile.h"

// Weights are whole numbers, so a profile with fractional counts holds millionths of them.
#define UNIT_COUNT "count"
#define UNIT_MILLIONTHS "millionths"
#define MILLIONTHS UINT64_C(1000000)

typedef struct {
    const char *name; // "ns", "bytes", "count", or the very string that was asked about
    uint64_t factor;
    bool known;
} Unit;

// The unit that a profile keeps such weights in: "milliseconds" are 1,000,000 "ns" each.
Unit unit_named(const char *name);

// What a weight in a profile's unit is divided by for output: 1, but for millionths.
double unit_divisor(const char *unit);

// Turns a profile of counts into one of millionths.
bool units_use_millionths(Profile *profile, GError **error);
// Makes two profiles of counts agree, if only one of them has fractions.
bool units_reconcile(Profile *one, Profile *other, GError **error);
