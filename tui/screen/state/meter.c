#include "tui/screen/state/meter.h"

#include "model/types.h"
#include "tui/text.h"

void meter_read(Meter *meter, uint64_t used_ns, uint64_t at_ns)
{
    if (used_ns < meter->newer.used_ns || at_ns < meter->newer.at_ns)
        *meter = (Meter){0};
    if (at_ns - meter->newer.at_ns >= NS_PER_SECOND) {
        meter->older = meter->newer;
        meter->newer.used_ns = used_ns;
        meter->newer.at_ns = at_ns;
    }
    meter->percent = percent_of(used_ns - meter->older.used_ns, at_ns - meter->older.at_ns);
}
