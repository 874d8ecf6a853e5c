#include "interpose/shared/fault_record.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>

enum {
    MODULE = 'F',
    CONTROL = 0x2a,
    ALLOCATE = 0x2b,
    DEBUGGER_CLASS = 0x83de,
    MOST_DEBUGGERS = 64,
    ADDRESS_BITS = 48,
};
#define READ_ECC_STATUS 0x2080012fU
#define READ_SM_ERRORS 0x83de030cU
#define READ_MMU_FAULTS 0x83de0328U

struct allocation {
    uint32_t client, parent, handle, class;
};

struct control {
    uint32_t client, object, command, flags;
    void *parameters;
    uint32_t size, status;
};

struct mmu_faults {
    struct {
        uint64_t address;
        uint32_t type, access;
    } faults[4];
    uint32_t count;
};

struct sm_errors {
    uint32_t channel, count;
    struct sm_error {
        uint32_t global, warp, unused[4];
        uint64_t address, pc, unused_too;
    } sms[];
};
_Static_assert(sizeof(struct control) == 32 && sizeof(struct mmu_faults) == 72 &&
                   sizeof(struct sm_error) == 48,
               "the module's layouts");

static struct {
    atomic_int descriptor;
    atomic_uint client, handle;
} debuggers[MOST_DEBUGGERS];
static atomic_uint debugger_count;

static struct {
    atomic_uint warp;
    _Atomic uint64_t address, pc;
} first_error;

static _Atomic uint64_t noticed;

/* The thread that notices a fault asks for the ECC status, and then for the SMs' errors (driver 580). NVML
 * asks the first question too, so that counts only when the second follows. */
static void note_time(uint32_t command, uint64_t began)
{
    static _Thread_local uint64_t asked_for_ecc;
    if (command == READ_SM_ERRORS && !noticed)
        noticed = asked_for_ecc ? asked_for_ecc : began;
    asked_for_ecc = command == READ_ECC_STATUS ? began : 0;
}

uint64_t fault_record_noticed(void)
{
    return noticed;
}

/* libcuda reads the SMs' errors after a fault and then clears them, so we copy them from the reply to its own
 * query. */
static void copy_sm_errors(const struct control *control)
{
    const struct sm_errors *errors = control->parameters;
    if (control->command != READ_SM_ERRORS || control->status || !errors || control->size < sizeof *errors)
        return;
    size_t count = (control->size - sizeof *errors) / sizeof *errors->sms;
    for (size_t i = 0; i < count && !first_error.warp; i++)
        if (errors->sms[i].warp & 0xffff) {
            first_error.address = errors->sms[i].address;
            first_error.pc = errors->sms[i].pc;
            first_error.warp = errors->sms[i].warp & 0xffff;
        }
}

void fault_record_watch(int descriptor, unsigned long request, void *argument, uint64_t began)
{
    const struct allocation *allocation = argument;
    if (_IOC_TYPE(request) != MODULE || !argument)
        return;
    if (_IOC_NR(request) == CONTROL && _IOC_SIZE(request) == sizeof(struct control)) {
        note_time(((const struct control *)argument)->command, began);
        copy_sm_errors(argument);
    }
    if (_IOC_NR(request) == ALLOCATE && _IOC_SIZE(request) >= sizeof *allocation &&
        allocation->class == DEBUGGER_CLASS) {
        unsigned index = debugger_count++ % MOST_DEBUGGERS;
        debuggers[index].descriptor = descriptor;
        debuggers[index].client = allocation->client;
        debuggers[index].handle = allocation->handle;
    }
}

static bool query(unsigned index, struct mmu_faults *answer)
{
    struct control control = {
        debuggers[index].client, debuggers[index].handle, READ_MMU_FAULTS, 0, answer, sizeof *answer, 0};
    *answer = (struct mmu_faults){0};
    return ioctl(debuggers[index].descriptor, _IOWR(MODULE, CONTROL, struct control), &control) == 0 &&
           control.status == 0;
}

static enum journal_access access_of(uint32_t type)
{
    enum {
        READ,
        WRITE,
        ATOMIC_STRONG,
        PREFETCH,
        ATOMIC_WEAK
    };
    return type == READ                                   ? JOURNAL_READ
           : type == WRITE                                ? JOURNAL_WRITE
           : type == ATOMIC_STRONG || type == ATOMIC_WEAK ? JOURNAL_ATOMIC
                                                          : JOURNAL_ACCESS_UNKNOWN;
}

void fault_record_read(struct journal_evidence *evidence)
{
    evidence->warp_error = first_error.warp;
    evidence->pc = first_error.pc;
    /* With any other error, or in shared memory, the address means little. */
    if (evidence->warp_error == JOURNAL_WARP_MISALIGNED ||
        (evidence->warp_error == JOURNAL_WARP_OUT_OF_RANGE && first_error.address >> ADDRESS_BITS)) {
        evidence->address = first_error.address;
        evidence->flags |= EVIDENCE_EXACT;
        evidence->source = SOURCE_FAULT_RECORD;
    }
    for (unsigned index = 0; index < debugger_count && index < MOST_DEBUGGERS && !evidence->source; index++) {
        struct mmu_faults answer;
        if (!query(index, &answer) || !answer.count || answer.faults[0].type == UINT32_MAX)
            continue;
        evidence->address = answer.faults[0].address;
        evidence->access = access_of(answer.faults[0].access);
        evidence->source = SOURCE_FAULT_RECORD;
    }
}
