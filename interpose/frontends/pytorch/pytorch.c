#include "interpose/frontends/pytorch/pytorch.h"

#include "interpose/frontends/frameworks.h"
#include "interpose/frontends/tensors/frees.h"

struct framework pytorch_framework = {
    .name = "PyTorch",
    .library = "/" PYTORCH_ALLOCATOR_LIBRARY,
    .versioned_library = "libtorch_cuda.",
    .pool_note = PYTORCH_POOL_KEPT,
    .allocator = {(const char *const[]){PYTORCH_ALLOCATOR_LIBRARY, NULL}, PYTORCH_ALIGNMENT},
    .backward_functions = (const char *const[]){"_engine_run_backward", "backward", "grad", NULL},
    .at_exit = frees_finish,
};

/* This thread's last cuMemGetInfo, if PyTorch's allocator called it. */
static _Thread_local struct {
    uint64_t python_key;
    size_t available;
} question;

void pytorch_told_free_memory(const struct site *site, size_t available)
{
    question.python_key = site->allocator == &pytorch_framework.allocator ? site->python_key : 0;
    question.available = available;
}

/* A job that allocates all free memory for itself asks and allocates in two steps of Python. */
size_t pytorch_size_to_serve(const struct site *site, size_t size)
{
    bool is_probe = question.python_key && size == question.available &&
                    site->allocator == &pytorch_framework.allocator &&
                    site->python_key == question.python_key;
    question.python_key = 0;
    return is_probe ? 1 : size;
}
