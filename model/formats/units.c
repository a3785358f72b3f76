#include "model/formats/units.h"

#include "model/formats/input.h"

Unit unit_named(const char *name)
{
    static const struct {
        const char *spellings[4];
        const char *unit;
        uint64_t factor;
    } units[] = {
        {{"ns", "nanosecond", "nanoseconds"}, "ns", 1},
        {{"us", "microsecond", "microseconds"}, "ns", NS_PER_US},
        {{"ms", "millisecond", "milliseconds"}, "ns", NS_PER_MS},
        {{"s", "second", "seconds"}, "ns", NS_PER_SECOND},
        {{"byte", "bytes"}, "bytes", 1},
        {{"kb", "kilobyte", "kilobytes"}, "bytes", 1 << 10},
        {{"mb", "megabyte", "megabytes"}, "bytes", 1 << 20},
        {{"", "count", "samples"}, UNIT_COUNT, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].spellings, name))
            return (Unit){.name = units[i].unit, .factor = units[i].factor, .known = true};
    return (Unit){.name = name, .factor = 1};
}

double unit_divisor(const char *unit)
{
    return g_str_equal(unit, UNIT_MILLIONTHS) ? MILLIONTHS : 1;
}

static void collect_fact(void *facts, const Fact *fact)
{
    g_array_append_vals(facts, fact, 1);
}

bool units_use_millionths(Profile *profile, GError **error)
{
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    profile_foreach_fact(profile, collect_fact, facts);
    uint64_t total = 0;
    for (guint i = 0; i < facts->len; i++) {
        Fact fact = g_array_index(facts, Fact, i);
        if (!count_weight(&total, fact.tally.weight, MILLIONTHS, error))
            return false;
        fact.tally = (Tally){.weight = fact.tally.weight * (MILLIONTHS - 1)};
        profile_add_fact(profile, &fact);
    }
    profile_info(profile)->unit = profile_intern(profile, UNIT_MILLIONTHS);
    return true;
}

static bool has_unit(Profile *profile, const char *unit)
{
    return g_str_equal(profile_info(profile)->unit, unit);
}

bool units_reconcile(Profile *one, Profile *other, GError **error)
{
    if (has_unit(one, UNIT_COUNT) && has_unit(other, UNIT_MILLIONTHS))
        return units_use_millionths(one, error);
    if (has_unit(one, UNIT_MILLIONTHS) && has_unit(other, UNIT_COUNT))
        return units_use_millionths(other, error);
    return true;
}
