#include "tools/replay/launch/launch.h"

#include <string.h>

#include "interpose/shared/image/image.h"
#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

static const char *check_buffers(const struct launch *launch)
{
    if (launch->buffers.count > LAUNCH_MOST_BUFFERS)
        return "it has more than 256 buffers";
    LIST_EACH (buffer, &launch->buffers) {
        if (!buffer->size || buffer->size > LAUNCH_LARGEST_BUFFER)
            return "a buffer is empty, or larger than 256 GiB";
        if (!buffer->address || buffer->address >= LAUNCH_ADDRESS_LIMIT)
            return "a buffer's address is not one that a GPU can have";
        for (const struct launch_buffer *other = launch->buffers.items; other < buffer; other++)
            if (other->address < buffer->address + buffer->size &&
                buffer->address < other->address + other->size)
                return "two of its buffers overlap";
    }
    const struct job_fault *fault = &launch->fault;
    if (fault->buffer < -1 || fault->buffer >= (int)launch->buffers.count ||
        fault->distance <= -(int64_t)LAUNCH_ADDRESS_LIMIT || fault->distance >= (int64_t)LAUNCH_ADDRESS_LIMIT)
        return "its fault is not at one of its buffers";
    return NULL;
}

static const char *check_geometry(const struct launch *launch)
{
    for (int axis = 0; axis < 3; axis++)
        if (launch->grid[axis] - 1 >= INT32_MAX || launch->block[axis] - 1 >= 1024 ||
            launch->cluster[axis] - 1 >= 16)
            return "its grid, block or cluster is empty, or larger than any GPU takes";
    if (launch->parameter_size > LAUNCH_MOST_PARAMETER_BYTES || launch->layout.count > LAUNCH_MOST_PARAMETERS)
        return "it has more than 8,192 parameters, or 32,764 bytes of them";
    LIST_EACH (parameter, &launch->layout)
        if ((size_t)parameter->offset + parameter->size > launch->parameter_size)
            return "some of its parameters are missing";
    return NULL;
}

const char *launch_check(struct arena *arena, const struct launch *launch)
{
    struct image image;
    if (!launch->symbol || !*launch->symbol || strlen(launch->symbol) > LAUNCH_LONGEST_SYMBOL)
        return "its kernel has no name, or one of more than 65,536 bytes";
    if (kernel_name_needs_peers(launch->symbol))
        return "it is a communication kernel (NCCL or NVSHMEM), which cannot run without its peers";
    if (kernel_name_is_optix(launch->symbol))
        return "it is work of OptiX's, which keeps its kernels to itself";
    if (!launch->image)
        return "the kernel's code was not kept: it had been unloaded, was loaded in a way that cufence does "
               "not see, or is larger than 64 MiB";
    if (launch->image_size > LAUNCH_LARGEST_IMAGE ||
        image_open(launch->image, launch->image_size, &image) != IMAGE_OK)
        return arena_printf(arena, "its code, %s, is not a whole fatbin, cubin or PTX text of at most 64 MiB",
                            text_bytes(arena, launch->image_size));
    const char *failure = check_geometry(launch);
    return failure ? failure : check_buffers(launch);
}

int launch_buffer_at(const struct launch *launch, uint64_t address)
{
    int ending = -1;
    for (size_t i = 0; i < launch->buffers.count; i++) {
        const struct launch_buffer *buffer = &launch->buffers.items[i];
        if (address - buffer->address < buffer->size)
            return (int)i;
        ending = address - buffer->address == buffer->size ? (int)i : ending;
    }
    return ending;
}

uint64_t launch_word(const struct launch *launch, size_t offset)
{
    uint64_t word = 0;
    offset -= offset % sizeof word;
    if (offset + sizeof word <= launch->parameter_size)
        memcpy(&word, launch->parameters + offset, sizeof word);
    return word;
}

uint32_t launch_number(const struct launch *launch, size_t offset)
{
    uint32_t number = 0;
    if (offset + sizeof number <= launch->parameter_size &&
        launch_buffer_at(launch, launch_word(launch, offset)) < 0)
        memcpy(&number, launch->parameters + offset, sizeof number);
    return number;
}

bool launch_has_number(const struct launch *launch, uint64_t number)
{
    for (size_t offset = 0; offset < launch->parameter_size; offset += sizeof(uint32_t))
        if (launch_number(launch, offset) == number)
            return true;
    return false;
}

bool launch_has_contents(const struct launch *launch)
{
    LIST_EACH (buffer, &launch->buffers)
        if (buffer->contents)
            return true;
    return false;
}

/* Takes the smallest parameter that points into the buffer. */
static void find_argument(const struct launch *launch, int buffer, struct buffer_facts *facts)
{
    const struct journal_parameter *best = NULL;
    for (size_t offset = 0; offset < launch->parameter_size; offset += sizeof(uint64_t)) {
        if (launch_buffer_at(launch, launch_word(launch, offset)) != buffer)
            continue;
        LIST_EACH (parameter, &launch->layout)
            if (offset - parameter->offset < parameter->size && (!best || parameter->size < best->size)) {
                best = parameter;
                facts->argument = KNOWN(best - launch->layout.items);
                facts->offset = (struct maybe){best->size > sizeof(uint64_t), (int64_t)offset - best->offset};
            }
    }
}

struct buffer_facts launch_buffer_facts(const struct launch *launch, int buffer)
{
    struct buffer_facts facts = launch->buffers.items[buffer].known;
    facts.address = KNOWN(launch->buffers.items[buffer].address);
    facts.size = KNOWN(launch->buffers.items[buffer].size);
    if (!facts.argument.known)
        find_argument(launch, buffer, &facts);
    return facts;
}

const char *launch_buffer_text(struct arena *arena, const struct launch *launch, int buffer)
{
    struct buffer_facts facts = launch_buffer_facts(launch, buffer);
    return buffer_facts_text(arena, &facts);
}

const char *launch_buffer_label(struct arena *arena, const struct launch *launch, int buffer)
{
    struct buffer_facts facts = launch_buffer_facts(launch, buffer);
    return buffer_facts_label(arena, &facts);
}
