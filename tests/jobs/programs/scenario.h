/* What the job programs share. Most are a set of scenarios, of which the first argument names one. */
#pragma once

#include <stddef.h>

#include "examples/driver/support.h"
#include "tests/sim/inspect.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function)  \
    {                       \
#function, function \
    }
#define SCENARIOS(...)                                                                 \
    int main(int argc, char **argv)                                                    \
    {                                                                                  \
        return scenario_main(argc, argv, (const struct scenario[]){__VA_ARGS__, {0}}); \
    }

/* These end the program with status 1 when something is wrong. */
#define EXPECT(condition) support_expect(!!(condition), true, #condition)
#define EXPECT_RESULT(call, result) support_expect(call, result, "the result of " #call)

int scenario_main(int argc, char **argv, const struct scenario *scenarios);
/* Whether the word is among the arguments. */
bool scenario_has(const char *word);

/* A non-blocking one. */
CUstream scenario_stream(void);
void scenario_order(CUstream first, CUstream then);
/* Holds up the stream until scenario_release. One at a time. */
void scenario_hold(CUstream stream);
void scenario_release(void);
/* Waits until queued work sets the word. Asking the driver would tell cufence how far the stream has come. */
void scenario_wait_for(const volatile uint32_t *word);

enum scenario_memory {
    SCENARIO_ADDRESSES,
    SCENARIO_RESIDENT
};
/* This process's, in bytes. */
uint64_t scenario_host_memory(enum scenario_memory which);

/* The simulator's counters and failure rules. */
void *scenario_simulator(const char *name);
#define SIMULATOR(function) ((__typeof__(&function))scenario_simulator(#function))
