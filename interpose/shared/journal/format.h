/* The journal on disk, little-endian; docs/journal.md describes it. The library and the command share this.
 *
 * Within one version, fields and sections are only ever added at the end; a reader takes what a shorter
 * record lacks as 0. Records refer to each other by id: the index plus 1, or for a string its offset. 0 is
 * "none". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define JOURNAL_MAGIC "CUFENCE\x1a"
#define JOURNAL_TRAILER_MAGIC 0x78656e41U

enum {
    JOURNAL_VERSION = 2,
    JOURNAL_PATTERN = 1,
    JOURNAL_MOST_SECTIONS = 32,
    JOURNAL_MOST_DEVICES = 64,
    JOURNAL_MOST_SITES = 65536,
    JOURNAL_MOST_TARGETS = 24
};

/* enumerator, record, the largest capacity that a new journal gives it, whether it is a ring */
#define JOURNAL_SECTIONS(X)                                                \
    X(SECTION_STRINGS, char, 8 << 20, false)                               \
    X(SECTION_NOTES, uint32_t, 64, false)                                  \
    X(SECTION_DEVICES, struct journal_device, JOURNAL_MOST_DEVICES, false) \
    X(SECTION_CONTEXTS, struct journal_context, 4096, false)               \
    X(SECTION_EVIDENCE, struct journal_evidence, 1024, false)              \
    X(SECTION_LIBRARIES, uint32_t, 64, false)                              \
    X(SECTION_STREAMS, struct journal_stream, 4096, false)                 \
    X(SECTION_FRAMES, struct journal_frame, 131072, false)                 \
    X(SECTION_STACKS, struct journal_stack, 1 << 18, false)                \
    X(SECTION_SITES, struct journal_site, JOURNAL_MOST_SITES, false)       \
    X(SECTION_IMAGES, struct journal_image, 8192, false)                   \
    X(SECTION_KERNELS, struct journal_kernel, 32768, false)                \
    X(SECTION_LAYOUTS, struct journal_parameter, 1 << 18, false)           \
    X(SECTION_KEPT, struct journal_launch, 16384, false)                   \
    X(SECTION_KEPT_BYTES, uint8_t, 4 << 20, false)                         \
    X(SECTION_BUFFERS, struct journal_buffer, 147456, false)               \
    X(SECTION_FREES, struct journal_buffer, 131072, true)                  \
    X(SECTION_LAUNCHES, struct journal_launch, 16384, true)                \
    X(SECTION_LAUNCH_BYTES, uint8_t, 2 << 20, true)                        \
    X(SECTION_KEPT_BUFFERS, struct journal_kept_buffer, 65536, false)      \
    X(SECTION_OVERDUE, struct journal_launch, 16384, false)                \
    X(SECTION_OVERDUE_BYTES, uint8_t, 4 << 20, false)

enum journal_section_name {
#define X(enumerator, record, capacity, ring) enumerator,
    JOURNAL_SECTIONS(X)
#undef X
    SECTION_COUNT
};

/* Record n of a ring is at n % capacity. `count` is raised after the record is whole. */
struct journal_section {
    uint64_t offset, count;
    uint32_t record_size, capacity;
};

static inline uint64_t journal_section_size(const struct journal_section *section)
{
    return (uint64_t)section->record_size * section->capacity;
}

enum journal_state {
    JOURNAL_RUNNING,
    JOURNAL_EXITED,
    JOURNAL_FAULTED
};

struct journal_header {
    char magic[8];
    uint32_t version, header_size;
    uint64_t size; /* where the trailer starts */
    struct journal_section sections[JOURNAL_MOST_SECTIONS];
    uint32_t state;
    int32_t exit_status;
    int32_t pid, rank, world_size; /* -1 where there is no rank */
    uint32_t driver_version;
    uint64_t start_time,
        heartbeat; /* nanoseconds since the epoch; each stream's progress is as of `heartbeat` */
    uint64_t launches, guarded, redzoned, unchecked;
    uint32_t host, program, folder, visible_devices, suppressions, writer; /* strings */
    uint32_t mode, guard;
    uint32_t alignment; /* the largest that left slack behind a guarded buffer */
    uint32_t marks_missing, core_armed;
    uint32_t pattern; /* of the paint; 0 for the first one, which repeated each 64 KiB */
    char run[24];     /* CUFENCE_RUN */

    uint64_t routine_notes;      /* bit n: note n says only how something was checked */
    uint64_t unchecked_kinds[8]; /* `unchecked`, by enum journal_memory */
    /* In the images whose kernels were launched: __device__ arrays, those that call malloc, and those that
     * could not be searched for either. */
    uint32_t device_arrays, images_with_malloc, images_unsearched;
    uint32_t filled_with_nans;
};

/* After `size`: any number of these, each followed by its key and its value. */
struct journal_trailer {
    uint32_t magic, key_size;
    uint64_t value_size;
};

struct journal_device {
    uint64_t memory;
    uint64_t possible_peers; /* bit n: device n can be given access to this one */
    uint32_t name;
    uint32_t capability; /* 90 for 9.0 */
    uint32_t reads_pageable, unused;
};

struct journal_context {
    uint64_t handle;
    uint64_t peers; /* bit n: a context of device n has peer access to this one */
    uint32_t device, destroyed_site;
};

struct journal_stream {
    uint64_t done;     /* all work up to this tick has finished */
    uint64_t progress; /* when `done` was last seen to move */
    uint64_t launched; /* the tick of its newest launch */
    uint32_t context;
    uint32_t role;
    uint64_t first_lost, last_lost; /* ticks of launches that were unfinished, and found no room as overdue */
    uint32_t non_blocking, unused;  /* it is not ordered with the legacy stream */
};

/* Whether a launch that is no longer on record may be the stream's first unfinished one. `first` is the tick
 * of the first that is on record, or 0. */
static inline bool journal_stream_lost_first(const struct journal_stream *stream, uint64_t first)
{
    return stream->last_lost > stream->done && (!first || stream->first_lost < first);
}

enum {
    STREAM_CREATED,
    STREAM_LEGACY,
    STREAM_PER_THREAD,
    STREAM_INTERNAL
};

/* A Python frame has a line; a native one has its module as `file`, and an offset in it. */
struct journal_frame {
    uint64_t offset;
    uint32_t file, function, line, unused;
};

/* One node of the tree of stacks, whose id stands for the stack from this frame outwards. In version 1 the
 * section held 32-bit words instead, and a stack was a length and then that many frame ids, innermost first.
 */
struct journal_stack {
    uint32_t caller, frame;
};

/* A record is used again for a later site, whose id is then larger by JOURNAL_MOST_SITES. */
struct journal_site {
    uint32_t python, native; /* stacks */
    uint32_t key;            /* string: what a suppression calls this site */
    uint32_t origin;
    /* Written last. Version 1 has neither. */
    uint32_t id;       /* 0 in a record that is not in use */
    uint32_t fill_key; /* its number for the `poison` option, once a buffer of it has been filled with NaNs */
};

/* The id of every site for which the journal had no room. It names no record, but unlike 0 it says that the
 * call was made. */
#define JOURNAL_UNRECORDED_SITE UINT32_MAX

static inline uint32_t journal_site_index(uint32_t id)
{
    return (id - 1) % JOURNAL_MOST_SITES;
}

enum {
    ORIGIN_OWN,
    ORIGIN_BACKWARD,
    ORIGIN_LAST_SEEN
};

struct journal_target {
    uint16_t architecture;
    uint8_t suffix; /* 'a', 'f' or 0 */
    uint8_t is_ptx;
};

struct journal_image {
    uint32_t path;             /* string: the file that holds it; 0 if it was made at run time */
    uint32_t toolkit;          /* 118 for 11.8 */
    uint32_t toolkit_at_least; /* it is only the first toolkit that knows this PTX */
    uint32_t target_count;
    struct journal_target targets[JOURNAL_MOST_TARGETS];
};

struct journal_parameter {
    uint16_t offset, size;
};

struct journal_kernel {
    uint32_t name, image;
    uint32_t layout, parameter_count; /* the id of the first parameter; 0 if they are not known */
};

enum journal_launch_kind {
    LAUNCH_KERNEL,
    LAUNCH_COPY,
    LAUNCH_GRAPH
};
enum {
    LAUNCH_REFUSED = 1, /* the driver did not take it */
    LAUNCH_RACED = 2,   /* another thread was submitting to the stream, so ticks may be out of order */
    LAUNCH_NODE = 4,    /* a node of `graph`; `number` counts its nodes */
    LAUNCH_COOPERATIVE = 8,
};

/* The flags' upper twelve bits hold the cluster's three edges, each less one. */
static inline uint16_t journal_cluster_flags(uint32_t x, uint32_t y, uint32_t z)
{
    return ((x - 1) | (y - 1) | (z - 1)) < 16 ? (uint16_t)((x - 1) << 4 | (y - 1) << 8 | (z - 1) << 12) : 0;
}

static inline uint32_t journal_cluster_edge(uint16_t flags, int axis)
{
    return (flags >> (4 + 4 * axis) & 15U) + 1;
}

/* The bytes of a copy or memset. An array's end has length 0, as has the host's in older journals. */
struct journal_copy {
    uint64_t to, to_length, from, from_length;
};

/* One that is unfinished when the rings are about to overwrite it, or its parameters, is overdue. Those are
 * copied to SECTION_OVERDUE, in order of number. */
struct journal_launch {
    uint64_t time;
    uint64_t tick;       /* its place in its stream; 0 while it is being submitted */
    uint64_t after_tick; /* it waits for this tick of `after_stream` */
    uint64_t bytes;      /* the position of its parameters in the section of bytes that goes with its own */
    uint32_t size;
    uint32_t what; /* a kernel, or else a string: the call */
    uint32_t site, selected_site;
    uint32_t grid[3], block[3];
    uint32_t shared, thread, graph;
    uint16_t stream, after_stream;
    uint16_t context, current_context;
    uint16_t kind, flags;
    uint64_t number; /* counts from 1; written last */
};

enum journal_memory {
    MEMORY_PLAIN,
    MEMORY_POOL,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_MAPPED,
    MEMORY_GRAPH
};
enum journal_protection {
    PROTECTION_NONE,
    PROTECTION_REDZONES,
    PROTECTION_GUARD
};
/* Why a freed buffer is kept from reuse. */
enum journal_quarantine {
    QUARANTINE_NONE,
    QUARANTINE_SAMPLED, /* it is large, or one of the first that cuMemFree has freed from its site */
    QUARANTINE_GRAPH,   /* a live graph refers to it */
    QUARANTINE_STREAM,  /* work on another stream uses it, and is not ordered before the free */
    QUARANTINE_STALE    /* a later launch was given a pointer into it */
};

/* Launch n ran on it if born <= n, and n < died or died is 0. */
struct journal_buffer {
    uint64_t address, size;
    uint64_t born, died;
    uint64_t access; /* bit n: device n was given access */
    uint32_t site, free_site;
    uint16_t stream, free_stream, other_stream, context;
    uint8_t device, memory, protection, quarantine;
    uint32_t alignment;
    uint64_t id; /* written last; 0 in a record that is not in use */
};

/* Whether the address is in the buffer, or at its end. */
static inline bool journal_buffer_reaches(const struct journal_buffer *buffer, uint64_t address)
{
    return address - buffer->address <= buffer->size;
}

static inline bool journal_buffers_overlap(const struct journal_buffer *one,
                                           const struct journal_buffer *other)
{
    return one->address - other->address < other->size || other->address - one->address < one->size;
}

/* How far outside the buffer the address is. */
static inline uint64_t journal_buffer_distance(const struct journal_buffer *buffer, uint64_t address)
{
    return journal_buffer_reaches(buffer, address) ? 0
           : address < buffer->address             ? buffer->address - address
                                                   : address - buffer->address - buffer->size;
}

/* A buffer of a private pool that a kept launch or node was given. Other buffers take turns in its memory, so
 * its address alone does not tell which is meant. These are in order of `kept`. */
struct journal_kept_buffer {
    uint32_t kept, unused;
    struct journal_buffer buffer;
};

enum journal_evidence_kind {
    EVIDENCE_FAULT,    /* a sticky error */
    EVIDENCE_DAMAGE,   /* a redzone, or the body of a freed buffer */
    EVIDENCE_BAD_COPY, /* a copy or memset that leaves its buffer, or whose buffer is freed */
    EVIDENCE_BAD_FREE,
    EVIDENCE_REFUSED, /* the driver refused a launch, a copy or an image */
    EVIDENCE_LEAK,
    EVIDENCE_HANG,
    EVIDENCE_CHANGED_SOURCE, /* pinned memory changed while a copy from it was queued */
    EVIDENCE_SAVED_INPUTS,   /* always dismissed: it only keeps a launch whose inputs were saved */
};
enum journal_source {
    SOURCE_NONE,
    SOURCE_FAULT_RECORD,
    SOURCE_KERNEL_LOG
};
enum journal_access {
    JOURNAL_ACCESS_UNKNOWN,
    JOURNAL_READ,
    JOURNAL_WRITE,
    JOURNAL_ATOMIC
};

/* The values of `warp_error` that have a meaning here. They are the hardware's own. */
enum {
    JOURNAL_WARP_OUT_OF_RANGE = 0xe, /* of shared or local memory, or of all addresses */
    JOURNAL_WARP_MISALIGNED = 0xf
};

/* Why a call was refused. For a limit, `asked` and `allowed` are set. */
enum journal_refusal {
    REFUSAL_NONE,
    REFUSAL_GRID_X,
    REFUSAL_GRID_Y,
    REFUSAL_GRID_Z,
    REFUSAL_BLOCK_X,
    REFUSAL_BLOCK_Y,
    REFUSAL_BLOCK_Z,
    REFUSAL_EMPTY,
    REFUSAL_THREADS,
    REFUSAL_LAUNCH_BOUNDS,
    REFUSAL_REGISTERS,
    REFUSAL_SHARED,
    REFUSAL_SHARED_OPT_IN,
    REFUSAL_CLUSTER_SIZE,
    REFUSAL_CLUSTER_GRID,
    REFUSAL_COOPERATIVE,
    REFUSAL_NO_IMAGE,         /* `image`; `asked` is a string, the kernel that was looked up */
    REFUSAL_OTHER_DEVICE,     /* `buffer` */
    REFUSAL_OTHER_CONTEXT,    /* the kernel belongs to context `asked` */
    REFUSAL_DESTROYED_STREAM, /* at site `asked` */
    REFUSAL_DESTROYED_CONTEXT,
};

enum {
    EVIDENCE_DISMISSED = 1,    /* the job recovered: it was a probe, or only slow */
    EVIDENCE_EXACT = 2,        /* the address is a byte, not a page; or the one kept launch did the damage */
    EVIDENCE_AMBIGUOUS = 4,    /* `other` would explain it as well as `buffer` */
    EVIDENCE_HOST_MEMORY = 8,  /* the address is readable memory of the process */
    EVIDENCE_HELD = 16,        /* not to be shown while the job may still recover */
    EVIDENCE_SHOWN = 32,       /* the job has printed it */
    EVIDENCE_FROM_VENDOR = 64, /* a closed library made the call, and may only have been probing */
    EVIDENCE_SHOWING = 128,    /* the job is waiting for `cufence report --live` to print it */
    EVIDENCE_OPEN_ENDED = 256, /* the damage reaches the far end of the paint, and may go on */
    EVIDENCE_INCOMPLETE = 512, /* launches that belong to it, or their parameters, could not be kept */
    EVIDENCE_UNPOLLED = 1024,  /* no poll saw where the GPU stopped, so kept launches may have finished */
    EVIDENCE_REPEATS = 2048,   /* each reference that was not kept has the kernel and site of the newest */
};

struct journal_evidence {
    uint32_t kind, flags;
    uint64_t time, count;
    uint64_t launches; /* how many the job had made when it last occurred */
    int32_t result;
    uint32_t call, site, context; /* the job's call at which it came to light */
    uint64_t address, length;
    uint32_t access, source;
    uint64_t pc, pc_offset;
    uint32_t pc_kernel, warp_error;
    uint32_t refusal, image;
    uint64_t asked, allowed;
    uint32_t kept, kept_count; /* launches and graph nodes that belong to it */
    uint64_t references;       /* launches that were given the damaged buffer; the last few are kept */
    uint64_t bad_bytes, trampled;
    uint64_t sample_address;
    uint8_t sample[32];
    struct journal_buffer buffer, other;
};
