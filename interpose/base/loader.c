#include "interpose/base/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

bool loader_peek(void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static char program[PATH_MAX];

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

struct address_query {
    uintptr_t address;
    struct loaded_object *object;
};

static int match_address(struct dl_phdr_info *info, size_t size, void *data)
{
    struct address_query *query = data;
    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && query->address - (info->dlpi_addr + part->p_vaddr) < part->p_memsz) {
            *query->object = (struct loaded_object){path_of(info), info->dlpi_addr};
            return 1;
        }
    return 0;
}

bool loader_object_at(uintptr_t address, struct loaded_object *object)
{
    return dl_iterate_phdr(match_address, &(struct address_query){address, object});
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

struct text_query {
    const char *name, *text;
};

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

static int match_text(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct text_query *query = data;
    (void)size;
    if (strncmp(basename(path_of(info)), query->name, strlen(query->name)) != 0)
        return OBJECT_NOT_LOADED;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R &&
            holds_text((const char *)(info->dlpi_addr + part->p_vaddr), part->p_filesz, query->text))
            return OBJECT_HAS_TEXT;
    return OBJECT_LACKS_TEXT;
}

enum object_search loader_search_object(const char *name, const char *text)
{
    return dl_iterate_phdr(match_text, &(struct text_query){name, text});
}
