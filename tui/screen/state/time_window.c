// The lens's time window.
#include "tui/screen/state/lens.h"

#include <math.h>

// A new window covers this part of the profile.
#define FIRST_SHARE 0.125

static double profile_length(const Lens *lens)
{
    return (double)lens_summary(lens)->info.wall_ns;
}

static double bucket_length(const Lens *lens)
{
    Profile *profile = query_profile(lens->query);
    profile_lock(profile);
    uint64_t bucket_ns = profile_bucket_ns(profile);
    profile_unlock(profile);
    return (double)MAX(bucket_ns, 1);
}

static double window_end(const Lens *lens)
{
    return lens->filter.to_ns ? (double)lens->filter.to_ns : profile_length(lens);
}

static double window_length(const Lens *lens)
{
    if (!lens_has_window(lens))
        return profile_length(lens) * FIRST_SHARE;
    return window_end(lens) - (double)lens->filter.from_ns;
}

void lens_set_window(Lens *lens, double from_ns, double to_ns)
{
    double bucket = bucket_length(lens);
    double all = ceil(profile_length(lens) / bucket);
    double length = fmax(round((to_ns - from_ns) / bucket), 1);
    double first = fmax(fmin(round(from_ns / bucket), all - length), 0);
    lens->filter.from_ns = length >= all ? 0 : (uint64_t)(first * bucket);
    lens->filter.to_ns = length >= all ? 0 : (uint64_t)((first + length) * bucket);
    lens_apply(lens);
}

void lens_centre_window(Lens *lens, double centre_ns)
{
    double half = window_length(lens) / 2;
    lens_set_window(lens, centre_ns - half, centre_ns + half);
}

void lens_move_window(Lens *lens, int direction)
{
    if (!lens_has_window(lens)) {
        lens_centre_window(lens, direction < 0 ? profile_length(lens) : 0);
        return;
    }
    double length = window_length(lens);
    double from = (double)lens->filter.from_ns + direction * fmax(length / 2, bucket_length(lens));
    lens_set_window(lens, from, from + length);
}

void lens_scale_window(Lens *lens, double factor)
{
    double from = (double)lens->filter.from_ns, to = window_end(lens);
    double length = (to - from) * factor;
    // With no window yet, the recent past is what is wanted.
    double start = lens_has_window(lens) ? (from + to - length) / 2 : to - length;
    lens_set_window(lens, start, start + length);
}
