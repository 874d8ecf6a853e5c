/* import MODULE [ARGUMENT...] runs a program that was built as a module. It loads it as Python loads PyTorch:
 * late, privately, and with every symbol bound at once. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *module = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*its_main)(int, char **) = module ? (int (*)(int, char **))dlsym(module, "main") : NULL;
    if (!its_main) {
        fprintf(stderr, "import: %s\n", argc > 1 ? dlerror() : "the first argument must name a module");
        return 2;
    }
    return its_main(argc - 1, argv + 1);
}
