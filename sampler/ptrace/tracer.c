#include "sampler/ptrace/tracer.h"

#include "sampler/capture.h"
#include "sampler/ptrace/stopped_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_AWAITED 32
#define ALARM_SIGNAL SIGRTMIN
// The alarm repeats, in case it went off just before the wait began.
#define ALARM_REPEAT_NS (200 * NS_PER_US)

struct Tracer {
    pid_t own_child;
    StopHandler *handle;
    void *data;
    timer_t alarm; // ends a waitid(), which has no timeout
    bool has_alarm;
    _Atomic pid_t awaited[MOST_AWAITED]; // 0 where free
};

static void wake(G_GNUC_UNUSED int number)
{
}

static void allow_alarm(bool allowed)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, ALARM_SIGNAL);
    pthread_sigmask(allowed ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

Tracer *tracer_new(pid_t own_child, StopHandler *handle, void *data)
{
    Tracer *tracer = g_new0(Tracer, 1);
    tracer->own_child = own_child;
    tracer->handle = handle;
    tracer->data = data;
    allow_alarm(false);
    sigaction(ALARM_SIGNAL, &(struct sigaction){.sa_handler = wake}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = ALARM_SIGNAL};
    event._sigev_un._tid = gettid();
    tracer->has_alarm = timer_create(CLOCK_MONOTONIC, &event, &tracer->alarm) == 0;
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    if (tracer->has_alarm)
        timer_delete(tracer->alarm);
    g_free(tracer);
}

static _Atomic pid_t *find_awaited(Tracer *tracer, pid_t tid)
{
    for (size_t i = 0; i < MOST_AWAITED; i++) {
        if (tracer->awaited[i] == tid)
            return &tracer->awaited[i];
    }
    return NULL;
}

bool tracer_awaits(Tracer *tracer, pid_t tid)
{
    for (size_t i = 0; i < MOST_AWAITED; i++) {
        if (tid ? tracer->awaited[i] == tid : tracer->awaited[i] != 0)
            return true;
    }
    return false;
}

static void forget(Tracer *tracer, pid_t tid)
{
    _Atomic pid_t *place = find_awaited(tracer, tid);
    if (place)
        *place = 0;
}

bool tracer_request(Tracer *tracer, pid_t tid)
{
    _Atomic pid_t *place = find_awaited(tracer, 0);
    errno = EBUSY;
    if (!place || ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return false;
    // If this fails, the thread has died, and a wait will say so.
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    *place = tid;
    return true;
}

void stop_release(Stop *stop)
{
    if (!stop->released)
        stop->released = ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0;
}

// A report is left in place: taking that of a signal would lose the signal if ptop then died.
static bool peek(idtype_t type, pid_t tid, int flags, siginfo_t *report)
{
    report->si_pid = 0;
    return waitid(type, (id_t)tid, report, WEXITED | WSTOPPED | WNOWAIT | __WALL | flags) == 0;
}

static bool has_died(const siginfo_t *report)
{
    return report->si_pid && report->si_code != CLD_TRAPPED && report->si_code != CLD_STOPPED;
}

// A traced thread stays a zombie, and its parent hears nothing, until the tracer collects it.
static void bury(const Tracer *tracer, pid_t tid)
{
    if (tid != tracer->own_child)
        waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
}

void tracer_bury_dead(Tracer *tracer)
{
    for (size_t i = 0; i < MOST_AWAITED; i++) {
        pid_t tid = tracer->awaited[i];
        siginfo_t report;
        if (tid && peek(P_PID, tid, WNOHANG, &report) && has_died(&report))
            bury(tracer, tid);
    }
}

static void handle_report(Tracer *tracer, const siginfo_t *report)
{
    pid_t tid = report->si_pid;
    if (has_died(report)) {
        bury(tracer, tid);
        forget(tracer, tid);
        return;
    }
    // A signal may come before the requested stop, and serves as well.
    bool is_signal = report->si_status >> 8 == 0;
    Stop stop = {.tid = tid, .signal = is_signal ? report->si_status : 0};
    if (stopped_thread_take_registers(tid, &stop.registers))
        tracer->handle(tracer->data, &stop);
    stop_release(&stop);
    // A thread that was killed meanwhile cannot be let go, and is still to be collected.
    if (stop.released)
        forget(tracer, tid);
}

// Finds the threads that are gone without a report, as after exec, and any whose report lies behind
// that of ptop's own child.
static void poll_each(Tracer *tracer)
{
    for (size_t i = 0; i < MOST_AWAITED; i++) {
        pid_t tid = tracer->awaited[i];
        siginfo_t report;
        if (tid && !peek(P_PID, tid, WNOHANG, &report))
            forget(tracer, tid);
        else if (tid && report.si_pid)
            handle_report(tracer, &report);
    }
}

static bool wait_for_report(Tracer *tracer, uint64_t deadline_ns, siginfo_t *report)
{
    struct itimerspec when = {
        .it_value = {(time_t)(deadline_ns / NS_PER_SECOND), (long)(deadline_ns % NS_PER_SECOND)},
        .it_interval.tv_nsec = ALARM_REPEAT_NS};
    if (!tracer->has_alarm || timer_settime(tracer->alarm, TIMER_ABSTIME, &when, NULL) != 0)
        return false;
    allow_alarm(true);
    bool done = peek(P_ALL, 0, __WNOTHREAD, report) || errno == EINTR;
    allow_alarm(false);
    return done;
}

void tracer_serve(Tracer *tracer, pid_t tid, uint64_t deadline_ns, bool spin)
{
    while (tracer_awaits(tracer, tid) && monotonic_ns() < deadline_ns) {
        siginfo_t report;
        bool waited = spin ? peek(P_ALL, 0, __WNOTHREAD | WNOHANG, &report)
                           : wait_for_report(tracer, deadline_ns, &report);
        if (waited && report.si_pid)
            handle_report(tracer, &report);
        if (!waited || (report.si_pid == tracer->own_child && has_died(&report))) {
            poll_each(tracer);
            g_usleep(ALARM_REPEAT_NS / NS_PER_US);
        }
    }
    if (!tid)
        poll_each(tracer);
}

static void *try_seizing(void *tid)
{
    return GINT_TO_POINTER(ptrace(PTRACE_SEIZE, GPOINTER_TO_INT(tid), NULL, NULL) == 0 ? 0 : errno);
}

int tracer_try(pid_t tid)
{
    return GPOINTER_TO_INT(g_thread_join(g_thread_new("try", try_seizing, GINT_TO_POINTER(tid))));
}
