/* Contexts, learnt from whichever call shows them first: the runtime also makes them through private tables.
 * Their records are never freed. */
#pragma once

#include "interpose/base/lock.h"
#include "interpose/devices/devices.h"
#include "shim/driver.h"

enum context_state {
    CONTEXT_OPEN,
    CONTEXT_CLOSING,
    CONTEXT_GONE
};

struct context {
    CUcontext handle;
    uint32_t id;
    const struct device *device;
    struct context *next; /* older */
    /* Itself, unless it is a green context. That has only streams of its own: its memory and modules are the
     * primary context's and outlast it, and a wait for the primary one covers it (driver 580). */
    struct context *owner;

    enum context_state state GUARDED_BY(main_lock);
    unsigned scopes GUARDED_BY(main_lock); /* threads between contexts_enter and contexts_leave */
    uint64_t peers GUARDED_BY(main_lock);  /* devices whose contexts were given access to this one */
    _Atomic int attached;                  /* by cuCtxAttach */

    /* What other modules keep for each owner. */
    struct marks *_Atomic marks;
    struct scanner *_Atomic scanner;
};

/* Whether `other` is the context itself, or one of its green ones. */
static inline bool contexts_covers(const struct context *context, const struct context *other)
{
    return other == context || other->owner == context;
}

/* The newest context; follow `next` for the others. Needs no lock. */
struct context *contexts_all(void);
/* NULL if the driver does not know the handle. */
struct context *contexts_find(CUcontext handle) EXCLUDES(main_lock);
struct context *contexts_current(void) EXCLUDES(main_lock);
/* For a new green context, before anything else has seen it. */
void contexts_add_green(CUcontext handle, struct context *primary) EXCLUDES(main_lock);
/* NULL unless it is open or closing. */
struct context *contexts_known(CUcontext handle) REQUIRES(main_lock);
/* The last record with this handle, if that context was destroyed. */
struct context *contexts_destroyed(CUcontext handle) REQUIRES(main_lock);
/* Needs no lock. */
struct context *contexts_by_id(uint32_t id);
/* Any open context of the device but a green one. */
struct context *contexts_on(const struct device *device) REQUIRES(main_lock);

/* The site at which this thread last changed its current context; 0 if it never has. */
extern _Thread_local uint32_t contexts_selected_site;

/* Our own driver calls are made in a context scope, between these two. The context is current and stays
 * alive, and the calls are harmless to a capture: in global mode even a query of another stream would end it
 * (driver 580). */
struct context_scope {
    struct context *context;
    CUstreamCaptureMode mode;
    bool pushed;
};
bool contexts_enter(struct context *context, struct context_scope *scope) EXCLUDES(main_lock);
void contexts_leave(struct context_scope *scope) EXCLUDES(main_lock);

/* Refuses new scopes, and waits for the open ones to end. Follow it with contexts_reopen or contexts_forget.
 */
void contexts_close(struct context *context) EXCLUDES(main_lock);
void contexts_reopen(struct context *context) EXCLUDES(main_lock);
/* Its green contexts go with it. */
void contexts_forget(struct context *context, uint32_t site) EXCLUDES(main_lock);

/* Host memory that the GPU can reach, and that we can still read after the context has gone. Call it inside a
 * context scope. */
void *contexts_pin(size_t size, CUdeviceptr *device_address) EXCLUDES(main_lock);
