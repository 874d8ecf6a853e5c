#include "interpose/base/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/hot.h"

bool loader_peek(void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

LARGE static char program[PATH_MAX];

static void find_program(void)
{
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = '\0';
}

static const char *path_of(const struct dl_phdr_info *info)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_program);
    return info->dlpi_name && *info->dlpi_name ? info->dlpi_name : program;
}

struct query {
    uintptr_t address;
    const char *name; /* if set, it is the start of the file name that counts */
    struct dl_phdr_info found;
};

static bool holds(const struct dl_phdr_info *info, uintptr_t address, ElfW(Word) flags)
{
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && (part->p_flags & flags) == flags &&
            address - (info->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

static int match(struct dl_phdr_info *info, size_t size, void *data)
{
    struct query *query = data;
    (void)size;
    query->found = (struct dl_phdr_info){.dlpi_addr = info->dlpi_addr,
                                         .dlpi_name = path_of(info),
                                         .dlpi_phdr = info->dlpi_phdr,
                                         .dlpi_phnum = info->dlpi_phnum};
    return query->name ? strncmp(basename(path_of(info)), query->name, strlen(query->name)) == 0
                       : holds(info, query->address, 0);
}

static bool find(struct query query, struct loaded_object *object)
{
    bool found = dl_iterate_phdr(match, &query);
    if (found)
        *object = (struct loaded_object){query.found.dlpi_name, query.found.dlpi_addr};
    return found;
}

bool loader_object_at(uintptr_t address, struct loaded_object *object)
{
    return find((struct query){.address = address}, object);
}

bool loader_object_named(const char *start, struct loaded_object *object)
{
    return find((struct query){.name = start}, object);
}

struct borrowing {
    uintptr_t start;
    size_t size;
    void (*use)(const struct loaded_object *object, void *data);
    void *data;
};

static int use_bytes(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct borrowing *borrowing = data;
    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        uintptr_t offset = borrowing->start - (info->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_LOAD && (part->p_flags & PF_R) && offset < part->p_filesz &&
            borrowing->size <= part->p_filesz - offset) {
            borrowing->use(&(struct loaded_object){path_of(info), info->dlpi_addr}, borrowing->data);
            return 1;
        }
    }
    return 0;
}

/* dlclose unmaps under the lock that dl_iterate_phdr holds. */
bool loader_with_bytes(const void *start, size_t size,
                       void (*use)(const struct loaded_object *object, void *data), void *data)
{
    lock_take_shared(&unwind_lock);
    bool found = dl_iterate_phdr(use_bytes, &(struct borrowing){(uintptr_t)start, size, use, data});
    lock_drop_shared(&unwind_lock);
    return found;
}

bool loader_path_beside_us(const char *relative, char *path, size_t size)
{
    struct loaded_object self;
    char real[PATH_MAX];
    return loader_object_at((uintptr_t)loader_path_beside_us, &self) && realpath(self.path, real) &&
           (size_t)snprintf(path, size, "%.*s%s", (int)(basename(real) - real), real, relative) < size;
}

void *loader_open_private(const char *name)
{
    char relative[NAME_MAX], bundled[PATH_MAX];
    snprintf(relative, sizeof relative, "cufence/%s", name);
    void *library = loader_path_beside_us(relative, bundled, sizeof bundled)
                        ? dlopen(bundled, RTLD_NOW | RTLD_LOCAL)
                        : NULL;
    library = library ? library : dlopen(name, RTLD_NOW | RTLD_LOCAL);
    dlerror();
    return library;
}

struct visitor {
    void (*visit)(const char *path, void *data);
    void *data;
};

static int visit_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct visitor *visitor = data;
    (void)size;
    visitor->visit(path_of(info), visitor->data);
    return 0;
}

void loader_each_object(void (*visit)(const char *path, void *data), void *data)
{
    dl_iterate_phdr(visit_object, &(struct visitor){visit, data});
}

__attribute__((no_sanitize("address"))) static bool holds_text(const char *bytes, size_t size,
                                                               const char *text)
{
    for (size_t at = 0, matched = 0; at < size; at++) {
        matched = bytes[at] == text[matched] ? matched + 1 : bytes[at] == text[0];
        if (!text[matched])
            return true;
    }
    return false;
}

bool loader_object_has_text(const struct loaded_object *object, const char *text)
{
    struct query query = {.name = basename(object->path)};
    const struct dl_phdr_info *info = &query.found;
    if (!dl_iterate_phdr(match, &query))
        return false;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R &&
            holds_text((const char *)(info->dlpi_addr + part->p_vaddr), part->p_filesz, text))
            return true;
    return false;
}

/* Of the pages that the loader has made read-only after relocation. */
static bool protect(const struct dl_phdr_info *info, int protection)
{
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        uintptr_t start = info->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
        start -= start % ARCH_PAGE;
        if (part->p_type == PT_GNU_RELRO)
            return mprotect((void *)start, end - end % ARCH_PAGE - start, protection) == 0;
    }
    return true;
}

bool loader_patch(const struct loader_patch *patches, size_t count)
{
    struct query query = {.address = (uintptr_t)patches->word};
    bool possible = dl_iterate_phdr(match, &query);
    for (size_t i = 0; i < count; i++)
        possible = possible && holds(&query.found, (uintptr_t)patches[i].word, PF_W);
    if (!possible || !protect(&query.found, PROT_READ | PROT_WRITE))
        return false;
    for (size_t i = 0; i < count; i++)
        __atomic_store_n(patches[i].word, patches[i].value, __ATOMIC_RELEASE);
    protect(&query.found, PROT_READ);
    return true;
}
