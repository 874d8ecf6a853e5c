#include "tools/replay/executor/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/job/child.h"
#include "tools/job/deadline.h"

enum {
    START_SECONDS = 120, /* the driver may have to compile PTX */
    END_SECONDS = 10,
    MOST_TIMEOUTS = 8
};

static _Noreturn void serve(const struct trials *trials, int socket)
{
    child_isolate(open("/dev/null", O_WRONLY)); /* what the kernel prints is not part of the report */
    struct executor_facts facts = executor_open(trials->launch, trials->settings);
    send(socket, &facts, sizeof facts, MSG_NOSIGNAL);
    for (struct trial trial; recv(socket, &trial, sizeof trial, 0) == sizeof trial;) {
        struct trial_result result = executor_run(&trial);
        send(socket, &result, sizeof result, MSG_NOSIGNAL);
    }
    _exit(0);
}

enum arrival {
    ARRIVED,
    LATE,
    CHILD_ENDED
};

static enum arrival await(int socket, void *message, size_t size, double seconds)
{
    struct pollfd watch = {socket, POLLIN, 0};
    double deadline = deadline_now() + seconds;
    int ready;
    do {
        double left = deadline - deadline_now();
        ready = poll(&watch, 1, left > 0 ? (int)(left * 1000) + 1 : 0);
    } while (ready < 0 && errno == EINTR);
    return ready == 0 ? LATE : recv(socket, message, size, 0) == (ssize_t)size ? ARRIVED : CHILD_ENDED;
}

/* Waits for the child, because the next one needs its GPU memory; but not for ever, since it may be stuck in
 * the driver. */
void trials_stop(struct trials *trials)
{
    if (!trials->child)
        return;
    kill(trials->child, SIGKILL);
    close(trials->socket);
    deadline_reap(trials->child, END_SECONDS, NULL, NULL);
    trials->child = 0;
}

__attribute__((format(printf, 2, 3))) static void give_up(struct trials *trials, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trials->facts.trouble, sizeof trials->facts.trouble, format, arguments);
    va_end(arguments);
}

static void start(struct trials *trials)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        give_up(trials, "cannot start a process: %s", strerror(errno));
        return;
    }
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        serve(trials, ends[1]);
    }
    if (child < 0)
        give_up(trials, "cannot start a process: %s", strerror(errno));
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return;
    }
    trials->child = child;
    trials->socket = ends[0];
    trials->processes++;
    enum arrival arrival = await(trials->socket, &trials->facts, sizeof trials->facts, START_SECONDS);
    if (arrival == LATE)
        give_up(trials, "the driver did not load the kernel within %d seconds", START_SECONDS);
    else if (arrival == CHILD_ENDED)
        give_up(trials, "the process died while the driver was loading the kernel");
    else if (!*trials->facts.trouble && !trials->facts.reference_works)
        give_up(trials,
                "the reference kernel fails on GPU %d too: suspect the machine, and run cufence doctor",
                trials->facts.device);
}

static struct trial_result ask(struct trials *trials, const struct trial *trial)
{
    struct trial_result result = {TRIAL_TROUBLE,
                                  .message = "the process died while the driver was running the kernel"};
    double began = deadline_now();
    if (send(trials->socket, trial, sizeof *trial, MSG_NOSIGNAL) == sizeof *trial &&
        await(trials->socket, &result, sizeof result, trials->time_limit) == LATE) {
        result = (struct trial_result){.status = TRIAL_TOO_SLOW};
        if (++trials->timeouts == MOST_TIMEOUTS)
            give_up(trials, "%d trials ran into the time limit; --time-limit raises it", MOST_TIMEOUTS);
    }
    result.seconds = deadline_now() - began;
    if (result.status == TRIAL_TROUBLE)
        give_up(trials, "%s", result.message);
    return result;
}

struct trial_result trials_run(struct trials *trials, struct trial trial)
{
    trials->count++;
    if (trials->model)
        return trials->model(&trial);
    if (!trials->child && !*trials->facts.trouble)
        start(trials);
    struct trial_result result =
        *trials->facts.trouble ? (struct trial_result){.status = TRIAL_TROUBLE} : ask(trials, &trial);
    if (result.status != TRIAL_CLEAN && result.status != TRIAL_REJECTED)
        trials_stop(trials);
    return result;
}

int64_t trials_padding(const struct trials *trials, int buffer)
{
    return trial_padding(trials->launch->buffers.items[buffer].size, trials->settings.wide);
}
