/* A sweep scans the redzones of buffers that are still in use, on a context's internal stream. */
#pragma once

#include "interpose/redzones/batch.h"

/* The buffers of one device, those most in need of a scan first. */
struct scan_queue {
    struct paint *first;
};

/* At the front if it is exposed. */
void scan_queue_add(struct scan_queue *queue, struct paint *paint) REQUIRES(main_lock);
void scan_queue_remove(struct scan_queue *queue, struct paint *paint) REQUIRES(main_lock);
/* Work has been given the buffer, so it goes to the front. */
void scan_queue_promote(struct scan_queue *queue, struct paint *paint) REQUIRES(main_lock);

/* Begins a batch on the internal stream. False if the context has never painted anything. */
bool sweep_begin(struct batch *batch, struct context *context);
/* Fills the batch from the front of the queue with buffers whose work has finished, and runs it. Returns
 * whether another batch would be worth its time. */
bool sweep_some(struct batch *batch, struct scan_queue *queue, size_t batches_before) MAY_DROP(main_lock);
/* Scans the whole queue, and waits. */
void sweep_all(struct batch *batch, struct scan_queue *queue) MAY_DROP(main_lock);
/* Runs what is in the batch, and waits long enough for a GPU that other processes keep busy. */
void sweep_finish(struct batch *batch) MAY_DROP(main_lock);

/* The sweeps at the job's synchronisations may take about 1% of its time. */
struct sweep_allowance {
    int64_t credit;   /* nanoseconds; below zero after a sweep that overran */
    uint64_t granted; /* when the credit was last raised */
    uint64_t sweeps;
};
/* Returns the steady time by which a sweep that starts `now` should end. */
uint64_t sweep_grant(struct sweep_allowance *allowance, uint64_t now) REQUIRES(main_lock);
void sweep_charge(struct sweep_allowance *allowance, uint64_t spent) REQUIRES(main_lock);
