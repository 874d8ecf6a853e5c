/* The executor runs in a child process: it opens the GPU, loads the kernels and runs trials. Nothing is
 * released, since the child is killed after its first fault or its last trial. */
#pragma once

#include "tools/replay/executor/trial.h"
#include "tools/replay/launch/launch.h"

struct executor_settings {
    int device;
    bool device_is_hint; /* take device 0 if there is no such one */
    bool wide;           /* the widest padding, whatever the buffer's size */
};

struct executor_facts {
    char trouble[200]; /* empty when the executor is ready */
    char gpu[100];
    int device;
    bool reference_works; /* the reference kernels gave the right answer here */
    bool moved;           /* some buffer could not have its old address */
};

struct executor_facts executor_open(const struct launch *launch, struct executor_settings settings);
struct trial_result executor_run(const struct trial *trial);
