/* The check of the include order, on a tree that holds one planted include. */
#include <stdbool.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"

static const struct {
    const char *source, *header;
    bool allowed;
} includes[] = {
    {"tools/diagnosis/planted.c", "tools/readers/mapping.h", true},
    {"tools/readers/core/planted.h", "tools/readers/mapping.h", true},
    {"tools/readers/planted.c", "interpose/shared/hash.h", true},
    {"tools/readers/core/planted.c", "tools/diagnosis/order.h", false},
    {"tools/model/planted.h", "tools/readers/mapping.h", false},
    {"tools/render/planted.c", "tools/diagnosis/order.h", false}, /* the same row */
    {"tools/unlisted/planted.c", "tools/text/text.h", false},
    {"tools/commands/planted.c", "interpose/heap/heap.h", false},
    {"interpose/shared/planted.c", "interpose/heap/heap.h", false},
    {"interpose/heap/planted.c", "tools/text/text.h", false},
    {"interpose/frontends/driver/planted.c", "interpose/heap/heap.h", true},
    {"interpose/frontends/driver/planted.c", "interpose/heap/slot.h", false},
    {"interpose/redzones/planted.c", "interpose/heap/heap.h", false},
    {"interpose/frontends/jax/planted.c", "interpose/frontends/pytorch/pytorch.h", false},
};

START_TEST(an_include_may_only_go_down)
{
    struct outcome checked = process_run("mkdir -p $(dirname %1$s) && echo '#include \"%2$s\"' > %1$s && "
                                         "python3 $ROOT/tools/scripts/check_layers.py",
                                         includes[_i].source, includes[_i].header);
    ck_assert_int_eq(checked.status, includes[_i].allowed ? 0 : 1);
    if (!includes[_i].allowed) {
        ck_assert_contains(checked.err, includes[_i].source);
        ck_assert_contains(checked.err, includes[_i].header);
    }
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, an_include_may_only_go_down, 0, COUNT(includes));
}
