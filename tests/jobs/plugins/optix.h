#pragma once

enum {
    OPTIX_ABI = 105,
    OPTIX_BUILD = 25,
    OPTIX_LAUNCH = 41,
    OPTIX_ENTRIES = 52,
    OPTIX_LAUNCH_FAILURE = 7050
};
