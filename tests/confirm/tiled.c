/* A job for the simulated driver: tiled KERNEL ROWS COLUMNS LEADING [WORD...].
 *
 * The kernel's name, tiled_USE_BUG_ELEMENT_TILEROWS_TILECOLUMNS_CONSTANT, tells its twin in
 * tests/sim/confirm.c what to do with the matrix in argument 0. Argument 1 holds a total, and then an index.
 *
 *   USE   read      totals what is inside the matrix
 *         sum       totals all that it touches
 *         noisy     as read, with a total that differs each time
 *         wait      as read, once the index is not 0
 *         idle      only loads
 *         write
 *   BUG   none
 *         open      no mask
 *         loop      no mask, and one block loops over the tiles
 *         single    no mask, and only ever one tile
 *         fixed     only ever one tile, masked, and also element CONSTANT - 1
 *         stray     the last block also touches element CONSTANT - 1
 *         beyond    CONSTANT elements too many
 *         before    also element -CONSTANT
 *         lookup    also the element that the index names, which is one too far
 *   WORD  often     twenty launches
 *         cluster   in clusters of two
 *         graph     as a graph's node
 *         halves    the kernel's signature says that the matrix holds halves, and argument 1 64-bit integers
 *         far       the index is far beyond any padding
 *         twice     a correct kernel has the buffer afterwards
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "examples/driver/support.h"

static CUfunction load(const char *name)
{
    char text[1024];
    CUmodule module;
    CUfunction kernel;
    snprintf(text, sizeof text,
             ".version 6.3\n.target sm_70\n.address_size 64\n.visible .entry %s(.param .u64 data, .param "
             ".u64 out, "
             ".param .u32 rows, .param .u32 columns, .param .u32 leading)\n{\n    trap;\n}\n",
             name);
    CHECK(cuModuleLoadData(&module, text));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static void launch_in_graph(CUlaunchConfig config, CUfunction kernel, void **arguments)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamCreate(&config.hStream, 0));
    CHECK(cuStreamBeginCapture(config.hStream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuLaunchKernelEx(&config, kernel, arguments, NULL));
    CHECK(cuStreamEndCapture(config.hStream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, config.hStream));
}

int main(int argc, char **argv)
{
    unsigned element, tile_rows, tile_columns;
    if (argc < 5 ||
        sscanf(argv[1], "%*[a-zA-Z]_%*[a-z]_%*[a-z]_%u_%u_%u", &element, &tile_rows, &tile_columns) != 3)
        return 2;
    support_start(argc, argv);
    uint32_t rows = (uint32_t)atoi(argv[2]), columns = (uint32_t)atoi(argv[3]),
             leading = (uint32_t)atoi(argv[4]);
    size_t count = (size_t)(rows - 1) * leading + MAX(columns, leading);
    CUdeviceptr data, out;
    CHECK(cuMemAlloc(&data, count * element));
    CHECK(cuMemAlloc(&out, 16));
    CHECK(cuMemsetD8(data, 1, count * element));
    CHECK(
        cuMemcpyHtoD(out, (uint64_t[]){0, support_has_argument(argc, argv, "far") ? 1000000000 : count}, 16));

    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}};
    CUlaunchConfig config = {strstr(argv[1], "_loop_") ? 1 : howmany(columns, tile_columns),
                             howmany(rows, tile_rows),
                             1,
                             32,
                             1,
                             1,
                             0,
                             NULL,
                             &cluster,
                             support_has_argument(argc, argv, "cluster")};
    void *arguments[] = {&data, &out, &rows, &columns, &leading};
    char typed[200];
    snprintf(typed, sizeof typed, "_Z%zu%sPK6__halfPljjj", strlen(argv[1]), argv[1]);
    CUfunction kernel = load(support_has_argument(argc, argv, "halves") ? typed : argv[1]);
    if (support_has_argument(argc, argv, "graph"))
        launch_in_graph(config, kernel, arguments);
    else
        for (int i = support_has_argument(argc, argv, "often") ? 20 : 1; i > 0; i--)
            CHECK(cuLaunchKernelEx(&config, kernel, arguments, NULL));
    if (support_has_argument(argc, argv, "twice"))
        CHECK(cuLaunchKernelEx(&config, load("tiled_read_none_4_1_256_0"), arguments, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFree(out));
    CHECK(cuMemFree(data));
}
