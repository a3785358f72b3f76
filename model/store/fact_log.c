#include "model/store/fact_log.h"

#include "model/store/id_index.h"

enum { MAX_BUCKETS = 8192 };

FactLog *fact_log_new(void)
{
    FactLog *log = g_new0(FactLog, 1);
    log->records = g_array_new(false, false, sizeof(Record));
    return log;
}

FactLog *fact_log_copy(const FactLog *log)
{
    FactLog *copy = g_memdup2(log, sizeof *log);
    copy->records = g_array_copy(log->records);
    return copy;
}

void fact_log_free(FactLog *log)
{
    g_array_unref(log->records);
    g_free(log);
}

bool fact_log_has_room(const FactLog *log, Tally more)
{
    return more.weight <= INT64_MAX - log->sum.weight &&
           more.samples <= INT64_MAX - log->sum.samples;
}

Record record_of_fact(const Fact *fact)
{
    return (Record){.tally = fact->tally,
                    .tick = tick_after(0, fact->time_ns),
                    .stack = fact->stack,
                    .thread = fact->thread & THREAD_BITS_MASK,
                    .counts_in = fact->counts_in & 3u};
}

bool records_match(const Record *a, const Record *b)
{
    return a->stack == b->stack && a->tick == b->tick && a->thread == b->thread &&
           a->counts_in == b->counts_in;
}

uint32_t record_hash(const Record *record)
{
    return hash_pair((uint64_t)record->stack << 32 | record->thread, record->tick);
}

bool fact_log_add(FactLog *log, const Record *record)
{
    if (!fact_log_has_room(log, record->tally))
        return false;
    if (tally_is_empty(record->tally))
        return true;
    tally_add(&log->sum, record->tally);

    uint32_t *lately = &log->lately[record_hash(record) % MERGE_SLOTS];
    if (*lately >= log->sealed && *lately < log->records->len) {
        Record *earlier = &g_array_index(log->records, Record, *lately);
        if (records_match(earlier, record)) {
            tally_add(&earlier->tally, record->tally);
            return true;
        }
    }
    *lately = log->records->len;
    g_array_append_vals(log->records, record, 1);
    log->last_tick = MAX(log->last_tick, record->tick);
    while (fact_log_bucket_count(log) > MAX_BUCKETS)
        log->shift++;
    return true;
}

uint32_t *fact_log_order(const FactLog *log)
{
    const Record *records = fact_log_records(log);
    uint32_t count = log->records->len, buckets = fact_log_bucket_count(log);
    g_autofree uint32_t *starts = g_new0(uint32_t, buckets + 1);
    for (uint32_t i = 0; i < count; i++)
        starts[(records[i].tick >> log->shift) + 1]++;
    for (uint32_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 1] += starts[bucket];
    uint32_t *order = g_new0(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[starts[records[i].tick >> log->shift]++] = i;
    return order;
}
