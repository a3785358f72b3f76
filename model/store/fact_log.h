// Facts in their order of arrival. One thread at a time.
#pragma once

#include "model/profile.h"

// Facts keep their time in ticks. A bucket is a power of two of them.
#define TICK_NS (100 * NS_PER_MS)
// The ticks that count as now. They are never merged, however long the buckets are.
#define RECENT_TICKS 20

typedef struct {
    Tally tally;
    uint32_t tick;
    StackId stack;
    uint32_t thread : 30;
    uint32_t counts_in : 2;

} Record;
#define THREAD_BITS_MASK 0x3fffffffu

enum { MERGE_SLOTS = 1024 };

typedef struct {
    GArray *records; // of Record; a query keeps a reference
    uint32_t sealed; // a query has seen the records before this one, so they must not change
    uint32_t last_tick;
    uint32_t shift; // a bucket is 1 << shift ticks
    Tally sum;
    uint32_t lately[MERGE_SLOTS]; // by hash, a record that the next one may add to
} FactLog;

FactLog *fact_log_new(void);
FactLog *fact_log_copy(const FactLog *log);
void fact_log_free(FactLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FactLog, fact_log_free)

// Whether this much can be added without passing INT64_MAX.
bool fact_log_has_room(const FactLog *log, Tally more);
// False, and nothing is added, if a sum would pass INT64_MAX.
bool fact_log_add(FactLog *log, const Record *record);
// The indexes of all records, oldest bucket first. The caller frees them.
uint32_t *fact_log_order(const FactLog *log);

static inline const Record *fact_log_records(const FactLog *log)
{
    return (const Record *)log->records->data;
}

static inline uint32_t fact_log_bucket_count(const FactLog *log)
{
    return (log->last_tick >> log->shift) + 1;
}

// Whether two records differ in their tallies alone, and a hash to match.
bool records_match(const Record *a, const Record *b);
uint32_t record_hash(const Record *record);

// The tick that comes `ns` after `tick`. Time stands still after 13 years.
static inline uint32_t tick_after(uint32_t tick, uint64_t ns)
{
    return (uint32_t)MIN(tick + ns / TICK_NS, UINT32_MAX - 1);
}

Record record_of_fact(const Fact *fact);
