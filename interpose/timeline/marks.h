/* Progress marks: a stream writes a tick to pinned memory, which stays readable after a fault. progress.h
 * decides which ticks get one. */
#pragma once

#include "interpose/timeline/streams.h"

/* Gives the context its pinned memory, or notes that it cannot have any. False if it is closing. */
bool marks_prepare(struct context *context) EXCLUDES(main_lock);
/* Whether the driver has not refused them in this context. */
bool marks_work(const struct context *context);
/* For a stream record that is new, or used again. */
void marks_reset(const struct stream *stream) REQUIRES(main_lock);
CUresult marks_write(struct fence fence) BLOCKS;
/* Brings stream->done up to date. */
void marks_read(struct stream *stream) REQUIRES(main_lock);
