/* For Python, through ctypes: launches, and allocations from the calling thread, and from a native thread
 * that the caller waits for, as it does for autograd's. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

void engine_start(void);
CUdeviceptr engine_allocate(size_t size);
void engine_allocate_elsewhere(size_t size);
void engine_launch(void);
void engine_write(CUdeviceptr buffer, int offset);
void engine_synchronize(void);

static void *library;
static CUcontext context;
static sem_t asked, done;
static size_t wanted;

#define CALL(name, ...) require(((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__))

static void require(CUresult result)
{
    if (result != CUDA_SUCCESS)
        abort();
}

CUdeviceptr engine_allocate(size_t size)
{
    CUdeviceptr never_freed;
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc_v2, &never_freed, size);
    return never_freed;
}

/* The simulated driver runs a kernel by its name. */
static void launch(const char *name, void **parameters)
{
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                              ".visible .entry idle() { ret; }\n"
                              ".visible .entry fill_bytes(.param .u64 a, .param .u64 b, .param .u64 c, "
                              ".param .u32 d) { .reg .u64 r; ret; }\n";
    static CUmodule module;
    static CUfunction kernels[2];
    CUfunction *kernel = &kernels[parameters != NULL];
    if (!module)
        CALL(cuModuleLoadData, &module, ptx);
    if (!*kernel)
        CALL(cuModuleGetFunction, kernel, module, name);
    CALL(cuLaunchKernel, *kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
}

void engine_launch(void)
{
    launch("idle", NULL);
}

void engine_write(CUdeviceptr buffer, int offset)
{
    launch("fill_bytes", (void *[]){&buffer, &(uint64_t){offset}, &(uint64_t){1}, &(uint32_t){1}});
}

void engine_synchronize(void)
{
    CALL(cuCtxSynchronize_v2, context);
}

static void *serve(void *unused)
{
    while (sem_wait(&asked) == 0) {
        engine_allocate(wanted);
        sem_post(&done);
    }
    return unused;
}

void engine_allocate_elsewhere(size_t size)
{
    wanted = size;
    sem_post(&asked);
    sem_wait(&done);
}

void engine_start(void)
{
    pthread_t thread;
    library = dlopen("libcuda.so.1", RTLD_NOW);
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    sem_init(&asked, 0, 0);
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, serve, NULL);
    pthread_detach(thread);
}
