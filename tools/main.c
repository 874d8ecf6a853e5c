#include <errno.h>
#include <string.h>

#include "interpose/shared/options/nearest.h"
#include "tools/commands/commands.h"
#include "tools/commands/flags.h"
#include "tools/text/text.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
} commands[] = {
#define X(name, function, help) {name, function, help},
    COMMANDS(X)
#undef X
};
enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands
};

static void usage(FILE *out)
{
    fputs("cufence finds the kernel, buffer and line behind a bad memory access in a CUDA job.\n\n"
          "usage: cufence COMMAND [--help]\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].help);
    fputs("\nexample: cufence run -- python train.py\n", out);
}

static int dispatch(int argc, char **argv)
{
    const char *names[COMMAND_COUNT];
    if (argc < 2) {
        usage(stderr);
        return STATUS_TROUBLE;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (flags_is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        usage(stdout);
        return STATUS_CLEAN;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("cufence " CUFENCE_VERSION);
        return STATUS_CLEAN;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
        names[i] = commands[i].name;
    }
    text_complain("unknown command %s; did you mean %s?", argv[1],
                  nearest_word(argv[1], names, COMMAND_COUNT));
    return STATUS_TROUBLE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        text_complain("cannot write to standard output: %s", strerror(errno));
        return STATUS_TROUBLE;
    }
    return status;
}
