/* A made-up libc10_cuda.so, with no allocator in it. Like PyTorch's it reads its variables while it loads.
 * cufence takes it for one from before 2.1, or with WITH_CHECKPOINTS for a later one that it does not know.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_CHECKPOINTS
const char error_message[] = "does not yet support getCheckpointState";
#endif

int plugin_main(char **words);

static const char *ask(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "-";
}

__attribute__((constructor)) static void print_settings(void)
{
    printf("%s %s %s\n", ask("PYTORCH_CUDA_ALLOC_CONF"), ask("PYTORCH_ALLOC_CONF"),
           ask("PYTORCH_NO_CUDA_MEMORY_CACHING"));
}

/* Prints what a child process would inherit. */
int plugin_main(char **words)
{
    extern char **environ;
    (void)words;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "PYTORCH_", strlen("PYTORCH_")) == 0)
            fprintf(stderr, "%s\n", *entry);
    return 0;
}
