/* What each Xid means, after NVIDIA's Xid catalogue and nverror.h in driver 595. */
#pragma once

#include "tools/model/finding.h"

enum xid_class {
    XID_OF_JOB,   /* it says how the job's work failed */
    XID_OF_WORK,  /* it says only that some work failed */
    XID_HARDWARE, /* the GPU, its links or its firmware failed */
    XID_UNSURE,   /* the hardware may have, but a job can cause it too */
    XID_DETAIL,   /* it adds to another Xid */
    XID_HARMLESS, /* the GPU goes on */
    XID_UNKNOWN
};

struct xid {
    int first, last; /* several engines of a sort have a number each */
    enum xid_class class;
    enum finding_kind kind;
    const char *meaning;
};

/* An unknown number gets an entry of class XID_UNKNOWN. */
const struct xid *xid_catalogue_find(uint64_t number);
