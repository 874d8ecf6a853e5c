/* The first fault stops every device for good. The program hears of it late, and the kernel module keeps a
 * record of it. */
#pragma once

#include "tests/sim/device.h"

/* As the fault record numbers them. */
enum access {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1,
    ACCESS_ATOMIC = 4
};

enum warp_error {
    WARP_NO_ERROR = 0,
    WARP_ILLEGAL_INSTRUCTION = 0x9,
    WARP_OUT_OF_RANGE = 0xe,
    WARP_MISALIGNED = 0xf
};

struct fault {
    CUresult code;
    bool unmapped; /* the MMU refused `address` */
    enum access access;
    enum warp_error warp_error;
    uint64_t address;
};

void fault_raise(const struct context *context, struct fault fault);
bool fault_happened(void);
/* Whether the driver has had time to learn of it. Until then events can be queried, and other calls that get
 * the error wait. */
bool fault_is_noticed(void);
/* For a call that does not wait: the sticky error, but only some calls after the fault. */
CUresult fault_poll(void);
/* For a call that waits: the sticky error, if there has been a fault. */
CUresult fault_deliver(void);

/* The handle of a new debugger object, announced through ioctl. */
uint32_t record_create_debugger(void);
void record_store(uint32_t debugger, const struct fault *fault);
/* Asks for the multiprocessors' error state through ioctl, as libcuda does when it notices a fault. */
void record_read_error_state(void);
