/* The kernel log's parser, on lines recorded on an H100, and the fault record, against a made-up kernel
 * module. */
#include <stdarg.h>
#include <sys/ioctl.h>

#include "interpose/faults/kernel_log.h"
#include "interpose/shared/fault_record.h"
#include "tests/process/shell.h"

static const struct {
    uint64_t page; /* 0 if the log has no address for the process */
    int pid;
    enum journal_access access;
} logged[] = {
    {0x7f13e4e00000, 625, JOURNAL_READ},
    {0x7f0166e00000, 656, JOURNAL_WRITE},
    {.pid = 637}, /* unrecognized */
    {.pid = 668},
    {.pid = 688}, /* Xid 13 */
    {.pid = 719}, /* Xid 43 */
    {.pid = 62},
};

START_TEST(only_our_own_page_fault_is_taken_from_the_log)
{
    struct journal_evidence evidence = {0};
    int matches = 0;
    for (char *rest = process_read("tests/logs/samples/recorded-xid.log", NULL); rest;)
        matches += kernel_log_parse(strsep(&rest, "\n"), logged[_i].pid, &evidence);
    ck_assert_int_eq(matches, logged[_i].page != 0);
    ck_assert_uint_eq(evidence.address, logged[_i].page);
    ck_assert_uint_eq(evidence.access, logged[_i].access);
    ck_assert_uint_eq(evidence.source, matches ? SOURCE_KERNEL_LOG : SOURCE_NONE);
}
END_TEST

START_TEST(a_cut_line_never_gives_a_wrong_page)
{
    char *line = process_read("tests/logs/samples/recorded-xid.log", NULL);
    for (size_t length = strcspn(line, "\n"); length; length--) {
        struct journal_evidence evidence = {0};
        line[length] = '\0';
        ck_assert_uint_eq(kernel_log_parse(line, 625, &evidence) * logged[0].page, evidence.address);
    }
}
END_TEST

/* The module's layouts, in 32-bit words. */
enum {
    DESCRIPTOR = 900,
    CLIENT = 0xc1,
    CONTROL_WORDS = 8,
    SM_WORDS = 12
};

static struct reply {
    uint32_t object, status, type, access, count;
} reply;

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    uint32_t *control = va_arg(rest, uint32_t *), *answer;
    va_end(rest);
    if (descriptor != DESCRIPTOR || request != _IOWR('F', 0x2a, uint32_t[CONTROL_WORDS]) ||
        control[0] != CLIENT || control[2] != 0x83de0328 || control[6] != 72)
        return -1;
    memcpy(&answer, control + 4, sizeof answer);
    if (control[1] == reply.object) {
        memcpy(answer, (uint32_t[]){0x5000, 0x7f00, reply.type, reply.access}, 16);
        answer[16] = reply.count;
        control[7] = reply.status;
    }
    return 0;
}

static void announce(uint32_t object, uint32_t class)
{
    fault_record_watch(DESCRIPTOR, _IOWR('F', 0x2b, uint32_t[12]), (uint32_t[12]){CLIENT, 1, object, class},
                       0);
}

static const struct {
    struct reply reply;
    bool found;
    enum journal_access access;
} replies[] = {
    {{.object = 12, .access = 0, .count = 1}, true, JOURNAL_READ},
    {{.object = 12, .access = 1, .count = 1}, true, JOURNAL_WRITE},
    {{.object = 10, .access = 4, .count = 1}, true, JOURNAL_ATOMIC},
    {{.object = 10, .access = 99, .count = 1}, true, JOURNAL_ACCESS_UNKNOWN},
    {.reply = {.object = 11, .count = 1}}, /* not a debugger */
    {.reply = {.object = 12, .count = 0}},
    {.reply = {.object = 12, .count = 1, .status = 0x56}},
    {.reply = {.object = 12, .count = 1, .type = UINT32_MAX}},
};

START_TEST(each_contexts_debugger_is_asked)
{
    struct journal_evidence evidence = {0};
    announce(10, 0x83de);
    announce(11, 0xc86f);
    announce(12, 0x83de);
    reply = replies[_i].reply;
    fault_record_read(&evidence);
    ck_assert_uint_eq(evidence.source, replies[_i].found ? SOURCE_FAULT_RECORD : SOURCE_NONE);
    ck_assert_uint_eq(evidence.address, replies[_i].found ? 0x7f0000005000 : 0);
    ck_assert_uint_eq(evidence.access, replies[_i].access);
}
END_TEST

static const struct {
    uint32_t warp_error, status, size;
    uint64_t pc, address;
} overheard[] = {
    {0x504000f, 0, 104, 0x140, 0x1001}, /* misaligned */
    {0x9, 0, 104, 0x140, 0},            /* an illegal instruction */
    {0xf, 0x1f, 104, 0, 0},
    {0xf, 0, 103, 0, 0},
    {0xf, 0, 4, 0, 0},
};

START_TEST(the_drivers_own_query_is_overheard)
{
    struct journal_evidence evidence = {0};
    _Alignas(8) uint32_t state[2 + 2 * SM_WORDS] = {0, 2}, control[CONTROL_WORDS] = {CLIENT, 10, 0x83de030c};
    uint32_t *second = state + 2 + SM_WORDS, *parameters = state;
    second[1] = overheard[_i].warp_error;
    second[6] = 0x1001;
    second[8] = 0x140;
    memcpy(control + 4, &parameters, sizeof parameters);
    control[6] = overheard[_i].size;
    control[7] = overheard[_i].status;
    fault_record_watch(DESCRIPTOR, _IOWR('F', 0x2a, uint32_t[CONTROL_WORDS]), control, 0);
    fault_record_read(&evidence);
    ck_assert_uint_eq(evidence.pc, overheard[_i].pc);
    ck_assert_uint_eq(evidence.address, overheard[_i].address);
    ck_assert_uint_eq(evidence.flags, overheard[_i].address ? EVIDENCE_EXACT : 0);
}
END_TEST

/* Requests that begin at the times 1, 2 and so on. */
static const struct {
    uint32_t commands[4];
    uint64_t noticed;
} handlings[] = {
    {{0x906f0102, 0x2080012f, 0x83de030c, 0x83de030c}, 2}, /* as on an H100 */
    {{0x2080012f, 0x906f0102, 0x83de030c}, 3},
    {{0x2080012f, 0x2080012f}, 0},
};

START_TEST(the_driver_has_noticed_a_fault_when_it_starts_to_ask_about_it)
{
    for (int i = 0; i < COUNT(handlings->commands); i++) {
        _Alignas(8) uint32_t control[CONTROL_WORDS] = {CLIENT, 10, handlings[_i].commands[i]};
        fault_record_watch(DESCRIPTOR, _IOWR('F', 0x2a, uint32_t[CONTROL_WORDS]), control, i + 1);
    }
    ck_assert_uint_eq(fault_record_noticed(), handlings[_i].noticed);
}
END_TEST

START_TEST(other_requests_are_not_looked_into)
{
    struct journal_evidence evidence = {0};
    void *unreadable = (void *)1;
    fault_record_watch(DESCRIPTOR, _IOWR('T', 0x2a, uint32_t[CONTROL_WORDS]), unreadable, 0);
    fault_record_watch(DESCRIPTOR, _IOWR('F', 0x2a, uint32_t[CONTROL_WORDS + 2]), unreadable, 0);
    fault_record_watch(DESCRIPTOR, _IO('F', 0x2b), unreadable, 0);
    fault_record_watch(DESCRIPTOR, _IOWR('F', 0x2b, uint32_t[12]), NULL, 0);
    fault_record_read(&evidence);
    ck_assert_uint_eq(evidence.source, SOURCE_NONE);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, only_our_own_page_fault_is_taken_from_the_log, 0, COUNT(logged));
    tcase_add_test(tests, a_cut_line_never_gives_a_wrong_page);
    tcase_add_loop_test(tests, each_contexts_debugger_is_asked, 0, COUNT(replies));
    tcase_add_loop_test(tests, the_drivers_own_query_is_overheard, 0, COUNT(overheard));
    tcase_add_loop_test(tests, the_driver_has_noticed_a_fault_when_it_starts_to_ask_about_it, 0,
                        COUNT(handlings));
    tcase_add_test(tests, other_requests_are_not_looked_into);
}
