/* Behaviours that need two devices. */
#include "tests/driver/conformance.h"

/* Moves to device 1, with peer access to the context that was current. */
static void become_peer(void)
{
    int can;
    CUcontext first;
    support_other_device();
    CHECK(cuDeviceCanAccessPeer(&can, 1, 0));
    if (!can)
        support_skip("this needs peer access");
    CHECK(cuCtxSynchronize());
    CHECK(cuCtxGetCurrent(&first));
    support_use_device(1);
    CHECK(cuCtxEnablePeerAccess(first, 0));
    EXPECT(cuCtxEnablePeerAccess(first, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

static CUresult write_to(CUdeviceptr word)
{
    LAUNCH(NULL, "fill_words", word, 0, 1, 7);
    return cuCtxSynchronize();
}

static CUdeviceptr pooled_word(void)
{
    CUdeviceptr word;
    CHECK(cuMemAllocAsync(&word, 4, NULL));
    return word;
}

BEHAVIOUR(without_peer_access_only_copies_cross_devices)
{
    CUdeviceptr far = conformance_zeros(4);
    support_use_device(support_other_device());
    CUdeviceptr near = conformance_zeros(4);
    CHECK(write_to(near));
    EXPECT(cuMemcpy(far, near, 4), CUDA_SUCCESS);
    EXPECT(support_read(far, 4), 7);
    EXPECT(cuMemsetD8Async(far, 0, 4, conformance_stream(0)), CUDA_ERROR_INVALID_VALUE);
    EXPECT(write_to(far), CUDA_ERROR_ILLEGAL_ADDRESS);
}

BEHAVIOUR(each_kind_of_memory_has_its_own_peer_access)
{
    CUdeviceptr plain = conformance_zeros(4), pooled = pooled_word(), page = conformance_lone_page();
    become_peer();
    CUmemoryPool pool;
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 1},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cuMemPoolSetAccess(pool, &access, 1));
    conformance_grant(page, 1);
    EXPECT(write_to(plain), CUDA_SUCCESS);
    EXPECT(write_to(pooled), CUDA_SUCCESS);
    EXPECT(write_to(page), CUDA_SUCCESS);
}

BEHAVIOUR(context_peer_access_does_not_cover_pools)
{
    CUdeviceptr pooled = pooled_word();
    become_peer();
    EXPECT(write_to(pooled), CUDA_ERROR_ILLEGAL_ADDRESS);
}

BEHAVIOUR(context_peer_access_does_not_cover_mappings)
{
    CUdeviceptr page = conformance_lone_page();
    become_peer();
    EXPECT(write_to(page), CUDA_ERROR_ILLEGAL_ADDRESS);
}
