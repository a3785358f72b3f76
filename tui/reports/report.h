// Reports on a profile. Any thread may call these functions, on a profile that no other thread is
// writing.
#pragma once

#include "tui/options.h"

#include <stdio.h>

// Writes the report that the options ask for, to -o or standard output.
bool report_profile(Profile *profile, const Options *options, GError **error);
// Writes it to a stream, in the options' format whatever their -o, and without their baseline.
bool report_write(Profile *profile, const Options *options, FILE *stream, GError **error);
