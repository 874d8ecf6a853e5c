/* The ways to get a kernel, and what may become of its image afterwards. Unless the argument is `correct`, a
 * scenario that has fill_bytes writes one byte too many with it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/jobs/programs/scenario.h"

enum {
    SIZE = 4000,
    MOST_KERNELS = 64,
    LARGEST_IMAGE = 1 << 16
};

static void fill(CUfunction function)
{
    CUdeviceptr buffer;
    CUstream stream = scenario_stream();
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuMemAlloc(&buffer, SIZE));
    if (scenario_has("graph"))
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream,
                         PARAMETERS(buffer, 0, SIZE + !scenario_has("correct"), 1), NULL));
    if (scenario_has("graph")) {
        CHECK(cuStreamEndCapture(stream, &graph));
        CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
        CHECK(cuGraphLaunch(exec, stream));
    }
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemFree(buffer));
}

static CUmodule module_of(const void *image)
{
    CUmodule module;
    CHECK(cuModuleLoadData(&module, image));
    return module;
}

static CUlibrary library_of(const void *image)
{
    CUlibrary library;
    CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

static CUfunction function_in(const void *image, const char *name)
{
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, module_of(image), name));
    return function;
}

static void fill_by_kernel(CUkernel kernel)
{
    CUfunction function = (CUfunction)kernel;
    if (scenario_has("function"))
        CHECK(cuKernelGetFunction(&function, kernel));
    fill(function);
}

static void module(void)
{
    fill(function_in(support_ptx, "fill_bytes"));
}

static void library(void)
{
    CUkernel kernel;
    CHECK(cuLibraryGetKernel(&kernel, library_of(support_ptx), "fill_bytes"));
    fill_by_kernel(kernel);
}

static void module_of_library(void)
{
    CUmodule loaded;
    CUfunction function;
    CHECK(cuLibraryGetModule(&loaded, library_of(support_ptx)));
    CHECK(cuModuleGetFunction(&function, loaded, "fill_bytes"));
    fill(function);
}

static void listed_module(void)
{
    CUfunction functions[MOST_KERNELS] = {0}, *function = functions;
    CHECK(cuModuleEnumerateFunctions(functions, MOST_KERNELS, module_of(support_ptx)));
    for (const char *name; CHECK(cuFuncGetName(&name, *function)), strcmp(name, "fill_bytes") != 0;)
        function++;
    fill(*function);
}

static void listed_library(void)
{
    CUkernel kernels[MOST_KERNELS] = {0}, *kernel = kernels;
    CHECK(cuLibraryEnumerateKernels(kernels, MOST_KERNELS, library_of(support_ptx)));
    for (const char *name; CHECK(cuKernelGetName(&name, *kernel)), strcmp(name, "fill_bytes") != 0;)
        kernel++;
    fill_by_kernel(*kernel);
}

/* A function that comes from a call which cufence does not see. */
static CUfunction unseen_function(const char *name)
{
    CUfunction function;
    __typeof__(dlsym) *real_dlsym = dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym");
    __typeof__(cuModuleGetFunction) *real =
        real_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuModuleGetFunction");
    CHECK(real(&function, module_of(support_ptx), name));
    return function;
}

static void unseen(void)
{
    fill(unseen_function("fill_bytes"));
}

static uint64_t names_asked_in_relaunch(CUfunction function)
{
    uint64_t before = 0;
    for (int i = 0; i < 2; i++) {
        before = SIMULATOR(cufence_sim_calls)("cuFuncGetName");
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, PARAMETERS(0), NULL));
    }
    return SIMULATOR(cufence_sim_calls)("cuFuncGetName") - before;
}

static void relaunched(void)
{
    EXPECT(names_asked_in_relaunch(function_in(support_ptx, "do_nothing")) == 0);
    EXPECT(names_asked_in_relaunch(unseen_function("do_nothing")) == 1);
}

/* The image on standard input, made from tests/images/sample.cu. */
static void binary(void)
{
    static _Alignas(16) char image[LARGEST_IMAGE];
    EXPECT(fread(image, 1, sizeof image, stdin) > 0);
    CHECK(cuLaunchKernel(function_in(image, "idle"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void closed_plugin(void)
{
    void *plugin = dlopen("./libimage.so", RTLD_NOW);
    if (!plugin)
        exit(1);
    char *image = dlsym(plugin, "image"), *page = image - (uintptr_t)image % (4 * KIB);
    CUfunction function = function_in(image, "fill_bytes");
    if (scenario_has("used"))
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, PARAMETERS(0, 0, 0, 0), NULL));
    CHECK(cuCtxSynchronize());
    EXPECT(dlclose(plugin) == 0 && !dlopen("./libimage.so", RTLD_NOW | RTLD_NOLOAD));
    if (scenario_has("replaced"))
        EXPECT(dlopen("./libother_image.so", RTLD_NOW));
    else /* so that nothing readable takes its place */
        EXPECT(mmap(page, 4 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page);
    fill(function);
}

static void overwritten(void)
{
    static char image[LARGEST_IMAGE];
    snprintf(image, sizeof image, "%s", support_ptx);
    CUfunction function = function_in(image, "fill_bytes");
    memset(image, 0, sizeof image);
    fill(function);
}

static void unmapped(void)
{
    char *image = mmap(NULL, LARGEST_IMAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    snprintf(image, LARGEST_IMAGE, "%s", support_ptx);
    CUfunction function = function_in(image, "fill_bytes");
    EXPECT(munmap(image, LARGEST_IMAGE) == 0);
    fill(function);
}

SCENARIOS(SCENARIO(module), SCENARIO(library), SCENARIO(module_of_library), SCENARIO(listed_module),
          SCENARIO(listed_library), SCENARIO(unseen), SCENARIO(relaunched), SCENARIO(binary),
          SCENARIO(closed_plugin), SCENARIO(overwritten), SCENARIO(unmapped))
