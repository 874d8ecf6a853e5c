#include "interpose/graphs/references.h"

#include <stdlib.h>

struct references references_add(const struct pointer_arguments *pointers)
{
    struct references references = {
        .items = pointers->count ? malloc(pointers->count * sizeof *references.items) : NULL};
    for (size_t i = 0; references.items && i < pointers->count; i++) {
        struct reference reference = {pointers->addresses[i],
                                      heap_add_graph_reference(job_heap, pointers->addresses[i])};
        if (reference.buffer)
            references.items[references.count++] = reference;
    }
    return references;
}

void references_drop(struct references *references)
{
    for (size_t i = 0; i < references->count; i++)
        heap_drop_graph_reference(job_heap, references->items[i].address, references->items[i].buffer);
    free(references->items);
    *references = (struct references){0};
}
