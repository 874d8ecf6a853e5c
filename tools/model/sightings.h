/* What the formats saw in the logs, before anything is concluded from it. */
#pragma once

#include "tools/model/finding.h"
#include "tools/text/index.h"

enum {
    SIGHTINGS_QUOTE = 400 /* the most bytes of a cited line, with its NUL */
};

/* Who speaks, the closest to the fault first. */
enum witness {
    WITNESS_CUFENCE,
    WITNESS_CHECKER,    /* compute-sanitizer or cuda-gdb stopped the thread */
    WITNESS_THREAD,     /* a kernel's own assertion */
    WITNESS_KERNEL_LOG, /* an Xid that says what happened */
    WITNESS_CALL,       /* a call returned a CUDA error */
    WITNESS_VAGUE,      /* a library's status, or an Xid that only says that something happened */
    WITNESS_PEER,       /* a process waited for another, or lost it */
    WITNESS_BYSTANDER /* no GPU failure itself: a launcher's summary, another exception, a host out of memory
                       */
};

/* The least and the greatest block or thread among those that failed. */
struct extent {
    struct triple least, greatest;
};

struct sighting {
    enum witness witness;
    struct finding finding; /* what the lines say; the first citation is the message itself */
    const char *statement;  /* tells it from others of its kind and place: an assertion, a status */
    const char *framework;  /* "Dr.Jit" */
    const char *noticed_by; /* the call that returned a kernel's fault */
    const char *status;     /* that a library turned it into */
    const char *space;      /* "shared" or "local", for an access outside global memory */
    uint32_t width;         /* of the access, in bytes */
    bool sticky;            /* a kernel faulted, and the process cannot use the GPU again */
    bool hearsay;           /* not in the words of a tool: prose, or a message passed on */
    bool minor;             /* only a warning if the logs hold a worse failure */
    struct extent blocks, threads;
    size_t position; /* grows through the logs, and differs between sightings */
};

/* Something about the job's surroundings, and the line that says it. */
struct setting {
    const char *value;
    int weight; /* of the evidence; a heavier one replaces it */
    struct citation citation;
};

enum setting_name {
    SETTING_GPU_MODEL,
    SETTING_CAPABILITY, /* "90" */
    SETTING_TOOLKIT,    /* that the framework was built with */
    SETTING_COMPILER,   /* the toolkit that is installed */
    SETTING_CUDNN,
    SETTING_BLOCKING,
    SETTING_UNPRINTED, /* errors that compute-sanitizer counted but did not print */
    SETTING_DEVICE,    /* selected by the job, when it is not 0 */
    SETTING_COUNT
};

struct sightings {
    struct report *report;
    LIST(struct sighting *) all;
    struct setting settings[SETTING_COUNT];
    uint64_t dropped;
    unsigned kept[WITNESS_BYSTANDER + 1][KIND_COUNT];
    struct index index; /* of sightings, and of the processes of each */
    size_t processes;
};

/* Copies `draft` into the report's arena, or folds it into an earlier one like it. Memory stays bounded: past
 * a limit for each witness and kind, different sightings are only counted. */
void sightings_add(struct sightings *sightings, const struct sighting *draft);
/* Adds a process to those that a sighting was seen in, once. */
void sightings_add_process(struct sightings *sightings, struct sighting *sighting,
                           struct process_facts process);
void sightings_release(struct sightings *sightings);

frame_list sightings_copy_frames(struct arena *arena, const struct frame *frames, size_t count);
