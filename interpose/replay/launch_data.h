/* What a replay needs of the launches that evidence has kept. */
#pragma once

#include "interpose/base/lock.h"

/* For all evidence of a fault, damage or saved inputs since the last call, adds to the trailer the kernels'
 * images and, as "buffers N", the records of the buffers that launch N was given: a job that goes on would
 * push those out of the ring of frees. */
void launch_data_save(void) EXCLUDES(main_lock);
