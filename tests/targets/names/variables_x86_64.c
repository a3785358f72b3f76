// A library that traps where its variables have known values.
struct inner {
    short tag;
    long depth;
};

struct pair {
    long tag, depth;
};

struct record {
    char mark;
    int small : 5;
    unsigned wide : 20;
    struct inner inner;
    union {
        unsigned short nameless;
        float other;
    };
    struct record *next;
};

typedef enum { BELOW = -3, ABOVE } Level;

struct record tail = {.small = 7, .inner = {.depth = -77}};
struct record head = {'m', -9, 0xabcde, {-2, 1234567890123}, {65000}, &tail};
Level level = BELOW;
double ratio = 0.5;
_Thread_local int per_thread = 1;
void *frame_address;

static inline __attribute__((always_inline)) int twice(int value)
{
    level ^= value; // line: twice
    return 2 * value;
}

int inspect(int number, double scale, struct record *record, struct pair pair)
{
    static unsigned calls = 40;
    const int fixed = -12;
    volatile long stacked = -15;
    calls += 2;
    frame_address = __builtin_dwarf_cfa();
    __asm__ volatile("trap_site: int3" : : "r"(number) : "memory");
    // line: blank
    stacked += calls + pair.tag * pair.depth + (long)scale; // line: after blank
    return number + record->mark + fixed + (int)stacked;
}

unsigned char two_copies(int number)
{
    int sum = twice(number);
    __asm__ volatile("nop" : "+r"(sum) : : "memory");
    return (unsigned char)twice(sum);
}

int overloaded_int(int number) __asm__("_ZN5space4pickEi");
int overloaded_int(int number)
{
    return number + 1;
}

long overloaded_long(long number) __asm__("_ZN5space4pickEl");
long overloaded_long(long number)
{
    return number + 2;
}
