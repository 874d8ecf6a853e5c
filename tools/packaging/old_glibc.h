/* What the sources use and glibc 2.17 does not declare. The release build includes this in every file. */
#pragma once

#include <elf.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef EM_CUDA
#define EM_CUDA 190
#endif

#if !__GLIBC_PREREQ(2, 27)
#define MFD_CLOEXEC 1U

static inline int memfd_create(const char *name, unsigned flags)
{
    return (int)syscall(SYS_memfd_create, name, flags);
}
#endif
