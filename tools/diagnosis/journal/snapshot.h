/* A heap snapshot: the buffers as they stood at one launch, and how a faulting page relates to them. */
#pragma once

#include "tools/diagnosis/journal/context.h"
#include "tools/diagnosis/wrapped_index.h"

struct heap_snapshot {
    uint64_t number;                     /* of the launch */
    LIST(struct journal_buffer) buffers; /* live or quarantined then; sorted by address */
    uint32_t pattern;                    /* these two are the header's */
    bool filled_with_nans;
};

/* `extra` is a buffer that the journal's tables may have been too full to hold. */
struct heap_snapshot snapshot_at(const struct diagnosis_context *diagnosis, struct arena *arena,
                                 uint64_t number, const struct journal_buffer *extra);
/* The buffer that holds the address, or ends at it. */
const struct journal_buffer *snapshot_find(const struct heap_snapshot *snapshot, uint64_t address);
/* The same for an address that the work was given. */
const struct journal_buffer *snapshot_argument(const struct heap_snapshot *snapshot, const struct work *work,
                                               uint64_t address);

/* How a faulting page relates to a buffer, the strongest evidence first. */
enum link_kind {
    LINK_INSIDE,       /* the page is part of the buffer */
    LINK_ADJACENT,     /* so near to an argument that nothing else explains it */
    LINK_PAINT,        /* the paint beside an argument, taken for an index, leads there */
    LINK_FILL,         /* so does the fill of fresh memory */
    LINK_WRAPPED,      /* 2^31 or 2^32 elements from an argument */
    LINK_NOT_ARGUMENT, /* adjacent to a buffer that is no argument */
    LINK_NEAR,         /* in the unmapped space that belongs to an argument */
    LINK_NONE,
};

struct link {
    enum link_kind kind;
    struct journal_buffer buffer;
    uint64_t gap; /* between the page and the buffer */
    struct wrapped_index wrap;
    /* Of paint or fill: the argument that it was an index into, with elements of `element` bytes. */
    struct journal_buffer indexed;
    unsigned element;
    uint64_t paint; /* the nearest word that fits */
};

/* `length` is FAULT_PAGE, or 1 for an exact address. */
struct link snapshot_link(const struct heap_snapshot *snapshot, const struct work *work, uint64_t page,
                          uint64_t length);
bool snapshot_is_stronger(const struct link *one, const struct link *other);
/* The last buffer, freed before launch `number`, that had this page. */
bool snapshot_last_freed(const struct diagnosis_context *diagnosis, uint64_t number, uint64_t page,
                         struct journal_buffer *buffer);
