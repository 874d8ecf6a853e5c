/* What to do about a driver or a device that fails. */
#pragma once

#define REMEDY_NO_DRIVER                                                                                   \
    "Install NVIDIA's driver, or start the container with --gpus all. cufence report and cufence inspect " \
    "work without one."

/* Goes by the CUDA error's number in the failure's text, since a stub or an old driver cannot name every
 * error. */
const char *remedy_for(const char *failure);
