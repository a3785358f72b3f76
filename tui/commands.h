// The commands. Each returns the exit status, and on failure sets the error that main() prints.
#pragma once

#include "tui/options.h"

// A live process on the screen; with no target in the options, the process picker first.
int command_watch(const Options *options, GError **error);
int command_view(const Options *options, GError **error);
// Also serves a watch whose output is no terminal: it then ends with the text report.
int command_record(const Options *options, GError **error);
int command_report(const Options *options, GError **error);
int command_diff(const Options *options, GError **error);
int command_stacks(const Options *options, GError **error);
int command_doctor(const Options *options, GError **error);
