#include "interpose/frontends/pytorch/registry.h"

#include "interpose/base/elf_file.h"

#define REGISTRY "_ZZN3c104cuda24CUDAKernelLaunchRegistry17get_singleton_refEvE15launch_registry"

int __cxa_atexit(void (*destroy)(void *), void *object, void *library);

static uintptr_t registry;

static int destroy_at_exit(void (*destroy)(void *), void *object, void *library)
{
    return (uintptr_t)object == registry ? 0 : __cxa_atexit(destroy, object, library);
}

void registry_keep(const struct loaded_object *library)
{
    struct elf_file file;
    void **word;
    if (!elf_file_open(library, &file))
        return;
    registry = elf_file_find(&file, REGISTRY).address;
    if (registry && elf_file_imports(&file, "__cxa_atexit", &word, 1) == 1)
        loader_patch(&(struct loader_patch){word, (void *)destroy_at_exit}, 1);
    elf_file_close(&file);
}
