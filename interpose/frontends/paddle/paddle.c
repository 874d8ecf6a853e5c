#include "interpose/frontends/paddle/paddle.h"

#include "interpose/frontends/frameworks.h"

struct framework paddle_framework = {
    .name = "Paddle",
    .library = "/libpaddle",
    .versioned_library = "libpaddle",
    .pool_note = "Paddle kept its own pool, so tensors inside it are unchecked.",
    .allocator = {(const char *const[]){"libpaddle", "libphi", NULL}, 256},
};

static _Thread_local bool keeps_freed;

void cufence_keep_freed(int keep)
{
    keeps_freed = keep;
}

bool paddle_keeps_freed(void)
{
    return keeps_freed;
}
