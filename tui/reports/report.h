// Reports on a profile.
#pragma once

#include "tui/options.h"

// Writes the report that the options ask for, to -o or standard output.
bool report_profile(Profile *profile, const Options *options, GError **error);
