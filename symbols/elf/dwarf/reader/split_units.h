// Split DWARF: finding the .dwo or .dwp file that has a skeleton unit's entries.
#pragma once

#include "symbols/elf/dwarf/reader/program.h"

// Sets the unit's `split_` fields if it is a skeleton, or else notes what is missing.
void load_split_unit(Unit *unit);
