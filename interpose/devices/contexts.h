/* Contexts, learnt from whichever call shows them first: the runtime also makes them through private tables.
 * Their records are never freed. */
#pragma once

#include "interpose/devices/devices.h"
#include "shim/driver.h"

struct context {
    CUcontext handle;
    uint32_t id;
    const struct device *device;
    struct context *next; /* older */

    /* Locked. */
    enum {
        CONTEXT_OPEN,
        CONTEXT_CLOSING,
        CONTEXT_GONE
    } state;
    unsigned scopes;
    uint64_t peers; /* devices whose contexts were given access to this one */

    /* What other modules keep for each context. */
    struct marks *_Atomic marks;
    struct scanner *_Atomic scanner;
};

/* The newest context; follow `next` for the others. Needs no lock. */
struct context *contexts_all(void);
/* NULL if the driver does not know the handle. */
struct context *contexts_find(CUcontext handle);
struct context *contexts_current(void);
/* Locked. NULL unless it is open or closing. */
struct context *contexts_known(CUcontext handle);
/* Locked. The last record with this handle, if that context was destroyed. */
struct context *contexts_destroyed(CUcontext handle);
struct context *contexts_by_id(uint32_t id);
/* Locked. Any open context of the device. */
struct context *contexts_on(const struct device *device);

/* The site at which this thread last changed its current context; 0 if it never has. */
extern _Thread_local uint32_t contexts_selected_site;

/* Our own driver calls go between these two. The context is current and stays alive, and the calls are
 * harmless to a capture: in global mode even a query of another stream would end it (driver 580). */
struct context_scope {
    struct context *context;
    CUstreamCaptureMode mode;
    bool pushed;
};
bool contexts_enter(struct context *context, struct context_scope *scope);
void contexts_leave(struct context_scope *scope);

/* Keeps visitors out and waits for those inside. Follow it with contexts_reopen or contexts_forget. */
void contexts_close(struct context *context);
void contexts_reopen(struct context *context);
void contexts_forget(struct context *context, uint32_t site);

/* Host memory that the GPU can reach, and that we can still read after the context has gone. Inside a visit.
 */
void *contexts_pin(size_t size, CUdeviceptr *device_address);
