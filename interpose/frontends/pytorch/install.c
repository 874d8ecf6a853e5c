#include "interpose/frontends/pytorch/install.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/arch/gates.h"
#include "interpose/base/elf_file.h"
#include "interpose/base/settings.h"
#include "interpose/frontends/pytorch/allocate.h"
#include "interpose/frontends/pytorch/gates.h"
#include "interpose/frontends/pytorch/methods.h"
#include "interpose/frontends/pytorch/old_places.h"
#include "interpose/frontends/pytorch/plan.h"
#include "interpose/frontends/pytorch/profiler.h"
#include "interpose/frontends/pytorch/routes.h"
#include "interpose/frontends/pytorch/states.h"
#include "interpose/shared/ownership.h"

/* Parts of mangled names. */
#define NAMESPACE "3c104cuda20CUDACachingAllocator6Native"
#define CLASS NAMESPACE "22NativeCachingAllocator"
#define DEVICE "[ai]"
#define POOL_ID "St4pairIyyE"
#define STREAM "P11CUstream_st"

struct native native;

static void init(void *self, int device_count);

#define REPLACE(pattern, member, ours)          \
    {                                           \
        pattern, &native.member, (void *)(ours) \
    }

static const struct replacement {
    const char *pattern; /* for a method, its mangled name after the class's */
    void *theirs, *ours; /* without ours, theirs stays */
} methods[] =
    {
        REPLACE("4initEi", init, init),
        REPLACE("8allocateEm", allocate, allocate_data),
        REPLACE("19allocateWithAddressEmPv", allocate_with_address, allocate_at),
        REPLACE("9raw_allocEm", raw_alloc, allocate_raw),
        REPLACE("21raw_alloc_with_streamEm" STREAM, raw_alloc_with_stream, allocate_raw_on),
        REPLACE("10raw_deleteEPv", raw_delete, methods_raw_delete),
        REPLACE("11raw_deleterEv", raw_deleter, methods_raw_deleter),
        REPLACE("12recordStreamERKNS_7DataPtrENS0_10CUDAStreamE", record_stream, methods_record_stream),
        REPLACE("10emptyCacheEv", empty_cache, methods_empty_cache),
        REPLACE("10emptyCacheE" POOL_ID, empty_cache, methods_empty_cache),
        REPLACE("17getBaseAllocationEPvPm", get_base_allocation, methods_get_base_allocation),
        REPLACE("14shareIpcHandleEPv", share_ipc_handle, methods_share_ipc_handle),
        REPLACE("20getContextForPointerEPKv", get_context_for_pointer, methods_get_context_for_pointer),
        REPLACE("22allocation_stream_infoEPKv", allocation_stream_info, methods_allocation_stream_info),
        REPLACE("14annotateMemoryEPKvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", annotate_memory,
                methods_annotate_memory),
        REPLACE("17getMemoryFractionEa", memory_fraction, NULL),
        REPLACE("19beginAllocateToPoolE" DEVICE POOL_ID "St8functionIFb" STREAM "EE", begin_pool,
                routes_begin),
        REPLACE("17endAllocateToPoolE" DEVICE POOL_ID, end_pool, routes_end),
        REPLACE("25beginAllocateStreamToPoolE" DEVICE STREAM POOL_ID, begin_stream_pool, routes_begin_stream),
        REPLACE("23endAllocateStreamToPoolE" DEVICE STREAM, end_stream_pool, routes_end_stream),
        REPLACE("24checkPoolLiveAllocationsE" DEVICE POOL_ID
                "RKSt13unordered_setIPvSt4hashIS7_ESt8equal_toIS7_ESaIS7_EE",
                check_pool, states_check_pool),
        REPLACE("18getCheckpointStateE" DEVICE POOL_ID, get_state, states_get),
        REPLACE("22setCheckpointPoolStateE" DEVICE "St10shared_ptrINS1_14AllocatorStateEE", set_state,
                states_set),
},
  imports[] = {
      REPLACE("cudaMalloc", cuda_malloc, allocate_segment),
      REPLACE("cudaFree", cuda_free, methods_free_segment),
      REPLACE("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", tell_profiler, profiler_tell),
};

enum {
    METHOD_COUNT = sizeof methods / sizeof *methods,
    IMPORT_COUNT = sizeof imports / sizeof *imports,
    MOST_WORDS_PER_IMPORT = 2, /* one for calls, and one for taking its address */
    TABLE_HEADER_WORDS = 2
};

LARGE static struct {
    struct loaded_object library;
    struct loader_patch patches[ARCH_GATES + IMPORT_COUNT * MOST_WORDS_PER_IMPORT];
    size_t patch_count;
    const char *string_constructor;
} found;
static atomic_bool installed;

static const struct replacement *replacement_for(const char *method)
{
    for (const struct replacement *row = methods; row < methods + METHOD_COUNT; row++)
        if (fnmatch(row->pattern, method, 0) == 0)
            return row;
    return NULL;
}

/* Whether a method that we leave alone might be given one of our addresses, or hand out one of its own. */
static bool may_handle_blocks(const char *method)
{
    static const char *const only_copy[] = {"11memcpyAsyncE", "9copy_dataE", NULL}, *const allocating[] = {
                                                                                        "alloc", "malloc",
                                                                                        "raw_", NULL};
    return !ownership_name_starts_with_any(method, only_copy) &&
           (strstr(method, "Pv") || strstr(method, "PKv") || strstr(method, "DataPtr") ||
            ownership_name_starts_with_any(method + strspn(method, "0123456789"), allocating));
}

static const char UNKNOWN_METHOD[] = "its allocator has a method that cufence does not know";

static void add_method(void **entry, const char *method, void *ours)
{
    void *target = gates_make(found.patch_count, method, ours ? ours : *entry);
    found.patches[found.patch_count++] = (struct loader_patch){entry, target};
}

/* The linker may have given one function several names. A method that is only inherited calls others through
 * the table, or refuses. */
static const char *check_entry(const struct elf_file *file, void **entry)
{
    struct loaded_object owner;
    const char *own_name = NULL; /* empty if it has several */
    bool named = false;
    for (size_t i = 0; i < elf_file_symbol_count(file); i++) {
        struct elf_symbol symbol = elf_file_symbol(file, i);
        if (symbol.address != (uintptr_t)*entry)
            continue;
        const char *class = strstr(symbol.name, CLASS), *method = class ? class + strlen(CLASS) : "";
        const struct replacement *row = replacement_for(method);
        if (row) {
            memcpy(row->theirs, entry, sizeof *entry);
            add_method(entry, method, row->ours);
            return NULL;
        }
        if (may_handle_blocks(method))
            return UNKNOWN_METHOD;
        if (strncmp(method, "12getIpcDevPtrE", strlen("12getIpcDevPtrE")) == 0)
            found.string_constructor =
                strstr(method, "__cxx11") ? STD_STRING_CONSTRUCTOR : STD_OLD_STRING_CONSTRUCTOR;
        named = true;
        if (class)
            own_name = own_name ? "" : method;
    }
    if (own_name)
        add_method(entry, own_name, NULL);
    return named || (loader_object_at((uintptr_t)*entry, &owner) && owner.base != file->base)
               ? NULL
               : "a method of its allocator has no name";
}

static bool has_all_it_needs(void)
{
    return native.init && native.allocate && native.raw_alloc && native.raw_alloc_with_stream &&
           native.raw_delete && native.raw_deleter && native.record_stream && native.empty_cache &&
           native.get_base_allocation && native.check_pool && native.get_state && native.set_state &&
           native.deleter && native.current_stream && native.stream_handle && found.string_constructor &&
           ((native.begin_pool && native.end_pool) || (native.begin_stream_pool && native.end_stream_pool));
}

static const char *check_file(const struct elf_file *file)
{
    struct elf_symbol table = elf_file_find(file, "_ZTVN" CLASS "E");
    struct loaded_object owner;
    if (!elf_file_symbol_count(file))
        return "its library is stripped of its symbols";
    if (!loader_object_at(table.address, &owner) || owner.base != file->base)
        return "its library lacks the native allocator";
    if (table.size / sizeof(void *) > ARCH_GATES)
        return UNKNOWN_METHOD;
    for (size_t i = TABLE_HEADER_WORDS; i < table.size / sizeof(void *); i++) {
        const char *problem = check_entry(file, (void **)table.address + i);
        if (problem)
            return problem;
    }
    uintptr_t deleter = elf_file_find(file, "_ZN" NAMESPACE "L16local_raw_deleteEPv").address;
    native.deleter =
        (void *)(deleter ? deleter : elf_file_find(file, "_ZN" NAMESPACE "16local_raw_deleteEPv").address);
    native.current_stream = (void *)elf_file_find(file, "_ZN3c104cuda20getCurrentCUDAStreamEa").address;
    native.stream_handle = (void *)elf_file_find(file, "_ZNK3c104cuda10CUDAStream6streamEv").address;
    native.exchange_device = (void *)elf_file_find(file, "_ZN3c104cuda14ExchangeDeviceEa").address;
    native.restore_device = (void *)elf_file_find(file, "_ZN3c104cuda14MaybeSetDeviceEa").address;
    if (!has_all_it_needs())
        return "its allocator lacks a method that cufence expects";
    for (const struct replacement *row = imports; row < imports + IMPORT_COUNT; row++) {
        void **words[MOST_WORDS_PER_IMPORT];
        size_t count = elf_file_imports(file, row->pattern, words, MOST_WORDS_PER_IMPORT);
        if (!count || count > MOST_WORDS_PER_IMPORT)
            return "its library does not import what cufence expects, such as cudaMalloc";
        for (size_t i = 0; i < count; i++)
            found.patches[found.patch_count++] = (struct loader_patch){words[i], row->ours};
    }
    return NULL;
}

static const char UNWRITABLE[] = "its library cannot be changed in memory";

const char *install_prepare(const struct loaded_object *library)
{
    struct elf_file file;
    if (!elf_file_open(library, &file))
        return "its library cannot be read";
    const char *problem = check_file(&file);
    if (!problem && *settings()->suppress)
        old_places_find(&file, basename(library->path));
    elf_file_close(&file);
    found.library = *library;
    for (size_t i = 0; !problem && i < found.patch_count; i++)
        if (found.patches[i].value == (void *)init && !loader_patch(&found.patches[i], 1))
            problem = UNWRITABLE;
    return problem;
}

static bool is_switched_on(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

/* Each of these would be handed the unbacked addresses, or would never see the tensors. */
static const char *check_process(void)
{
    struct loaded_object owner;
    if (loader_object_at((uintptr_t)dlsym(RTLD_DEFAULT, "cudaMalloc"), &owner) &&
        !strstr(basename(owner.path), "cudart"))
        return "another library stands in for cudaMalloc";
    if (is_switched_on("TORCH_NCCL_USE_TENSOR_REGISTER_ALLOCATOR_HOOK") ||
        is_switched_on("NCCL_USE_TENSOR_REGISTER_ALLOCATOR_HOOK"))
        return "it is set to register its segments with NCCL";
    return secure_getenv("TORCH_CUDA_SANITIZER") ? "its stream sanitizer is on" : NULL;
}

/* The library's own words may not be bound yet, and a call through one would bind it over our patch. */
static const char *find_imports(void)
{
    void *library = dlopen(found.library.path, RTLD_LAZY | RTLD_NOLOAD); /* it is never closed */
    bool all = library && (native.make_string = dlsym(library, found.string_constructor));
    for (const struct replacement *row = imports; all && row < imports + IMPORT_COUNT; row++) {
        void *function = dlsym(library, row->pattern);
        memcpy(row->theirs, &function, sizeof function);
        all = function != NULL;
    }
    native.is_profiling = all ? dlsym(library, "_ZN3c1022memoryProfilingEnabledEv") : NULL;
    native.is_tracing = all ? dlsym(library, "_ZN3c104impl8GPUTrace9haveStateE") : NULL;
    return all ? NULL : "the functions that its library imports cannot be found";
}

/* PyTorch calls this before its first allocation, and only if the native allocator is the one in use. */
static void init(void *self, int device_count)
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&tried)) {
        const char *problem = check_process();
        problem = problem ? problem : find_imports();
        dlerror();
        installed = !problem && loader_patch(found.patches, found.patch_count);
        plan_settle(problem || installed ? problem : UNWRITABLE);
    }
    native.init(self, device_count);
}

bool install_owns_code(const void *address)
{
    struct loaded_object owner;
    return installed && loader_object_at((uintptr_t)address, &owner) && owner.base == found.library.base;
}
