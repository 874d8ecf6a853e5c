#include "tools/diagnosis/journal/address.h"

#include <inttypes.h>

#include "tools/diagnosis/journal/arguments.h"
#include "tools/diagnosis/journal/buffers.h"
#include "tools/diagnosis/journal/drjit.h"
#include "tools/diagnosis/tiles.h"

#define MIB (UINT64_C(1) << 20)
/* How far from a null pointer, or from a host pointer, a fault may lie and still be blamed on it. */
#define NULL_REACH (256 * MIB)
#define HOST_REACH (1024 * MIB)
/* Further out, the same word may be paint that an earlier kernel read beside another buffer. */
#define NEAR_PAINT 64
#define MOST_PER_THREAD 4      /* elements of a tile */
#define PROMISED_ALIGNMENT 256 /* by cudaMalloc */

/* An undecided kernel has no arguments to speak of. Every launch that is given a freed buffer is wrong. */
static const struct work *named_work(const struct fault *fault)
{
    return fault->is_named || fault->finding->kind == KIND_USE_AFTER_FREE ? fault->work : NULL;
}

static const char *text_of(const struct fault *fault, const struct journal_buffer *buffer)
{
    return buffers_text(fault->diagnosis, buffer, named_work(fault));
}

static void set_buffer(struct fault *fault, const struct journal_buffer *buffer)
{
    buffers_describe(fault->diagnosis, fault->finding, buffer, named_work(fault));
}

static void add_tile_guess(struct fault *fault, const struct journal_buffer *buffer)
{
    const struct journal_launch *launch = &fault->work->self;
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct tile_evidence evidence = {
        .size = buffer->size,
        .element_size = buffer_facts_element(&fault->finding->buffer),
        .reach = (uint64_t)fault->finding->distance.value + 1,
        .grid = {true, launch->grid[0], launch->grid[1], launch->grid[2]},
        .named =
            kernel_name_tile(kernel_name_demangle(diagnosis->arena, work_symbol(diagnosis, fault->work))),
    };
    struct tile_fits fits = tiles_fit(evidence), plausible = {.element_size = fits.element_size};
    uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    /* The exact reach is not known, so many tiles fit by chance. Those larger than the buffer, or unrelated
     * to both the block size and the kernel's name, are left out. A persistent kernel's grid may have any
     * edges, so large tiles count only along a grid's one edge. */
    uint64_t largest =
        (uint64_t)launch->grid[1] * launch->grid[2] > 1 ? MOST_PER_THREAD * threads : UINT64_MAX;
    for (unsigned i = 0; i < fits.count; i++)
        if ((uint64_t)fits.tiles[i] * fits.element_size < buffer->size &&
            (evidence.named.count || (threads && fits.tiles[i] % threads == 0 && fits.tiles[i] <= largest)))
            *LIST_ADD(diagnosis->arena, &fault->finding->tiles) = plausible.tiles[plausible.count++] =
                fits.tiles[i];
    if (plausible.count)
        NOTE(diagnosis, fault->finding, "%s",
             (evidence.element_size ? tiles_sentence : tiles_sentence_in_bytes)(diagnosis->arena,
                                                                                buffer->size, plausible));
}

/* A job that rounds a pointer up, and counts on that changing nothing, overruns only under cufence. */
static void note_realigned(struct fault *fault, const struct journal_buffer *buffer)
{
    for (size_t i = 0;
         fault->work && buffer->address % PROMISED_ALIGNMENT && i < work_word_count(fault->work); i++) {
        uint64_t word = work_word(fault->work, i);
        if (word - buffer->address < buffer->size && word % PROMISED_ALIGNMENT == 0) {
            describe_detail(fault->diagnosis, fault->finding, "realigned", "perhaps");
            NOTE(fault->diagnosis, fault->finding,
                 "The kernel's pointer is aligned better than the buffer. If the job rounded it up, cufence "
                 "may be the cause; --align 512 tells.");
            return;
        }
    }
}

static void paint_as_index(struct fault *fault)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct finding *finding = fault->finding;
    const struct link *link = &fault->link;
    finding->kind = KIND_OUT_OF_BOUNDS;
    finding->access = ACCESS_READ;
    if (journal_buffer_distance(&link->buffer, link->paint) >= NEAR_PAINT)
        finding->certainty = CERTAINTY_SUSPECTED;
    set_buffer(fault, &link->buffer);
    describe_detail(diagnosis, finding, "used_as", "index");
    FACT(diagnosis, finding, "%s", buffers_distance(diagnosis, finding, link->paint, 1));
    FACT(diagnosis, finding, "the word read there then faulted as an index into %s",
         text_of(fault, &link->indexed));
    NOTE(diagnosis, finding,
         "The faulting address is that pointer plus %u times cufence's paint beside this buffer. The nearest "
         "word that fits is shown, so the read may be further out.",
         link->element);
    describe_suppression(diagnosis, finding, link->buffer.site);
}

static void fill_as_index(struct fault *fault)
{
    const struct journal_buffer *indexed = &fault->link.indexed;
    fault->finding->kind = KIND_UNINITIALIZED;
    fault->finding->certainty = CERTAINTY_SUSPECTED;
    FACT(fault->diagnosis, fault->finding,
         "the word that cufence fills fresh memory with faulted as an index into %s",
         text_of(fault, indexed));
    arguments_list(fault, false);
    NEXT(fault->diagnosis, fault->finding,
         "cufence hunt -- COMMAND, which finds the buffer that was never written");
}

static void out_of_bounds(struct fault *fault)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct finding *finding = fault->finding;
    const struct link *link = &fault->link;
    const struct journal_buffer *buffer = &link->buffer;
    finding->kind = KIND_OUT_OF_BOUNDS;
    if (link->kind == LINK_NEAR || (link->kind == LINK_NOT_ARGUMENT && link->gap >= FAULT_PAGE))
        finding->certainty = CERTAINTY_SUSPECTED;
    set_buffer(fault, buffer);
    FACT(diagnosis, finding, "%s",
         buffers_distance(diagnosis, finding, fault->evidence->address, FAULT_PAGE));
    note_realigned(fault, buffer);
    if (link->kind == LINK_WRAPPED && !fault->raced)
        NOTE(diagnosis, finding, "%s", wrapped_index_sentence(diagnosis->arena, link->wrap));
    else if (link->kind == LINK_NOT_ARGUMENT && named_work(fault) && work_word_count(fault->work))
        NOTE(diagnosis, finding,
             "The buffer is not among the arguments: the kernel got its address from memory, or strayed this "
             "far from another.");
    else if (link->kind == LINK_ADJACENT && named_work(fault) && fault->work->self.kind == LAUNCH_KERNEL &&
             finding->distance.value >= 0)
        add_tile_guess(fault, buffer);
    if (link->kind == LINK_WRAPPED && !fault->raced)
        NEXT(diagnosis, finding, "compute the offset in 64 bits, or keep the buffer below 2^31 elements");
    describe_suppression(diagnosis, finding, buffer->site);
}

static void use_after_free(struct fault *fault, const struct journal_buffer *buffer)
{
    uint64_t page = fault->evidence->address;
    fault->finding->kind = KIND_USE_AFTER_FREE;
    set_buffer(fault, buffer);
    FACT(fault->diagnosis, fault->finding, "%s%s, which had been freed",
         page > buffer->address ? arena_printf(fault->diagnosis->arena, "about %s bytes into ",
                                               text_number(fault->diagnosis->arena, page - buffer->address))
                                : "in ",
         buffer_facts_text(fault->diagnosis->arena, &fault->finding->buffer));
    lifetime_explain(fault->diagnosis, fault->finding, buffer, fault->work);
}

static void wrong_device(struct fault *fault, const struct journal_buffer *buffer)
{
    fault->finding->kind = KIND_WRONG_DEVICE;
    set_buffer(fault, buffer);
    placement_explain(fault->diagnosis, fault->finding, buffer, fault->work);
}

static void host_pointer(struct fault *fault, int argument, uint64_t pointer)
{
    struct finding *finding = fault->finding;
    argument = named_work(fault) ? argument : -1;
    finding->kind = KIND_HOST_POINTER;
    finding->buffer = (struct buffer_facts){.address = {argument >= 0, (int64_t)pointer},
                                            .argument = {argument >= 0, argument}};
    if (argument >= 0)
        FACT(fault->diagnosis, finding,
             "argument %d, 0x%" PRIx64 ", points to pageable host memory, which this GPU cannot reach",
             argument, pointer);
    else
        FACT(fault->diagnosis, finding, "0x%" PRIx64 " is pageable host memory, which this GPU cannot reach",
             fault->evidence->address);
    NEXT(fault->diagnosis, finding,
         "move that data to the GPU (in PyTorch, look for a tensor that was left on the CPU), or pin it");
}

static void null_pointer(struct fault *fault, int argument, size_t nulls)
{
    struct finding *finding = fault->finding;
    argument = named_work(fault) ? argument : -1;
    finding->buffer = (struct buffer_facts){.address = KNOWN(0), .argument = {argument >= 0, argument}};
    FACT(fault->diagnosis, finding, "a null pointer: the address is in page 0x%" PRIx64,
         fault->evidence->address);
    if (argument >= 0)
        FACT(fault->diagnosis, finding, "argument %d is null%s", argument,
             nulls > 1 ? "; other arguments are zero too, and may be pointers" : "");
    NEXT(fault->diagnosis, finding, "look for an allocation that failed, or an empty or optional tensor");
}

void address_explain(struct fault *fault)
{
    const struct link *link = &fault->link;
    uint64_t page = fault->evidence->address;
    struct journal_buffer freed;
    struct unknown_pointer null = arguments_unknown_pointer(fault, page, NULL_REACH, true);
    struct unknown_pointer host = arguments_unknown_pointer(fault, page, HOST_REACH, false);
    bool inside = link->kind == LINK_INSIDE;
    if (inside && fault->work && placement_is_wrong(fault->diagnosis, &link->buffer, fault->work)) {
        wrong_device(fault, &link->buffer);
    } else if (inside && link->buffer.died) {
        use_after_free(fault, &link->buffer);
    } else if (inside) {
        set_buffer(fault, &link->buffer);
        FACT(fault->diagnosis, fault->finding, "inside %s, whose mapping does not allow this access",
             buffer_facts_text(fault->diagnosis->arena, &fault->finding->buffer));
    } else if (link->kind == LINK_PAINT || link->kind == LINK_FILL) {
        (link->kind == LINK_PAINT ? paint_as_index : fill_as_index)(fault);
    } else if (snapshot_last_freed(fault->diagnosis, fault->snapshot.number, page, &freed) &&
               (link->kind > LINK_WRAPPED || (fault->work && work_references(fault->work, &freed) &&
                                              !snapshot_find(&fault->snapshot, freed.address)))) {
        use_after_free(fault, &freed);
    } else if ((fault->evidence->flags & EVIDENCE_HOST_MEMORY) &&
               (host.argument >= 0 || link->kind > LINK_WRAPPED)) {
        host_pointer(fault, host.argument, host.value);
    } else if (link->kind != LINK_NONE && page >= MIB && !drjit_is_wild(fault)) {
        out_of_bounds(fault);
    } else if (page < MIB || null.argument >= 0) {
        null_pointer(fault, null.argument, null.matches);
    } else {
        FACT(fault->diagnosis, fault->finding,
             "the address, in page 0x%" PRIx64
             ", is far from every buffer: a wild index, or a pointer that was never valid",
             page);
        arguments_list(fault, false);
    }
}

void address_explain_misaligned(struct fault *fault)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    const struct journal_buffer *buffer = &fault->link.buffer;
    uint64_t address = fault->evidence->address, aligned = address & -address;
    if (fault->link.kind != LINK_INSIDE) {
        FACT(diagnosis, fault->finding, "address 0x%" PRIx64 " is a multiple of only %" PRIu64, address,
             aligned);
        return;
    }
    uint64_t offset = address - buffer->address, start = buffer->address & -buffer->address;
    set_buffer(fault, buffer);
    FACT(diagnosis, fault->finding,
         "address 0x%" PRIx64 ", a multiple of only %" PRIu64 ", at offset %s of %s", address, aligned,
         text_number(diagnosis->arena, offset),
         buffer_facts_text(fault->diagnosis->arena, &fault->finding->buffer));
    if (buffer->alignment && start == aligned) {
        fault->finding->certainty = CERTAINTY_SUSPECTED;
        NOTE(diagnosis, fault->finding,
             "cufence may be the cause: it placed this buffer on a multiple of only %" PRIu64
             " bytes, where the driver gives 512.",
             start);
        NEXT(diagnosis, fault->finding, "run again with --align 512");
    }
}

void address_guess(struct fault *fault)
{
    const struct journal_buffer *first = arguments_unreachable(fault);
    struct unknown_pointer host = {.argument = -1};
    if (fault->evidence->flags & EVIDENCE_HOST_MEMORY)
        host = arguments_unknown_pointer(fault, fault->evidence->address - FAULT_PAGE + 1, FAULT_PAGE, false);
    fault->finding->certainty = CERTAINTY_SUSPECTED;
    if (first && placement_is_wrong(fault->diagnosis, first, fault->work)) {
        wrong_device(fault, first);
    } else if (first) {
        use_after_free(fault, first);
    } else if (host.argument >= 0) {
        host_pointer(fault, host.argument, host.value);
    } else {
        FACT(fault->diagnosis, fault->finding, "the faulting address could not be had%s",
             fault->work ? "; the launch's likeliest buffers are listed below" : "");
        arguments_list(fault, false);
    }
    NEXT(fault->diagnosis, fault->finding,
         "cufence doctor says which sources of evidence work here; --guard none finds stray writes without "
         "them");
}
