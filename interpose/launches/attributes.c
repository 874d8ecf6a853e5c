#include "interpose/launches/attributes.h"

#include "interpose/shared/journal/format.h"

uint16_t attributes_flags(const CUlaunchAttribute *attributes, unsigned count)
{
    uint16_t flags = 0;
    for (unsigned i = 0; attributes && i < count; i++) {
        const CUlaunchAttributeValue *value = &attributes[i].value;
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && value->cooperative)
            flags |= LAUNCH_COOPERATIVE;
        else if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            flags |= journal_cluster_flags(value->clusterDim.x, value->clusterDim.y, value->clusterDim.z);
    }
    return flags;
}

uint16_t attributes_node_flags(CUgraphNode node)
{
    CUlaunchAttribute attributes[] = {{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE},
                                      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}};
    uint16_t flags = 0;
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++)
        if (driver.cuGraphKernelNodeGetAttribute(node, attributes[i].id, &attributes[i].value) ==
            CUDA_SUCCESS)
            flags |= attributes_flags(&attributes[i], 1);
    return flags;
}
