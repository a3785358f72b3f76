// Shell commands that edit the file "program" after it is linked.
#pragma once

// Marks the header's count and table as omitted.
#define DROP_SEARCH_TABLE                                                                          \
    "printf '\\377\\377' | dd of=program bs=1 conv=notrunc seek=$(($(readelf -lW program | "       \
    "awk '/GNU_EH_FRAME/ {print $2}') + 2))"
#define SEPARATE_DEBUG_FILE                                                                        \
    "objcopy --only-keep-debug --compress-debug-sections program program.debug && "                \
    "objcopy --strip-all --add-gnu-debuglink=program.debug program"
